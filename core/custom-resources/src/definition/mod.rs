//! The rules of the CustomResourceDefinition kind itself.
//!
//! `validate` checks a definition as a whole and `versions` each of its versions. A version's schema must be structural
//! (`structure`), use only what is supported (`keywords`), and have sound defaults (`defaults`) and rules (`rules`).

mod approval;
mod ca_bundle;
mod defaults;
mod keywords;
mod rules;
mod selectable;
mod status;
mod structure;
mod validate;
mod versions;
mod walk;

use std::cmp::{Ordering, Reverse};

use muster_kinds::{Column, Rules, check};
use muster_model::{Json, Time, field::Errors, quote};
use serde_json::{Value, json};
pub use status::{TakenNames, note_deletion, status_of};

pub struct DefinitionRules;

impl Rules for DefinitionRules {
    fn set_defaults(&self, definition: &mut Value) {
        let spec = definition.field("spec");
        let kind = spec["names"]["kind"].str().to_owned();
        if !kind.is_empty() {
            spec.field("names").set_default("singular", kind.to_lowercase());
            spec.field("names").set_default("listKind", kind + "List");
        }
        spec.set_default("conversion", json!({"strategy": "None"}));
        if spec["conversion"]["webhook"].entries().all(|(_, part)| check::is_blank(part)) {
            spec.field("conversion").unset("webhook");
        }
        if let Some(service) = spec.pointer_mut("/conversion/webhook/clientConfig/service") {
            service.set_default("port", 443);
        }
        if definition["status"]["storedVersions"].items().is_empty() {
            note_storage_version(definition);
        }
    }

    fn prepare_create(&self, definition: &mut Value) {
        definition.set(
            "status",
            json!({"conditions": null, "acceptedNames": {"plural": "", "kind": ""}, "storedVersions": null}),
        );
        note_storage_version(definition);
    }

    fn prepare_update(&self, definition: &mut Value, _: &Value) {
        note_storage_version(definition);
    }

    fn validate(&self, definition: &Value, old: Option<&Value>, errors: &mut Errors) {
        validate::definition(definition, old, errors);
    }

    fn validate_status(&self, definition: &Value, old: &Value, errors: &mut Errors) {
        muster_kinds::validate_metadata(definition, Some(old), errors);
        check::run(definition, errors, |definition| validate::name_syntax(definition.at("status.acceptedNames")));
    }

    fn warnings(&self, definition: &Value, old: Option<&Value>) -> Vec<String> {
        let known = old.map(keywords::unknown_formats).unwrap_or_default();
        let formats = keywords::unknown_formats(definition);
        formats.difference(&known).map(|format| format!("unrecognized format {}", quote(format))).collect()
    }

    fn has_generation(&self) -> bool {
        true
    }

    fn allows_unconditional_update(&self) -> bool {
        false
    }

    fn columns(&self) -> &'static [Column] {
        muster_kinds::NAME_AND_CREATED_AT
    }

    fn cells(&self, definition: &Value, now: Time) -> Vec<Value> {
        muster_kinds::name_and_created_at(definition, now)
    }
}

fn note_storage_version(definition: &mut Value) {
    let versions = definition["spec"]["versions"].items();
    let Some(name) =
        versions.iter().find(|version| version["storage"].is_true()).map(|version| version["name"].clone())
    else {
        return;
    };
    let stored = definition.field("status").list("storedVersions");
    if !stored.contains(&name) {
        stored.push(name);
    }
}

/// The preferred version first: stable before beta before alpha, higher numbers first, and odd names last.
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    fn rank(name: &str) -> Option<(u8, u64, u64)> {
        let numbers = name.strip_prefix('v')?;
        let staged =
            [("beta", 1), ("alpha", 0)].into_iter().find_map(|(stage, rank)| Some((rank, numbers.split_once(stage)?)));
        let (stability, (major, minor)) = staged.unwrap_or((2, (numbers, "0")));
        Some((stability, major.parse().ok()?, minor.parse().ok()?))
    }
    (Reverse(rank(left)), left).cmp(&(Reverse(rank(right)), right))
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_sort_as_discovery_lists_them() {
        let expected =
            ["v10", "v2", "v1", "v11beta2", "v10beta3", "v3beta1", "v12alpha1", "v11alpha2", "foo1", "foo10"];
        let mut versions = expected;
        versions.reverse();
        versions.sort_by(|left, right| super::compare_versions(left, right));
        assert_eq!(versions, expected);
    }
}
