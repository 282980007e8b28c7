//! A Pod as the scheduler holds it.

use std::cmp::Reverse;

use muster_model::{Labels, Meta, Name, OwnerRef, Revision, Time, Uid};
use muster_placement::{Demand, PodSpec};
use muster_runtime::{Change, Condition, Conditions};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{NodeRules, PodRules, Shared, intern::Interner, marks};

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
    /// Read only while it waits, as is the next.
    pub claims: Box<[ClaimRef]>,
    pub scheduled_condition: Option<Box<Condition>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimRef {
    pub name: Name,
    /// Whether the claim is made for this Pod, from a template in it.
    pub is_ephemeral: bool,
}

impl Pod {
    pub fn priority(&self) -> i32 {
        self.ticket.0.0
    }

    /// Enough to aim a write or an event at it.
    pub fn meta(&self) -> Meta {
        let (name, namespace, uid) = (self.name.clone(), self.namespace.clone(), self.uid.clone());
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

/// A part that is parsed only if no other Pod has the same text for it.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
struct Part<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Part<'a> {
    fn text(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    fn parse<T: DeserializeOwned + Default>(self) -> serde_json::Result<T> {
        self.0.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Stored<'a> {
    metadata: Metadata<'a>,
    spec: Spec<'a>,
    status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    name: Name,
    namespace: Name,
    resource_version: &'a str,
    generation: i64,
    creation_timestamp: Time,
    deletion_timestamp: Part<'a>,
    labels: Part<'a>,
    owner_references: Part<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Spec<'a> {
    node_name: Name,
    scheduler_name: Name,
    scheduling_gates: Vec<serde::de::IgnoredAny>,
    priority: i32,
    preemption_policy: Name,
    containers: Part<'a>,
    init_containers: Part<'a>,
    resources: Part<'a>,
    overhead: Part<'a>,
    node_selector: Part<'a>,
    tolerations: Part<'a>,
    affinity: Affinity<'a>,
    topology_spread_constraints: Part<'a>,
    volumes: Part<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Affinity<'a> {
    #[serde(rename = "nodeAffinity")]
    nodes: Part<'a>,
    #[serde(rename = "podAffinity")]
    near: Part<'a>,
    #[serde(rename = "podAntiAffinity")]
    apart: Part<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Status<'a> {
    nominated_node_name: Name,
    start_time: Option<Time>,
    conditions: Part<'a>,
}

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
        let ephemeral =
            self.ephemeral.map(|_| ClaimRef { name: format!("{pod}-{}", self.name).into(), is_ephemeral: true });
        ephemeral
            .or(self.persistent_volume_claim.map(|source| ClaimRef { name: source.claim_name, is_ephemeral: false }))
    }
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
    /// All that a Pod is read from.
    pub const PATHS: &[&str] = &[
        "metadata.name",
        "metadata.namespace",
        "metadata.resourceVersion",
        "metadata.generation",
        "metadata.creationTimestamp",
        "metadata.deletionTimestamp",
        "metadata.labels",
        "metadata.ownerReferences",
        "spec.nodeName",
        "spec.schedulerName",
        "spec.schedulingGates",
        "spec.priority",
        "spec.preemptionPolicy",
        "spec.containers.resources",
        "spec.containers.ports",
        "spec.initContainers",
        "spec.resources",
        "spec.overhead",
        "spec.nodeSelector",
        "spec.tolerations",
        "spec.affinity",
        "spec.topologySpreadConstraints",
        "spec.volumes",
        "status.nominatedNodeName",
        "status.startTime",
        "status.conditions",
    ];

    /// The Pod, unless it has left. `earlier` is its last state.
    pub fn read(&mut self, change: &Change, earlier: Option<&Pod>) -> Option<Pod> {
        let text = std::str::from_utf8(change.json.as_ref()?).ok()?;
        self.arrivals += 1;
        let arrival = earlier.map_or(self.arrivals, |pod| pod.ticket.2);
        let pod = serde_json::from_str(text).and_then(|stored| self.build(stored, &change.uid, arrival));
        pod.inspect_err(|error| tracing::warn!(uid = %change.uid, %error, "a Pod cannot be read")).ok()
    }

    fn build(&mut self, Stored { metadata, spec, status }: Stored, uid: &Uid, arrival: u64) -> serde_json::Result<Pod> {
        let is_deleting = metadata.deletion_timestamp.0.is_some();
        let is_unbound = spec.node_name.is_empty() && !is_deleting;
        let is_waiting = is_unbound && spec.scheduler_name == crate::NAME && spec.scheduling_gates.is_empty();
        let [volumes, conditions] = [spec.volumes, status.conditions].map(|part| Part(part.0.filter(|_| is_waiting)));
        let pod_rules = self.pod_rules(&spec, &metadata.namespace)?;
        Ok(Pod {
            uid: uid.clone(),
            revision: metadata.resource_version.parse().unwrap_or_default(),
            generation: metadata.generation,
            ticket: (Reverse(spec.priority), metadata.creation_timestamp, arrival),
            started: status.start_time,
            is_deleting,
            nominated: if is_unbound { status.nominated_node_name } else { Name::default() },
            is_waiting,
            can_preempt: spec.preemption_policy != "Never",
            labels: self.labels(&metadata, &pod_rules)?,
            demand: self.demand(&spec)?,
            node_rules: self.node_rules(&spec)?,
            pod_rules,
            claims: volumes.parse::<Vec<Volume>>()?.into_iter().filter_map(|it| it.claim(&metadata.name)).collect(),
            scheduled_condition: conditions.parse::<Conditions>()?.get("PodScheduled").cloned().map(Box::new),
            node: spec.node_name,
            name: metadata.name,
            namespace: metadata.namespace,
        })
    }

    fn labels(&mut self, metadata: &Metadata, rules: &Shared<PodRules>) -> serde_json::Result<Shared<Labels>> {
        let terminating = if metadata.deletion_timestamp.0.is_some() { "true" } else { "" };
        let (labels, owners, rules) = (metadata.labels, metadata.owner_references, marks::of_rules(rules));
        self.labels.get(&[&metadata.namespace, labels.text(), owners.text(), &rules, terminating], || {
            let (labels, owners) = (labels.parse::<Labels>()?, owners.parse::<Vec<OwnerRef>>()?);
            let keeps_replicas = |kind: &str| matches!(kind, "ReplicaSet" | "StatefulSet" | "ReplicationController");
            let controller = owners.iter().find(|owner| owner.controller && keeps_replicas(&owner.kind));
            let marks = [
                (marks::NAMESPACE, metadata.namespace.as_str()),
                (marks::REPLICA_OF, controller.map_or("", |owner| &owner.uid)),
                (marks::RULES, &rules),
                (marks::TERMINATING, terminating),
            ];
            let own = labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            Ok(own.chain(marks.into_iter().filter(|(_, value)| !value.is_empty())).collect())
        })
    }

    fn demand(&mut self, spec: &Spec) -> serde_json::Result<Shared<Demand>> {
        self.demands.get(
            &[spec.containers, spec.init_containers, spec.resources, spec.overhead].map(Part::text),
            || {
                let parts = PodSpec {
                    containers: spec.containers.parse()?,
                    init_containers: spec.init_containers.parse()?,
                    resources: spec.resources.parse()?,
                    overhead: spec.overhead.parse()?,
                    ..PodSpec::default()
                };
                Ok(parts.footprint().demand())
            },
        )
    }

    fn node_rules(&mut self, spec: &Spec) -> serde_json::Result<Shared<NodeRules>> {
        let (selector, affinity, tolerations) = (spec.node_selector, spec.affinity.nodes, spec.tolerations);
        self.node_rules.get(&[selector, affinity, tolerations].map(Part::text), || {
            Ok(NodeRules {
                selector: selector.parse()?,
                affinity: affinity.parse()?,
                tolerations: tolerations.parse()?,
            })
        })
    }

    fn pod_rules(&mut self, spec: &Spec, namespace: &Name) -> serde_json::Result<Shared<PodRules>> {
        let (near, apart, spread) = (spec.affinity.near, spec.affinity.apart, spec.topology_spread_constraints);
        self.pod_rules.get(&[namespace, near.text(), apart.text(), spread.text()], || {
            Ok(PodRules::new(namespace, near.parse()?, apart.parse()?, spread.parse()?))
        })
    }
}
