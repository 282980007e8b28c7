//! The plugins for claims and volumes: the default StorageClass, protection while in use, and who may grow.

use std::cmp::Reverse;

use muster_model::{Json, Name, Quantity, Status};
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::{Cluster, Halt};

const CLAIMS: &str = "persistentvolumeclaims";
const CLASSES: &str = "storageclasses.storage.k8s.io";
/// Either of these annotations makes a class the default.
pub const IS_DEFAULT_CLASS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
const LEGACY_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

/// Gives the default class to a claim that names none.
pub struct DefaultClass;

impl Plugin for DefaultClass {
    fn name(&self) -> &'static str {
        "DefaultStorageClass"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates(CLAIMS)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[CLASSES])
    }

    fn mutate(&self, request: &Admission, claim: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        if !class_of(claim).is_set() {
            claim.field("spec").set("storageClassName", default_class(request.cluster)?.map(Name::as_str));
        }
        Ok(())
    }
}

/// Adds the finalizer that keeps a claim, a volume or a VolumeAttributesClass while it is in use.
pub struct InUseProtection;

/// Each table whose objects are protected, with their finalizer.
const PROTECTED: [(&str, &str); 3] = [
    (CLAIMS, "kubernetes.io/pvc-protection"),
    ("persistentvolumes", "kubernetes.io/pv-protection"),
    ("volumeattributesclasses.storage.k8s.io", "kubernetes.io/vac-protection"),
];

impl Plugin for InUseProtection {
    fn name(&self) -> &'static str {
        "StorageObjectInUseProtection"
    }

    fn handles(&self, request: &Admission) -> bool {
        PROTECTED.iter().any(|(table, _)| request.creates(table))
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn mutate(&self, request: &Admission, object: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        let Some((_, protection)) = PROTECTED.into_iter().find(|(table, _)| request.is_for(table)) else {
            return Ok(());
        };
        let finalizers = object.field("metadata").list("finalizers");
        if !finalizers.iter().any(|finalizer| finalizer == protection) {
            finalizers.push(protection.into());
        }
        Ok(())
    }
}

/// Lets a claim grow only if its class allows that.
pub struct ClaimResize;

impl Plugin for ClaimResize {
    fn name(&self) -> &'static str {
        "PersistentVolumeClaimResize"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.writes(CLAIMS)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[CLASSES])
    }

    fn validate(&self, request: &Admission, claim: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let size = |claim: &Value| Quantity::of(&claim["spec"]["resources"]["requests"]["storage"]);
        if old.is_none_or(|old| size(claim) <= size(old)) {
            return Ok(());
        }
        let name = class_of(claim).str();
        if let Some(class) = request.cluster.objects.get(CLASSES, "", name)
            && class.value()?["allowVolumeExpansion"].is_true()
        {
            return Ok(());
        }
        let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must \
            support resize";
        Err(request.forbid(claim, why).due_to("StorageClass", name).into())
    }
}

fn class_of(claim: &Value) -> &Value {
    let legacy = &claim["metadata"]["annotations"][LEGACY_CLASS];
    if legacy.is_set() { legacy } else { &claim["spec"]["storageClassName"] }
}

/// Of several defaults, the newest counts.
fn default_class(cluster: &Cluster) -> Result<Option<&Name>, Status> {
    let mut defaults = Vec::new();
    for class in cluster.objects.in_namespace(CLASSES, "") {
        let annotations = &class.value()?["metadata"]["annotations"];
        if IS_DEFAULT_CLASS.iter().any(|key| annotations[key] == "true") {
            defaults.push(&class.meta);
        }
    }
    Ok(defaults.into_iter().min_by_key(|class| Reverse(class.creation_timestamp)).map(|class| &class.name))
}
