//! The rules of the CustomResourceDefinition kind itself.

mod ca_bundle;
mod status;
mod structure;
mod validate;

use std::cmp::{Ordering, Reverse};

use muster_kinds::{Column, Rules, check};
use muster_model::{Json, Time, field::Errors};
use serde_json::{Value, json};
pub use status::{Names, status_of};

use crate::{Schema, schema::Rule};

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
        if let Some(service) = spec.pointer_mut("/conversion/webhook/clientConfig/service") {
            service.set_default("port", 443);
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
        muster_kinds::validate_metadata(definition, old, errors);
        check::run(definition, errors, |definition| validate::definition(definition, old));
        if old.is_none_or(|old| old["spec"] != definition["spec"]) {
            structure::validate_versions(&definition["spec"], errors);
        }
    }

    fn validate_status(&self, definition: &Value, _: &Value, errors: &mut Errors) {
        check::run(definition, errors, validate::stored_versions);
    }

    fn warnings(&self, definition: &Value, _: Option<&Value>) -> Vec<String> {
        let mut warnings = Vec::new();
        for schema in
            definition["spec"]["versions"].items().iter().filter_map(|version| Schema::of_version(version).ok())
        {
            warnings.extend(schema.all_rules().into_iter().filter_map(Rule::warning));
            structure::warn_of_formats(&schema, &mut warnings);
        }
        warnings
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
