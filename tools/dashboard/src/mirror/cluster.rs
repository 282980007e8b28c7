//! The cluster as the dashboard holds it. No I/O.

use std::{mem, sync::Arc};

use muster_explain::{Object, Snapshot};
use muster_model::{Json, Time, Uid};
use muster_proto::{Delta, FollowResponse};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    EventRow, Timeline,
    timeline::{Size, Sizes},
};

/// The dashboard's copy of the cluster. It is cheap to clone, because clones share the objects.
#[derive(Clone, Default)]
pub struct MirroredCluster {
    pub objects: Snapshot,
    pub events: FxHashMap<Uid, Arc<EventRow>>,
    /// By the UID of the Deployment.
    pub timelines: FxHashMap<Uid, Arc<Timeline>>,
    /// The objects that changed since the last copy, so that one which changes often is read once.
    changed: FxHashSet<Uid>,
    is_whole: bool,
}

impl MirroredCluster {
    /// Whether the opening snapshot has all come.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn has_news(&self) -> bool {
        self.is_whole && !self.changed.is_empty()
    }

    /// Makes room for a new snapshot. The timelines go on, as no snapshot can bring them back.
    pub fn start_over(&mut self) {
        *self = Self { timelines: mem::take(&mut self.timelines), ..Self::default() };
    }

    pub fn apply(&mut self, response: FollowResponse, now: Time) {
        let FollowResponse { deltas, revision, speed } = response;
        // One at a time, since a single message can hold many steps of a rollout.
        for delta in deltas {
            self.apply_delta(delta, speed, now);
        }
        if revision != 0 && !mem::replace(&mut self.is_whole, true) {
            self.timelines.retain(|uid, _| self.objects.get(uid).is_some());
            let deployments: Vec<_> = self.objects.of_kind("Deployment").filter_map(deployment_of).collect();
            deployments.iter().for_each(|uid| self.note_sizes(uid, now));
        }
    }

    fn apply_delta(&mut self, delta: Delta, speed: f64, now: Time) {
        let uid = Uid::from(&delta.uid);
        let before = self.objects.get(&uid).and_then(deployment_of);
        self.objects.apply(FollowResponse { deltas: vec![delta], revision: 0, speed });
        let deployment = self.objects.get(&uid).and_then(deployment_of).or(before);
        if let Some(deployment) = deployment.filter(|_| self.is_whole) {
            self.note_sizes(&deployment, now);
        }
        self.changed.insert(uid);
    }

    fn note_sizes(&mut self, uid: &Uid, now: Time) {
        let Some(deployment) = self.objects.get(uid) else {
            self.timelines.remove(uid);
            return;
        };
        let wanted = deployment.value()["spec"]["replicas"].int();
        let sets = self.objects.dependents(uid).filter(|object| object.kind == "ReplicaSet");
        let sizes: Sizes =
            sets.map(|set| (set.meta.uid.clone(), size_of_set(set))).filter(|(_, size)| size.pods > 0).collect();
        match self.timelines.get_mut(uid) {
            Some(timeline) => Arc::make_mut(timeline).note(now, sizes, wanted),
            None => drop(self.timelines.insert(uid.clone(), Arc::new(Timeline::new(now, sizes, wanted)))),
        }
    }

    /// A copy for viewers, with its Events up to date.
    pub fn take_copy(&mut self) -> Self {
        for uid in mem::take(&mut self.changed) {
            match self.objects.get(&uid).filter(|object| object.api_version == "v1" && object.kind == "Event") {
                Some(event) => self.events.insert(uid, Arc::new(EventRow::of(event))),
                None => self.events.remove(&uid),
            };
        }
        self.clone()
    }
}

/// The Deployment that this object is, or that this ReplicaSet belongs to.
fn deployment_of(object: &Object) -> Option<Uid> {
    match (object.api_version.as_str(), object.kind.as_str()) {
        ("apps/v1", "Deployment") => Some(object.meta.uid.clone()),
        ("apps/v1", "ReplicaSet") => {
            object.meta.controller().filter(|owner| owner.kind == "Deployment").map(|owner| owner.uid.clone())
        }
        _ => None,
    }
}

fn size_of_set(set: &Object) -> Size {
    let status = &set.value()["status"];
    Size { pods: status["replicas"].int(), ready: status["readyReplicas"].int() }
}
