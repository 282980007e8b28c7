//! The defaults of Pods and Pod templates. This runs on every write of a Pod, and allocates only to add a field.
//!
//! What is removed here is behind a feature gate that Kubernetes 1.34 has off by default.

use std::collections::BTreeSet;

use muster_model::Json;
use serde_json::{Map, Value, json};

use super::{CONTAINER_LISTS, is_sidecar, resources};
use crate::fill::{fill, fill_entries, mirror_first, nullify_empty, remove, round_quantities, visit};

const FILE_MODE: i64 = 0o644;

pub fn default_pod(pod: &mut Value) {
    let spec = pod.field("spec");
    default_spec(spec);
    spec.set_default("enableServiceLinks", true);
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let is_on_host_network = spec["hostNetwork"].is_true();
    for list in ["initContainers", "containers"] {
        visit(spec, list, &mut |container| {
            visit(container, "resources", &mut request_the_limits);
            if is_on_host_network {
                visit(container, "ports", &mut use_host_port);
            }
        });
    }
    if spec["resources"]["limits"].is_set() || spec["resources"]["requests"].is_set() {
        default_pod_level(spec);
    }
    mirror_first(pod.field("status"), "podIP", "podIPs", "ip");
}

/// Completes the resources of the Pod as a whole from those of its containers.
fn default_pod_level(spec: &mut Value) {
    let aggregate = |spec: &Value, side: &str, names: Vec<&str>| {
        Value::from_iter(names.into_iter().filter_map(|name| Some((name, resources::aggregate(spec, side, name)?))))
    };
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let limited =
        containers.flat_map(|container| container["resources"]["limits"].entries()).map(|(name, _)| name.as_str());
    let pages: BTreeSet<_> = limited
        .filter(|name| resources::is_huge_pages(name) && spec["resources"]["requests"][name].is_null())
        .collect();
    let page_limits = aggregate(spec, "limits", pages.into_iter().collect());
    let compute_requests = aggregate(spec, "requests", resources::COMPUTE.into());

    let own = spec.field("resources");
    fill_entries(own, "limits", &page_limits);
    if own["limits"].is_set() {
        fill_entries(own, "requests", &compute_requests);
        let mut limits = own["limits"].clone();
        limits.fields_mut().retain(|name, _| resources::is_for_pods(name));
        fill_entries(own, "requests", &limits);
    }
}

fn request_the_limits(resources: &mut Value) {
    if resources["limits"].entries().any(|(name, _)| resources["requests"][name].is_null()) {
        fill_entries(resources, "requests", &resources["limits"].clone());
    }
}

fn use_host_port(port: &mut Value) {
    if port["containerPort"] != 0 {
        port.set_default("hostPort", port["containerPort"].int());
    }
}

pub fn default_spec(spec: &mut Value) {
    spec.set_default("dnsPolicy", "ClusterFirst");
    spec.set_default("restartPolicy", "Always");
    spec.set_default("schedulerName", "default-scheduler");
    spec.set_default("securityContext", Map::new());
    spec.set_default("terminationGracePeriodSeconds", 30);
    mirror_service_account(spec);
    for list in CONTAINER_LISTS {
        visit(spec, list, &mut default_container);
    }
    visit(spec, "initContainers", &mut |container| {
        if !is_sidecar(container) {
            container.unset("restartPolicy");
        }
    });
    remove(spec, "containers.restartPolicy");
    remove(spec, "ephemeralContainers.restartPolicy");
    remove_image_volumes(spec);
    visit(spec, "volumes", &mut default_volume);
    visit(spec, "resources", &mut round_resources);
    round_quantities(spec, "overhead");
    spec.unset("hostnameOverride");
}

/// `serviceAccount` is the old name of `serviceAccountName`.
pub fn mirror_service_account(spec: &mut Value) {
    match (&spec["serviceAccountName"], &spec["serviceAccount"]) {
        (name, alias) if name == alias => {}
        (Value::Null, alias) => spec.set("serviceAccountName", alias.clone()),
        (name, _) => spec.set("serviceAccount", name.clone()),
    }
}

fn default_container(container: &mut Value) {
    if container["imagePullPolicy"].is_null() {
        container.set("imagePullPolicy", pull_policy(container["image"].str()));
    }
    container.set_default("terminationMessagePath", "/dev/termination-log");
    container.set_default("terminationMessagePolicy", "File");
    container.unset("restartPolicyRules");
    if container.get_mut("lifecycle").is_some_and(|hooks| hooks.unset("stopSignal").is_set() && *hooks == json!({})) {
        container.unset("lifecycle");
    }
    for (name, value) in container.fields_mut() {
        match name.as_str() {
            "ports" => fill(value, "protocol", "TCP"),
            "env" => visit(value, "valueFrom", &mut |source| {
                fill(source, "fieldRef.apiVersion", "v1");
                source.unset("fileKeyRef");
            }),
            "resources" => round_resources(value),
            "livenessProbe" | "readinessProbe" | "startupProbe" => default_probe(value),
            "lifecycle" => {
                visit(value, "postStart.httpGet", &mut default_http_get);
                visit(value, "preStop.httpGet", &mut default_http_get);
            }
            _ => {}
        }
    }
}

/// An image without a tag or digest means `latest`. One that does not parse has no tag at all.
fn pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let last_part = name.rsplit('/').next().unwrap_or(name);
    let (repository, tag) = last_part.split_once(':').map_or((last_part, None), |(name, tag)| (name, Some(tag)));
    let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_image_id = image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parses = repository.starts_with(is_letter)
        && repository.ends_with(is_letter)
        && repository.chars().all(|character| is_letter(character) || "._-".contains(character))
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !is_image_id;
    if parses && tag.map_or(!has_digest, |tag| tag == "latest") { "Always" } else { "IfNotPresent" }
}

pub fn round_resources(resources: &mut Value) {
    round_quantities(resources, "limits");
    round_quantities(resources, "requests");
}

fn default_probe(probe: &mut Value) {
    for (name, default) in
        [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
    {
        probe.set_default(name, default);
    }
    visit(probe, "httpGet", &mut default_http_get);
    fill(probe, "grpc.service", "");
}

fn default_http_get(request: &mut Value) {
    request.set_default("path", "/");
    request.set_default("scheme", "HTTP");
}

fn remove_image_volumes(spec: &mut Value) {
    let images = spec["volumes"].items().iter().filter(|volume| volume["image"].is_set());
    let names: BTreeSet<_> = images.map(|volume| volume["name"].str().to_owned()).collect();
    if names.is_empty() {
        return;
    }
    let remove_named = |holder: &mut Value, list: &str| {
        holder.list(list).retain(|item| !names.contains(item["name"].str()));
        if holder[list].items().is_empty() {
            holder.unset(list);
        }
    };
    remove_named(spec, "volumes");
    for list in CONTAINER_LISTS {
        visit(spec, list, &mut |container| remove_named(container, "volumeMounts"));
    }
}

fn default_volume(volume: &mut Value) {
    if volume.entries().all(|(name, _)| name == "name") {
        volume.set("emptyDir", Map::new());
    }
    for (name, source) in volume.fields_mut() {
        default_source(name, source);
    }
}

/// The defaults of one source of a Pod's volume or of a PersistentVolume.
pub fn default_source(name: &str, source: &mut Value) {
    let mut texts =
        |defaults: &[(&str, &str)]| defaults.iter().for_each(|(name, text)| source.set_default(name, *text));
    match name {
        "hostPath" => texts(&[("type", "")]),
        "iscsi" => texts(&[("iscsiInterface", "default")]),
        "rbd" => texts(&[("pool", "rbd"), ("user", "admin"), ("keyring", "/etc/ceph/keyring")]),
        "scaleIO" => texts(&[("storageMode", "ThinProvisioned"), ("fsType", "xfs")]),
        "azureDisk" => {
            texts(&[("cachingMode", "ReadWrite"), ("fsType", "ext4"), ("kind", "Shared")]);
            source.set_default("readOnly", false);
        }
        "secret" | "configMap" | "downwardAPI" | "projected" => {
            source.set_default("defaultMode", FILE_MODE);
            fill(source, "items.fieldRef.apiVersion", "v1");
            fill(source, "sources.downwardAPI.items.fieldRef.apiVersion", "v1");
            fill(source, "sources.serviceAccountToken.expirationSeconds", 3600);
            remove(source, "sources.clusterTrustBundle");
            remove(source, "sources.podCertificate");
            nullify_empty(source, "sources");
        }
        "ephemeral" => visit(source, "volumeClaimTemplate.spec", &mut default_claim_spec),
        _ => {}
    }
}

pub fn default_claim_spec(spec: &mut Value) {
    spec.set_default("volumeMode", "Filesystem");
    visit(spec, "resources", &mut round_resources);
}
