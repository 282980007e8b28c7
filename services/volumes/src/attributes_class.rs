//! Keeps a deleted VolumeAttributesClass until no claim and no volume uses it.

use muster_controller::{Kind, Plan};
use muster_model::{Meta, Name};
use serde::Deserialize;

use crate::{
    storage::{Storage, protect},
    view::Claim,
};

const PROTECTION: &str = "kubernetes.io/vac-protection";

#[derive(Deserialize)]
pub struct AttributesClass {
    pub metadata: Meta,
}
muster_controller::view!(AttributesClass);

impl AttributesClass {
    pub const KIND: Kind =
        Kind::new("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses.storage.k8s.io");
}

/// The classes that a claim asks for, has, or is on its way to.
pub fn used_by(claim: &Claim) -> [&Name; 3] {
    [
        &claim.spec.volume_attributes_class_name,
        &claim.status.current_volume_attributes_class_name,
        &claim.status.modify_volume_status.target_volume_attributes_class_name,
    ]
}

pub fn plan(AttributesClass { metadata }: &AttributesClass, storage: &Storage) -> Plan {
    let name = &metadata.name;
    let is_in_use = storage.claims.iter().any(|claim| used_by(claim).contains(&name))
        || storage.volumes.iter().any(|volume| volume.spec.volume_attributes_class_name == *name);
    protect(&AttributesClass::KIND, metadata, PROTECTION, is_in_use).into()
}
