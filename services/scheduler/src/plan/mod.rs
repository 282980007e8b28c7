//! One round: takes the waiting Pods in order, each on the assumption that the writes before it succeed.

#[cfg(test)]
mod tests;
mod writes;

use std::sync::Arc;

use muster_controller::{Clock, Plan, Waiting};
use muster_model::{Name, Uid};
use rustc_hash::FxHashMap;

use crate::{
    choice::{Choice, Chooser, Failure, Preemption, before_filtering},
    cluster::{HostId, SchedulerCache},
    devices::Devices,
    view::Pod,
    volumes::{Needs, Volumes},
    waitlist::{Class, Waitlist},
};

/// How many Pods a round tries.
const ROUND: usize = 384;
/// How many it tells why they wait. These are few, so that a flood of them holds up no Pod that fits.
const TOLD_IN_A_ROUND: usize = 128;

#[derive(Default)]
pub struct Planner {
    pub cluster: SchedulerCache,
    pub volumes: Volumes,
    pub devices: Devices,
    pub waitlist: Waitlist,
    chooser: Chooser,
    /// The stored state of each Pod that the last plan wrote to, until the write is seen.
    assumed: FxHashMap<Uid, Arc<Pod>>,
}

impl Planner {
    pub fn observe_pod(&mut self, uid: &Uid, pod: Option<Pod>) {
        self.assumed.remove(uid);
        self.replace(uid, pod.map(Arc::new));
    }

    pub fn plan(&mut self, clock: Clock) -> Plan {
        // A round sees every earlier write, so what is still only assumed did not happen.
        let mut unconfirmed: Vec<_> = self.assumed.drain().collect();
        unconfirmed.sort_by_key(|(_, stored)| stored.ticket);
        unconfirmed.into_iter().for_each(|(uid, stored)| self.replace(&uid, Some(stored)));
        let news = self.cluster.take_news();
        self.waitlist.begin_round(&news, &self.cluster, clock.now);

        let mut plan = Plan::default();
        for _ in 0..ROUND {
            let Some(pod) = self.waitlist.next_to_try().and_then(|uid| self.cluster.pod(&uid).cloned()) else { break };
            plan = plan.and(self.schedule(&pod, clock));
        }
        for _ in 0..TOLD_IN_A_ROUND {
            let Some((uid, message)) = self.waitlist.next_to_tell() else { break };
            let pod = self.cluster.pod(&uid).filter(|pod| !pod.was_told(message) && !self.assumed.contains_key(&uid));
            if let Some(told) = pod.map(|pod| writes::told(pod, message, clock)) {
                plan = plan.and(self.tell(told));
            }
        }
        // Room that is held for a Pod is taken without a write, which other Pods may have been waiting for.
        let has_more = self.waitlist.has_work() || (plan.writes.is_empty() && self.cluster.has_news());
        plan.wake_at(has_more.then_some(clock.now)).wake_at(self.waitlist.next_timer())
    }

    /// Why a Pod fits nowhere, if it does not. Nothing is assumed, so one answer does not bear on the next.
    pub fn verdict(&mut self, uid: &Uid) -> Plan {
        let Some(pod) = self.cluster.pod(uid).filter(|pod| pod.is_waiting).cloned() else { return Plan::default() };
        if let Some(lack) = self.devices.lack(&pod) {
            return Waiting::Lacks(lack.into()).into();
        }
        let choice = self.choose(&pod, self.volumes.needs_of(&pod));
        choice.err().map(|Failure { message, .. }| Waiting::Unschedulable { message }).into()
    }

    fn choose(&mut self, pod: &Pod, needs: Result<Needs, String>) -> Result<(HostId, Needs), Failure> {
        let mut needs = needs
            .map_err(|reason| Failure { message: before_filtering(&self.cluster, &reason), ..Failure::default() })?;
        if let Some(message) = self.devices.objection(pod, self.cluster.hosts.in_order().len()) {
            return Err(Failure { message, ..Failure::default() });
        }
        let users = needs.exclusive.iter().flat_map(|claim| self.cluster.users_of(&pod.namespace, claim));
        needs.rivals = users.filter(|user| **user != pod.uid).cloned().collect();
        needs.rivals.sort();
        needs.rivals.dedup();
        match self.chooser.choose(&mut self.cluster, pod, &needs) {
            Choice::Host(host) => Ok((host, needs)),
            Choice::None(failure) => Err(failure),
        }
    }

    fn schedule(&mut self, pod: &Arc<Pod>, clock: Clock) -> Plan {
        let needs = self.volumes.needs_of(pod);
        if !pod.node.is_empty() {
            return self.follow_up(pod, needs.ok());
        }
        if self.devices.lack(pod).is_some() {
            return Plan::default();
        }
        if self.waitlist.has_parked() {
            let class = self.class_of(pod);
            if self.waitlist.join(pod, &class) {
                return Plan::default();
            }
        }
        match self.choose(pod, needs) {
            Ok((host, needs)) => self.place(pod, host, &needs),
            Err(failure) => self.fail(pod, failure, clock),
        }
    }

    fn place(&mut self, pod: &Pod, host: HostId, needs: &Needs) -> Plan {
        let placed = Pod { node: self.cluster.hosts[host].name.clone(), ..pod.clone() };
        if needs.unassigned.is_empty() && !needs.provisioning_on.is_empty() {
            if pod.node.is_empty() {
                self.replace(&pod.uid, Some(Arc::new(placed)));
            }
            return Plan::default();
        }
        let plan = match needs.unassigned.as_slice() {
            [] => writes::bind(&placed).into(),
            claims => claims.iter().map(|claim| writes::select_node(claim, &placed.node)).collect(),
        };
        self.assume(Pod { is_waiting: false, scheduled_condition: None, ..placed });
        plan
    }

    /// For a Pod whose node is held while its volumes are made.
    fn follow_up(&mut self, pod: &Pod, needs: Option<Needs>) -> Plan {
        let host = self.cluster.hosts.find(&pod.node);
        let node = host.and_then(|host| self.cluster.hosts[host].node.as_ref());
        let suits = |needs: &Needs| {
            needs.unassigned.is_empty() && node.is_some_and(|it| needs.objection(&it.metadata).is_none())
        };
        if let Some((host, needs)) = host.zip(needs.filter(suits)) {
            return self.place(pod, host, &needs);
        }
        self.replace(&pod.uid, Some(Arc::new(Pod { node: Name::default(), ..pod.clone() })));
        Plan::default()
    }

    fn fail(&mut self, pod: &Arc<Pod>, mut failure: Failure, clock: Clock) -> Plan {
        let (nominated, victims) = match std::mem::take(&mut failure.preemption) {
            Preemption::NotTried => (pod.nominated.clone(), None),
            Preemption::Impossible => (Name::default(), None),
            Preemption::On(victims) => (self.cluster.hosts[victims.host].name.clone(), Some(victims)),
        };
        let mut plan = Plan::default();
        if nominated != pod.nominated {
            plan = plan.and(self.tell(Pod { nominated, ..writes::told(pod, &failure.message, clock) }));
        }
        let pod = self.cluster.pod(&pod.uid).unwrap_or(pod).clone();
        if let Some(victims) = victims {
            for victim in victims.pods.iter().filter(|victim| !victim.is_deleting) {
                plan = plan.and(writes::preempt(victim, &pod, clock));
                self.assume(Pod { is_deleting: true, is_waiting: false, ..Pod::clone(victim) });
            }
            plan = plan.and(self.displace_nominees(victims.host, pod.priority()));
        }
        let class = self.class_of(&pod);
        self.waitlist.park(&pod, class, failure, clock);
        plan
    }

    /// Pods of lower priority may no longer fit where they were nominated, so they look again.
    fn displace_nominees(&mut self, host: HostId, priority: i32) -> Plan {
        let lower = self.cluster.hosts[host].nominees.iter().filter(|nominee| nominee.priority() < priority);
        let lower: Vec<_> = lower.filter_map(|nominee| self.cluster.pod(&nominee.uid).cloned()).collect();
        lower.into_iter().map(|pod| self.tell(Pod { nominated: Name::default(), ..Pod::clone(&pod) })).collect()
    }

    fn tell(&mut self, pod: Pod) -> Plan {
        let write = writes::status(&pod);
        self.assume(pod);
        write.into()
    }

    fn class_of(&mut self, pod: &Pod) -> Class {
        Class::of(pod, self.chooser.minds_neighbours(&mut self.cluster, pod))
    }

    fn assume(&mut self, pod: Pod) {
        let uid = pod.uid.clone();
        if let Some(stored) = self.cluster.pod(&uid) {
            self.assumed.entry(uid.clone()).or_insert_with(|| stored.clone());
        }
        self.replace(&uid, Some(Arc::new(pod)));
    }

    fn replace(&mut self, uid: &Uid, new: Option<Arc<Pod>>) {
        let old = self.cluster.replace(uid, new.as_ref());
        // A Pod that leaves its node may free a claim that another Pod needs for itself.
        if let Some(old) = old.as_ref().filter(|old| !old.node.is_empty())
            && new.as_ref().is_none_or(|new| new.node.is_empty())
        {
            old.claims.iter().for_each(|claim| self.waitlist.claim_changed(&old.namespace, &claim.name));
        }
        match [old, new].map(|pod| pod.filter(|pod| pod.is_waiting)) {
            [Some(old), Some(new)] if old.takes_the_same_place_as(&new) && old.node_rules == new.node_rules => {
                self.waitlist.refresh(&new);
            }
            [old, new] => {
                old.iter().for_each(|pod| self.waitlist.remove(pod));
                new.iter().for_each(|pod| self.waitlist.add(pod));
            }
        }
    }
}
