//! The ownership tree.

use muster_catalog::History;
use muster_model::{Json, Name, Uid, keys::REVISION};
use muster_workload::REVISION_LABEL;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::{Explainer, Health, Object, Snapshot, Target};

/// More like Pods than this are folded.
const LONGEST_LIST: usize = 10;
/// How many of those are still named.
const NAMED_OF_A_FOLD: usize = 3;
/// No operator nests this deep, and a longer chain must not use up the stack.
pub(crate) const MAX_DEPTH: usize = 32;
/// The built-in kinds, beside the workloads, that head a tree even with no dependents.
const LISTED: [&str; 5] = ["HorizontalPodAutoscaler", "PersistentVolumeClaim", "Pod", "PodDisruptionBudget", "Service"];

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Cluster,
    Namespace(Name),
    Object(Target),
    /// All of one kind and group, in the target's namespace unless that is empty. The name is not read.
    Kind(Target),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub object: Target,
    pub uid: Uid,
    pub health: Health,
    pub state: String,
    pub revision: Option<String>,
    /// How many more Pods in this state are left out after this one.
    pub like: usize,
    pub children: Vec<Node>,
}

pub(crate) fn tree(explainer: &Explainer, scope: &Scope) -> Vec<Node> {
    let snapshot = explainer.snapshot;
    let mut walk = Walk { explainer, snapshot, seen: FxHashSet::default() };
    match scope {
        Scope::Cluster => walk.forest(|object| !object.is("Node")),
        Scope::Namespace(namespace) => walk.forest(|object| object.meta.namespace == *namespace),
        Scope::Object(target) => walk.nodes(snapshot.find(target).into_iter().collect(), 0),
        Scope::Kind(Target { kind, namespace, group, .. }) => {
            let is_within = |object: &&Object| namespace.is_empty() || object.meta.namespace == *namespace;
            walk.nodes(snapshot.of_kind(kind).filter(|object| object.group() == group).filter(is_within).collect(), 0)
        }
    }
}

struct Walk<'e, 'a> {
    explainer: &'e Explainer<'a>,
    snapshot: &'a Snapshot,
    /// An object that comes up again, through a second owner or a ring, is shown without its dependents.
    seen: FxHashSet<&'a str>,
}

impl<'a> Walk<'_, 'a> {
    fn forest(&mut self, is_within: impl Fn(&Object) -> bool) -> Vec<Node> {
        let snapshot = self.snapshot;
        let is_listed = |object: &&'a Object| {
            let is_of_the_cluster =
                object.is("Service") && object.target() == Target::new("Service", "default", "kubernetes");
            let is_listed = object.workload().is_some() || LISTED.contains(&object.built_in_kind());
            let is_of_note = object.is("") || is_listed || object.meta.is_deleting() || self.has_flaws(object);
            (is_of_note || snapshot.dependents(&object.meta.uid).next().is_some()) && !is_of_the_cluster
        };
        let mut listed: Vec<_> = snapshot.all().filter(|object| is_within(object)).filter(is_listed).collect();
        listed.sort_by_key(|object| &object.meta.namespace);
        let (roots, owned): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|object| !snapshot.owners(object).any(&is_within));
        let mut nodes = self.nodes(roots, 0);
        // A ring of owners has no root.
        for object in owned.into_iter().filter(|object| snapshot.dependents(&object.meta.uid).next().is_some()) {
            if !self.seen.contains(object.meta.uid.as_str()) {
                nodes.push(self.node(object, 0));
            }
        }
        nodes.sort_by(|left, right| left.object.namespace.cmp(&right.object.namespace));
        nodes
    }

    /// Whether an object of a kind with no state, such as a RoleBinding, refers to something that is missing.
    fn has_flaws(&self, object: &'a Object) -> bool {
        self.explainer.state(object).health > object.state().health
    }

    fn nodes(&mut self, objects: Vec<&'a Object>, depth: usize) -> Vec<Node> {
        let likeness = |pod: &'a Object| {
            let is_foldable = pod.is("Pod") && self.snapshot.dependents(&pod.meta.uid).next().is_none();
            is_foldable.then(|| (&pod.meta.namespace, &pod.state().text, pod.meta.labels.get(REVISION_LABEL)))
        };
        let objects: Vec<_> = objects.into_iter().map(|object| (object, likeness(object))).collect();
        let mut sizes = FxHashMap::<_, usize>::default();
        objects.iter().filter_map(|(_, likeness)| *likeness).for_each(|key| *sizes.entry(key).or_default() += 1);
        let mut nodes = Vec::new();
        let mut folds = Vec::<(_, Vec<Node>)>::new();
        for (object, likeness) in objects {
            let Some(key) = likeness.filter(|key| sizes[key] > LONGEST_LIST) else {
                nodes.push(self.node(object, depth));
                continue;
            };
            let place = folds.iter().position(|(other, _)| *other == key).unwrap_or_else(|| {
                folds.push((key, Vec::new()));
                folds.len() - 1
            });
            match folds[place].1.get_mut(NAMED_OF_A_FOLD - 1) {
                Some(last) => last.like += 1,
                None => folds[place].1.push(self.node(object, depth)),
            }
        }
        nodes.extend(folds.into_iter().flat_map(|(_, named)| named));
        nodes
    }

    fn node(&mut self, object: &'a Object, depth: usize) -> Node {
        let uid = &object.meta.uid;
        let state = self.explainer.state(object);
        let mut children = Vec::new();
        if depth < MAX_DEPTH && self.seen.insert(uid) {
            let mut dependents: Vec<_> = self.snapshot.dependents(uid).collect();
            dependents.sort_by_cached_key(|it| (&it.kind, std::cmp::Reverse(own_revision(it)), ordinal_order(it)));
            children = self.nodes(dependents, depth + 1);
        }
        let revision = self.revision(object).map(|revision| revision.to_string());
        let health = state.health;
        let state = state.text.clone();
        Node { object: object.target(), uid: uid.clone(), health, state, revision, like: 0, children }
    }

    /// As `kubectl rollout history` numbers them.
    fn revision(&self, object: &Object) -> Option<i64> {
        let history = |owner: &Object| {
            let revisions =
                self.snapshot.dependents(&owner.meta.uid).take_while(|it| &*it.kind <= "ControllerRevision");
            revisions.filter(|it| it.is("ControllerRevision"))
        };
        if object.workload().is_some_and(|kind| kind.history == Some(History::ControllerRevisions)) {
            return history(object).filter_map(own_revision).max();
        }
        match object.built_in_kind() {
            "Pod" => {
                let hash = object.meta.labels.get(REVISION_LABEL)?;
                own_revision(history(self.snapshot.controller(object)?).find(|it| it.meta.name.ends_with(hash))?)
            }
            _ => own_revision(object),
        }
    }
}

pub(crate) fn own_revision(object: &Object) -> Option<i64> {
    match object.built_in_kind() {
        "Deployment" | "ReplicaSet" => object.meta.annotations.get(REVISION)?.parse().ok(),
        "ControllerRevision" => Some(object.value()["revision"].int()),
        _ => None,
    }
}

/// Puts `db-2` before `db-10`.
fn ordinal_order(object: &Object) -> (usize, &str) {
    (object.meta.name.len(), &object.meta.name)
}
