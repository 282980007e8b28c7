//! A Pod's `resize` subresource, which changes the CPU and memory of containers that may be running.

use muster_model::Json;
use serde_json::Value;

use super::{POD, annotations::MIRROR, is_sidecar, resources};
use crate::{
    check::Field,
    fill::{copy, visit},
    kind::Kind,
    metadata,
    table::plucked,
};

const LISTS: [&str; 2] = ["containers", "initContainers"];

pub static RESIZE: Kind = Kind { prepare_update, validate, ..POD };

fn has_same_containers(spec: &Value, old: &Value) -> bool {
    LISTS.iter().all(|list| plucked(&spec[list], "name").eq(plucked(&old[list], "name")))
}

/// Keeps all but the containers' resources as it was. A Pod with other containers is left for validation to refuse.
fn prepare_update(pod: &mut Value, old: &Value) {
    if !has_same_containers(&pod["spec"], &old["spec"]) {
        return;
    }
    let asked = pod.unset("spec");
    copy(pod, "spec", old);
    for list in LISTS {
        let mut asked = asked[list].items().iter();
        visit(pod.field("spec"), list, &mut |container| {
            let Some(asked) = asked.next() else { return };
            copy(container, "resources", asked);
            copy(container, "resizePolicy", asked);
        });
    }
    metadata::keep(pod, old);
}

fn validate(pod: Field, old: Option<&Value>) {
    let Some(old) = old else { return };
    let spec = pod.at("spec");
    let unfit = if old["spec"]["resources"].entries().next().is_some() {
        Some("pods with pod-level resources")
    } else if old["metadata"]["annotations"][MIRROR].is_set() {
        Some("static pods")
    } else {
        (old["spec"]["os"]["name"] == "windows").then_some("windows pods")
    };
    if let Some(sort) = unfit {
        return pod.renamed("[]").forbidden(&format!("{sort} cannot be resized"));
    }
    super::validate_whole(pod, Some(old));

    let class = &old["status"]["qosClass"];
    if class != resources::qos_class(&spec) {
        spec.invalid_as(class, "Pod QOS Class may not change as a result of resizing");
    }
    // A kubelet that can resize reports the resources of each running container.
    let running = old["status"]["containerStatuses"].items().iter().find(|it| it["state"]["running"].is_set());
    if running.is_some_and(|status| status["resources"].is_null()) {
        spec.forbidden("Pod running on node without support for resize");
    }
    if has_same_containers(&spec, &old["spec"]) {
        validate_changes(spec, &old["spec"]);
    } else {
        LISTS.iter().for_each(|list| validate_same_names(spec.at(list), list, old["spec"][list].items()));
    }
}

fn validate_same_names(containers: Field, list: &str, before: &[Value]) {
    if containers.len() != before.len() {
        return containers.forbidden(&format!("{list} may not be added or removed on resize"));
    }
    for (container, before) in containers.each().zip(before) {
        if container["name"] != before["name"] {
            container.at("name").forbidden(&format!("{list} may not be renamed or reordered on resize"));
        }
    }
}

fn validate_changes(spec: Field, old: &Value) {
    let containers = spec.at("containers");
    let init_containers = spec.at("initContainers");
    let apps = || containers.each().zip(old["containers"].items());
    let inits = || init_containers.each().zip(old["initContainers"].items());
    for (container, before) in inits().filter(|(_, before)| is_sidecar(before)).chain(apps()) {
        for side in ["requests", "limits"] {
            let amounts = container.at("resources");
            if before["resources"][side].entries().any(|(name, _)| amounts[side][name].is_null()) {
                amounts.at(side).forbidden(&format!("resource {side} cannot be removed"));
            }
        }
    }
    for (container, before) in apps() {
        if !differs_only_in_compute(&container, before) {
            spec.forbidden("only cpu and memory resources are mutable");
        }
    }
    for (container, before) in inits() {
        if !is_sidecar(before) && *container != *before {
            spec.forbidden("resources for non-sidecar init containers are immutable");
        } else if is_sidecar(before) && !differs_only_in_compute(&container, before) {
            spec.forbidden("only cpu and memory resources for sidecar containers are mutable");
        }
    }
}

/// This has two of Kubernetes' quirks. It loses a container's `claims` as it compares, so a container that has any never
/// passes. And it does not look at the requests, or the limits, of a container that had none.
fn differs_only_in_compute(container: &Value, before: &Value) -> bool {
    let keeps_others = |side: &&str| {
        let [now, then] = [container, before].map(|container| {
            container["resources"][side].entries().filter(|(name, _)| !resources::COMPUTE.contains(&name.as_str()))
        });
        before["resources"][side].is_null() || now.eq(then)
    };
    before["resources"]["claims"].is_null()
        && container["resizePolicy"] == before["resizePolicy"]
        && ["requests", "limits"].iter().all(keeps_others)
}
