//! The emptying of a deleted namespace.

use std::{collections::BTreeMap, time::Duration};

use muster_controller::{Condition, Conditions, Kind, Plan, Write};
use muster_model::{Json, Meta, Name, Time};
use muster_proto::Propagation;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    BURST,
    graph::{Graph, Group},
    object::Object,
};

/// At any speed: `kubectl delete -f` removes the Namespace first, and then expects to find its contents.
const GRACE: Duration = Duration::from_secs(1);
const CONTENT_FAILURE: &str = "NamespaceDeletionContentFailure";
const FINALIZER: &str = "kubernetes";

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Namespace {
    pub metadata: Meta,
    conditions: Conditions,
    /// The `finalize` subresource takes the whole object.
    whole: Value,
}
muster_controller::view!(Namespace);

impl TryFrom<Value> for Namespace {
    type Error = serde_json::Error;

    fn try_from(whole: Value) -> Result<Self, Self::Error> {
        let conditions = Option::deserialize(&whole["status"]["conditions"])?.unwrap_or_default();
        Ok(Self { metadata: Meta::deserialize(&whole["metadata"])?, conditions, whole })
    }
}

/// What is remembered of a namespace that is being deleted.
pub struct Emptying {
    /// When the deletion was first seen, since its timestamp is too coarse to count a second from.
    pub noticed: Time,
    /// Why the last attempt to delete its content was refused, as by a webhook.
    pub refusal: Option<String>,
}

pub fn plan(namespace: &Namespace, emptying: &Emptying, graph: &Graph, now: Time) -> Plan {
    let meta = &namespace.metadata;
    if !namespace.whole["spec"]["finalizers"].items().contains(&FINALIZER.into()) {
        return Plan::default();
    }
    if now < emptying.noticed + GRACE {
        return Plan::default().wake_at(emptying.noticed + GRACE);
    }
    // Pods go first, so that none runs on without the policies and Secrets around it.
    let pods = Group::PodsIn(meta.name.clone());
    let stage = if graph.members(&pods).next().is_some() { pods } else { Group::OthersIn(meta.name.clone()) };
    let deletions: Plan = graph.live(&stage).take(BURST).map(|object| object.delete(Propagation::Background)).collect();
    if !deletions.writes.is_empty() {
        let mut conditions = namespace.conditions.clone();
        if let Some(refusal) = &emptying.refusal {
            let message = format!("Failed to delete all resource types, 1 remaining: {refusal}");
            conditions.set(Condition::new(CONTENT_FAILURE, true, now).because("ContentDeletionFailed", message));
        }
        return deletions.and(report(namespace, &conditions));
    }

    let remaining: Vec<_> = graph.members(&stage).collect();
    let mut conditions = namespace.conditions.clone();
    conditions_for(&remaining, graph, now).into_iter().for_each(|condition| conditions.set(condition));
    if let Some(report) = report(namespace, &conditions) {
        return report.into();
    }
    let finalize = || {
        let mut whole = namespace.whole.clone();
        whole.field("spec").list("finalizers").retain(|finalizer| finalizer != FINALIZER);
        Write::update(&Kind::NAMESPACE, meta, &whole).on("finalize")
    };
    remaining.is_empty().then(finalize).into()
}

/// The write of these conditions, unless the namespace has them already.
fn report(namespace: &Namespace, conditions: &Conditions) -> Option<Write> {
    let patch = || json!({"status": {"conditions": conditions}});
    (*conditions != namespace.conditions)
        .then(|| Write::merge(&Kind::NAMESPACE, &namespace.metadata, &patch()).on("status"))
}

fn conditions_for(remaining: &[&Object], graph: &Graph, now: Time) -> [Condition; 5] {
    let clear = |kind, reason, message: &str| Condition::new(kind, false, now).because(reason, message);
    let unless_any = |clear: Condition, reason, opening: &str, mut parts: Vec<String>| {
        parts.sort();
        match parts.is_empty() {
            true => clear,
            false => Condition::new(&clear.kind, true, now).because(reason, format!("{opening}: {}", parts.join(", "))),
        }
    };
    let kinds = tally(remaining.iter().map(|object| object.group_kind()))
        .map(|(kind, count)| format!("{} has {count} resource instances", graph.kinds.resource(&kind)));
    let finalizers = tally::<&Name>(remaining.iter().flat_map(|object| &object.metadata.finalizers))
        .map(|(finalizer, count)| format!("{finalizer} in {count} resource instances"));
    [
        clear("NamespaceDeletionDiscoveryFailure", "ResourcesDiscovered", "All resources successfully discovered"),
        clear(
            "NamespaceDeletionGroupVersionParsingFailure",
            "ParsedGroupVersions",
            "All legacy kube types successfully parsed",
        ),
        clear(CONTENT_FAILURE, "ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
        unless_any(
            clear("NamespaceContentRemaining", "ContentRemoved", "All content successfully removed"),
            "SomeResourcesRemain",
            "Some resources are remaining",
            kinds.collect(),
        ),
        unless_any(
            clear(
                "NamespaceFinalizersRemaining",
                "ContentHasNoFinalizers",
                "All content-preserving finalizers finished",
            ),
            "SomeFinalizersRemain",
            "Some content in the namespace has finalizers remaining",
            finalizers.collect(),
        ),
    ]
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> impl Iterator<Item = (K, usize)> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts.into_iter()
}
