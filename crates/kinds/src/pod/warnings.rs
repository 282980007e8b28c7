//! Warnings about Pods and Pod templates that are valid but probably not what was meant.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Quantity, quote};
use serde_json::Value;

use super::CONTAINER_LISTS;

const OLD_NODE_LABELS: [(&str, &str); 6] = [
    ("beta.kubernetes.io/arch", "deprecated since v1.14; use \"kubernetes.io/arch\" instead"),
    ("beta.kubernetes.io/os", "deprecated since v1.14; use \"kubernetes.io/os\" instead"),
    ("beta.kubernetes.io/instance-type", "deprecated since v1.17; use \"node.kubernetes.io/instance-type\" instead"),
    (
        "failure-domain.beta.kubernetes.io/region",
        "deprecated since v1.17; use \"topology.kubernetes.io/region\" instead",
    ),
    ("failure-domain.beta.kubernetes.io/zone", "deprecated since v1.17; use \"topology.kubernetes.io/zone\" instead"),
    ("node-role.kubernetes.io/master", "use \"node-role.kubernetes.io/control-plane\" instead"),
];

const OLD_VOLUMES: [(&str, &str); 9] = [
    ("photonPersistentDisk", "deprecated in v1.11, non-functional in v1.16+"),
    ("gitRepo", "deprecated in v1.11"),
    ("scaleIO", "deprecated in v1.16, non-functional in v1.22+"),
    ("flocker", "deprecated in v1.22, non-functional in v1.25+"),
    ("storageos", "deprecated in v1.22, non-functional in v1.25+"),
    ("quobyte", "deprecated in v1.22, non-functional in v1.25+"),
    ("glusterfs", "deprecated in v1.25, non-functional in v1.26+"),
    ("cephfs", "deprecated in v1.28, non-functional in v1.31+"),
    ("rbd", "deprecated in v1.28, non-functional in v1.31+"),
];

pub fn of_pod(pod: &Value, old: Option<&Value>) -> Vec<String> {
    if old.is_some() {
        return Vec::new();
    }
    let mut warnings = crate::workloads::name_warning(pod, old, "the Pod's hostname");
    warnings.extend(of_template(pod, ""));
    warnings
}

/// `prefix` is the path of the template, with its final dot.
pub fn of_template(template: &Value, prefix: &str) -> Vec<String> {
    let (spec, mut warnings) = (&template["spec"], Vec::new());
    let mut warn = |text: String| warnings.push(format!("{prefix}spec.{text}"));
    about_placement(spec, &mut warn);
    for (index, volume) in spec["volumes"].items().iter().enumerate() {
        for (source, advice) in OLD_VOLUMES.iter().filter(|(source, _)| volume[source].is_set()) {
            warn(format!("volumes[{index}].{source}: {advice}"));
        }
    }
    for (index, address) in repeats(&spec["hostAliases"], "ip") {
        warn(format!("hostAliases[{index}].ip: duplicate ip {}", quote(address)));
    }
    for (index, name) in repeats(&spec["imagePullSecrets"], "name") {
        warn(format!("imagePullSecrets[{index}].name: duplicate name {}", quote(name)));
    }
    for (index, _) in spec["imagePullSecrets"].items().iter().enumerate().filter(|(_, secret)| secret["name"].is_null())
    {
        warn(format!("imagePullSecrets[{index}].name: invalid empty name \"\""));
    }
    for list in CONTAINER_LISTS {
        for (index, container) in spec[list].items().iter().enumerate() {
            about_container(container, &mut |text| warn(format!("{list}[{index}].{text}")));
        }
    }
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        warn(
            "terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1".into(),
        );
    }
    about_port_names(spec, prefix, &mut warn);
    warnings
}

fn old_label(key: &str) -> Option<&'static str> {
    OLD_NODE_LABELS.iter().find(|(old, _)| *old == key).map(|(_, advice)| *advice)
}

fn about_placement(spec: &Value, warn: &mut impl FnMut(String)) {
    for (key, _) in spec["nodeSelector"].entries() {
        if let Some(advice) = old_label(key) {
            warn(format!("nodeSelector[{key}]: {advice}"));
        }
    }
    for (index, constraint) in spec["topologySpreadConstraints"].items().iter().enumerate() {
        let key = constraint["topologyKey"].str();
        if let Some(advice) = old_label(key) {
            warn(format!("topologySpreadConstraints[{index}].topologyKey: {key} is {advice}"));
        }
        if constraint["labelSelector"].is_null() {
            warn(format!(
                "topologySpreadConstraints[{index}].labelSelector: a null labelSelector results in matching no pod"
            ));
        }
    }
}

pub fn fractional_bytes(amount: &Value) -> Option<String> {
    let is_fraction = amount.str().ends_with('m') && !Quantity::of(amount).is_whole();
    is_fraction.then(|| format!("fractional byte value {amount} is invalid, must be an integer"))
}

fn about_container(container: &Value, warn: &mut impl FnMut(String)) {
    for name in ["memory", "ephemeral-storage"] {
        for list in ["limits", "requests"] {
            let amount = &container["resources"][list][name];
            if let Some(why) = fractional_bytes(amount) {
                warn(format!("resources.{list}[{name}]: {why}"));
            }
        }
    }
    for (index, name) in repeats(&container["env"], "name") {
        let variable = &container["env"][index];
        let builds_on_the_last = variable["value"].str().contains(&format!("$({name})"));
        if !builds_on_the_last {
            warn(format!(
                "env[{index}]: hides previous definition of {}, which may be dropped when using apply",
                quote(name)
            ));
        }
    }
}

fn about_port_names(spec: &Value, prefix: &str, warn: &mut impl FnMut(String)) {
    if spec["containers"].items().len() < 2 {
        return;
    }
    let mut first_uses = BTreeMap::new();
    for (container, ports) in spec["containers"].items().iter().map(|container| &container["ports"]).enumerate() {
        for (port, name) in ports.items().iter().enumerate().filter_map(|(at, port)| Some((at, port["name"].as_str()?)))
        {
            let place = format!("containers[{container}].ports[{port}]");
            let first = first_uses.entry(name).or_insert_with(|| place.clone());
            if *first != place {
                let effect = "services and probes that select ports by name will use";
                let name = quote(name);
                warn(format!(
                    "{place}: duplicate port name {name} with {prefix}spec.{first}, {effect} {prefix}spec.{first}"
                ));
            }
        }
    }
}

/// The items whose field `name` repeats that of an earlier item.
fn repeats<'a>(list: &'a Value, name: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut seen = BTreeSet::new();
    crate::table::plucked(list, name).enumerate().filter(move |(_, text)| !seen.insert(*text))
}
