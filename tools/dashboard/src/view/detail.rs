//! The selected object. Only the fields named here leave the server, and never an object as a whole.

use muster_explain::{Object, Target};
use muster_model::{Json, Labels};
use serde_json::{Value, json};

use super::{Scene, cut, nodes::is_down, summary, urgency};
use crate::{
    actions::Kind,
    mirror::{shortened, target},
};

const MAX_PODS: usize = 30;
const MAX_PAIRS: usize = 100;
/// A copy of the whole manifest.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn of(scene: &Scene, asked: &Target) -> Value {
    let why = scene.explainer.why(asked);
    let Some(object) = scene.selected else { return json!({"object": asked, "why": why}) };
    let meta = &object.meta;
    let state = scene.explainer.state(object);
    let node = Some(&state.node).filter(|node| !node.is_empty());
    json!({
        "object": object.target(),
        "uid": meta.uid,
        "health": state.health,
        "state": state.text,
        "why": why,
        "created": meta.creation_timestamp,
        "owner": meta.controller().map(|owner| target(&owner.api_version, &owner.kind, &meta.namespace, &owner.name)),
        "node": node.map(|name| Target::new("Node", "", name)),
        "pods": pods(scene, object),
        "labels": pairs(&meta.labels),
        "annotations": pairs(&meta.annotations),
        "controls": controls(object),
    })
}

fn pods(scene: &Scene, object: &Object) -> Value {
    let mut pods = scene.pods.clone();
    pods.retain(|pod| scene.family.contains(&pod.meta.uid) && pod.meta.uid != object.meta.uid);
    if !scene.query.finds(&object.meta.name) {
        pods.retain(|pod| scene.query.finds(&pod.meta.name));
    }
    let shown: Vec<_> = cut(&pods, MAX_PODS, |pod| urgency(pod)).into_iter().map(|pod| summary(pod)).collect();
    json!({"count": pods.len(), "shown": shown})
}

fn pairs(pairs: &Labels) -> Vec<(&str, String)> {
    let shown = pairs.iter().filter(|(key, _)| *key != LAST_APPLIED).take(MAX_PAIRS);
    shown.map(|(key, value)| (key.as_str(), shortened(value))).collect()
}

fn controls(object: &Object) -> Option<Value> {
    let kind = Kind::named(object.group(), &object.kind)?;
    let value = object.value();
    // A Deployment would put its own size and image back.
    let is_managed = object.meta.controller().is_some_and(|owner| owner.kind == "Deployment");
    let containers = kind.containers.as_deref().filter(|_| !is_managed).and_then(|pointer| value.pointer(pointer));
    let container = |container: &Value| json!({"name": container["name"], "image": container["image"]});
    Some(json!({
        "replicas": (kind.scales && !is_managed).then(|| value["spec"]["replicas"].int()),
        "containers": containers.map_or(&[][..], Json::items).iter().map(container).collect::<Vec<_>>(),
        "canUndo": kind.history.is_some(),
        "canDelete": kind.is_pod(),
        "down": kind.is_node().then(|| is_down(object)),
    }))
}
