//! The volume that gives a Pod its account's token, the cluster's CA and the name of its namespace.

use fastrand::Rng;
use muster_model::{Json, keys::TOKEN_VOLUME_PREFIX, names};
use serde_json::{Value, json};

const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The name that the volume gets in the write with this seed. All such names have one length.
pub fn name(seed: u64) -> String {
    // The Pod's UID and name are drawn from the seed as it is.
    names::generate(TOKEN_VOLUME_PREFIX, &mut Rng::with_seed(!seed))
}

/// Mounts the volume in each container that has nothing at its path. A Pod that has such a volume already keeps it.
pub fn mount(spec: &mut Value, seed: u64) {
    let mut volume_names = spec["volumes"].items().iter().map(|volume| volume["name"].str());
    let present = volume_names.find(|name| name.starts_with(TOKEN_VOLUME_PREFIX)).map(str::to_owned);
    let has_volume = present.is_some();
    let name = present.unwrap_or_else(|| name(seed));

    let mut is_needed = false;
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).into_iter().flat_map(Json::items_mut) {
            let mounts = container.list("volumeMounts");
            if mounts.iter().all(|mount| mount["mountPath"] != MOUNT_PATH) {
                mounts.push(json!({"name": name, "readOnly": true, "mountPath": MOUNT_PATH}));
                is_needed = true;
            }
        }
    }
    if is_needed && !has_volume {
        let namespace =
            json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [namespace]}},
        ]);
        spec.list("volumes").push(json!({"name": name, "projected": {"sources": sources, "defaultMode": 0o644}}));
    }
}
