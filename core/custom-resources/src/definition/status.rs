//! A definition's status: whether its names are free, and so whether it is served.

use std::collections::BTreeSet;

use muster_model::{Json, Time, quote};
use serde_json::{Value, json};

use super::ca_bundle;

/// The names that the other resources of a group have taken.
#[derive(Default)]
pub struct Names {
    pub resources: BTreeSet<String>,
    pub kinds: BTreeSet<String>,
}

pub fn is_established(definition: &Value) -> bool {
    let conditions = definition["status"]["conditions"].items();
    conditions.iter().any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

/// The status that a definition should have. Once it is established it stays so.
pub fn status_of(definition: &Value, taken: &Names, now: Time) -> Value {
    let wanted = &definition["spec"]["names"];
    let mut status = definition["status"].clone();
    let mut conflict = None;
    for (field, reason, taken) in [
        ("plural", "PluralConflict", &taken.resources),
        ("singular", "SingularConflict", &taken.resources),
        ("shortNames", "ShortNamesConflict", &taken.resources),
        ("kind", "KindConflict", &taken.kinds),
        ("listKind", "ListKindConflict", &taken.kinds),
        ("categories", "", &BTreeSet::new()),
    ] {
        let mut names = wanted[field].items().iter().chain([&wanted[field]]).filter_map(Value::as_str);
        match names.find(|name| taken.contains(*name)) {
            Some(name) => conflict = Some((reason, format!("{} is already in use", quote(name)))),
            None => status.field("acceptedNames").set(field, wanted[field].clone()),
        }
    }
    let mut set = |kind: &str, holds: bool, reason: &str, message: &str| {
        set_condition(&mut status, kind, holds, reason, message, now)
    };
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
    if definition["metadata"]["deletionTimestamp"].is_set() {
        set("Terminating", true, "InstanceDeletionInProgress", "CustomResource deletion is in progress");
    }
    status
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
