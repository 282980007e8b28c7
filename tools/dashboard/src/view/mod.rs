//! What one viewer is shown. No I/O.
//!
//! Every list has a bound, and says how many it left out, so a view is about as large for 10,000 Pods as for 1,000.

mod containers;
mod detail;
mod graph;
mod groups;
mod links;
mod nodes;
mod query;
mod rollout;

use std::cmp::Reverse;

use muster_explain::{Explainer, Health, Node, Object, Scope, Target};
use muster_model::{Time, Uid};
pub use query::Query;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::mirror::{EventRow, MirroredCluster};

const MAX_EVENTS: usize = 25;
const MAX_MATCHES: usize = 40;
const MAX_NAMESPACES: usize = 500;

/// What every part of a view is made from.
struct Scene<'a> {
    cluster: &'a MirroredCluster,
    query: &'a Query,
    explainer: Explainer<'a>,
    /// The Pods of the chosen namespace.
    pods: Vec<&'a Object>,
    selected: Option<&'a Object>,
    /// The selected object and all that it owns, all that runs on a node, or the Pods that a Service selects.
    family: FxHashSet<&'a Uid>,
}

pub fn of(cluster: &MirroredCluster, query: &Query, now: Time) -> Value {
    let scene = Scene::new(cluster, query, now);
    let scope = if query.namespace.is_empty() { Scope::Cluster } else { Scope::Namespace(query.namespace.clone()) };
    let roots = scene.explainer.tree(&scope);
    let namespaces = core(cluster, "Namespace").map(|namespace| &namespace.meta.name);
    json!({
        "namespaces": namespaces.take(MAX_NAMESPACES).collect::<Vec<_>>(),
        "totals": {
            "workloads": Tally::of(groups::workload_healths(&roots)),
            "pods": Tally::of(scene.pods.iter().map(|pod| pod.state().health)),
            "nodes": Tally::of(core(cluster, "Node").map(|node| node.state().health)),
        },
        "graph": groups::of(&scene, &roots),
        "matches": scene.matches(&roots),
        "nodes": nodes::of(&scene),
        "rollout": rollout::of(&scene),
        "events": scene.events(),
        "detail": query.selected.as_ref().map(|target| detail::of(&scene, target)),
    })
}

impl<'a> Scene<'a> {
    fn new(cluster: &'a MirroredCluster, query: &'a Query, now: Time) -> Self {
        let pods: Vec<_> = core(cluster, "Pod").filter(|pod| query.covers(&pod.meta.namespace)).collect();
        let selected = query.selected.as_ref().and_then(|target| cluster.objects.find(target));
        let mut family = FxHashSet::default();
        let mut unvisited: Vec<_> = selected.into_iter().collect();
        while let Some(object) = unvisited.pop() {
            if family.insert(&object.meta.uid) {
                unvisited.extend(cluster.objects.dependents(&object.meta.uid));
            }
        }
        if let Some(node) = selected.filter(|object| object.kind == "Node") {
            family.extend(pods.iter().filter(|pod| pod.state().node == node.meta.name).map(|pod| &pod.meta.uid));
        }
        if let Some(selector) = selected.filter(|object| links::selects_pods(object)) {
            family.extend(cluster.objects.selected_pods(selector).into_iter().map(|pod| &pod.meta.uid));
        }
        Self { cluster, query, explainer: Explainer::new(&cluster.objects, now), pods, selected, family }
    }

    /// What the search finds among the objects that no tree holds, such as ConfigMaps.
    fn matches(&self, roots: &[Node]) -> Vec<Target> {
        if !self.query.is_searching() {
            return Vec::new();
        }
        let drawn: FxHashSet<_> = roots.iter().map(|root| &root.uid).collect();
        let is_elsewhere = |object: &Object| {
            matches!(object.kind.as_str(), "Event" | "Node" | "Pod")
                || !object.meta.owner_references.is_empty()
                || drawn.contains(&object.meta.uid)
        };
        let is_found =
            |object: &Object| self.query.covers(&object.meta.namespace) && self.query.finds(&object.meta.name);
        let found = self.cluster.objects.all().filter(|object| is_found(object) && !is_elsewhere(object));
        found.take(MAX_MATCHES).map(Object::target).collect()
    }

    fn events(&self) -> Vec<&'a EventRow> {
        let is_shown = |event: &&EventRow| match &self.query.selected {
            Some(target) => {
                let about = &event.object;
                self.family.contains(&event.object_uid)
                    || (&about.name, &about.kind, &about.namespace) == (&target.name, &target.kind, &target.namespace)
            }
            None => self.query.covers(&event.object.namespace) && self.query.finds(&event.object.name),
        };
        let mut events: Vec<_> = self.cluster.events.values().map(AsRef::as_ref).filter(is_shown).collect();
        events.sort_unstable_by_key(|event| Reverse(event.revision));
        events.truncate(MAX_EVENTS);
        events
    }
}

#[derive(Default, Serialize)]
struct Tally {
    healthy: usize,
    failing: usize,
    all: usize,
}

impl Tally {
    fn of(healths: impl Iterator<Item = Health>) -> Self {
        healths.fold(Self::default(), |tally, health| Self {
            healthy: tally.healthy + usize::from(health == Health::Healthy),
            failing: tally.failing + usize::from(health == Health::Failing),
            all: tally.all + 1,
        })
    }
}

/// The objects of a kind of the core group. A custom resource may have the same name.
fn core<'a>(cluster: &'a MirroredCluster, kind: &'a str) -> impl Iterator<Item = &'a Object> {
    cluster.objects.of_kind(kind).filter(|object| object.group().is_empty())
}

/// The fields that every object in a view has.
fn summary(object: &Object) -> Value {
    let state = object.state();
    json!({"object": object.target(), "uid": object.meta.uid, "health": state.health, "state": state.text})
}

/// Sorts what is most wrong first.
fn urgency(object: &Object) -> Reverse<Health> {
    Reverse(object.state().health)
}

/// The `count` items with the lowest keys, left in the order they had, so that nothing jumps about as states change.
fn cut<T, K: Ord>(items: impl IntoIterator<Item = T>, count: usize, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut kept: Vec<_> = items.into_iter().enumerate().collect();
    kept.sort_by_cached_key(|(_, item)| key(item));
    kept.truncate(count);
    kept.sort_unstable_by_key(|(place, _)| *place);
    kept.into_iter().map(|(_, item)| item).collect()
}
