use std::collections::BTreeMap;

use muster_controller::Kind;
use muster_model::{Meta, Name, Quantity, Uid, selector::Selector};
use muster_placement::NodeSelector;
use serde::Deserialize;
use serde_json::Value;

/// On a volume or a claim whose half of a binding was not written by its author.
pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const LEGACY_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
pub enum Phase {
    Available,
    Bound,
    Released,
    Failed,
    Lost,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    pub spec: ClaimSpec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    pub access_modes: Vec<Name>,
    pub selector: Option<Selector>,
    pub volume_name: Name,
    pub volume_mode: Name,
    pub volume_attributes_class_name: Name,
    storage_class_name: Option<Name>,
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: Amounts,
}

pub type Amounts = BTreeMap<Name, Quantity>;

/// A volume has only the phase.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Phase,
    pub access_modes: Vec<Name>,
    pub capacity: Amounts,
    pub current_volume_attributes_class_name: Name,
    pub modify_volume_status: Modification,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Modification {
    pub target_volume_attributes_class_name: Name,
}

impl Claim {
    pub const KIND: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");

    /// `None` asks for the default class, and the empty name for no class.
    pub fn class(&self) -> Option<&str> {
        self.metadata.annotations.get(LEGACY_CLASS).or(self.spec.storage_class_name.as_deref())
    }

    pub fn size(&self) -> Quantity {
        storage(&self.spec.resources.requests)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Volume {
    pub metadata: Meta,
    pub spec: VolumeSpec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    pub access_modes: Vec<Name>,
    pub capacity: Amounts,
    pub claim_ref: Option<ClaimRef>,
    pub volume_mode: Name,
    pub volume_attributes_class_name: Name,
    #[serde(rename = "persistentVolumeReclaimPolicy")]
    pub reclaim_policy: Name,
    pub node_affinity: Affinity,
    storage_class_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Affinity {
    pub required: Option<NodeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaimRef {
    pub namespace: Name,
    pub name: Name,
    /// Empty while the volume is only reserved for a claim of this name.
    pub uid: Uid,
}

impl Volume {
    pub const KIND: Kind = Kind::new("v1", "PersistentVolume", "persistentvolumes");

    pub fn class(&self) -> &str {
        self.metadata.annotations.get(LEGACY_CLASS).unwrap_or(&self.spec.storage_class_name)
    }

    pub fn size(&self) -> Quantity {
        storage(&self.spec.capacity)
    }

    /// Whether it is bound to this claim, or reserved for it.
    pub fn is_for(&self, Claim { metadata, .. }: &Claim) -> bool {
        self.spec.claim_ref.as_ref().is_some_and(|held| {
            (&held.namespace, &held.name) == (&metadata.namespace, &metadata.name)
                && (held.uid.is_empty() || held.uid == metadata.uid)
        })
    }
}

fn storage(amounts: &Amounts) -> Quantity {
    amounts.get("storage").copied().unwrap_or(Quantity::ZERO)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Class {
    pub metadata: Meta,
    pub provisioner: Name,
    pub reclaim_policy: Name,
    pub mount_options: Vec<Name>,
    pub allow_volume_expansion: bool,
    pub allowed_topologies: Vec<Value>,
    volume_binding_mode: Name,
}

impl Class {
    pub const KIND: Kind = Kind::new("storage.k8s.io/v1", "StorageClass", "storageclasses.storage.k8s.io");

    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == "WaitForFirstConsumer"
    }

    pub fn can_provision(&self) -> bool {
        self.provisioner != "kubernetes.io/no-provisioner"
    }

    pub fn is_default(&self) -> bool {
        ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
            .iter()
            .any(|key| self.metadata.annotations.get(key) == Some("true"))
    }
}

#[derive(Deserialize)]
pub struct Node {
    pub metadata: Meta,
}

muster_controller::view!(Claim, Volume, Class, Node);
