//! The chart's numbers: of the Deployment that the selection belongs to, or else of the one that changed last.

use std::{collections::BTreeSet, iter};

use muster_explain::Object;
use muster_model::{Json, Uid};
use serde_json::{Value, json};

use super::Scene;
use crate::{actions::revision_of, mirror::Timeline};

pub fn of(scene: &Scene) -> Option<Value> {
    let (deployment, timeline) = selected(scene).or_else(|| latest(scene))?;
    let began = timeline.samples().first()?.0;
    let uids: BTreeSet<&Uid> = timeline.samples().iter().flat_map(|(_, sizes)| sizes.keys()).collect();
    let mut sets: Vec<_> = uids.into_iter().map(|uid| (uid, series(scene.cluster.objects.get(uid)))).collect();
    sets.sort_by_key(|(_, series)| series["revision"].int());
    let samples = timeline.samples().iter().map(|(time, sizes)| {
        let sizes = sets.iter().map(|(uid, _)| sizes.get(*uid).copied().unwrap_or_default());
        let (pods, ready): (Vec<_>, Vec<_>) = sizes.map(|size| (size.pods, size.ready)).unzip();
        json!({"ms": time.since(began).as_secs_f64() * 1000.0, "pods": pods, "ready": ready})
    });
    Some(json!({
        "object": deployment.target(),
        "wanted": deployment.value()["spec"]["replicas"].int(),
        "began": began.micros() / 1000,
        "isSettled": timeline.is_settled,
        "samples": samples.collect::<Vec<_>>(),
        "sets": sets.iter().map(|(_, series)| series).collect::<Vec<_>>(),
    }))
}

/// A ReplicaSet that has been deleted since keeps its band, and has no name.
fn series(set: Option<&Object>) -> Value {
    let Some(set) = set else { return json!({"images": []}) };
    let value = set.value();
    let containers = value["spec"]["template"]["spec"]["containers"].items();
    let images: Vec<_> = containers.iter().map(|container| &container["image"]).collect();
    json!({"object": set.target(), "revision": revision_of(&value), "images": images})
}

fn selected<'a>(scene: &Scene<'a>) -> Option<(&'a Object, &'a Timeline)> {
    let owners = iter::successors(scene.selected, |object| scene.cluster.objects.get(&object.meta.controller()?.uid));
    // A Pod, its ReplicaSet and their Deployment. Owners can also form a ring.
    owners.take(3).find_map(|object| with_timeline(scene, object))
}

fn latest<'a>(scene: &Scene<'a>) -> Option<(&'a Object, &'a Timeline)> {
    let is_shown =
        |object: &&Object| scene.query.covers(&object.meta.namespace) && scene.query.finds(&object.meta.name);
    let deployments = scene.cluster.objects.of_kind("Deployment").filter(is_shown);
    deployments.filter_map(|object| with_timeline(scene, object)).max_by_key(|(_, timeline)| timeline.changed_at())
}

fn with_timeline<'a>(scene: &Scene<'a>, object: &'a Object) -> Option<(&'a Object, &'a Timeline)> {
    Some((object, scene.cluster.timelines.get(&object.meta.uid)?))
}
