//! Where a volume's data comes from, for a Pod's volumes and for PersistentVolumes.

use std::collections::BTreeSet;

use muster_model::{Json, names};

use super::{
    env::{VOLUME_FIELDS, validate_field_ref, validate_resource_ref},
    in_tree,
};
use crate::{check::Field, metadata, storage::claim};

/// The sources in the order that Kubernetes looks for them.
const OF_PODS: &[&str] = &[
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
];
pub const OF_PERSISTENT_VOLUMES: &[&str] = &[
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "flocker",
    "nfs",
    "rbd",
    "quobyte",
    "cephfs",
    "iscsi",
    "cinder",
    "fc",
    "flexVolume",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "scaleIO",
    "local",
    "storageos",
    "csi",
];

const HOST_PATH_TYPES: &[&str] =
    &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];

/// What has a source. The two are checked a little differently.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder<'a> {
    Pod,
    /// With its name, which is empty for one that is written inline.
    PersistentVolume(&'a str),
}

/// Checks that a Pod's volume or a PersistentVolume's spec has just one source, and that one.
pub fn validate_one(volume: Field, holder: Holder) {
    let known = if holder == Holder::Pod { OF_PODS } else { OF_PERSISTENT_VOLUMES };
    let mut present = known.iter().filter(|name| volume[name].is_set());
    match present.next() {
        Some(name) => validate(name, volume, holder),
        None => volume.required("must specify a volume type"),
    }
    for name in present {
        // Kubernetes lets a PersistentVolume have this one beside another.
        if *name == "flexVolume" && holder != Holder::Pod {
            validate(name, volume, holder);
            continue;
        }
        // Kubernetes misspells these two in this message.
        let spelled = match *name {
            "downwardAPI" => "downwarAPI",
            "cephfs" => "cephFS",
            name => name,
        };
        volume.at(spelled).forbidden("may not specify more than 1 volume type");
    }
}

fn validate(name: &str, volume: Field, holder: Holder) {
    let source = volume.at(name);
    match name {
        "emptyDir" if muster_model::Quantity::of(&source["sizeLimit"]).is_negative() => {
            source.at("sizeLimit").forbidden("SizeLimit field must be a valid resource quantity");
        }
        "hostPath" | "local" => {
            if source.at("path").need() {
                no_backsteps(source.at("path"));
                source.at("type").allow_one_of(HOST_PATH_TYPES);
            }
        }
        "secret" | "configMap" => {
            source.at(if name == "secret" { "secretName" } else { "name" }).need();
            validate_mode(source.at("defaultMode"));
            source.at("items").each().for_each(validate_key_to_path);
        }
        "downwardAPI" => {
            validate_mode(source.at("defaultMode"));
            source.value["items"].items().iter().for_each(|file| validate_downward_file(source.holding(file)));
        }
        "projected" => validate_projected(source),
        "nfs" => {
            source.need_all(&["server", "path"]);
            if !source["path"].str().starts_with('/') {
                source.at("path").invalid("must be an absolute path");
            }
        }
        "persistentVolumeClaim" => drop(source.at("claimName").need()),
        "csi" => validate_csi(source, holder),
        "ephemeral" => {
            let template = source.at("volumeClaimTemplate");
            if template.need() {
                metadata::validate_embedded(template.at("metadata"));
                claim::validate_spec(template.at("spec"));
            }
        }
        _ => in_tree::validate(name, volume, holder),
    }
}

fn validate_csi(source: Field, holder: Holder) {
    validate_csi_driver(source.at("driver"));
    if holder == Holder::Pod {
        // Kubernetes reports a malformed name as if it were the source's own.
        if let Some(secret) = source.some("nodePublishSecretRef").filter(|secret| secret.at("name").need()) {
            source.at("name").syntax_of(secret["name"].str(), names::dns_subdomain);
        }
        return;
    }
    source.at("volumeHandle").need();
    // Kubernetes leaves `nodeStageSecretRef` unchecked.
    for name in
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"]
    {
        if let Some(secret) = source.some(name) {
            secret.at("name").need_syntax(names::dns_subdomain);
            secret.at("namespace").need_syntax(names::dns_label);
        }
    }
}

pub fn validate_csi_driver(name: Field) {
    name.need();
    name.max_bytes(63);
    names::dns_subdomain(&name.str().to_lowercase()).iter().for_each(|problem| name.invalid(problem));
}

fn validate_mode(mode: Field) {
    if !(0..=0o777).contains(&mode.int()) {
        mode.invalid("must be a number between 0 and 0777 (octal), both inclusive");
    }
}

fn has_backsteps(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

fn no_backsteps(path: Field) {
    if has_backsteps(path.str()) {
        path.invalid("must not contain '..'");
    }
}

/// A path that stays inside its volume.
pub fn validate_descending(path: Field) {
    if path.str().starts_with('/') {
        path.invalid("must be a relative path");
    }
    no_backsteps(path);
}

/// The same, and clear of the names that the kubelet keeps for itself.
fn validate_file_path(path: Field) {
    path.need();
    validate_descending(path);
    if path.str().starts_with("..") && !path.str().starts_with("../") {
        path.invalid("must not start with '..'");
    }
}

fn validate_key_to_path(item: Field) {
    item.at("key").need();
    validate_file_path(item.at("path"));
    validate_mode(item.at("mode"));
}

fn validate_downward_file(file: Field) {
    validate_file_path(file.at("path"));
    match (file.some("fieldRef"), file.some("resourceFieldRef")) {
        (Some(field), resource) => {
            validate_field_ref(field, VOLUME_FIELDS);
            if resource.is_some() {
                file.invalid_as("resource", "fieldRef and resourceFieldRef can not be specified simultaneously");
            }
        }
        (None, Some(resource)) => validate_resource_ref(resource, true),
        (None, None) => file.required("one of fieldRef and resourceFieldRef is required"),
    }
    validate_mode(file.at("mode"));
}

fn validate_projected(volume: Field) {
    validate_mode(volume.at("defaultMode"));
    let mut paths = BTreeSet::new();
    for source in volume.at("sources").each() {
        for name in ["secret", "configMap", "downwardAPI"] {
            let Some(projection) = source.some(name) else { continue };
            if name != "downwardAPI" {
                projection.at("name").need();
            }
            for item in projection.at("items").each() {
                if name == "downwardAPI" {
                    validate_downward_file(projection.holding(item.value))
                } else {
                    validate_key_to_path(item)
                }
                let path = item.value["path"].str();
                if !path.is_empty() && !paths.insert(path) {
                    volume.invalid_as(projection["name"].as_str().unwrap_or(path), "conflicting duplicate paths");
                }
            }
        }
        if let Some(token) = source.some("serviceAccountToken") {
            validate_token_lifetime(token.at("expirationSeconds"));
            validate_file_path(volume.at("path").holding(&token["path"]));
        }
        if source.entries().count() > 1 {
            source.forbidden("may not specify more than 1 volume type per source");
        }
    }
}

pub fn validate_token_lifetime(seconds: Field) {
    seconds.allow_at_least(600, "may not specify a duration less than 10 minutes");
    if seconds.int() > 1 << 32 {
        seconds.invalid("may not specify a duration larger than 2^32 seconds");
    }
}
