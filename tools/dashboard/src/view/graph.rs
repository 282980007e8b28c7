//! The ownership tree, cut to a size that can be drawn, with the cause beside each workload that is stuck.

use std::{cmp::Reverse, iter};

use muster_explain::{CauseKind, Health, Node};
use muster_model::Json;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::{Scene, cut};

const MAX_ROOTS: usize = 30;
const MAX_CHILDREN: usize = 5;
/// For one root, whatever its depth.
const MAX_CARDS: usize = 24;
/// More like Pods than this share one card.
const MAX_ALIKE: usize = 3;
/// These serve a workload, so they are drawn after the workloads and not counted with them.
const ACCESSORIES: [&str; 4] = ["HorizontalPodAutoscaler", "PersistentVolumeClaim", "PodDisruptionBudget", "Service"];

/// A card, and how many objects it stands for.
type Stack<'a> = (&'a Node, usize);

pub fn workload_healths(roots: &[Node]) -> impl Iterator<Item = Health> {
    roots.iter().filter(|root| !is_accessory(root)).flat_map(|root| iter::repeat_n(root.health, 1 + root.like))
}

pub fn of(scene: &Scene, roots: &[Node]) -> Value {
    let mut found: Vec<_> =
        roots.iter().filter(|root| is_found(scene, root)).map(|root| (root, 1 + root.like)).collect();
    found.sort_by_key(|(root, _)| is_accessory(root));
    let shown = cut(found.clone(), MAX_ROOTS, |(root, _)| (!scene.family.contains(&root.uid), Reverse(worst(root))));
    let explained = |&(root, count): &Stack| {
        let mut card = card((root, count), &mut { MAX_CARDS });
        let why = (worst(root) != Health::Healthy).then(|| scene.explainer.why(&root.object)).flatten();
        card.set("cause", json!(why.and_then(|why| why.cause).filter(|cause| cause.kind != CauseKind::InProgress)));
        card
    };
    json!({"more": total(&found) - total(&shown), "roots": shown.iter().map(explained).collect::<Vec<_>>()})
}

fn is_accessory(node: &Node) -> bool {
    ACCESSORIES.contains(&node.object.kind.as_str())
}

fn is_found(scene: &Scene, node: &Node) -> bool {
    scene.query.finds(&node.object.name) || node.children.iter().any(|child| is_found(scene, child))
}

fn worst(node: &Node) -> Health {
    node.children.iter().map(worst).fold(node.health, Health::max)
}

fn total(stacks: &[Stack]) -> usize {
    stacks.iter().map(|(_, count)| count).sum()
}

fn card((node, count): Stack, room: &mut usize) -> Value {
    let all = stacks(&node.children);
    let shown =
        cut(all.clone(), MAX_CHILDREN.min(*room), |(child, _)| (Reverse(worst(child)), child.children.is_empty()));
    *room -= shown.len();
    json!({
        "object": node.object,
        "uid": node.uid,
        "health": node.health,
        "state": node.state,
        "revision": node.revision,
        "count": count,
        "more": total(&all) - total(&shown),
        "children": shown.into_iter().map(|child| card(child, room)).collect::<Vec<_>>(),
    })
}

/// A card takes more room than a line of `muster tree`, so this folds sooner. A ControllerRevision gets no card,
/// as its number is on its Pods.
fn stacks(children: &[Node]) -> Vec<Stack<'_>> {
    fn likeness(node: &Node) -> Option<(&str, Option<&str>)> {
        (node.object.kind == "Pod" && node.children.is_empty()).then_some((&node.state, node.revision.as_deref()))
    }
    let mut sizes = FxHashMap::<_, usize>::default();
    for (key, pod) in children.iter().filter_map(|child| Some((likeness(child)?, child))) {
        *sizes.entry(key).or_default() += 1 + pod.like;
    }
    let mut stacked = FxHashSet::default();
    let stack = |child| match likeness(child).filter(|key| sizes[key] > MAX_ALIKE) {
        Some(key) => stacked.insert(key).then(|| (child, sizes[&key])),
        None => Some((child, 1 + child.like)),
    };
    children.iter().filter(|child| child.object.kind != "ControllerRevision").filter_map(stack).collect()
}
