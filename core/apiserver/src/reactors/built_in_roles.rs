//! The roles and bindings that every Kubernetes cluster has.
//!
//! As in Kubernetes, each start puts back what is missing of them: whole objects, rules, subjects and labels. It takes
//! nothing away, and leaves alone an object whose annotation `rbac.authorization.kubernetes.io/autoupdate` is `false`.
//!
//! `built_in_roles.jsonl` has one object a line, as the store would encode it but for its UID, revision and time. So a
//! first start stores them without taking each through the pipeline, and a later start compares only their text.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use muster_model::{Json, Revision, Time, schema::Paths};
use muster_rbac::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, Role, Rule};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{Cluster, object::Object};

const OBJECTS: &str = include_str!("built_in_roles.jsonl");
const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// In stored text, the labels are the first thing after the fields that the store sets.
static LABELS: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""labels":"#));

pub struct BuiltIn {
    pub table: &'static str,
    namespace: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

impl BuiltIn {
    pub fn all() -> impl Iterator<Item = Self> {
        OBJECTS.lines().filter_map(Self::read)
    }

    fn read(text: &'static str) -> Option<Self> {
        // The fields before the labels hold only plain names, so splitting at the quotation marks is enough.
        let head = &text[..LABELS.find(text.as_bytes())?];
        let field = |key: &str| head.split('"').skip_while(|word| *word != key).nth(2).unwrap_or_default();
        let table = match field("kind") {
            "ClusterRole" => CLUSTER_ROLES,
            "ClusterRoleBinding" => CLUSTER_ROLE_BINDINGS,
            "Role" => ROLES,
            _ => ROLE_BINDINGS,
        };
        Some(Self { table, namespace: field("namespace"), name: field("name"), text })
    }

    pub fn stored_as(&self, uid: &str, revision: Revision, now: Time) -> serde_json::Result<Object> {
        let (head, rest) = self.text.split_at(LABELS.find(self.text.as_bytes()).unwrap_or_default());
        let created = Value::from(now);
        let text =
            format!(r#"{head}"uid":"{uid}","resourceVersion":"{revision}","creationTimestamp":{created},{rest}"#);
        Object::load(text.into_bytes().into_boxed_slice().into(), &Paths::default(), None)
    }

    pub fn is_unchanged_in(&self, stored: &Object) -> bool {
        let from_labels = |text: &'_ [u8]| LABELS.find(text).map(|start| text[start..].to_vec());
        from_labels(self.text.as_bytes()) == from_labels(&stored.json.bytes())
    }

    /// The writes that make the cluster have all of this object.
    fn restore(self, cluster: &Cluster) -> Option<Vec<FollowUp>> {
        let Some(stored) = cluster.objects.get(self.table, self.namespace, self.name) else {
            return Some(vec![self.with_inherited_rules(cluster).unwrap_or(FollowUp::Install(self))]);
        };
        if self.is_unchanged_in(stored) {
            return None;
        }
        let wanted: Value = serde_json::from_str(self.text).ok()?;
        let found = stored.value_or_log()?;
        if found["metadata"]["annotations"][AUTO_UPDATE] == "false" {
            return None;
        }
        // A binding's role cannot be changed.
        if found["roleRef"] != wanted["roleRef"] {
            let removal = FollowUp::Remove { table: self.table.into(), key: stored.key.clone() };
            return Some(vec![removal, FollowUp::Install(self)]);
        }
        let patch = missing_parts(&found, &wanted)?;
        Some(vec![FollowUp::merge(self.table, stored, "", &patch)])
    }

    /// A cluster may have a `view`, `edit` or `admin` of its own, whose rules aggregation is about to replace. As in
    /// Kubernetes, they move to the role that is aggregated into it.
    fn with_inherited_rules(&self, cluster: &Cluster) -> Option<FollowUp> {
        let heir_of = self.name.strip_prefix("system:aggregate-to-")?;
        let own = cluster.objects.get(CLUSTER_ROLES, "", heir_of)?.value_or_log()?;
        if own["aggregationRule"].is_set() {
            return None;
        }
        let mut role: Value = serde_json::from_str(self.text).ok()?;
        role.list("rules").extend(own["rules"].items().iter().cloned());
        Some(FollowUp::create(&role))
    }
}

/// A merge patch that adds what `found` lacks of `wanted`, unless it lacks nothing.
fn missing_parts(found: &Value, wanted: &Value) -> Option<Value> {
    let mut patch = Value::Null;
    for map in ["labels", "annotations"] {
        for (key, value) in wanted["metadata"][map].entries().filter(|(key, _)| !found["metadata"][map][key].is_set()) {
            patch.field("metadata").field(map).set(key, value.clone());
        }
    }
    if let Some(subjects) = union(&found["subjects"], wanted["subjects"].items()) {
        patch.set("subjects", subjects);
    }

    let held = Role::deserialize(found).ok()?.rules;
    let missing = Rule::uncovered(&Vec::from_iter(&held), &Role::deserialize(wanted).ok()?.rules).ok()?;
    if let Some(rules) = union(&found["rules"], json!(missing).items()) {
        patch.set("rules", rules);
    }
    let selectors = |role: &Value| role["aggregationRule"]["clusterRoleSelectors"].clone();
    if let Some(selectors) = union(&selectors(found), selectors(wanted).items()) {
        patch.field("aggregationRule").set("clusterRoleSelectors", selectors);
    }
    if found["aggregationRule"].is_set() && !wanted["aggregationRule"].is_set() {
        patch.fields_mut().insert("aggregationRule".into(), Value::Null);
    }
    patch.is_set().then_some(patch)
}

/// A list with the wanted items that it lacks, unless it lacks none.
fn union(list: &Value, wanted: &[Value]) -> Option<Vec<Value>> {
    let missing: Vec<_> = wanted.iter().filter(|item| !list.items().contains(item)).cloned().collect();
    (!missing.is_empty()).then(|| [list.items(), &missing].concat())
}

#[derive(Default)]
pub struct BuiltInRoles {
    has_started: bool,
}

impl Reactor for BuiltInRoles {
    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        if std::mem::replace(&mut self.has_started, true) {
            return Vec::new();
        }
        BuiltIn::all().filter_map(|built_in| built_in.restore(cluster)).flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use muster_model::{field::Errors, schema};

    use super::*;
    use crate::registry::Registry;

    #[test]
    fn each_line_is_valid_and_is_what_the_pipeline_would_store() {
        let registry = Registry::built_in();
        for built_in in BuiltIn::all() {
            let resource = registry.named(built_in.table).unwrap();
            let stored = built_in.stored_as("uid", 7, Time::from_seconds(1)).unwrap();
            assert_eq!([&stored.meta.namespace, &stored.meta.name], [built_in.namespace, built_in.name]);
            let mut value = stored.value().unwrap();
            let mut errors = Errors::default();
            resource.rules().validate(&value, None, &mut errors);
            assert!(errors.is_empty(), "{}: {errors}", built_in.name);

            schema::conform(&mut value, resource.served_type().unwrap()).unwrap();
            resource.rules().set_defaults(&mut value);
            assert_eq!(resource.encode_served(&value), stored.json.bytes());
            assert!(resource.rules().selectable_fields().is_empty());
        }
        assert_eq!(BuiltIn::all().count(), OBJECTS.lines().count());
    }
}
