//! The selected object. A Secret's values cannot leave the server, because the mirror drops them as they arrive.

use muster_explain::{Object, Target};
use muster_model::{Json, Labels};
use serde_json::{Value, json};

use super::{Scene, containers, cut, links, nodes::is_down, query::Tab, summary, urgency};
use crate::{
    actions::Kind,
    mirror::{shortened, target},
};

const MAX_PODS: usize = 30;
const MAX_PAIRS: usize = 100;
const MAX_CONDITIONS: usize = 30;
/// A definition's YAML can be megabytes long, and each view repeats it.
const MAX_YAML_BYTES: usize = 128 << 10;
/// A copy of the whole manifest.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn of(scene: &Scene, asked: &Target) -> Value {
    let why = scene.explainer.why(asked);
    let Some(object) = scene.selected else { return json!({"object": asked, "why": why}) };
    let meta = &object.meta;
    let state = scene.explainer.state(object);
    let node = Some(&state.node).filter(|node| !node.is_empty());
    let value = object.value();
    let tab = scene.query.tab;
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
        "controls": controls(object, &value),
        "containers": containers::of(object, &value),
        "conditions": conditions(&value),
        "services": links::services_of(scene, object),
        "uses": links::used_by(object, &value),
        "hasLogs": pod_for_logs(scene).is_some(),
        "logs": pod_for_logs(scene).filter(|_| tab == Tab::Logs).map(containers::logs),
        "yaml": (tab == Tab::Yaml).then(|| yaml(object)),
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

/// As `kubectl logs deployment/web` does, an owner shows one of its Pods. This is the one that is most wrong.
fn pod_for_logs<'a>(scene: &Scene<'a>) -> Option<&'a Object> {
    let family = scene.family.iter().filter_map(|uid| scene.cluster.objects.get(uid));
    family.filter(|object| containers::is_pod(object)).min_by_key(|pod| (urgency(pod), &pod.meta.name))
}

fn conditions(value: &Value) -> Vec<Value> {
    let row = |condition: &Value| {
        let text = |field: &str| shortened(condition[field].str());
        json!({"type": text("type"), "status": text("status"), "reason": text("reason"), "message": text("message")})
    };
    value["status"]["conditions"].items().iter().take(MAX_CONDITIONS).map(row).collect()
}

/// As `kubectl get -o yaml` shows it, without the copy that `kubectl apply` keeps.
fn yaml(object: &Object) -> Value {
    let mut value = object.value();
    let metadata = value.field("metadata");
    metadata.unset("managedFields");
    if let Some(annotations) = metadata.get_mut("annotations") {
        annotations.unset(LAST_APPLIED);
    }
    if object.group().is_empty() && object.kind == "Secret" {
        value.field("data").fields_mut().values_mut().for_each(|hidden| *hidden = "(hidden)".into());
    }
    let mut text = muster_manifest::to_yaml(&value);
    let is_cut = text.len() > MAX_YAML_BYTES;
    text.truncate(text.floor_char_boundary(MAX_YAML_BYTES));
    json!({"text": text, "isCut": is_cut})
}

fn pairs(pairs: &Labels) -> Vec<(&str, String)> {
    let shown = pairs.iter().filter(|(key, _)| *key != LAST_APPLIED).take(MAX_PAIRS);
    shown.map(|(key, value)| (key.as_str(), shortened(value))).collect()
}

fn controls(object: &Object, value: &Value) -> Option<Value> {
    let kind = Kind::named(object.group(), &object.kind)?;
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
