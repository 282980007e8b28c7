//! The annotations that mean something on a Pod or a template.
//!
//! Most are the older form of a field, such as a seccomp or AppArmor profile. Kubernetes still checks them, and a new
//! object that has both forms must say the same in each.

use muster_model::{Json, quote};
use serde_json::{Value, json};

use super::{CONTAINER_LISTS, each_container, placement, security, sources::validate_descending};
use crate::{check::Field, fill::visit, json_annotation};

pub const MIRROR: &str = "kubernetes.io/config.mirror";
pub const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// These two are followed by a container's name.
pub const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";

/// Checks the annotations of a new Pod, or those that an update has changed.
pub fn validate_of_pod(annotations: Field, spec: &Value, old: Option<&Value>) {
    let Some(old) = old.map(|old| &old["metadata"]["annotations"]) else { return validate(annotations, spec) };
    if *annotations == *old {
        return;
    }
    validate(annotations, spec);
    let fixed_sort = |key: &str| match key {
        MIRROR => Some("mirror pod annotation"),
        _ => key.starts_with(APPARMOR).then_some("AppArmor annotations"),
    };
    for (key, _) in old.entries().filter(|(key, value)| annotations[key] != **value) {
        if let Some(sort) = fixed_sort(key) {
            annotations.key(key).forbidden(&format!("may not remove or update {sort}"));
        }
    }
    for (key, _) in annotations.entries().filter(|(key, _)| old[key].is_null()) {
        if let Some(sort) = fixed_sort(key) {
            annotations.key(key).forbidden(&format!("may not add {sort}"));
        }
    }
}

pub fn validate(annotations: Field, spec: &Value) {
    for (key, value) in annotations.entries() {
        let annotation = annotations.key(key);
        let text = value.str();
        match key.as_str() {
            MIRROR if spec["nodeName"].is_null() => {
                annotation.invalid("must set spec.nodeName if mirror pod annotation is set");
            }
            TOLERATIONS => {
                let tolerations = json_annotation::tolerations(annotations, key, text);
                placement::validate_tolerations(annotations.at(key).holding(&tolerations));
            }
            "controller.kubernetes.io/pod-deletion-cost" => {
                let is_padded = text.starts_with(['+', '0']) && text != "0";
                if is_padded || text.parse::<i32>().is_err() {
                    annotation.invalid("must be a 32bit integer");
                }
            }
            _ if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) => {
                validate_seccomp(annotations.at(key).holding(value));
            }
            _ => {
                if let Some(container) = key.strip_prefix(APPARMOR) {
                    validate_apparmor(annotation, container, spec);
                }
            }
        }
    }
}

fn validate_seccomp(annotation: Field) {
    if let Some(path) = annotation.str().strip_prefix("localhost/") {
        validate_descending(annotation.holding(&path.into()));
    } else if !matches!(annotation.str(), "runtime/default" | "docker/default" | "unconfined") {
        annotation.invalid("must be a valid seccomp profile");
    }
}

fn validate_apparmor(annotation: Field, container: &str, spec: &Value) {
    if !CONTAINER_LISTS.iter().flat_map(|list| spec[list].items()).any(|found| found["name"] == container) {
        annotation.invalid_as(container, "container not found");
    }
    if !annotation.is_empty() && as_field(annotation.str()).is_none() {
        annotation.invalid(&format!("invalid AppArmor profile name: {}", quote(annotation.str())));
    }
}

/// The profile that an annotation stands for.
fn as_field(annotation: &str) -> Option<Value> {
    Some(match annotation {
        "unconfined" => json!({"type": "Unconfined"}),
        "runtime/default" => json!({"type": "RuntimeDefault"}),
        _ => json!({"type": "Localhost", "localhostProfile": annotation.strip_prefix("localhost/")?}),
    })
}

/// Checks that no profile's annotation contradicts its field.
pub fn validate_profiles_agree(annotations: &Value, spec: Field) {
    if annotations.is_null() {
        return;
    }
    let of_container =
        |prefix: &str, container: &Value| annotations[format!("{prefix}{}", container["name"].str())].as_str();
    let seccomp_agrees = |annotation: Option<&str>, profile: Field| {
        let annotation = annotation.map(|text| if text == "docker/default" { "runtime/default" } else { text });
        validate_agrees(annotation, profile, "seccomp");
    };
    seccomp_agrees(annotations[POD_SECCOMP].as_str(), spec.at("securityContext.seccompProfile"));
    each_container(spec, |container| {
        seccomp_agrees(of_container(CONTAINER_SECCOMP, &container), container.at("securityContext.seccompProfile"));
    });
    if spec["os"]["name"] == "windows" {
        return;
    }
    each_container(spec, |container| {
        let own = container.at("securityContext.appArmorProfile");
        let effective = if own.is_set() { own } else { own.holding(&spec["securityContext"]["appArmorProfile"]) };
        validate_agrees(of_container(APPARMOR, &container), effective, "apparmor");
    });
}

fn validate_agrees(annotation: Option<&str>, profile: Field, noun: &str) {
    let Some(annotation) = annotation else { return };
    if !security::PROFILE_TYPES.contains(&profile["type"].str()) {
        return;
    }
    let meant = as_field(annotation).unwrap_or_default();
    if meant["type"] != profile["type"] {
        profile.at("type").forbidden(&format!("{noun} type in annotation and field must match"));
    } else if meant["type"] == "Localhost" && meant["localhostProfile"] != profile["localhostProfile"] {
        profile.at("localhostProfile").forbidden(&format!("{noun} profile in annotation and field must match"));
    }
}

/// Gives each container of a new Pod the AppArmor profile that its annotation names, unless it has that already.
pub fn copy_apparmor_to_fields(pod: &mut Value) {
    let annotations = &pod["metadata"]["annotations"];
    if pod["spec"]["os"]["name"] == "windows" || !annotations.entries().any(|(key, _)| key.starts_with(APPARMOR)) {
        return;
    }
    let annotations = annotations.clone();
    let inherited = pod["spec"]["securityContext"]["appArmorProfile"].clone();
    for list in CONTAINER_LISTS {
        visit(pod.field("spec"), list, &mut |container| {
            let annotation = &annotations[format!("{APPARMOR}{}", container["name"].str())];
            let Some(profile) = as_field(annotation.str()) else { return };
            let is_valid = profile["localhostProfile"].as_str().is_none_or(security::is_apparmor_profile_name);
            if is_valid && profile != inherited {
                container.field("securityContext").set_default("appArmorProfile", profile);
            }
        });
    }
}
