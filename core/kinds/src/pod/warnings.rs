//! Warnings about Pods and Pod templates that are valid but probably not what was meant.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Quantity, quote};
use serde_json::Value;

use super::{
    CONTAINER_LISTS,
    annotations::{APPARMOR, CONTAINER_SECCOMP, POD_SECCOMP},
    placement::{PREFERRED, REQUIRED},
};

const NULL_SELECTOR: &str = "labelSelector: a null labelSelector results in matching no pod";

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

/// Each source is spelled as in the warning, which for `storageOS` differs from its field in case.
const OLD_VOLUMES: [(&str, &str); 9] = [
    ("photonPersistentDisk", "deprecated in v1.11, non-functional in v1.16+"),
    ("gitRepo", "deprecated in v1.11, and disabled by default in v1.33+"),
    ("scaleIO", "deprecated in v1.16, non-functional in v1.22+"),
    ("flocker", "deprecated in v1.22, non-functional in v1.25+"),
    ("storageOS", "deprecated in v1.22, non-functional in v1.25+"),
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
    let spec = &template["spec"];
    let mut warnings = Vec::new();
    let mut warn = |text: String| warnings.push(format!("{prefix}spec.{text}"));
    about_placement(spec, &mut warn);
    for (index, volume) in spec["volumes"].items().iter().enumerate() {
        for (source, advice) in old_sources(volume) {
            warn(format!("volumes[{index}].{source}: {advice}"));
        }
        let size = "ephemeral.volumeClaimTemplate.spec.resources.requests";
        if let Some(why) = fractional_bytes(&crate::check::dig(volume, size)["storage"]) {
            warn(format!("volumes[{index}].{size}[storage]: {why}"));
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
    for name in ["memory", "ephemeral-storage"] {
        if let Some(why) = fractional_bytes(&spec["overhead"][name]) {
            warn(format!("overhead[{name}]: {why}"));
        }
    }
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        warn(
            "terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1".into(),
        );
    }
    about_pod_affinity(&spec["affinity"], &mut warn);
    about_ports(spec, prefix, &mut warn);
    for (key, _) in template["metadata"]["annotations"].entries() {
        if let Some(advice) = old_annotation(key, spec, prefix.is_empty()) {
            warnings.push(format!("{prefix}metadata.annotations[{key}]: {advice}"));
        }
    }
    warnings
}

/// The deprecated sources that a volume has, each with what to say of it.
pub fn old_sources(volume: &Value) -> impl Iterator<Item = (&'static str, &'static str)> {
    OLD_VOLUMES.into_iter().filter(|(source, _)| volume.entries().any(|(name, _)| name.eq_ignore_ascii_case(source)))
}

/// What to say of an annotation that a field has replaced. A profile's is let pass if the field is there too.
fn old_annotation(key: &str, spec: &Value, is_pod: bool) -> Option<&'static str> {
    const SECCOMP: &str = "non-functional in v1.27+; use the \"seccompProfile\" field instead";
    let context_of = |prefix: &str| {
        let name = key.strip_prefix(prefix)?;
        let mut containers = CONTAINER_LISTS.iter().flat_map(|list| spec[list].items());
        Some(&containers.find(|container| container["name"] == name)?["securityContext"])
    };
    match key {
        "scheduler.alpha.kubernetes.io/critical-pod" => {
            Some("non-functional in v1.16+; use the \"priorityClassName\" field instead")
        }
        "security.alpha.kubernetes.io/sysctls" | "security.alpha.kubernetes.io/unsafe-sysctls" => {
            Some("non-functional in v1.11+; use the \"sysctls\" field instead")
        }
        POD_SECCOMP => spec["securityContext"]["seccompProfile"].is_null().then_some(SECCOMP),
        _ if key.starts_with(CONTAINER_SECCOMP) => {
            context_of(CONTAINER_SECCOMP)?["seccompProfile"].is_null().then_some(SECCOMP)
        }
        _ => {
            // A Pod's container has by now been given the field that its annotation stands for.
            let has_own = context_of(APPARMOR)?["appArmorProfile"].is_set();
            let has_inherited = spec["securityContext"]["appArmorProfile"].is_set();
            let is_unreplaced = if has_own { is_pod } else { !has_inherited && spec["os"]["name"] != "windows" };
            is_unreplaced.then_some("deprecated since v1.30; use the \"appArmorProfile\" field instead")
        }
    }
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
            warn(format!("topologySpreadConstraints[{index}].{NULL_SELECTOR}"));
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

fn about_ports(spec: &Value, prefix: &str, warn: &mut impl FnMut(String)) {
    let containers = spec["containers"].items().iter().enumerate();
    let ports = containers.flat_map(|(container, it)| {
        it["ports"].items().iter().enumerate().map(move |(at, port)| ((container, at), port))
    });
    let shown = |(container, port): (usize, usize)| format!("containers[{container}].ports[{port}]");
    let has_several = ports.clone().nth(1).is_some();
    let mut by_number = BTreeMap::new();
    let mut by_name = BTreeMap::new();
    for (place, port) in ports {
        let name = port["name"].str();
        let number = port["containerPort"].int();
        let protocol = port["protocol"].str();
        if let Some(address) = port["hostIP"].as_str().filter(|_| port["hostPort"].is_null()) {
            let fields = format!("Name:{name} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}");
            warn(format!("{}: hostIP set without hostPort: {{{fields}}}", shown(place)));
        }
        if !has_several {
            return;
        }
        let (first, other) = *by_number.entry((number, protocol)).or_insert((place, port));
        if let Some(clash) = port_clash(port, other).filter(|_| first != place) {
            warn(format!("{}: {clash} port definition with {prefix}spec.{}", shown(place), shown(first)));
        }
        let first = *by_name.entry(name).or_insert(place);
        if first != place && !name.is_empty() {
            let first = format!("{prefix}spec.{}", shown(first));
            let effect = "services and probes that select ports by name will use";
            warn(format!("{}: duplicate port name {} with {first}, {effect} {first}", shown(place), quote(name)));
        }
    }
}

/// How two definitions of one container port get in each other's way.
fn port_clash(port: &Value, other: &Value) -> Option<&'static str> {
    let [same_port, same_address] = ["hostPort", "hostIP"].map(|name| port[name] == other[name]);
    let either_lacks = |name: &str| port[name].is_null() || other[name].is_null();
    match (same_port, same_address) {
        (true, true) => Some("duplicate"),
        _ if either_lacks("hostPort") => Some("overlapping"),
        (true, false) if either_lacks("hostIP") => Some("dangerously ambiguous"),
        _ => None,
    }
}

fn about_pod_affinity(affinity: &Value, warn: &mut impl FnMut(String)) {
    for side in ["podAffinity", "podAntiAffinity"] {
        for (list, term) in [(REQUIRED, ""), (PREFERRED, ".podAffinityTerm")] {
            for (index, item) in affinity[side][list].items().iter().enumerate() {
                if item["labelSelector"].is_null() && item["podAffinityTerm"]["labelSelector"].is_null() {
                    warn(format!("affinity.{side}.{list}[{index}]{term}.{NULL_SELECTOR}"));
                }
            }
        }
    }
}

/// The items whose field `name` repeats that of an earlier item.
fn repeats<'a>(list: &'a Value, name: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut seen = BTreeSet::new();
    crate::table::plucked(list, name).enumerate().filter(move |(_, text)| !seen.insert(*text))
}
