//! Ephemeral containers, which `kubectl debug` adds to a Pod through the `ephemeralcontainers` subresource.
//!
//! They get no resources and are never restarted or probed, so they may not ask for any of that. Once added, one can be
//! neither changed nor removed.

use std::collections::BTreeMap;

use muster_model::{Json, quote};
use serde_json::Value;

use super::{POD, annotations::MIRROR, container};
use crate::{check::Field, fill::copy, kind::Kind, metadata, table::plucked};

const NOT_FOR_EPHEMERAL: &str = "cannot be set for an Ephemeral Container";

pub static EPHEMERAL_CONTAINERS: Kind = Kind { prepare_update, validate, ..POD };

/// Keeps all but the list of ephemeral containers as it was.
fn prepare_update(pod: &mut Value, old: &Value) {
    let containers = pod.field("spec").unset("ephemeralContainers");
    copy(pod, "spec", old);
    pod.field("spec").set("ephemeralContainers", containers);
    metadata::keep(pod, old);
}

fn validate(pod: Field, old: Option<&Value>) {
    super::validate_whole(pod, old);
    if pod["metadata"]["annotations"][MIRROR].is_set() {
        return pod.renamed("[]").forbidden("static pods do not support ephemeral containers");
    }
    let containers = pod.at("spec.ephemeralContainers");
    let by_name: BTreeMap<_, _> = plucked(&containers, "name").zip(containers.items()).collect();
    for before in old.iter().flat_map(|old| old["spec"]["ephemeralContainers"].items()) {
        let name = before["name"].str();
        let offence = match by_name.get(name) {
            None => "removed",
            Some(&now) if now != before => "changed",
            Some(_) => continue,
        };
        containers.forbidden(&format!("existing ephemeral containers {} may not be {offence}\n", quote(name)));
    }
}

/// Checks what holds of an ephemeral container beyond what holds of every container.
pub fn validate_container(container: Field, spec: &Value) {
    container::validate_trimmed_image(container);
    if let Some(target) = container.some("targetContainerName") {
        let mut others = plucked(&spec["containers"], "name").chain(plucked(&spec["initContainers"], "name"));
        if !others.any(|name| name == target.str()) {
            target.not_found("");
        }
    }
    if container["ports"].is_set() {
        container.at("ports").forbidden(NOT_FOR_EPHEMERAL);
    }
    if container["resources"].entries().next().is_some() {
        container.at("resources").forbidden(NOT_FOR_EPHEMERAL);
    }
    for name in ["resizePolicy", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle"] {
        if container[name].is_set() {
            container.at(name).forbidden(NOT_FOR_EPHEMERAL);
        }
    }
    for mount in container.at("volumeMounts").each() {
        mount.at("subPath").forbid(NOT_FOR_EPHEMERAL);
        mount.at("subPathExpr").forbid(NOT_FOR_EPHEMERAL);
    }
}
