//! One root's ownership tree, cut to a size that can be drawn, with the cause beside it if it is stuck.

use std::cmp::Reverse;

use muster_explain::{CauseKind, Health, Node, Object};
use muster_model::Json;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::{Scene, cut, links};

const MAX_CHILDREN: usize = 5;
/// For one root, whatever its depth.
const MAX_CARDS: usize = 24;
/// More like Pods than this share one card.
const MAX_ALIKE: usize = 3;

/// A card, and how many objects it stands for.
type Stack<'a> = (&'a Node, usize);

/// The root's card with those of all that it owns. A Service or a budget has the Pods that it selects instead.
pub fn tree(scene: &Scene, root: &Node) -> Value {
    let selector = scene.cluster.objects.get(&root.uid).filter(|object| links::selects_pods(object));
    let selected_pods: Option<Vec<_>> =
        selector.map(|object| scene.cluster.objects.selected_pods(object).into_iter().map(leaf).collect());
    let children = selected_pods.as_ref().unwrap_or(&root.children);
    let mut card = card((root, 1 + root.like), children, &mut { MAX_CARDS });
    card.set("isTree", true);
    card.set("selects", selected_pods.is_some());
    if worst(root) != Health::Healthy {
        let cause = scene.explainer.why(&root.object).and_then(|why| why.cause);
        card.set("cause", json!(cause.filter(|cause| cause.kind != CauseKind::InProgress)));
    }
    card
}

/// The root's card alone.
pub fn tile(root: &Node) -> Value {
    card((root, 1 + root.like), &[], &mut 0)
}

pub fn worst(node: &Node) -> Health {
    node.children.iter().map(worst).fold(node.health, Health::max)
}

fn leaf(pod: &Object) -> Node {
    let state = pod.state();
    Node {
        object: pod.target(),
        uid: pod.meta.uid.clone(),
        health: state.health,
        state: state.text.clone(),
        revision: None,
        like: 0,
        children: Vec::new(),
    }
}

fn total(stacks: &[Stack]) -> usize {
    stacks.iter().map(|(_, count)| count).sum()
}

fn card((node, count): Stack, children: &[Node], room: &mut usize) -> Value {
    let all = stacks(children);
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
        "children": shown.into_iter().map(|child| card(child, &child.0.children, room)).collect::<Vec<_>>(),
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
