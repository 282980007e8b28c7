//! Follows every revision, as a watch would, and keeps each top-level workload's tally.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_apiserver::{Follower, Published};
use muster_catalog::WORKLOADS;
use muster_controller::Conditions;
use muster_lockstep::Store;
use muster_manifest::HOOK_ANNOTATIONS;
use muster_model::{Json, Meta, Name, Status, Time, Uid, keys::DOWN, time::seconds};
use muster_proto::{Delta, Source};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Id,
    standing::{Owner, Standing},
    tally::{Counts, Tally},
    timeline::Timeline,
};

const PODS: &str = "pods";
const NODES: &str = "nodes";
const AUTOSCALERS: &str = "horizontalpodautoscalers.autoscaling";
const EVENTS: &str = "events";

/// What the census follows. Owners come before what they own.
fn resources() -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().map(|workload| workload.resource).chain([PODS, NODES, AUTOSCALERS, EVENTS])
}

pub struct Census {
    follower: Follower,
    now: Time,
    /// When the change was made.
    pub began: Time,
    pub owners: BTreeMap<Uid, Owner>,
    pub pods: BTreeMap<Uid, Pod>,
    /// Ready Pods, by when they will be available.
    maturing: BTreeSet<(Time, Uid)>,
    pub nodes: BTreeMap<Uid, Node>,
    /// Whether each autoscaler holds a scaling back for now.
    pub autoscalers: BTreeMap<Uid, bool>,
    /// By the UID of the workload, or of a Pod without a controller.
    pub tallies: BTreeMap<Uid, Tally>,
    /// The tallies that have changed since this was last taken.
    pub stirred: BTreeSet<Uid>,
    pub timeline: Timeline,
}

pub struct Pod {
    pub id: Id,
    pub node: Name,
    pub is_daemon: bool,
    pub controller: Option<Uid>,
    /// Whether it was there before the change.
    is_old: bool,
    pub workload: Uid,
    pub counts: Counts,
    available_at: Option<Time>,
}

pub struct Node {
    pub name: Name,
    is_down: bool,
    is_ready: bool,
}

impl Node {
    /// It has fallen silent, and the cluster has yet to notice.
    pub fn is_fading(&self) -> bool {
        self.is_down && self.is_ready
    }
}

/// As much of a Pod, a Node or an autoscaler as is needed here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Glance {
    metadata: Meta,
    spec: GlancedSpec,
    status: GlancedStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GlancedSpec {
    node_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GlancedStatus {
    phase: Name,
    conditions: Conditions,
}

fn decode<T: DeserializeOwned>(delta: &Delta) -> Result<Option<T>, Status> {
    (!delta.json.is_empty()).then(|| serde_json::from_slice(&delta.json)).transpose().map_err(Status::internal)
}

/// A Pod without a controller has arrived when it is ready, and a hook only when it has succeeded.
fn standing_of_pod(pod: &Pod, glance: &Glance, before: Standing, now: Time) -> Standing {
    let is_hook = HOOK_ANNOTATIONS.iter().any(|key| glance.metadata.annotations.get(key).is_some());
    match (glance.status.phase.as_str(), before) {
        ("Succeeded", _) => Standing::Settled,
        ("Failed", Standing::Failed(_)) => before,
        ("Failed", _) => Standing::Failed(now),
        _ if pod.counts.ready == 1 && !is_hook => Standing::Settled,
        _ => Standing::Underway,
    }
}

impl Census {
    pub fn new(store: &Store) -> Result<Self, Status> {
        let source = |resource: &str| {
            let field_selector = if resource == EVENTS { "type=Warning" } else { "" }.into();
            Source { resource: resource.into(), field_selector, ..Source::default() }
        };
        Ok(Self {
            follower: store.follow(resources().map(source).collect())?,
            now: Time::default(),
            began: Time::default(),
            owners: BTreeMap::new(),
            pods: BTreeMap::new(),
            maturing: BTreeSet::new(),
            nodes: BTreeMap::new(),
            autoscalers: BTreeMap::new(),
            tallies: BTreeMap::new(),
            stirred: BTreeSet::new(),
            timeline: Timeline::default(),
        })
    }

    /// Counts from now on.
    pub fn begin(&mut self) {
        self.tallies.retain(|_, tally| !tally.is_gone);
        self.tallies.values_mut().for_each(Tally::begin);
        self.pods.values_mut().for_each(|pod| pod.is_old = true);
        self.began = self.now;
        self.timeline = Timeline::default();
        self.stirred.clear();
    }

    pub fn elapsed(&self) -> Duration {
        self.now.since(self.began)
    }

    pub fn pods_wanted(&self) -> usize {
        let wanted = self.owners.values().map(Owner::pods_wanted).sum::<i64>();
        usize::try_from(wanted).unwrap_or(0) + self.tallies.values().map(|it| it.peak_pods as usize).sum::<usize>()
    }

    pub fn catch_up(&mut self, published: &Published, now: Time) -> Result<(), Status> {
        self.now = now;
        self.mature();
        while let Some(response) = self.follower.next(published, 0)? {
            for delta in &response.deltas {
                let uid = Uid::from(delta.uid.as_str());
                match resources().nth(delta.source as usize).unwrap_or_default() {
                    PODS => self.observe_pod(uid, decode(delta)?),
                    NODES => self.observe_node(uid, decode(delta)?),
                    AUTOSCALERS => self.observe_autoscaler(uid, decode(delta)?),
                    EVENTS => decode(delta)?.into_iter().for_each(|event| self.observe_warning(&event)),
                    _ => self.observe_owner(uid, decode(delta)?),
                }
            }
        }
        Ok(())
    }

    /// Time alone makes a ready Pod available.
    fn mature(&mut self) {
        while self.maturing.first().is_some_and(|(time, _)| *time <= self.now)
            && let Some((_, uid)) = self.maturing.pop_first()
            && let Some(pod) = self.pods.get_mut(&uid)
        {
            let workload = pod.workload.clone();
            let old = pod.counts;
            pod.counts.available = 1;
            self.count(&workload, old, Counts { available: 1, ..old });
        }
    }

    fn count(&mut self, workload: &Uid, old: Counts, new: Counts) {
        let at = self.elapsed();
        if let Some(tally) = self.tallies.get_mut(workload).filter(|_| old != new) {
            tally.replace(old, new, at);
            self.stirred.insert(workload.clone());
        }
    }

    /// The top-level workload at or above an owner. No real chain is longer than two.
    fn workload_of(&self, owner: &Uid) -> Option<Uid> {
        let above = self.owners.get(owner)?.metadata.controller().filter(|it| self.owners.contains_key(&it.uid));
        Some(above.map_or(owner, |controller| &controller.uid).clone())
    }

    fn observe_pod(&mut self, uid: Uid, glance: Option<Glance>) {
        let old = self.pods.remove(&uid);
        if let Some(time) = old.as_ref().and_then(|pod| pod.available_at) {
            self.maturing.remove(&(time, uid.clone()));
        }
        let new = glance.as_ref().map(|glance| self.read_pod(glance, old.as_ref()));
        if let Some((pod, glance)) = new.as_ref().zip(glance).filter(|(pod, _)| pod.workload == uid) {
            let tally = self.tallies.entry(uid.clone()).or_insert_with(|| Tally::new(pod.id.clone()));
            tally.standing = standing_of_pod(pod, &glance, tally.standing, self.now);
            self.stirred.insert(uid.clone());
        } else {
            self.tallies.remove(&uid);
        }
        self.count_replacements(old.as_ref(), new.as_ref());
        match (&old, &new) {
            (Some(old), Some(new)) if old.workload == new.workload => self.count(&new.workload, old.counts, new.counts),
            _ => {
                old.iter().for_each(|old| self.count(&old.workload, old.counts, Counts::default()));
                new.iter().for_each(|new| self.count(&new.workload, Counts::default(), new.counts));
            }
        }
        if let Some(pod) = new {
            self.maturing.extend(pod.available_at.filter(|time| *time > self.now).map(|time| (time, uid.clone())));
            self.pods.insert(uid, pod);
        }
    }

    fn count_replacements(&mut self, old: Option<&Pod>, new: Option<&Pod>) {
        let Some(tally) = old.or(new).and_then(|pod| self.tallies.get_mut(&pod.workload)) else { return };
        let has_ended = new.is_none_or(|pod| pod.counts.pods == 0);
        match old {
            None => tally.pods_made += 1,
            Some(old) if old.is_old && old.counts.pods == 1 && has_ended => tally.old_pods_ended += 1,
            Some(_) => {}
        }
    }

    fn read_pod(&self, Glance { metadata, spec, status }: &Glance, old: Option<&Pod>) -> Pod {
        let controller = metadata.controller().map(|controller| controller.uid.clone());
        let owner = controller.as_ref().and_then(|uid| self.owners.get(uid));
        let wait = seconds(owner.map_or(0, |owner| owner.spec["minReadySeconds"].int()));
        let is_counted = !metadata.is_deleting();
        let ready = status.conditions.get("Ready").filter(|ready| ready.is_true() && is_counted);
        let available_at = ready.map(|ready| ready.last_transition_time.unwrap_or(self.now) + wait);
        // A Pod may outlive its owner for a moment.
        let before = old.filter(|old| old.controller == controller).map(|old| old.workload.clone());
        let workload = controller.as_ref().and_then(|uid| self.workload_of(uid)).or(before);
        Pod {
            id: Id::of("Pod", metadata),
            node: spec.node_name.clone(),
            is_daemon: owner.is_some_and(|owner| owner.kind == "DaemonSet"),
            workload: workload.unwrap_or_else(|| metadata.uid.clone()),
            controller,
            is_old: old.is_some_and(|old| old.is_old),
            counts: Counts {
                pods: is_counted.into(),
                ready: ready.is_some().into(),
                available: available_at.is_some_and(|time| time <= self.now).into(),
            },
            available_at,
        }
    }

    fn observe_owner(&mut self, uid: Uid, owner: Option<Owner>) {
        let old = self.owners.remove(&uid);
        let at = self.elapsed();
        let Some(owner) = owner else {
            if let Some(tally) = self.tallies.get_mut(&uid) {
                // A Job may be removed as soon as it ends, and its failure must outlast that.
                if !matches!(tally.standing, Standing::Failed(since) if since >= self.began) {
                    tally.standing = Standing::Settled;
                }
                tally.is_gone = true;
                tally.is_touched = true;
                self.stirred.insert(uid);
            }
            return;
        };
        let id = Id::of(&owner.kind, &owner.metadata);
        let is_owned = owner.metadata.controller().is_some_and(|it| self.owners.contains_key(&it.uid));
        let was_owned = old.is_some() && !self.tallies.contains_key(&uid);
        let size_before = old.as_ref().map(|old| old.spec["replicas"].int());
        self.timeline.resized(at, &id, size_before, owner.spec["replicas"].int(), is_owned);
        if is_owned {
            self.tallies.remove(&uid);
        } else {
            let tally = self.tallies.entry(uid.clone()).or_insert_with(|| Tally::new(id));
            tally.standing = owner.standing();
            tally.replicas = owner.replicas();
            tally.max_unavailable = owner.max_unavailable();
            tally.has_new_spec |= old.as_ref().is_none_or(|old| old.spec != owner.spec);
            tally.is_touched |= tally.has_new_spec;
            self.stirred.insert(uid.clone());
        }
        self.owners.insert(uid.clone(), owner);
        if old.is_some() && was_owned != is_owned {
            self.move_pods_of(&uid);
        }
    }

    /// An owner has been adopted or released, and its Pods go with it.
    fn move_pods_of(&mut self, owner: &Uid) {
        let Some(workload) = self.workload_of(owner) else { return };
        let own = self.pods.values_mut().filter(|pod| pod.controller.as_ref() == Some(owner));
        let moved: Vec<_> =
            own.map(|pod| (std::mem::replace(&mut pod.workload, workload.clone()), pod.counts)).collect();
        for (before, counts) in moved {
            self.count(&before, counts, Counts::default());
            self.count(&workload, Counts::default(), counts);
        }
    }

    fn observe_node(&mut self, uid: Uid, glance: Option<Glance>) {
        let old = self.nodes.remove(&uid);
        let Some(Glance { metadata, status, .. }) = glance else { return };
        let is_ready = status.conditions.is_true("Ready");
        if old.is_some_and(|old| old.is_ready != is_ready) {
            let text = if is_ready { "is ready" } else { "is no longer ready" };
            self.timeline.add(self.elapsed(), &Id::of("Node", &metadata), text);
        }
        let is_down = metadata.annotations.get(DOWN) == Some("true");
        self.nodes.insert(uid, Node { name: metadata.name, is_down, is_ready });
    }

    fn observe_autoscaler(&mut self, uid: Uid, glance: Option<Glance>) {
        let waits =
            |it: Glance| it.status.conditions.get("AbleToScale").is_some_and(|it| it.reason.ends_with("Stabilized"));
        match glance.map(waits) {
            Some(waits) => self.autoscalers.insert(uid, waits),
            None => self.autoscalers.remove(&uid),
        };
    }

    fn observe_warning(&mut self, event: &serde_json::Value) {
        let subject = &event["involvedObject"];
        let uid = Uid::from(subject["uid"].str());
        let workload = self.pods.get(&uid).map(|pod| pod.workload.clone()).or_else(|| self.workload_of(&uid));
        let id = Id::new(subject["kind"].str(), subject["namespace"].str(), subject["name"].str());
        self.timeline.warn(self.elapsed(), &id, workload.unwrap_or(uid), event["reason"].str(), event["message"].str());
    }
}
