//! Validation of a Pod's containers.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, names};
use serde_json::Value;

use super::{env, ephemeral, is_sidecar, probes, resources, security, sources::validate_descending};
use crate::{check::Field, network::PROTOCOLS, syntax, table::plucked};

/// The Pod's valid volumes, by name.
pub type Volumes<'v> = BTreeMap<&'v str, &'v Value>;

pub fn validate_all(spec: Field, volumes: &Volumes) {
    let grace = spec["terminationGracePeriodSeconds"].int();
    let mut seen = BTreeSet::new();
    let containers = spec.at("containers");
    containers.need();
    for container in containers.each() {
        validate(container, &spec, volumes);
        container.at("name").unique(&mut seen);
        probes::validate(container, grace);
    }
    validate_host_ports(containers.each());
    for container in spec.at("initContainers").each() {
        validate(container, &spec, volumes);
        if !container.at("name").is_empty() {
            container.at("name").unique(&mut seen);
        }
        // Init containers run one at a time, so their ports cannot clash with each other's.
        validate_host_ports([container].into_iter());
        if is_sidecar(&container) {
            probes::validate(container, grace);
        } else {
            for name in ["lifecycle"].iter().chain(&probes::PROBES) {
                container.at(name).forbid("may not be set for init containers without restartPolicy=Always");
            }
        }
    }
    for container in spec.at("ephemeralContainers").each() {
        validate(container, &spec, volumes);
        container.at("name").unique(&mut seen);
        ephemeral::validate_container(container, &spec);
    }
}

/// Only a Pod is held to this. A template may have blanks around its image.
pub fn validate_trimmed_image(container: Field) {
    let image = container.at("image");
    if image.str().trim() != image.str() {
        image.invalid("must not have leading or trailing whitespace");
    }
}

fn validate(container: Field, spec: &Value, volumes: &Volumes) {
    container.at("name").need_syntax(names::dns_label);
    container.at("image").need();
    container.at("terminationMessagePolicy").need_one_of(&["File", "FallbackToLogsOnError"]);
    validate_ports(container.at("ports"));
    env::validate(container);
    validate_mounts(container, volumes);
    validate_devices(container, volumes);
    container.at("imagePullPolicy").need_one_of(&["Always", "IfNotPresent", "Never"]);
    resources::validate(container.at("resources"), &spec["resourceClaims"], resources::validate_container_name);
    validate_resize_policy(container.at("resizePolicy"), spec);
    if let Some(context) = container.some("securityContext") {
        security::validate_container(context, spec["hostUsers"] != false);
    }
}

fn validate_ports(ports: Field) {
    let mut seen = BTreeSet::new();
    for port in ports.each() {
        if let Some(name) = port.some("name") {
            name.syntax(syntax::port_name);
            if syntax::port_name(name.str()).is_empty() {
                name.unique(&mut seen);
            }
        }
        let number = port.at("containerPort");
        if number.int() == 0 {
            number.required("")
        } else {
            number.port()
        }
        port.at("hostPort").allow_between(1, 65535);
        port.at("protocol").need_one_of(PROTOCOLS);
    }
}

fn validate_host_ports<'v, 'p>(containers: impl Iterator<Item = Field<'v, 'p>>) {
    let mut seen = BTreeSet::new();
    for container in containers {
        for port in container.at("ports").each().filter(|port| port["hostPort"].is_set()) {
            let binding = format!("{}/{}/{}", port["protocol"].str(), port["hostIP"].str(), port["hostPort"]);
            if !seen.insert(binding.clone()) {
                port.at("hostPort").duplicate_as(binding);
            }
        }
    }
}

fn validate_mounts(container: Field, volumes: &Volumes) {
    let mounts = container.at("volumeMounts");
    let mut paths = BTreeSet::new();
    let devices = &container["volumeDevices"];
    let [device_names, device_paths] =
        ["name", "devicePath"].map(|name| plucked(devices, name).collect::<BTreeSet<_>>());
    for mount in mounts.each() {
        let name = mount.at("name");
        let path = mount.at("mountPath");
        name.need();
        if !volumes.contains_key(name.str()) {
            name.not_found("");
        }
        path.need();
        if !paths.insert(path.str()) {
            path.invalid("must be unique");
        }
        if device_names.contains(name.str()) {
            name.invalid("must not already exist in volumeDevices");
        }
        if device_paths.contains(path.str()) {
            path.invalid("must not already exist as a path in volumeDevices");
        }
        // Kubernetes leaves the index out of these paths.
        let unplaced = mounts.holding(mount.value);
        validate_descending(unplaced.at("subPath"));
        if mount["subPath"].is_set() && mount["subPathExpr"].is_set() {
            mount.at("subPathExpr").invalid("subPathExpr and subPath are mutually exclusive");
        }
        validate_descending(unplaced.at("subPathExpr"));
        validate_mount_options(unplaced, container["securityContext"]["privileged"].is_true());
    }
}

fn validate_mount_options(mount: Field, is_privileged: bool) {
    let propagation = mount.at("mountPropagation");
    let recursion = mount.at("recursiveReadOnly");
    propagation.allow_one_of(&["Bidirectional", "HostToContainer", "None"]);
    if propagation.str() == "Bidirectional" && !is_privileged {
        propagation.forbidden("Bidirectional mount propagation is available only to privileged containers");
    }
    recursion.allow_one_of(&["Disabled", "Enabled", "IfPossible"]);
    if matches!(recursion.str(), "Enabled" | "IfPossible") {
        if !mount["readOnly"].is_true() {
            recursion.forbidden("may only be specified when readOnly is true");
        }
        if propagation.is_set() && propagation.str() != "None" {
            recursion.forbidden("may only be specified when mountPropagation is None or not specified");
        }
    }
}

fn validate_devices(container: Field, volumes: &Volumes) {
    let Some(devices) = container.some("volumeDevices") else { return };
    let mounts = &container["volumeMounts"];
    let [mount_names, mount_paths] = ["name", "mountPath"].map(|name| plucked(mounts, name).collect::<BTreeSet<_>>());
    let mut names = BTreeSet::new();
    let mut paths = BTreeSet::new();
    for device in devices.each() {
        let name = device.at("name");
        let path = device.at("devicePath");
        name.need();
        if !names.insert(name.str()) {
            name.invalid("must be unique");
        }
        match volumes.get(name.str()) {
            None => name.not_found(""),
            Some(volume) if volume["persistentVolumeClaim"].is_set() || volume["ephemeral"].is_set() => {}
            Some(_) => {
                name.invalid("can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
            }
        }
        path.need();
        if !paths.insert(path.str()) {
            path.invalid("must be unique");
        }
        if path.str().split('/').any(|part| part == "..") {
            path.invalid("can not contain backsteps ('..')");
        }
        if mount_names.contains(name.str()) {
            name.invalid("must not already exist in volumeMounts");
        }
        if mount_paths.contains(path.str()) {
            path.invalid("must not already exist as a path in volumeMounts");
        }
    }
}

fn validate_resize_policy(policies: Field, spec: &Value) {
    let mut seen = BTreeSet::new();
    for policy in policies.each() {
        let resource = &policy.value["resourceName"];
        let restart = policies.holding(&policy.value["restartPolicy"]);
        policy.holding(resource).unique(&mut seen);
        policies.holding(resource).need_one_of(&["cpu", "memory"]);
        restart.need_one_of(&["NotRequired", "RestartContainer"]);
        if spec["restartPolicy"] == "Never" && restart.str() != "NotRequired" {
            restart.invalid("must be 'NotRequired' when `restartPolicy` is 'Never'");
        }
    }
}
