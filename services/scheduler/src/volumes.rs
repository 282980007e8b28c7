//! What a Pod's PersistentVolumeClaims mean for where and when it is placed.

use muster_controller::{Cache, Kind};
use muster_model::{
    Meta, Name, Quantity, Uid,
    selector::{Operator, Requirement},
};
use muster_placement::{NodeSelector, NodeTerm};
use serde::Deserialize;

use crate::{
    view::{ClaimKind, ClaimRef, Pod},
    zones::Zones,
};

pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
/// Tells a provisioner where a `WaitForFirstConsumer` claim's volume is needed.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

#[derive(Default)]
pub struct Volumes {
    pub claims: Cache<Claim>,
    pub volumes: Cache<Volume>,
    pub classes: Cache<Class>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    spec: ClaimSpec,
    status: ClaimStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    volume_name: Name,
    storage_class_name: Name,
    resources: Requests,
    access_modes: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    requests: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Size {
    storage: Option<Quantity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimStatus {
    phase: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Volume {
    metadata: Meta,
    pub spec: VolumeSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    pub claim_ref: ClaimName,
    node_affinity: VolumeAffinity,
    storage_class_name: Name,
    capacity: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaimName {
    pub namespace: Name,
    pub name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeAffinity {
    required: Option<NodeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Class {
    metadata: Meta,
    provisioner: Name,
    volume_binding_mode: Name,
    allowed_topologies: Vec<TopologyTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TopologyTerm {
    match_label_expressions: Vec<TopologyLabel>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopologyLabel {
    key: Name,
    values: Vec<Name>,
}

muster_controller::view!(Claim, Volume, Class);

impl Class {
    fn allowed_nodes(&self) -> Option<NodeSelector> {
        let requirement = |label: &TopologyLabel| Requirement {
            key: label.key.clone(),
            operator: Operator::In,
            values: label.values.clone(),
        };
        let term = |term: &TopologyTerm| NodeTerm {
            match_expressions: term.match_label_expressions.iter().map(requirement).collect(),
            ..NodeTerm::default()
        };
        let terms: Vec<_> = self.allowed_topologies.iter().map(term).collect();
        (!terms.is_empty()).then_some(NodeSelector { terms })
    }
}

/// What a Pod's claims ask of a node.
#[derive(Default)]
pub struct Needs {
    /// The node that its claims were given earlier.
    pub selected_node: Name,
    /// The claims that wait to be given a node.
    pub unassigned: Vec<Meta>,
    /// The nodes on which volumes are still being made.
    pub provisioning_on: Vec<Name>,
    /// The claims that only one Pod may use at a time.
    pub exclusive: Vec<Name>,
    /// The other Pods that use those now.
    pub rivals: Vec<Uid>,
    bound_to: Vec<NodeSelector>,
    allowed_by_class: Vec<NodeSelector>,
    zones: Zones,
    lacks_volume: bool,
}

impl Needs {
    pub fn objection(&self, node: &Meta) -> Option<&'static str> {
        let allow = |selectors: &[NodeSelector]| selectors.iter().all(|it| it.matches(&node.name, &node.labels));
        if self.lacks_volume {
            Some("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
        } else if !allow(&self.bound_to) {
            Some("node(s) didn't match PersistentVolume's node affinity")
        } else if !allow(&self.allowed_by_class) || self.provisioning_on.iter().any(|name| *name != node.name) {
            Some("node(s) didn't find available persistent volumes to bind")
        } else if !self.zones.allow(&node.labels) {
            Some("node(s) had no available volume zone")
        } else {
            None
        }
    }
}

impl Volumes {
    /// Fails with the reason why no node will do for now.
    pub fn needs_of(&self, pod: &Pod) -> Result<Needs, String> {
        let wanted = pod.claims.iter().filter(|claim| claim.is_for_a_volume());
        let claims: Vec<_> = wanted.clone().map(|wanted| self.usable_claim(pod, wanted)).collect::<Result<_, _>>()?;
        let mut needs = Needs::default();
        for (claim, wanted) in claims.into_iter().zip(wanted) {
            if claim.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") {
                needs.exclusive.push(claim.metadata.name.clone());
            }
            let selected = claim.metadata.annotations.get(SELECTED_NODE).map(Name::from);
            needs.selected_node = selected.clone().unwrap_or(needs.selected_node);
            if claim.status.phase == "Bound" {
                let volume = self.volumes.named("", &claim.spec.volume_name);
                needs.lacks_volume |= volume.is_none();
                needs.bound_to.extend(volume.and_then(|volume| volume.spec.node_affinity.required.clone()));
                // Kubernetes does not look at the labels of an ephemeral volume.
                if let Some(volume) = volume.filter(|_| wanted.kind == ClaimKind::Volume) {
                    needs.zones.add(&volume.metadata.labels);
                }
                continue;
            }
            let class = self.classes.named("", &claim.spec.storage_class_name);
            let is_delayed = |class: &&Class| {
                class.volume_binding_mode == "WaitForFirstConsumer"
                    && (claim.spec.volume_name.is_empty() || selected.is_some())
            };
            let class = class.filter(is_delayed).ok_or("pod has unbound immediate PersistentVolumeClaims")?;
            needs.allowed_by_class.extend(class.allowed_nodes());
            match selected {
                Some(node) => needs.provisioning_on.push(node),
                None if needs.unassigned.contains(&claim.metadata) => {}
                None => {
                    needs.unassigned.push(claim.metadata.clone());
                    if class.provisioner == "kubernetes.io/no-provisioner" {
                        needs.allowed_by_class.extend(self.nodes_with_a_volume_for(claim));
                    }
                }
            }
        }
        Ok(needs)
    }

    /// `None` if one of the free volumes that are large enough can be reached from every node.
    fn nodes_with_a_volume_for(&self, Claim { spec: claim, .. }: &Claim) -> Option<NodeSelector> {
        let offers = self.volumes.iter().map(|volume| &volume.spec).filter(|volume| {
            volume.claim_ref.name.is_empty()
                && volume.storage_class_name == claim.storage_class_name
                && volume.capacity.storage >= claim.resources.requests.storage
        });
        let reaches: Option<Vec<_>> = offers.map(|volume| volume.node_affinity.required.as_ref()).collect();
        Some(NodeSelector { terms: reaches?.into_iter().flat_map(|reach| reach.terms.clone()).collect() })
    }

    fn usable_claim(&self, pod: &Pod, ClaimRef { name, kind }: &ClaimRef) -> Result<&Claim, String> {
        let is_ephemeral = *kind == ClaimKind::EphemeralVolume;
        let subject = format!("persistentvolumeclaim \"{name}\"");
        let is_own = |claim: &Claim| claim.metadata.controller().is_some_and(|owner| owner.uid == pod.uid);
        Err(match self.claims.named(&pod.namespace, name) {
            None if is_ephemeral => format!("waiting for ephemeral volume controller to create the {subject}"),
            None => format!("{subject} not found"),
            Some(claim) if claim.status.phase == "Lost" => {
                format!("{subject} bound to non-existent persistentvolume \"{}\"", claim.spec.volume_name)
            }
            Some(claim) if claim.metadata.is_deleting() => format!("{subject} is being deleted"),
            Some(claim) if is_ephemeral && !is_own(claim) => {
                format!("PVC {0}/{name} was not created for pod {0}/{1} (pod is not owner)", pod.namespace, pod.name)
            }
            Some(claim) => return Ok(claim),
        })
    }
}
