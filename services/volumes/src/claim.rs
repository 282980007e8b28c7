//! Finds a claim its volume.
//!
//! A binding has two halves. The volume's `claimRef` is written first, on condition that the volume is unchanged,
//! so two claims never get one volume. The rest follows from it, after a crash too.

use muster_controller::{Event, Plan, Write};
use muster_model::{Json, Uid, quote};
use muster_workload::in_turn;
use serde_json::{Value, json};

use crate::{
    matching::{best_free, objection, reserved},
    provision::{expand, provision},
    storage::{Storage, name_of, protect},
    view::{BOUND_BY_CONTROLLER, Claim, Phase, Volume},
    volume::set_phase,
};

const PROTECTION: &str = "kubernetes.io/pvc-protection";
const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// The scheduler's word that a Pod is waiting, and where.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// With the free volume that the plan takes.
pub fn plan(claim: &Claim, storage: &Storage) -> (Plan, Option<Uid>) {
    let meta = &claim.metadata;
    let is_in_use = storage.users_of.get(&name_of(meta)).any(|user| user.holds(meta));
    if let Some(write) = protect(&Claim::KIND, meta, PROTECTION, is_in_use) {
        return (write.into(), None);
    }
    let found = match (meta.annotations.get(BIND_COMPLETED), claim.spec.volume_name.is_empty()) {
        (Some(_), _) => bound_volume(claim, storage),
        _ if meta.is_deleting() => Err(Plan::default()),
        (None, false) => requested_volume(claim, storage),
        (None, true) => any_volume(claim, storage),
    };
    match found {
        Ok(volume) => {
            let taken = volume.spec.claim_ref.is_none().then(|| volume.metadata.uid.clone());
            (expand(claim, volume, storage).map_or_else(|| bind(claim, volume), Plan::from), taken)
        }
        Err(instead) => (instead, None),
    }
}

fn bound_volume<'a>(claim: &Claim, storage: &'a Storage) -> Result<&'a Volume, Plan> {
    let (reason, message) = match storage.volumes.named("", &claim.spec.volume_name) {
        Some(volume) if volume.spec.claim_ref.is_none() || volume.is_for(claim) => return Ok(volume),
        Some(_) => ("ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly"),
        None if claim.spec.volume_name.is_empty() => {
            ("ClaimLost", "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!")
        }
        None => ("ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!"),
    };
    let lost = patch_status(claim, json!({"phase": Phase::Lost, "accessModes": null, "capacity": null}));
    Err((claim.status.phase != Phase::Lost).then(|| lost.reporting(warning(claim, reason, message.into()))).into())
}

fn requested_volume<'a>(claim: &Claim, storage: &'a Storage) -> Result<&'a Volume, Plan> {
    let volume = storage.volumes.named("", &claim.spec.volume_name).ok_or_else(Plan::default)?;
    let name = quote(&volume.metadata.name);
    let refusal = match &volume.spec.claim_ref {
        Some(_) if volume.is_for(claim) => None,
        Some(_) => Some(warning(claim, "FailedBinding", format!("volume {name} already bound to a different claim."))),
        None => objection(volume, claim)
            .map(|fault| warning(claim, "VolumeMismatch", format!("Cannot bind to requested volume {name}: {fault}"))),
    };
    refusal.map_or(Ok(volume), |event| Err(event.into()))
}

fn any_volume<'a>(claim: &Claim, storage: &'a Storage) -> Result<&'a Volume, Plan> {
    if let Some(volume) = reserved(claim, storage) {
        return Ok(volume);
    }
    let meta = &claim.metadata;
    let note = |reason, message: &'static str| Plan::from(Event::normal(&Claim::KIND, meta, reason, message));
    let class_name = claim.class().unwrap_or_default();
    let selected = meta.annotations.get(SELECTED_NODE);
    let class = storage.classes.named("", class_name);
    if selected.is_none() && class.is_some_and(|class| class.waits_for_consumer()) {
        return Err(note("WaitForFirstConsumer", "waiting for first consumer to be created before binding"));
    }
    // Another claim may have taken the selected node's last volume. The scheduler then follows this one elsewhere.
    let elsewhere = || class.filter(|class| !class.can_provision()).and_then(|_| best_free(claim, None, storage));
    let node = selected.and_then(|name| storage.nodes.named("", name));
    best_free(claim, node, storage).or_else(elsewhere).ok_or_else(|| match (class, storage.default_class()) {
        (Some(class), _) => provision(claim, class),
        (None, Some(default)) if claim.class().is_none() => {
            let patch = json!({"spec": {"storageClassName": default.metadata.name}});
            Write::merge(&Claim::KIND, meta, &patch).if_unchanged(meta).into()
        }
        _ if class_name.is_empty() => {
            note("FailedBinding", "no persistent volumes available for this claim and no storage class is set")
        }
        _ => {
            let message = format!("storageclass.storage.k8s.io {} not found", quote(class_name));
            warning(claim, "ProvisioningFailed", message).into()
        }
    })
}

/// Whatever is still missing from the binding.
fn bind(claim: &Claim, volume: &Volume) -> Plan {
    let meta = &claim.metadata;
    let held = volume.spec.claim_ref.as_ref();
    let by_controller = |is_so: bool| if is_so { json!({BOUND_BY_CONTROLLER: "yes"}) } else { json!({}) };
    let volumes_half = held.is_none_or(|held| held.uid != meta.uid).then(|| {
        let annotations = by_controller(held.is_none());
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"claimRef": reference_to(claim)}});
        Write::merge(&Volume::KIND, &volume.metadata, &patch).if_unchanged(&volume.metadata)
    });
    let claims_half = meta.annotations.get(BIND_COMPLETED).is_none().then(|| {
        let mut annotations = by_controller(claim.spec.volume_name.is_empty());
        annotations.set(BIND_COMPLETED, "yes");
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"volumeName": volume.metadata.name}});
        Write::merge(&Claim::KIND, meta, &patch)
    });
    let status = &claim.status;
    let offered = &volume.spec;
    let is_reported = (status.phase, &status.access_modes, &status.capacity)
        == (Phase::Bound, &offered.access_modes, &offered.capacity);
    let report = (!is_reported).then(|| {
        patch_status(
            claim,
            json!({"phase": Phase::Bound, "accessModes": offered.access_modes, "capacity": offered.capacity}),
        )
    });
    in_turn([volumes_half, set_phase(volume, Phase::Bound), claims_half, report].into_iter().flatten()).into()
}

pub fn reference_to(Claim { metadata, .. }: &Claim) -> Value {
    json!({
        "apiVersion": Claim::KIND.api_version,
        "kind": Claim::KIND.name,
        "namespace": metadata.namespace,
        "name": metadata.name,
        "uid": metadata.uid,
        "resourceVersion": metadata.revision.to_string(),
    })
}

fn patch_status(claim: &Claim, status: Value) -> Write {
    Write::merge(&Claim::KIND, &claim.metadata, &json!({"status": status})).on("status")
}

pub fn warning(claim: &Claim, reason: &str, message: String) -> Event {
    Event::warning(&Claim::KIND, &claim.metadata, reason, message)
}
