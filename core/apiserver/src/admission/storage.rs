//! The default StorageClass, and the finalizers that keep claims and volumes while they are in use.

use std::cmp::Reverse;

use muster_model::{Json, Quantity, Status, Time};
use serde_json::{Value, json};

use super::{Admission, FollowUp};
use crate::writes::{Attempt, Cluster};

const CLAIMS: &str = "persistentvolumeclaims";
const CLASSES: &str = "storageclasses.storage.k8s.io";
const IS_DEFAULT: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
const LEGACY_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

#[derive(Default)]
pub struct Storage {
    has_started: bool,
}

impl Admission for Storage {
    fn mutate(
        &self,
        attempt: &Attempt,
        object: &mut Value,
        old: Option<&Value>,
        cluster: &Cluster,
    ) -> Result<(), Status> {
        let protection = match old {
            None if attempt.is_for(CLAIMS) => "kubernetes.io/pvc-protection",
            None if attempt.is_for("persistentvolumes") => "kubernetes.io/pv-protection",
            _ => return Ok(()),
        };
        let finalizers = object.field("metadata").list("finalizers");
        if !finalizers.iter().any(|finalizer| finalizer == protection) {
            finalizers.push(protection.into());
        }
        if attempt.is_for(CLAIMS) && !class_of(object).is_set() {
            object.field("spec").set("storageClassName", default_class(cluster));
        }
        Ok(())
    }

    fn validate(&self, attempt: &Attempt, claim: &Value, old: Option<&Value>, cluster: &Cluster) -> Result<(), Status> {
        let size = |claim: &Value| Quantity::of(&claim["spec"]["resources"]["requests"]["storage"]);
        if !attempt.is_for(CLAIMS) || old.is_none_or(|old| size(claim) <= size(old)) {
            return Ok(());
        }
        match cluster.objects.get(CLASSES, "", class_of(claim).str()) {
            Some(class) if class.value()["allowVolumeExpansion"].is_true() => Ok(()),
            _ => Err(attempt.forbid(
                claim,
                "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
            )),
        }
    }

    /// Only a cluster's first start makes the class, so one that is deleted or changed stays so.
    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        if std::mem::replace(&mut self.has_started, true) || cluster.objects.count("namespaces") > 0 {
            return Vec::new();
        }
        vec![FollowUp::create(&json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "standard", "annotations": {IS_DEFAULT[0]: "true"}},
            "provisioner": "muster.sim/volumes",
            "reclaimPolicy": "Delete",
            "volumeBindingMode": "Immediate",
        }))]
    }
}

fn class_of(claim: &Value) -> &Value {
    let legacy = &claim["metadata"]["annotations"][LEGACY_CLASS];
    if legacy.is_set() { legacy } else { &claim["spec"]["storageClassName"] }
}

/// Of several, the newest.
fn default_class(cluster: &Cluster) -> Option<&str> {
    let defaults = cluster.objects.in_namespace(CLASSES, "").filter(|class| {
        let annotations = &class.value()["metadata"]["annotations"];
        IS_DEFAULT.iter().any(|key| annotations[key] == "true")
    });
    defaults.min_by_key(|class| Reverse(class.meta.creation_timestamp)).map(|class| class.meta.name.as_str())
}
