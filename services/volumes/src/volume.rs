//! A volume's phase, and what becomes of it when its claim is gone.

use muster_controller::{Event, Plan, Write};
use serde_json::json;

use crate::{
    storage::{Storage, protect},
    view::{BOUND_BY_CONTROLLER, PROVISIONED_BY, Phase, Volume},
};

const PROTECTION: &str = "kubernetes.io/pv-protection";

pub fn plan(volume: &Volume, storage: &Storage) -> Plan {
    let meta = &volume.metadata;
    if let Some(write) = protect(&Volume::KIND, meta, PROTECTION, volume.status.phase == Phase::Bound) {
        return write.if_unchanged(meta).into();
    }
    let Some(held) = volume.spec.claim_ref.as_ref().filter(|held| !held.uid.is_empty()) else {
        // The condition keeps this from undoing a binding that is made in the same round.
        return set_phase(volume, Phase::Available).map(|write| write.if_unchanged(meta)).into();
    };
    let is_disposable = meta.annotations.get(PROVISIONED_BY).is_some() && volume.spec.reclaim_policy == "Delete";
    match storage.claims.get(&held.uid).filter(|claim| volume.is_for(claim)).map(|claim| &claim.spec.volume_name) {
        // The claim's own plan completes the binding.
        Some(chosen) if chosen.is_empty() || *chosen == meta.name => Plan::default(),
        Some(_) if !is_disposable => unbind(volume).into(),
        _ => reclaim(volume).into(),
    }
}

fn reclaim(volume: &Volume) -> Option<Write> {
    let meta = &volume.metadata;
    match volume.spec.reclaim_policy.as_str() {
        _ if !matches!(volume.status.phase, Phase::Released | Phase::Failed) => set_phase(volume, Phase::Released),
        "Delete" if !meta.is_deleting() => Some(Write::delete(&Volume::KIND, meta).if_unchanged(meta)),
        "Recycle" => {
            Some(unbind(volume).reporting(Event::normal(&Volume::KIND, meta, "VolumeRecycled", "Volume recycled")))
        }
        _ => None,
    }
}

/// A reservation that the volume's author made stays.
fn unbind(volume: &Volume) -> Write {
    let patch = match volume.metadata.annotations.get(BOUND_BY_CONTROLLER) {
        Some(_) => json!({"metadata": {"annotations": {BOUND_BY_CONTROLLER: null}}, "spec": {"claimRef": null}}),
        None => json!({"spec": {"claimRef": {"uid": null}}}),
    };
    Write::merge(&Volume::KIND, &volume.metadata, &patch).if_unchanged(&volume.metadata)
}

pub fn set_phase(volume: &Volume, phase: Phase) -> Option<Write> {
    let patch = json!({"status": {"phase": phase, "message": null}});
    (volume.status.phase != phase).then(|| Write::merge(&Volume::KIND, &volume.metadata, &patch).on("status"))
}
