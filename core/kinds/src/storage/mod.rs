//! Volumes, claims, and the kinds of `storage.k8s.io`.

pub mod claim;
pub mod class;
pub mod csi;
pub mod volume;

use muster_model::{Json, Quantity};
use serde_json::Value;

use crate::{
    Column,
    check::{Field, holds},
    table::{is_deleting, joined},
};

const ACCESS_MODES: [(&str, &str); 4] =
    [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

const STATUS: Column = Column::text("Status", "Its phase.");
const CAPACITY: Column = Column::text("Capacity", "The size of the volume.");
const ACCESS: Column = Column::text("Access Modes", "How the volume can be mounted.");
const CLASS: Column = Column::text("StorageClass", "Its StorageClass.");
const ATTRIBUTES_CLASS: Column = Column::text("VolumeAttributesClass", "Its VolumeAttributesClass.");
const VOLUME_MODE: Column = Column::text("VolumeMode", "Filesystem or Block.").wide();

fn validate_access_modes(modes: Field) {
    let supported = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
    modes.value.items().iter().for_each(|mode| modes.holding(mode).one_of(&supported));
    if holds(&modes, "ReadWriteOncePod") && supported[..3].iter().any(|mode| holds(&modes, mode)) {
        modes.forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

fn validate_not_negative(amount: Field) {
    let quantity = Quantity::of(&amount);
    if quantity.is_negative() {
        amount.invalid_as(quantity.value(), "must be a valid resource quantity");
    }
}

fn validate_size(size: Field) {
    if Quantity::of(&size) <= Quantity::ZERO {
        size.invalid("must be greater than zero");
    }
}

fn access_modes(modes: &Value) -> String {
    joined(ACCESS_MODES.iter().filter(|(mode, _)| holds(modes, mode)).map(|(_, short)| short), ",")
}

fn phase(object: &Value) -> &str {
    if is_deleting(object) { "Terminating" } else { object["status"]["phase"].str() }
}

fn class_name(object: &Value) -> &str {
    object["metadata"]["annotations"][CLASS_ANNOTATION].as_str().unwrap_or(object["spec"]["storageClassName"].str())
}
