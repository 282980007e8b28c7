//! Which volume suits a claim.

use muster_model::quote;

use crate::{
    storage::{Storage, name_of},
    view::{Claim, Node, Phase, Volume},
};

/// Why a volume cannot hold a claim. The class is not compared for a volume that is reserved for it.
pub fn objection(volume: &Volume, claim: &Claim) -> Option<String> {
    let offered = &volume.spec;
    let asked = &claim.spec;
    if volume.metadata.is_deleting() {
        return Some(format!("the volume is marked for deletion {}", quote(&volume.metadata.name)));
    }
    let faults = [
        (volume.size() < claim.size(), "requested PV is too small"),
        (
            volume.class() != claim.class().unwrap_or_default() && !volume.is_for(claim),
            "storageClassName does not match",
        ),
        (
            offered.volume_attributes_class_name != asked.volume_attributes_class_name,
            "volumeAttributesClassName does not match",
        ),
        (offered.volume_mode != asked.volume_mode, "incompatible volumeMode"),
        (!asked.access_modes.iter().all(|mode| offered.access_modes.contains(mode)), "incompatible accessMode"),
    ];
    faults.into_iter().find(|(is_found, _)| *is_found).map(|(_, fault)| fault.into())
}

/// One that names this very claim was suitable when it did so, and comes first whatever has changed since.
pub fn reserved<'a>(claim: &Claim, storage: &'a Storage) -> Option<&'a Volume> {
    let volumes = || storage.volumes_for.get(&name_of(&claim.metadata));
    let is_bound = |volume: &&Volume| volume.spec.claim_ref.as_ref().is_some_and(|held| held.uid == claim.metadata.uid);
    (volumes().filter(|volume| !volume.metadata.is_deleting()).find(is_bound))
        .or_else(|| volumes().find(|volume| volume.is_for(claim) && objection(volume, claim).is_none()))
}

/// The free volume that wastes least: that with the fewest access modes, and then the smallest.
pub fn best_free<'a>(claim: &Claim, node: Option<&Node>, storage: &'a Storage) -> Option<&'a Volume> {
    let suits = |volume: &&Volume| {
        let reach = volume.spec.node_affinity.required.as_ref().zip(node);
        // One that is still Pending is about to be Available.
        matches!(volume.status.phase, Phase::Available | Phase::Pending)
            && !storage.promised.contains(&volume.metadata.uid)
            && claim.spec.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels))
            && reach.is_none_or(|(reach, node)| reach.matches(&node.metadata.name, &node.metadata.labels))
            && objection(volume, claim).is_none()
    };
    let free = storage.free.get(&claim.class().unwrap_or_default().into());
    free.filter(suits).min_by_key(|volume| (volume.spec.access_modes.len(), volume.size()))
}
