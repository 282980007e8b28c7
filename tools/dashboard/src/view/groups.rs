//! The workloads by namespace and release, with trouble first and what is healthy folded away.

use std::{cmp::Reverse, collections::BTreeMap, iter};

use muster_explain::{Health, Node, Object};
use muster_model::Name;
use serde_json::{Value, json};

use super::{Scene, cut, graph};

const MAX_GROUPS: usize = 50;
/// For the whole view, as is the next one.
const MAX_TREES: usize = 30;
const MAX_TILES: usize = 200;
/// So few roots fit on a screen, and none of them is folded.
const FEW_ROOTS: usize = 6;
/// These serve a workload, so they are drawn after the workloads and not counted with them.
const ACCESSORIES: [&str; 6] =
    ["HorizontalPodAutoscaler", "Ingress", "PersistentVolumeClaim", "PodDisruptionBudget", "RoleBinding", "Service"];
const HELM_RELEASE: &str = "meta.helm.sh/release-name";
/// Charts put their release here too, which also covers hooks, claims and whatever Argo CD installed.
const INSTANCE: &str = "app.kubernetes.io/instance";

/// The roots of one release in one namespace, or those of the namespace that belong to no release.
struct Group<'a> {
    namespace: &'a str,
    release: Name,
    roots: Vec<&'a Node>,
    health: Health,
}

/// How many more roots the view may show in each form.
struct Room {
    trees: usize,
    tiles: usize,
}

pub fn workload_healths(roots: &[Node]) -> impl Iterator<Item = Health> {
    roots.iter().filter(|root| !is_accessory(root)).flat_map(|root| iter::repeat_n(root.health, 1 + root.like))
}

pub fn of(scene: &Scene, roots: &[Node]) -> Value {
    let groups = groups(scene, roots);
    let are_few = groups.iter().map(|group| group.roots.len()).sum::<usize>() <= FEW_ROOTS;
    let shown = cut(&groups, MAX_GROUPS, |group| {
        let has_selection = group.roots.iter().any(|root| holds_selection(scene, root));
        (!has_selection, Reverse(group.health))
    });
    let mut room = Room { trees: MAX_TREES, tiles: MAX_TILES };
    json!({
        "more": groups.len() - shown.len(),
        "groups": shown.into_iter().map(|group| draw(scene, group, are_few, &mut room)).collect::<Vec<_>>(),
    })
}

/// What merely changes keeps its place, so that a rollout does not shuffle the page.
fn groups<'a>(scene: &Scene, roots: &'a [Node]) -> Vec<Group<'a>> {
    let mut by_name = BTreeMap::<_, Vec<&Node>>::new();
    for root in roots {
        let release = scene.cluster.objects.get(&root.uid).map(release_of).unwrap_or_default();
        if scene.query.finds(&release) || is_found(scene, root) {
            by_name.entry((root.object.namespace.as_str(), release)).or_default().push(root);
        }
    }
    let mut groups = Vec::new();
    for ((namespace, release), mut roots) in by_name {
        roots.sort_by_cached_key(|root| (graph::worst(root) != Health::Failing, is_accessory(root)));
        let health = roots.iter().map(|root| graph::worst(root)).max().unwrap_or_default();
        groups.push(Group { namespace, release, roots, health });
    }
    groups.sort_by_key(|group| group.health != Health::Failing);
    groups
}

/// A root is a tree if it needs attention. A healthy one is a single card, and only if its group is open.
fn draw(scene: &Scene, group: &Group, are_few: bool, room: &mut Room) -> Value {
    let key = format!("{}/{}", group.namespace, group.release);
    let is_foldable = !are_few && !scene.query.is_searching();
    let is_open = !is_foldable || scene.query.opens(&key);
    let mut cards = Vec::new();
    let mut left_out = 0;
    let mut folded = 0;
    for root in &group.roots {
        let is_healthy = graph::worst(root) == Health::Healthy;
        if holds_selection(scene, root) || ((are_few || !is_healthy) && take_one(&mut room.trees)) {
            cards.push(graph::tree(scene, root));
        } else if is_healthy && !is_open {
            folded += 1 + root.like;
        } else if take_one(&mut room.tiles) {
            cards.push(graph::tile(root));
        } else {
            left_out += 1 + root.like;
        }
    }
    let mut kinds = BTreeMap::<_, usize>::new();
    for root in &group.roots {
        *kinds.entry((is_accessory(root), root.object.kind.as_str())).or_default() += 1 + root.like;
    }
    json!({
        "key": key,
        "namespace": group.namespace,
        "release": group.release,
        "health": group.health,
        "kinds": kinds.into_iter().map(|((_, kind), count)| (kind, count)).collect::<Vec<_>>(),
        "isOpen": is_foldable.then_some(is_open),
        "roots": cards,
        "folded": folded,
        "more": left_out,
    })
}

fn take_one(room: &mut usize) -> bool {
    let has_room = *room > 0;
    *room = room.saturating_sub(1);
    has_room
}

fn release_of(object: &Object) -> Name {
    let meta = &object.meta;
    meta.annotations.get(HELM_RELEASE).or_else(|| meta.labels.get(INSTANCE)).unwrap_or_default().into()
}

fn is_accessory(node: &Node) -> bool {
    ACCESSORIES.contains(&node.object.kind.as_str())
}

fn is_found(scene: &Scene, node: &Node) -> bool {
    scene.query.finds(&node.object.name) || node.children.iter().any(|child| is_found(scene, child))
}

fn holds_selection(scene: &Scene, node: &Node) -> bool {
    scene.selected.is_some_and(|selected| selected.meta.uid == node.uid)
        || node.children.iter().any(|child| holds_selection(scene, child))
}
