//! Finds the node where removing Pods of lower priority does the least harm.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use muster_model::Time;

use super::{
    diagnosis::{Diagnosis, Reasons, none_of},
    eligibility::objection,
    filter::{Filter, Trial},
};
use crate::{
    cluster::{HostId, SchedulerCache},
    view::Pod,
};

/// How many nodes with victims are enough to choose from, if one of them breaks no budget.
const SAMPLE: usize = 100;

#[derive(Default)]
pub enum Preemption {
    /// The Pod keeps any nomination that it has.
    #[default]
    NotTried,
    /// The Pod loses it.
    Impossible,
    On(Victims),
}

pub struct Victims {
    pub host: HostId,
    pub pods: Vec<Arc<Pod>>,
    broken_budgets: usize,
}

impl Victims {
    /// Budgets broken, the highest priority, all priorities, the number, and how long the most important has run.
    fn harm(&self) -> impl Ord + use<> {
        let foremost = self.pods.iter().map(|pod| importance(pod)).min();
        let priorities: i64 = self.pods.iter().map(|pod| i64::from(pod.priority()) - i64::from(i32::MIN)).sum();
        (self.broken_budgets, foremost.map(|it| it.0.0), priorities, self.pods.len(), foremost.map(|it| Reverse(it.1)))
    }
}

/// The most important Pod sorts first.
fn importance(pod: &Pod) -> (Reverse<i32>, Time) {
    (Reverse(pod.priority()), pod.started.unwrap_or(Time::from_micros(i64::MAX)))
}

/// Also gives what the Pod's message says about it.
pub(super) fn search(filter: &Filter, diagnosis: &Diagnosis) -> (Preemption, String) {
    let Filter { cluster, pod, .. } = *filter;
    let lower = |host| cluster.pods_below(pod.priority(), &cluster.hosts[host]);
    if !pod.can_preempt {
        return (Preemption::NotTried, "not eligible due to preemptionPolicy=Never.".into());
    }
    let nominated = cluster.hosts.find(&pod.nominated).filter(|host| diagnosis.resolvable.contains(host));
    if nominated.is_some_and(|host| lower(host).iter().any(|victim| victim.is_deleting)) {
        return (Preemption::NotTried, "not eligible due to a terminating pod on the nominated node.".into());
    }
    let mut reasons = Reasons::default();
    let mut options = Vec::new();
    let mut has_harmless = false;
    reasons.add("Preemption is not helpful for scheduling", diagnosis.nodes - diagnosis.resolvable.len());
    for &host in &diagnosis.resolvable {
        let lower = lower(host);
        if lower.is_empty() {
            reasons.add("No preemption victims found for incoming pod", 1);
            continue;
        }
        let mut trial = filter.trial(host);
        lower.iter().for_each(|victim| trial.remove(victim));
        if let Err(misfit) = trial.check() {
            reasons.note(misfit, &trial.room, &pod.demand);
            continue;
        }
        let victims = fewest_victims(cluster, trial, host, lower);
        has_harmless |= victims.broken_budgets == 0;
        options.push(victims);
        if has_harmless && options.len() >= SAMPLE {
            break;
        }
    }
    match options.into_iter().min_by_key(Victims::harm) {
        Some(victims) => (Preemption::On(victims), String::new()),
        None => (Preemption::Impossible, none_of(diagnosis.nodes, reasons)),
    }
}

/// Puts back all that leave room: first those that a budget guards, and the more important before the less.
fn fewest_victims(cluster: &SchedulerCache, mut trial: Trial, host: HostId, mut removed: Vec<&Arc<Pod>>) -> Victims {
    removed.sort_by_key(|pod| (importance(pod), pod.ticket));
    let mut spent = BTreeMap::new();
    let (guarded, free): (Vec<_>, Vec<_>) = removed.into_iter().partition(|pod| {
        let mut is_guarded = false;
        for budget in cluster.budgets.in_namespace(&pod.namespace) {
            let selector = &budget.spec.selector;
            if !selector.is_empty()
                && selector.matches(&pod.labels)
                && !budget.status.disrupted_pods.contains_key(&pod.name)
            {
                let disruptions = spent.entry(&budget.metadata.uid).and_modify(|count| *count += 1).or_insert(1);
                is_guarded |= *disruptions > budget.status.disruptions_allowed;
            }
        }
        is_guarded
    });
    let mut must_go = |pod: &&Arc<Pod>| {
        trial.add(pod);
        trial.check().inspect_err(|_| trial.remove(pod)).is_err()
    };
    let mut pods: Vec<_> = guarded.into_iter().filter(&mut must_go).cloned().collect();
    let broken_budgets = pods.len();
    pods.extend(free.into_iter().filter(&mut must_go).cloned());
    Victims { host, pods, broken_budgets }
}

/// Whether a node has the resources and ports for a Pod, once all that it may preempt are gone.
pub fn may_make_room(cluster: &SchedulerCache, pod: &Pod, host: HostId) -> bool {
    let host = &cluster.hosts[host];
    let fits_after_preemption = || {
        let mut room = host.room.clone();
        cluster.pods_below(pod.priority(), host).iter().for_each(|victim| room.remove(&victim.demand));
        room.fits(&pod.demand)
    };
    host.node.as_ref().is_some_and(|node| objection(&pod.node_rules, node).is_none())
        && (host.room.fits(&pod.demand) || (pod.can_preempt && fits_after_preemption()))
}
