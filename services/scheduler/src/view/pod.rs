//! A Pod as the scheduler holds it.

use std::cmp::Reverse;

use muster_controller::{Change, Condition, Conditions, Interner, Reading, parse_field as parse};
use muster_model::{Labels, Meta, Name, OwnerRef, Revision, Time, Uid, schema::fields};
use muster_placement::{Demand, PodSpec, may_be_resized};
use serde::Deserialize;

use super::{NodeRules, PodRules, Shared, marks};

/// A Pod's place in the queue: by priority, then by age, then by when it was first seen.
pub type Ticket = (Reverse<i32>, Time, u64);

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Name,
    pub namespace: Name,
    pub uid: Uid,
    pub revision: Revision,
    pub generation: i64,
    pub ticket: Ticket,
    pub started: Option<Time>,
    pub is_deleting: bool,
    /// Where it takes room: the node that it is bound to, or one that is held for it while its volumes are made.
    pub node: Name,
    /// The node on which Pods are being preempted for it.
    pub nominated: Name,
    /// Whether it is for this scheduler to bind, now.
    pub is_waiting: bool,
    pub can_preempt: bool,
    /// Its labels, with its [`marks`].
    pub labels: Shared<Labels>,
    pub demand: Shared<Demand>,
    pub node_rules: Shared<NodeRules>,
    pub pod_rules: Shared<PodRules>,
    /// Those for devices are read only while it waits, as is the next field.
    pub claims: Box<[ClaimRef]>,
    pub scheduled_condition: Option<Box<Condition>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimRef {
    pub name: Name,
    pub kind: ClaimKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimKind {
    Volume,
    /// A PersistentVolumeClaim that is made for this Pod, from a template in it.
    EphemeralVolume,
    /// A ResourceClaim.
    Devices,
    DeviceTemplate,
}

impl ClaimRef {
    pub fn is_for_a_volume(&self) -> bool {
        matches!(self.kind, ClaimKind::Volume | ClaimKind::EphemeralVolume)
    }
}

impl Pod {
    pub fn priority(&self) -> i32 {
        self.ticket.0.0
    }

    /// Enough to aim a write or an event at it.
    pub fn meta(&self) -> Meta {
        let name = self.name.clone();
        let namespace = self.namespace.clone();
        let uid = self.uid.clone();
        Meta { name, namespace, uid, revision: self.revision, ..Meta::default() }
    }

    pub fn takes_the_same_place_as(&self, other: &Self) -> bool {
        (&self.node, &self.nominated, &self.labels, &self.demand)
            == (&other.node, &other.nominated, &other.labels, &other.demand)
    }

    /// Whether its status gives this reason for waiting already.
    pub fn was_told(&self, message: &str) -> bool {
        let condition = self.scheduled_condition.as_deref();
        condition.is_some_and(|told| told.message == message && told.observed_generation == Some(self.generation))
    }
}

/// Declares a struct of the texts of some fields, so that each is parsed only if no other Pod has the same text for it.
macro_rules! texts {
    ($struct:ident { $($field:ident: $name:literal,)+ }) => {
        struct $struct<'a> {
            $($field: &'a str,)+
        }

        impl<'a> $struct<'a> {
            fn of(object: &'a str) -> Self {
                let [$($field),+] = fields(object, [$($name),+]);
                Self { $($field),+ }
            }
        }
    };
}

texts!(Metadata {
    name: "name",
    namespace: "namespace",
    revision: "resourceVersion",
    generation: "generation",
    created: "creationTimestamp",
    deleted: "deletionTimestamp",
    labels: "labels",
    owners: "ownerReferences",
});

texts!(Spec {
    node: "nodeName",
    scheduler: "schedulerName",
    gates: "schedulingGates",
    priority: "priority",
    preemption: "preemptionPolicy",
    containers: "containers",
    init_containers: "initContainers",
    resources: "resources",
    overhead: "overhead",
    node_selector: "nodeSelector",
    tolerations: "tolerations",
    affinity: "affinity",
    spread: "topologySpreadConstraints",
    volumes: "volumes",
    devices: "resourceClaims",
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Name,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Name,
}

impl Volume {
    fn claim(self, pod: &str) -> Option<ClaimRef> {
        let ephemeral = self
            .ephemeral
            .map(|_| ClaimRef { name: format!("{pod}-{}", self.name).into(), kind: ClaimKind::EphemeralVolume });
        ephemeral.or(self
            .persistent_volume_claim
            .map(|source| ClaimRef { name: source.claim_name, kind: ClaimKind::Volume }))
    }
}

/// An entry of `resourceClaims`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeviceSource {
    resource_claim_name: Option<Name>,
    resource_claim_template_name: Name,
}

impl DeviceSource {
    fn claim(self) -> ClaimRef {
        match self.resource_claim_name {
            Some(name) => ClaimRef { name, kind: ClaimKind::Devices },
            None => ClaimRef { name: self.resource_claim_template_name, kind: ClaimKind::DeviceTemplate },
        }
    }
}

fn claims_of(pod: &str, volumes: &str, devices: &str) -> serde_json::Result<Box<[ClaimRef]>> {
    // Nearly every Pod has a volume and few have a claim. A search is much cheaper than parsing.
    let has_claims = volumes.contains(r#""persistentVolumeClaim""#) || volumes.contains(r#""ephemeral""#);
    let volumes: Vec<Volume> = parse(if has_claims { volumes } else { "" })?;
    let devices: Vec<DeviceSource> = parse(devices)?;
    let for_volumes = volumes.into_iter().filter_map(|volume| volume.claim(pod));
    Ok(for_volumes.chain(devices.into_iter().map(DeviceSource::claim)).collect())
}

#[derive(Default)]
pub struct Reader {
    labels: Interner<Labels>,
    demands: Interner<Demand>,
    node_rules: Interner<NodeRules>,
    pod_rules: Interner<PodRules>,
    arrivals: u64,
}

impl Reader {
    /// `earlier` is the Pod's last state.
    pub fn read(&mut self, change: &Change, earlier: Option<&Pod>) -> Reading<Pod> {
        self.arrivals += 1;
        let arrival = earlier.map_or(self.arrivals, |pod| pod.ticket.2);
        change.read(|text| self.build(text, &change.uid, arrival))
    }

    fn build(&mut self, text: &str, uid: &Uid, arrival: u64) -> serde_json::Result<Pod> {
        let [metadata, spec, status] = fields(text, ["metadata", "spec", "status"]);
        let metadata = Metadata::of(metadata);
        let spec = Spec::of(spec);
        let [nominated, started, conditions] = fields(status, ["nominatedNodeName", "startTime", "conditions"]);
        let (name, namespace): (Name, Name) = (parse(metadata.name)?, parse(metadata.namespace)?);
        let (node, is_deleting): (Name, _) = (parse(spec.node)?, !metadata.deleted.is_empty());
        let is_unbound = node.is_empty() && !is_deleting;
        let is_waiting =
            is_unbound && spec.scheduler.trim_matches('"') == crate::NAME && matches!(spec.gates, "" | "[]");
        let [devices, conditions] = [spec.devices, conditions].map(|text| if is_waiting { text } else { "" });
        let [of_nodes, near, apart] = fields(spec.affinity, ["nodeAffinity", "podAffinity", "podAntiAffinity"]);
        let pod_rules = self.pod_rules.get(&[&namespace, near, apart, spec.spread], || {
            serde_json::Result::Ok(PodRules::new(&namespace, parse(near)?, parse(apart)?, parse(spec.spread)?))
        })?;
        let generation = parse(metadata.generation)?;
        let resize_status = if !node.is_empty() && may_be_resized(generation, is_deleting) { status } else { "" };
        Ok(Pod {
            uid: uid.clone(),
            revision: metadata.revision.trim_matches('"').parse().unwrap_or_default(),
            generation,
            ticket: (Reverse(parse(spec.priority)?), parse(metadata.created)?, arrival),
            started: parse(started)?,
            is_deleting,
            nominated: if is_unbound { parse(nominated)? } else { Name::default() },
            is_waiting,
            can_preempt: spec.preemption != r#""Never""#,
            labels: self.labels(&metadata, &namespace, &pod_rules)?,
            demand: self.demand(&spec, resize_status)?,
            node_rules: self.node_rules([spec.node_selector, of_nodes, spec.tolerations])?,
            pod_rules,
            claims: claims_of(&name, spec.volumes, devices)?,
            scheduled_condition: parse::<Conditions>(conditions)?.get("PodScheduled").cloned().map(Box::new),
            node,
            name,
            namespace,
        })
    }

    fn labels(
        &mut self,
        metadata: &Metadata,
        namespace: &str,
        rules: &Shared<PodRules>,
    ) -> serde_json::Result<Shared<Labels>> {
        let terminating = if metadata.deleted.is_empty() { "" } else { "true" };
        let rules = marks::of_rules(rules);
        self.labels.get(&[namespace, metadata.labels, metadata.owners, &rules, terminating], || {
            let labels = parse::<Labels>(metadata.labels)?;
            let owners = parse::<Vec<OwnerRef>>(metadata.owners)?;
            let keeps_replicas = |kind: &str| matches!(kind, "ReplicaSet" | "StatefulSet" | "ReplicationController");
            let controller = owners.iter().find(|owner| owner.controller && keeps_replicas(&owner.kind));
            let marks = [
                (marks::NAMESPACE, namespace),
                (marks::REPLICA_OF, controller.map_or("", |owner| &owner.uid)),
                (marks::RULES, &rules),
                (marks::TERMINATING, terminating),
            ];
            let own = labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            Ok(own.chain(marks.into_iter().filter(|(_, value)| !value.is_empty())).collect())
        })
    }

    /// `status` is empty unless the Pod may have been resized.
    fn demand(&mut self, spec: &Spec, status: &str) -> serde_json::Result<Shared<Demand>> {
        self.demands.get_for_spec(
            &[spec.containers, spec.init_containers, spec.resources, spec.overhead, status],
            || {
                let mut parts = PodSpec {
                    containers: parse(spec.containers)?,
                    init_containers: parse(spec.init_containers)?,
                    resources: parse(spec.resources)?,
                    overhead: parse(spec.overhead)?,
                    ..PodSpec::default()
                };
                parts.count_resize(&parse(status)?);
                Ok(parts.footprint().demand())
            },
        )
    }

    fn node_rules(
        &mut self,
        texts @ [selector, affinity, tolerations]: [&str; 3],
    ) -> serde_json::Result<Shared<NodeRules>> {
        self.node_rules.get(&texts, || {
            Ok(NodeRules { selector: parse(selector)?, affinity: parse(affinity)?, tolerations: parse(tolerations)? })
        })
    }
}
