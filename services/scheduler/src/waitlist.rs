//! The Pods that have no node yet.
//!
//! Those that fit nowhere are parked by class. When something changes in a class's favour, only its first Pod is
//! tried, and the next only if that one leaves. So many like Pods cost no more to retry than one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use muster_controller::Clock;
use muster_model::{Name, Time, Uid};
use muster_placement::Demand;

use crate::{
    choice::{Failure, may_make_room},
    cluster::{News, SchedulerCache},
    view::{Pod, Ticket},
};

/// A class keeps its message this long for each of its Pods, since a new one costs a write for each.
const QUIET_FOR_EACH: Duration = Duration::from_millis(1);
const LONGEST_QUIET: Duration = Duration::from_secs(10);

/// Pods of one class fit, or fail to, for the same reasons.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    priority: i32,
    can_preempt: bool,
    node_rules: u64,
    neighbours: Option<[u64; 2]>,
    /// A Pod with claims or a nomination is in a class of its own.
    only: Option<Ticket>,
    demand: Demand,
}

impl Class {
    pub fn of(pod: &Pod, minds_neighbours: bool) -> Self {
        Self {
            priority: pod.priority(),
            can_preempt: pod.can_preempt,
            node_rules: pod.node_rules.id(),
            neighbours: minds_neighbours.then(|| [pod.labels.id(), pod.pod_rules.id()]),
            only: (!pod.claims.is_empty() || !pod.nominated.is_empty()).then_some(pod.ticket),
            demand: Demand::clone(&pod.demand),
        }
    }
}

struct Parked {
    pods: BTreeMap<Ticket, Uid>,
    /// The last one that was tried.
    sample: Arc<Pod>,
    failure: Failure,
    failed_in_round: u64,
    worded_at: Time,
    is_awake: bool,
}

impl Parked {
    fn is_helped_by(&self, news: &News, cluster: &SchedulerCache) -> bool {
        let pod = &self.sample;
        let failure = &self.failure;
        let has_room = |&host| cluster.hosts[host].name == pod.nominated || may_make_room(cluster, pod, host);
        news.concerns_all
            || failure.wants_room.clone().is_some_and(|hosts| news.freed.range(hosts).any(has_room))
            || failure.watched.iter().any(|pods| news.moved.values().any(|labels| pods.matches(labels)))
    }

    fn wake(&mut self, ready: &mut BTreeMap<Ticket, Uid>) {
        self.is_awake = true;
        ready.extend(self.pods.first_key_value().map(|(ticket, uid)| (*ticket, uid.clone())));
    }
}

#[derive(Default)]
pub struct Waitlist {
    ready: BTreeMap<Ticket, Uid>,
    parked: BTreeMap<Arc<Class>, Parked>,
    class_of: BTreeMap<Ticket, Arc<Class>>,
    /// Parked Pods whose status may not have their class's message.
    untold: BTreeMap<Ticket, Uid>,
    /// When classes with an old message are tried again.
    timers: BTreeSet<(Time, Arc<Class>)>,
    /// By namespace and claim.
    by_claim: BTreeMap<(Name, Name), BTreeMap<Ticket, Uid>>,
    round: u64,
}

impl Waitlist {
    pub fn add(&mut self, pod: &Pod) {
        self.ready.insert(pod.ticket, pod.uid.clone());
        for claim in &pod.claims {
            let users = self.by_claim.entry((pod.namespace.clone(), claim.name.clone())).or_default();
            users.insert(pod.ticket, pod.uid.clone());
        }
    }

    pub fn remove(&mut self, pod: &Pod) {
        self.ready.remove(&pod.ticket);
        self.unpark(pod);
        for claim in &pod.claims {
            let key = (pod.namespace.clone(), claim.name.clone());
            if self.by_claim.get_mut(&key).is_some_and(|users| users.remove(&pod.ticket).is_some() && users.is_empty())
            {
                self.by_claim.remove(&key);
            }
        }
    }

    /// For a Pod that has changed in nothing that bears on its node.
    pub fn refresh(&mut self, pod: &Pod) {
        if self.message_for(&pod.ticket).is_some_and(|message| !pod.was_told(message)) {
            self.untold.insert(pod.ticket, pod.uid.clone());
        }
    }

    pub fn claim_changed(&mut self, namespace: &Name, name: &Name) {
        self.ready.extend(self.by_claim.get(&(namespace.clone(), name.clone())).cloned().unwrap_or_default());
    }

    pub fn all_claims_changed(&mut self) {
        self.ready.extend(self.by_claim.values().flatten().map(|(ticket, uid)| (*ticket, uid.clone())));
    }

    /// Wakes the classes that may fit now.
    pub fn begin_round(&mut self, news: &News, cluster: &SchedulerCache, now: Time) {
        self.round += 1;
        if news.concerns_all {
            self.all_claims_changed();
        }
        if news.concerns_all || !news.moved.is_empty() {
            let helped =
                self.parked.values_mut().filter(|parked| !parked.is_awake && parked.is_helped_by(news, cluster));
            helped.for_each(|parked| parked.wake(&mut self.ready));
        }
        while self.next_timer().is_some_and(|time| time <= now) {
            if let Some(parked) = self.timers.pop_first().and_then(|(_, class)| self.parked.get_mut(&class)) {
                parked.wake(&mut self.ready);
            }
        }
    }

    pub fn next_to_try(&mut self) -> Option<Uid> {
        self.ready.pop_first().map(|(_, uid)| uid)
    }

    pub fn next_to_tell(&mut self) -> Option<(Uid, &str)> {
        let (ticket, uid) = self.untold.pop_first()?;
        Some((uid, self.message_for(&ticket)?))
    }

    pub fn has_work(&self) -> bool {
        !self.ready.is_empty() || !self.untold.is_empty()
    }

    pub fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// Parks a Pod untried if one of its class has just failed, and returns whether it did.
    pub fn join(&mut self, pod: &Pod, class: &Class) -> bool {
        let found = self.parked.get_key_value(class).filter(|(_, parked)| parked.failed_in_round == self.round);
        found.map(|(class, _)| class.clone()).inspect(|class| self.enter(pod, class)).is_some()
    }

    pub fn park(&mut self, pod: &Arc<Pod>, class: Class, mut failure: Failure, clock: Clock) {
        let class = self.parked.get_key_value(&class).map_or_else(|| Arc::new(class), |(known, _)| known.clone());
        let parked = self.parked.entry(class.clone()).or_insert_with(|| Parked {
            pods: BTreeMap::new(),
            sample: pod.clone(),
            failure: Failure::default(),
            failed_in_round: 0,
            worded_at: Time::default(),
            is_awake: false,
        });
        if failure.message != parked.failure.message {
            let others = u32::try_from(parked.pods.len().saturating_sub(1)).unwrap_or(u32::MAX);
            let due = clock.deadline(parked.worded_at, (QUIET_FOR_EACH * others).min(LONGEST_QUIET));
            if clock.has_reached(due) {
                parked.worded_at = clock.now;
                self.untold.extend(parked.pods.clone());
            } else {
                failure.message = std::mem::take(&mut parked.failure.message);
                self.timers.insert((due, class.clone()));
            }
        }
        (parked.sample, parked.failure, parked.failed_in_round, parked.is_awake) =
            (pod.clone(), failure, self.round, false);
        self.enter(pod, &class);
    }

    fn enter(&mut self, pod: &Pod, class: &Arc<Class>) {
        if self.class_of.get(&pod.ticket).is_some_and(|own| !Arc::ptr_eq(own, class)) {
            self.unpark(pod);
        }
        if let Some(parked) = self.parked.get_mut(class) {
            parked.pods.insert(pod.ticket, pod.uid.clone());
            self.class_of.insert(pod.ticket, class.clone());
        }
        self.ready.remove(&pod.ticket);
        self.refresh(pod);
    }

    fn unpark(&mut self, pod: &Pod) {
        let Some(class) = self.class_of.remove(&pod.ticket) else { return };
        let Some(parked) = self.parked.get_mut(&class) else { return };
        self.untold.remove(&pod.ticket);
        parked.pods.remove(&pod.ticket);
        if parked.pods.is_empty() {
            self.parked.remove(&class);
        } else if parked.is_awake {
            parked.wake(&mut self.ready);
        }
    }

    fn message_for(&self, ticket: &Ticket) -> Option<&str> {
        Some(&self.parked.get(self.class_of.get(ticket)?)?.failure.message)
    }
}
