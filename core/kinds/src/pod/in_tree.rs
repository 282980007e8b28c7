//! The volume sources that are built into Kubernetes for one storage system each, such as `iscsi` and `azureDisk`.
//!
//! CSI has replaced them and most no longer work, but the API still checks them.

use muster_model::{Json, names};

use super::sources::{Holder, validate_descending};
use crate::check::Field;

const HOST_PORT_PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";

/// Checks the source with this name in a Pod's volume or a PersistentVolume's spec.
pub fn validate(name: &str, volume: Field, holder: Holder) {
    let source = volume.at(name);
    let is_persistent = holder != Holder::Pod;
    match name {
        "gitRepo" => {
            source.at("repository").need();
            validate_descending(source.at("directory"));
        }
        "gcePersistentDisk" => validate_disk(volume.at("persistentDisk").holding(&source), "pdName"),
        "awsElasticBlockStore" => validate_disk(source, "volumeID"),
        "iscsi" => validate_iscsi(volume, holder),
        "glusterfs" => {
            source.need_all(&["endpoints", "path"]);
            match source.some("endpointsNamespace") {
                Some(namespace) if namespace.is_empty() => {
                    namespace.invalid("if the endpointnamespace is set, it must be a valid namespace name");
                }
                Some(namespace) => namespace.syntax(names::dns_label),
                None => {}
            }
        }
        "flocker" => validate_flocker(source),
        "rbd" => source.need_all(&["monitors", "image"]),
        "cinder" => {
            source.at("volumeID").need();
            validate_secret(source, is_persistent);
        }
        "cephfs" => source.need_all(&["monitors"]),
        "quobyte" => validate_quobyte(source),
        "fc" => validate_fibre_channel(source),
        "flexVolume" => validate_flex(source),
        "azureFile" => {
            source.need_all(&["secretName", "shareName"]);
            if let Some(namespace) = source.some("secretNamespace") {
                namespace.need();
            }
        }
        "azureDisk" => validate_azure_disk(source),
        "vsphereVolume" => source.need_all(&["volumePath"]),
        "photonPersistentDisk" => source.need_all(&["pdID"]),
        "portworxVolume" => source.need_all(&["volumeID"]),
        "storageos" => {
            source.at("volumeName").need_syntax(names::dns_label);
            source.at("volumeNamespace").allow_syntax(names::dns_label);
            validate_secret(source, is_persistent);
        }
        "scaleIO" => source.need_all(&["gateway", "system", "volumeName"]),
        _ => {}
    }
}

fn validate_disk(source: Field, identifier: &str) {
    source.at(identifier).need();
    source.at("partition").allow_between(1, 255);
}

fn validate_secret(source: Field, needs_namespace: bool) {
    if let Some(secret) = source.some("secretRef") {
        secret.at("name").need();
        if needs_namespace {
            secret.at("namespace").need();
        }
    }
}

fn validate_iscsi(volume: Field, holder: Holder) {
    const TOO_LONG: &str = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.";
    let source = volume.at("iscsi");
    let portal = source.at("targetPortal");
    let initiator = source.at("initiatorname").holding(&source["initiatorName"]);
    let is_too_long = |volume_name: &str| initiator.is_set() && volume_name.len() + 1 + portal.str().len() > 64;
    portal.need();
    if matches!(holder, Holder::PersistentVolume(name) if is_too_long(name)) {
        source.at("targetportal").invalid_as(portal.value, TOO_LONG);
    }
    if source.at("iqn").need() {
        validate_iscsi_name(source.at("iqn"), holder);
    }
    source.at("lun").between(0, 255);
    if source["chapAuthDiscovery"].is_true() || source["chapAuthSession"].is_true() {
        source.at("secretRef").need();
    }
    if holder != Holder::Pod {
        validate_secret(source, false);
    }
    if initiator.is_set() {
        validate_iscsi_name(initiator, holder);
    }
    if holder == Holder::Pod && is_too_long(volume["name"].str()) {
        volume.at("name").invalid(TOO_LONG);
    }
}

fn validate_iscsi_name(name: Field, holder: Holder) {
    let text = name.str();
    // Kubernetes takes any character between the type and the digits.
    let has_digits = |count: usize| {
        text.chars().count() == 4 + count && text.chars().skip(4).all(|digit| digit.is_ascii_alphanumeric())
    };
    let is_right = match text.get(..3) {
        Some("iqn") => text.match_indices("iqn.").any(|(at, kind)| is_qualified_iscsi_name(&text[at + kind.len()..])),
        Some("eui") => has_digits(16),
        Some("naa") => has_digits(32),
        _ if holder == Holder::Pod => return name.invalid("must be valid format starting with iqn, eui, or naa"),
        _ => false,
    };
    if !is_right {
        name.invalid("must be valid format");
    }
}

/// What follows `iqn.`, as in `2001-04.com.example:disk`.
fn is_qualified_iscsi_name(text: &str) -> bool {
    let fits = |(byte, shape): (u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
    let Some((date, rest)) = text.split_at_checked(8) else { return false };
    if !date.bytes().zip(*b"0000-00.").all(fits) {
        return false;
    }
    let after_authority = rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "-.".contains(next));
    let target = after_authority.strip_prefix(':').unwrap_or_default();
    after_authority.len() < rest.len()
        && !target.is_empty()
        && !target.contains(|next: char| next.is_ascii_whitespace() || ",;*&$|".contains(next))
}

fn validate_flocker(source: Field) {
    let name = source.at("datasetName");
    match (name.is_set(), source["datasetUUID"].is_set()) {
        (false, false) => source.required("one of datasetName and datasetUUID is required"),
        (true, true) => {
            source.invalid_as("resource", "datasetName and datasetUUID can not be specified simultaneously")
        }
        _ => {}
    }
    if name.str().contains('/') {
        name.invalid("must not contain '/'");
    }
}

fn validate_quobyte(source: Field) {
    let registry = source.at("registry");
    if registry.need_because(HOST_PORT_PAIRS) {
        if source["tenant"].str().len() > 64 {
            source.at("tenant").required("must be a UUID and may not exceed a length of 64 characters");
        } else if !registry.str().split(',').all(is_host_and_port) {
            registry.invalid(HOST_PORT_PAIRS);
        }
    }
    source.at("volume").need();
}

/// As Go's `net.SplitHostPort` takes it: either part may be empty, and only brackets let a host have colons.
fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    let is_host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(inside) => !inside.contains(['[', ']']),
        None => !host.contains([':', '[', ']']),
    };
    is_host && !port.contains(['[', ']'])
}

fn validate_fibre_channel(source: Field) {
    let targets = source.at("targetWWNs");
    match (targets.is_set(), source["wwids"].is_set()) {
        (false, false) => targets.required("must specify either targetWWNs or wwids, but not both"),
        (true, true) => targets.invalid("targetWWNs and wwids can not be specified simultaneously"),
        _ => {}
    }
    if targets.is_set() && source.at("lun").need_because("lun is required if targetWWNs is specified") {
        source.at("lun").between(0, 255);
    }
}

fn validate_flex(source: Field) {
    source.at("driver").need();
    let options = source.at("options");
    for (key, _) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            options.key(key).invalid_as(key, "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn validate_azure_disk(source: Field) {
    source.need_all(&["diskName", "diskURI"]);
    source.at("cachingMode").allow_one_of(&["None", "ReadOnly", "ReadWrite"]);
    source.at("kind").allow_one_of(&["Dedicated", "Managed", "Shared"]);
    let (start, form) = match source["kind"].str() {
        "Managed" => (
            "/subscriptions/",
            "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        ),
        _ => ("https://", "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    if !source["diskURI"].str().starts_with(start) {
        source.at("diskURI").unsupported(&[form]);
    }
}
