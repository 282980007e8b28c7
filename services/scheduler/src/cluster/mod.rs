//! Which Pods are on which nodes.

mod census;
mod hosts;
mod selectors;
mod tally;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use census::{Census, TallyId};
pub use hosts::{Host, HostId, Hosts};
use muster_controller::{Cache, Change};
use muster_model::{Labels, Name, Uid};
use rustc_hash::FxHashMap;
pub use tally::{Layout, Tally};

use crate::view::{Budget, Namespace, Node, Pod, Shared};

/// What the scheduler knows of the cluster: its nodes, and which Pods are on them.
#[derive(Default)]
pub struct SchedulerCache {
    pub hosts: Hosts,
    pub census: Census,
    pub namespaces: Cache<Namespace>,
    pub budgets: Cache<Budget>,
    pods: FxHashMap<Uid, Arc<Pod>>,
    pub nodes: Cache<Node>,
    /// How many Pods of each priority take room.
    priorities: BTreeMap<i32, usize>,
    /// The Pods that take room, after the namespace and the name of each PersistentVolumeClaim that they use.
    claim_users: BTreeSet<(Name, Name, Uid)>,
    news: News,
}

/// What has happened that could let a waiting Pod in.
#[derive(Default)]
pub struct News {
    /// A node or a namespace changed, which may concern any Pod.
    pub concerns_all: bool,
    /// Where room was given back.
    pub freed: BTreeSet<HostId>,
    /// The labels of the Pods that came to a node or left one.
    pub moved: BTreeMap<u64, Shared<Labels>>,
}

impl SchedulerCache {
    pub fn pod(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.pods.get(uid)
    }

    pub fn has_pods_below(&self, priority: i32) -> bool {
        self.priorities.first_key_value().is_some_and(|(&lowest, _)| lowest < priority)
    }

    /// In no order.
    pub fn pods_below(&self, priority: i32, host: &Host) -> Vec<&Arc<Pod>> {
        if !self.has_pods_below(priority) {
            return Vec::new();
        }
        host.pods.iter().filter_map(|uid| self.pod(uid)).filter(|pod| pod.priority() < priority).collect()
    }

    pub fn users_of(&self, namespace: &Name, claim: &Name) -> impl Iterator<Item = &Uid> {
        let from_first = self.claim_users.range((namespace.clone(), claim.clone(), Uid::default())..);
        from_first.take_while(move |user| (&user.0, &user.1) == (namespace, claim)).map(|(.., pod)| pod)
    }

    pub fn has_news(&self) -> bool {
        !self.news.moved.is_empty()
    }

    pub fn take_news(&mut self) -> News {
        std::mem::take(&mut self.news)
    }

    pub fn observe_node(&mut self, change: &Change) {
        let update = self.nodes.apply(change);
        self.hosts.update_node(&update);
        if update.changes(|node| (&node.metadata.labels, &node.spec)) {
            self.hosts.rearrange();
            self.census.forget_tallies();
        }
        self.news.concerns_all |= update.changes(|node| (&node.metadata.labels, &node.spec, &node.status.allocatable));
    }

    pub fn observe_namespace(&mut self, change: &Change) {
        let update = self.namespaces.apply(change);
        if update.changes(|namespace| &namespace.metadata.labels) && self.census.reads_namespace_labels {
            self.census.forget_tallies();
            self.news.concerns_all = true;
        }
    }

    /// Sets or removes a Pod, and returns its last state.
    pub fn replace(&mut self, uid: &Uid, new: Option<&Arc<Pod>>) -> Option<Arc<Pod>> {
        let old = match new {
            Some(pod) => self.pods.insert(uid.clone(), pod.clone()),
            None => self.pods.remove(uid),
        };
        if !old.as_ref().zip(new).is_some_and(|(old, new)| old.takes_the_same_place_as(new)) {
            let keeps_room = |old: &Pod| {
                new.is_some_and(|new| {
                    (&new.node, &new.nominated, &new.demand) == (&old.node, &old.nominated, &old.demand)
                })
            };
            old.iter().for_each(|pod| self.leave(pod, keeps_room(pod)));
            new.iter().for_each(|pod| self.arrive(pod));
        }
        old
    }

    fn arrive(&mut self, pod: &Arc<Pod>) {
        if !pod.node.is_empty() {
            let host = self.hosts.add_pod(pod);
            self.census.count(pod, host, 1);
            self.claim_users.extend(uses_of_claims(pod));
            *self.priorities.entry(pod.priority()).or_default() += 1;
            self.news.moved.entry(pod.labels.id()).or_insert_with(|| pod.labels.clone());
        } else if !pod.nominated.is_empty() {
            self.hosts.add_nominee(pod);
        }
    }

    fn leave(&mut self, pod: &Pod, keeps_room: bool) {
        let Some(host) = self.hosts.remove(pod) else { return };
        self.news.freed.extend((!keeps_room).then_some(host));
        self.news.moved.entry(pod.labels.id()).or_insert_with(|| pod.labels.clone());
        if pod.node.is_empty() {
            return;
        }
        self.census.count(pod, host, -1);
        for used in uses_of_claims(pod) {
            self.claim_users.remove(&used);
        }
        if let Some(count) = self.priorities.get_mut(&pod.priority()) {
            *count -= 1;
            if *count == 0 {
                self.priorities.remove(&pod.priority());
            }
        }
    }
}

fn uses_of_claims(pod: &Pod) -> impl Iterator<Item = (Name, Name, Uid)> {
    let claims = pod.claims.iter().filter(|claim| claim.is_for_a_volume());
    claims.map(|claim| (pod.namespace.clone(), claim.name.clone(), pod.uid.clone()))
}
