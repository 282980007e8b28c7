//! Plays the provisioner of every class. A volume is only an object: nothing is made at its path.

use muster_controller::{Event, Plan, Write};
use muster_model::{Json, Name};
use muster_workload::in_turn;
use serde_json::{Value, json};

use crate::{
    claim::{reference_to, warning},
    storage::Storage,
    view::{Claim, Class, PROVISIONED_BY, Phase, Volume},
};

const PROVISIONER: [&str; 2] =
    ["volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"];

/// The volume is named for the claim's UID, so a second try cannot make a second volume.
pub fn provision(claim: &Claim, class: &Class) -> Plan {
    let failure = |why: &str| warning(claim, "ProvisioningFailed", why.into());
    let failed = format!("failed to provision volume with StorageClass \"{}\"", class.metadata.name);
    if !class.can_provision() {
        return failure(&format!("no volume plugin matched name: {}", class.provisioner)).into();
    }
    if claim.spec.selector.is_some() {
        return failure(&format!("{failed}: claim Selector is not supported")).into();
    }
    let meta = &claim.metadata;
    let name = format!("pvc-{}", claim.metadata.uid);
    let mut volume = json!({
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: class.provisioner}},
        "spec": {
            "accessModes": claim.spec.access_modes,
            "capacity": {"storage": claim.size()},
            "claimRef": reference_to(claim),
            "hostPath": {"path": format!("/var/lib/muster/volumes/{name}")},
            "mountOptions": class.mount_options,
            "nodeAffinity": reach(class),
            "persistentVolumeReclaimPolicy": class.reclaim_policy,
            "storageClassName": class.metadata.name,
            "volumeMode": claim.spec.volume_mode,
        },
    });
    let attributes = Some(claim.spec.volume_attributes_class_name.as_str()).filter(|name| !name.is_empty());
    volume.field("spec").set("volumeAttributesClassName", attributes);
    let create = Write::create(&Volume::KIND, &Name::default(), &volume)
        .reporting(Event::normal(&Claim::KIND, meta, "ProvisioningSucceeded", "Successfully provisioned volume {name}"))
        .or_report(failure(&format!("{failed}: {}", Write::ERROR)));
    let annotate = meta.annotations.get(PROVISIONER[0]).is_none().then(|| {
        let annotations = json!({PROVISIONER[0]: class.provisioner, PROVISIONER[1]: class.provisioner});
        Write::merge(&Claim::KIND, meta, &json!({"metadata": {"annotations": annotations}}))
    });
    in_turn(annotate.into_iter().chain([create])).into()
}

/// The class's `allowedTopologies` as a node affinity, or `null`.
fn reach(class: &Class) -> Value {
    let term = |topology: &Value| {
        let requirement = |label: &Value| json!({"key": label["key"], "operator": "In", "values": label["values"]});
        json!({"matchExpressions": topology["matchLabelExpressions"].items().iter().map(requirement).collect::<Value>()})
    };
    let terms: Vec<_> = class.allowed_topologies.iter().map(term).collect();
    (!terms.is_empty()).then(|| json!({"required": {"nodeSelectorTerms": terms}})).into()
}

/// Grows a bound volume to its claim's size, if the class allows.
pub fn expand(claim: &Claim, volume: &Volume, storage: &Storage) -> Option<Write> {
    let class = storage.classes.named("", claim.class()?)?;
    (class.allow_volume_expansion && claim.status.phase == Phase::Bound && claim.size() > volume.size()).then(|| {
        let event = Event::normal(&Claim::KIND, &claim.metadata, "VolumeResizeSuccessful", "Resize volume succeeded");
        let patch = json!({"spec": {"capacity": {"storage": claim.size()}}});
        Write::merge(&Volume::KIND, &volume.metadata, &patch).reporting(event)
    })
}
