//! A definition's status: the names that it was granted, and its conditions.

use muster_kinds::check::holds;
use muster_model::{
    Json, Time,
    field::{Errors, Path},
    keys::CLEANUP_FINALIZER,
    quote,
};
use serde_json::{Value, json};

use super::{approval, ca_bundle, structure};

/// The names that the resources of a group have been granted, a definition's own among them.
pub trait TakenNames {
    /// Whether this is a plural, a singular or a short name.
    fn has_resource(&self, name: &str) -> bool;
    /// Whether this is a kind or the kind of a list.
    fn has_kind(&self, name: &str) -> bool;
}

pub fn is_established(definition: &Value) -> bool {
    let conditions = definition["status"]["conditions"].items();
    conditions.iter().any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

/// The status that a definition should have. Once it is established it stays so.
pub fn status_of(definition: &Value, taken: &dyn TakenNames, now: Time) -> Value {
    let mut status = definition["status"].clone();
    let conflict = grant_names(&definition["spec"]["names"], status.field("acceptedNames"), taken);
    let violations = structural_violations(definition);
    if violations.is_empty() {
        status.list("conditions").retain(|condition| condition["type"] != "NonStructuralSchema");
    }

    let mut set = |kind: &str, holds: bool, reason: &str, message: &str| {
        set_condition(&mut status, kind, holds, reason, message, now)
    };
    if let Some((state, message)) = approval::of(definition) {
        set("KubernetesAPIApprovalPolicyConformant", state == approval::State::Approved, state.reason(), &message);
    }
    match &conflict {
        Some((reason, message)) => set("NamesAccepted", false, reason, message),
        None => set("NamesAccepted", true, "NoConflicts", "no conflicts found"),
    }
    let is_new = !is_established(definition);
    if is_new && conflict.is_some() {
        set("Established", false, "NotAccepted", "not all names are accepted");
    } else if is_new && ca_bundle::fault(definition).is_some() {
        set("Established", false, "InvalidCABundle", "The conversion webhook CABundle is invalid");
    } else {
        set("Established", true, "InitialNamesAccepted", "the initial names have been accepted");
    }
    if !violations.is_empty() {
        set("NonStructuralSchema", true, "Violations", &violations.to_string());
    }
    let metadata = &definition["metadata"];
    match metadata["deletionTimestamp"].is_set() {
        false => {}
        true if holds(&metadata["finalizers"], CLEANUP_FINALIZER) => {
            set("Terminating", true, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
        }
        true if is_new => set("Terminating", false, "NeverEstablished", "resource was never established"),
        true => set("Terminating", false, "InstanceDeletionCompleted", "removed all instances"),
    }
    status
}

/// Gives a definition the condition that the reply to its deletion shows.
pub fn note_deletion(definition: &mut Value, now: Time) {
    let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    set_condition(definition.field("status"), "Terminating", true, "InstanceDeletionPending", message, now);
}

/// Accepts each wanted name that is free or is accepted already. It gives the reason and message of the last conflict.
fn grant_names(wanted: &Value, accepted: &mut Value, taken: &dyn TakenNames) -> Option<(&'static str, String)> {
    let mut conflict = None;
    for (field, reason) in [
        ("plural", "PluralConflict"),
        ("singular", "SingularConflict"),
        ("shortNames", "ShortNamesConflict"),
        ("kind", "KindConflict"),
        ("listKind", "ListKindConflict"),
    ] {
        let is_kind = matches!(field, "kind" | "listKind");
        let is_own = |name: &str| accepted[field] == name || holds(&accepted[field], name);
        let is_taken =
            |name: &&str| !is_own(name) && if is_kind { taken.has_kind(name) } else { taken.has_resource(name) };
        let names = wanted[field].items().iter().chain([&wanted[field]]).filter_map(Value::as_str);
        let clashes: Vec<_> = names.filter(is_taken).map(|name| format!("{} is already in use", quote(name))).collect();
        match clashes.as_slice() {
            [] => accepted.set(field, wanted[field].clone()),
            [only] => conflict = Some((reason, only.clone())),
            several => conflict = Some((reason, format!("[{}]", several.join(", ")))),
        }
    }
    accepted.set("categories", wanted["categories"].clone());
    conflict
}

/// No write can store such a schema, but a data folder or a snapshot may hold one.
fn structural_violations(definition: &Value) -> Errors {
    let mut errors = Errors::default();
    let versions = Path::new("spec.versions");
    for (index, version) in definition["spec"]["versions"].items().iter().enumerate() {
        let at = versions.index(index);
        structure::validate(&version["schema"]["openAPIV3Schema"], at.child("schema.openAPIV3Schema"), &mut errors);
    }
    errors
}

fn set_condition(status: &mut Value, kind: &str, holds: bool, reason: &str, message: &str, now: Time) {
    let state = if holds { "True" } else { "False" };
    let mut condition =
        json!({"type": kind, "status": state, "lastTransitionTime": now, "reason": reason, "message": message});
    let conditions = status.list("conditions");
    let Some(old) = conditions.iter_mut().find(|old| old["type"] == kind) else { return conditions.push(condition) };
    if old["status"] == state {
        condition.set("lastTransitionTime", old["lastTransitionTime"].clone());
    }
    *old = condition;
}
