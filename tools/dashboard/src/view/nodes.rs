//! Each node with its Pods.

use muster_explain::{Health, Object};
use muster_model::{Json, keys::DOWN};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Scene, core, cut, summary, urgency};

const MAX_NODES: usize = 12;
/// Shared among the nodes that are shown.
const MAX_PODS: usize = 360;

pub fn is_down(node: &Object) -> bool {
    node.meta.annotations.get(DOWN) == Some("true")
}

pub fn of(scene: &Scene) -> Value {
    let mut placed = FxHashMap::<&str, Vec<&Object>>::default();
    for pod in scene.pods.iter().filter(|pod| scene.query.finds(&pod.meta.name) || scene.query.finds(&pod.state().node))
    {
        placed.entry(&pod.state().node).or_default().push(pod);
    }
    let pods_on = |name: &str| placed.get(name).map_or(&[][..], Vec::as_slice);
    let is_found = |node: &&Object| scene.query.finds(&node.meta.name) || !pods_on(&node.meta.name).is_empty();
    let mut nodes: Vec<_> = core(scene.cluster, "Node").filter(is_found).collect();
    // This puts `node-2` before `node-10`.
    nodes.sort_by_key(|node| node.meta.name.len());
    let shown = cut(&nodes, MAX_NODES, |node| {
        let pods = pods_on(&node.meta.name);
        let is_aside = is_aside(scene, node) && pods.iter().all(|pod| is_aside(scene, pod));
        (is_aside, urgency(node), pods.iter().all(|pod| pod.state().health != Health::Failing))
    });
    let room = MAX_PODS / shown.len().max(3);
    let card = |node: &Object| {
        let mut card = summary(node);
        card.set("down", is_down(node));
        card.set("pods", cells(scene, pods_on(&node.meta.name), room));
        card
    };
    json!({
        "cards": shown.iter().map(|node| card(node)).collect::<Vec<_>>(),
        "more": nodes.len() - shown.len(),
        "unplaced": cells(scene, pods_on(""), room),
    })
}

fn is_aside(scene: &Scene, object: &Object) -> bool {
    scene.selected.is_some() && !scene.family.contains(&object.meta.uid)
}

fn cells(scene: &Scene, pods: &[&Object], room: usize) -> Value {
    let cell = |pod: &&Object| {
        let mut cell = summary(pod);
        cell.set("isAside", is_aside(scene, pod));
        cell
    };
    let shown = cut(pods, room, |pod| (is_aside(scene, pod), urgency(pod)));
    json!({"count": pods.len(), "shown": shown.into_iter().map(cell).collect::<Vec<_>>()})
}
