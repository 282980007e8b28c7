//! The Pods that use claims, and the claims that are made for a Pod's ephemeral volumes.

use muster_controller::{Event, Kind, Plan, Write};
use muster_model::{Json, Meta, Name};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{storage::Storage, view::Claim};

#[derive(Deserialize)]
pub struct User {
    pub metadata: Meta,
    spec: Spec,
}
muster_controller::view!(User);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Name,
    volumes: Vec<PodVolume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodVolume {
    name: Name,
    persistent_volume_claim: Value,
    ephemeral: Value,
}

impl User {
    /// With their namespace.
    pub fn claims(&self) -> Vec<(Name, Name)> {
        let name = |volume: &PodVolume| match volume.ephemeral.is_set() {
            true => Some(self.ephemeral_name(volume).into()),
            false => volume.persistent_volume_claim["claimName"].as_str().map(Name::from),
        };
        self.spec.volumes.iter().filter_map(|volume| Some((self.metadata.namespace.clone(), name(volume)?))).collect()
    }

    /// Whether it keeps the claim from being deleted. A Pod that has stopped lets go of its own ephemeral claims,
    /// since a deletion in the foreground waits for them.
    pub fn holds(&self, claim: &Meta) -> bool {
        let is_own = claim.controller().is_some_and(|owner| owner.uid == self.metadata.uid);
        !(self.spec.node_name.is_empty() || is_own && self.metadata.deletion_grace_period_seconds == Some(0))
    }

    pub fn has_ephemeral_volumes(&self) -> bool {
        self.spec.volumes.iter().any(|volume| volume.ephemeral.is_set())
    }

    fn ephemeral_name(&self, volume: &PodVolume) -> String {
        format!("{}-{}", self.metadata.name, volume.name)
    }
}

/// Makes a claim, owned by the Pod, for each ephemeral volume that lacks one.
pub fn plan(user: &User, storage: &Storage) -> Plan {
    let pod = &user.metadata;
    let create = |volume: &PodVolume| {
        let name = user.ephemeral_name(volume);
        let template = &volume.ephemeral["volumeClaimTemplate"];
        let mut metadata = json!({"name": name, "ownerReferences": [Kind::POD.controller_ref(pod)]});
        for inherited in ["labels", "annotations"] {
            metadata.set(inherited, template["metadata"][inherited].clone());
        }
        let failure = format!("ephemeral volume {}: create PVC {name}: {}", volume.name, Write::ERROR);
        storage.claims.named(&pod.namespace, &name).is_none().then(|| {
            Write::create(&Claim::KIND, &pod.namespace, &json!({"metadata": metadata, "spec": template["spec"]}))
                .if_alive(&Kind::POD, pod)
                .or_report(Event::warning(&Kind::POD, pod, "FailedBinding", failure).reported_by("ephemeral_volume"))
        })
    };
    user.spec.volumes.iter().filter(|volume| volume.ephemeral.is_set() && !pod.is_deleting()).map(create).collect()
}
