//! Namespaces.

use muster_model::{Json, names};
use serde_json::{Value, json};

use crate::{
    Column,
    check::{Field, holds},
    fill::{copy, fill},
    kind::Kind,
    metadata,
    table::{AGE, NAME, age, is_deleting, row},
};

pub static NAMESPACE: Kind = Kind {
    name: names::dns_label,
    defaults,
    prepare_create,
    // Only the `finalize` subresource changes the spec.
    prepare_update: |namespace, old| copy(namespace, "spec", old),
    validate: |namespace, _| validate_finalizers(namespace.at("spec.finalizers")),
    validate_status,
    returns_deleted_object: true,
    selectable_fields: &["status.phase"],
    columns: &[NAME, Column::text("Status", "Active or Terminating."), AGE],
    cells: |namespace, now| row![namespace, namespace["status"]["phase"].str(), age(namespace, now)],
    ..Kind::PLAIN
};

fn defaults(namespace: &mut Value) {
    let name = namespace["metadata"]["name"].clone();
    if name.is_set() {
        namespace.field("metadata").field("labels").set("kubernetes.io/metadata.name", name);
    }
    fill(namespace, "status.phase", "Active");
}

fn prepare_create(namespace: &mut Value) {
    namespace.set("status", json!({"phase": "Active"}));
    if !holds(&namespace["spec"]["finalizers"], "kubernetes") {
        namespace.field("spec").list("finalizers").push("kubernetes".into());
    }
    // A generated name is known only now.
    defaults(namespace);
}

fn validate_finalizers(finalizers: Field) {
    for name in finalizers.value.items() {
        finalizers.holding(name).syntax(names::qualified_name);
        metadata::standard_finalizer(finalizers.holding(name));
    }
}

fn validate_status(status: Field, namespace: &Value, _old: &Value) {
    let phase = status.at("phase").renamed("status.Phase");
    match is_deleting(namespace) {
        false if phase.str() != "Active" => phase.invalid("may only be 'Active' if `deletionTimestamp` is empty"),
        true if phase.str() != "Terminating" => {
            phase.invalid("may only be 'Terminating' if `deletionTimestamp` is not empty");
        }
        _ => {}
    }
}
