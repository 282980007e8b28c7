//! Ownership through the scale subresource: a Scale's `spec.replicas` has the owners of its object's replica count.

use serde_json::Value;

use crate::{
    managers::{Manager, Managers, Operation, Owned},
    set::FieldSet,
};

const SCALE_VERSION: &str = "autoscaling/v1";
const SCALE_REPLICAS: &str = "spec.replicas";

/// Copies the owners of `replicas`, a dotted path in `object`, into the object's Scale.
pub fn lend_owners(object: &Value, replicas: &str, scale: &mut Value) {
    let owners = owners_of(&Managers::of(object), replicas)
        .map(|(manager, owned)| {
            let fields = FieldSet::of_paths(&[SCALE_REPLICAS]);
            (in_version(manager, SCALE_VERSION), Owned { api_version: SCALE_VERSION.into(), time: owned.time, fields })
        })
        .collect();
    Managers(owners).store_in(scale);
}

/// Makes the owners of the written Scale's count the owners of `replicas` in `object`.
pub fn return_owners(scale: &Value, object: &mut Value, replicas: &str) {
    let mut managers = Managers::of(object);
    let in_scale = Managers::of(scale);
    let mut owners: std::collections::BTreeMap<_, _> = owners_of(&in_scale, SCALE_REPLICAS).collect();
    let count = FieldSet::of_paths(&[replicas]);
    for (manager, owned) in &mut managers.0 {
        match owners.remove(&in_version(manager, SCALE_VERSION)) {
            Some(in_scale) => {
                owned.fields.add(&count);
                owned.time = in_scale.time;
            }
            None => owned.fields.remove(&count),
        }
    }
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    for (manager, in_scale) in owners {
        let owned = Owned { api_version: api_version.into(), time: in_scale.time, fields: count.clone() };
        managers.0.insert(in_version(manager, api_version), owned);
    }
    managers.store_in(object);
}

fn owners_of<'a>(managers: &'a Managers, path: &str) -> impl Iterator<Item = (&'a Manager, &'a Owned)> + use<'a> {
    let field = FieldSet::of_paths(&[path]);
    managers.0.iter().filter(move |(_, owned)| !field.intersection(&owned.fields).is_empty())
}

fn in_version(manager: &Manager, api_version: &str) -> Manager {
    let operation = match manager.operation {
        Operation::Apply => Operation::Apply,
        Operation::Update { .. } => Operation::Update { api_version: api_version.into() },
    };
    Manager { operation, ..manager.clone() }
}
