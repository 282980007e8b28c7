//! The checks that the restricted level adds. They ask a Pod to give up what it has by default.

use std::collections::BTreeSet;

use muster_model::Json;
use serde_json::Value;

use super::{
    baseline::{added_capabilities, unconfined_seccomp},
    standard::{Check, Subject, Violation, listing, users},
};

pub const CHECKS: &[Check] = &[privilege_escalation, capabilities, volume_types, non_root, root_user, seccomp];

const SAFE_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Since 1.25, a Pod for Windows need not set the fields that only Linux has.
fn is_for_windows(subject: &Subject) -> bool {
    subject.is_since(25) && subject.spec()["os"]["name"] == "windows"
}

fn privilege_escalation(subject: &Subject) -> Option<Violation> {
    if !subject.is_since(8) || is_for_windows(subject) {
        return None;
    }
    let names = subject.containers_with(|context| context["allowPrivilegeEscalation"] != false);
    Violation::unless(names.is_empty(), "allowPrivilegeEscalation != false", || {
        format!("{} must set securityContext.allowPrivilegeEscalation=false", listing("container", &names))
    })
}

fn capabilities(subject: &Subject) -> Option<Violation> {
    if !subject.is_since(22) || is_for_windows(subject) {
        return None;
    }
    let keeping =
        subject.containers_with(|context| context["capabilities"]["drop"].items().iter().all(|it| it != "ALL"));
    let mut faults = Vec::new();
    if !keeping.is_empty() {
        faults.push(format!(r#"{} must set securityContext.capabilities.drop=["ALL"]"#, listing("container", keeping)));
    }
    faults.extend(added_capabilities(subject, &["NET_BIND_SERVICE"]));
    Violation::unless(faults.is_empty(), "unrestricted capabilities", || faults.join("; "))
}

fn volume_types(subject: &Subject) -> Option<Violation> {
    let mut names = Vec::new();
    let mut types = BTreeSet::new();
    for volume in subject.spec()["volumes"].items() {
        // A valid volume has one field beside its name.
        let kind =
            volume.entries().map(|(field, _)| field.as_str()).find(|field| *field != "name").unwrap_or("unknown");
        if !SAFE_VOLUMES.contains(&kind) {
            names.push(volume["name"].str());
            types.insert(kind);
        }
    }
    Violation::unless(names.is_empty(), "restricted volume types", || {
        format!("{} {}", users("volume", &names), listing("restricted volume type", types))
    })
}

/// The containers that have a field neither of their own nor from the Pod.
fn lacking<'a>(subject: &Subject<'a>, field: &str) -> Vec<&'a str> {
    let is_inherited = subject.spec()["securityContext"][field].is_set();
    subject.containers_with(|context: &Value| !is_inherited && context[field].is_null())
}

fn non_root(subject: &Subject) -> Option<Violation> {
    let reason = "runAsNonRoot != true";
    let setters = subject.setters(|context| context["runAsNonRoot"] == false);
    if !setters.is_empty() {
        let detail = format!("{} must not set securityContext.runAsNonRoot=false", setters.join(" and "));
        return Some(Violation { reason, detail });
    }
    let names = lacking(subject, "runAsNonRoot");
    Violation::unless(names.is_empty(), reason, || {
        format!("pod or {} must set securityContext.runAsNonRoot=true", listing("container", &names))
    })
}

fn root_user(subject: &Subject) -> Option<Violation> {
    let setters = subject.setters(|context| context["runAsUser"] == 0);
    Violation::unless(setters.is_empty() || !subject.is_since(23), "runAsUser=0", || {
        format!("{} must not set runAsUser=0", setters.join(" and "))
    })
}

fn seccomp(subject: &Subject) -> Option<Violation> {
    if !subject.is_since(19) || is_for_windows(subject) {
        return None;
    }
    if let Some(violation) = unconfined_seccomp(subject) {
        return Some(violation);
    }
    let names = lacking(subject, "seccompProfile");
    Violation::unless(names.is_empty(), "seccompProfile", || {
        let names = listing("container", &names);
        format!(r#"pod or {names} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#)
    })
}
