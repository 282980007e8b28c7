//! Moves the clock from one thing that is due to the next, until the cluster has settled or cannot.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_catalog::{Runs, WorkloadKind};
use muster_model::{Status, Time, Uid};

use crate::{Fault, Id, Outcome, RehearsalCluster, Workload, faults::Faults, standing::Standing, tally::Tally};

/// Longer than an autoscaler looks back by default, so one that has been still for so long has no more to do.
const AUTOSCALERS_LULL: Duration = Duration::from_secs(330);
/// The first state then stands for this long, so that its Pods are plainly older than the change's.
const REST_SECONDS: i64 = 60;
const RESTLESS: &str = "its controller makes and loses Pods without a pause";

/// Lets the first state settle, for at most `limit`. Returns the workloads that did not.
pub fn settle(
    cluster: &mut RehearsalCluster,
    limit: Duration,
    on_round: &mut dyn FnMut(&RehearsalCluster),
) -> Result<Vec<Id>, Status> {
    let all = cluster.census.tallies.values().map(|tally| tally.id.clone()).collect();
    let mut first = Change::begin(cluster, all, Vec::new());
    first.run(cluster, limit, on_round)?;
    let rested = cluster.now.whole_seconds().plus_seconds(REST_SECONDS);
    while cluster.now < rested && !first.is_restless {
        cluster.now = cluster.next_wake().map_or(rested, |time| time.min(rested));
        first.is_restless = !cluster.come_to_rest(on_round)?;
    }
    let unsettled = cluster.census.tallies.values().filter(|it| it.standing != Standing::Settled && !it.is_gone);
    Ok(unsettled.map(|tally| tally.id.clone()).collect::<BTreeSet<_>>().into_iter().collect())
}

pub struct Change {
    faults: Faults,
    /// The workloads that must yet settle. One that had not settled before joins them only if the change touches it.
    awaited: BTreeSet<Uid>,
    /// When each workload completed or got stuck, and then why.
    ended: BTreeMap<Uid, (Duration, Option<String>)>,
    last_stir: Time,
    is_restless: bool,
}

impl Change {
    /// Counts from now on. `named` are the objects that the change is about to apply.
    pub fn begin(cluster: &mut RehearsalCluster, named: BTreeSet<Id>, faults: Vec<Fault>) -> Self {
        cluster.census.begin();
        cluster.take_webhooks_not_asked();
        let tallies = cluster.census.tallies.iter();
        let awaited = tallies.filter(|(_, tally)| tally.standing != Standing::Settled && named.contains(&tally.id));
        Self {
            faults: Faults::new(faults),
            awaited: awaited.map(|(uid, _)| uid.clone()).collect(),
            ended: BTreeMap::new(),
            last_stir: cluster.now,
            is_restless: false,
        }
    }

    pub fn play(
        mut self,
        cluster: &mut RehearsalCluster,
        timeout: Duration,
        on_round: &mut dyn FnMut(&RehearsalCluster),
    ) -> Result<Outcome, Status> {
        self.run(cluster, timeout, on_round)?;
        let late: Vec<_> = self.awaited.iter().chain(self.faults.refusals.keys()).cloned().collect();
        self.give_up(cluster, &late, if self.is_restless { "never comes to rest" } else { "is out of time" })?;
        self.outcome(cluster)
    }

    fn run(
        &mut self,
        cluster: &mut RehearsalCluster,
        limit: Duration,
        on_round: &mut dyn FnMut(&RehearsalCluster),
    ) -> Result<(), Status> {
        let deadline = cluster.now + limit;
        loop {
            self.faults.strike(cluster)?;
            self.is_restless = !cluster.come_to_rest(on_round)?;
            // A budget that its controller has yet to see refuses every eviction.
            if !self.is_restless && self.faults.is_eviction_due(cluster.now) {
                self.faults.evict(cluster)?;
                self.is_restless = !cluster.come_to_rest(on_round)?;
            }
            self.judge(cluster)?;
            let fault = self.faults.next_due(cluster.census.began);
            let end = self.end(cluster);
            if self.is_restless || cluster.now >= deadline || end.is_some_and(|end| end <= cluster.now) {
                return Ok(());
            }
            cluster.now = [cluster.next_wake(), fault, end].into_iter().flatten().fold(deadline, Time::min);
        }
    }

    /// When it will all be over, if nothing more happens.
    fn end(&self, RehearsalCluster { census, .. }: &RehearsalCluster) -> Option<Time> {
        let is_busy = !self.awaited.is_empty()
            || self.faults.next_due(census.began).is_some()
            || census.nodes.values().any(|node| node.is_fading())
            || census.autoscalers.values().any(|&waits| waits);
        (!is_busy)
            .then(|| self.last_stir + if census.autoscalers.is_empty() { Duration::ZERO } else { AUTOSCALERS_LULL })
    }

    /// Looks at the workloads that have changed in this instant.
    fn judge(&mut self, cluster: &mut RehearsalCluster) -> Result<(), Status> {
        let census = &mut cluster.census;
        let mut failed = Vec::new();
        let at = census.elapsed();
        self.awaited.retain(|uid| census.tallies.contains_key(uid));
        let stirred = std::mem::take(&mut census.stirred);
        let mut stirred: Vec<_> = stirred.iter().filter_map(|uid| census.tallies.get_key_value(uid)).collect();
        stirred.sort_by_key(|(_, tally)| &tally.id);
        for (uid, tally) in stirred.into_iter().filter(|(_, tally)| tally.is_touched) {
            census.timeline.counted(at, &tally.id, tally.counts);
            let never_finishes = WorkloadKind::named(&tally.id.kind).is_some_and(|kind| kind.runs == Runs::OnSchedule);
            if self.is_stuck(uid) || never_finishes {
                continue;
            }
            self.last_stir = cluster.now;
            match tally.standing {
                Standing::Settled if self.awaited.remove(uid) || at.is_zero() || tally.is_gone => {
                    self.ended.insert(uid.clone(), (at, None));
                    census.timeline.add(at, &tally.id, "is complete");
                }
                Standing::Settled => drop(self.ended.insert(uid.clone(), (at, None))),
                Standing::Failed(since) if since >= census.began => failed.push(uid.clone()),
                _ => drop(self.awaited.insert(uid.clone())),
            }
        }
        self.give_up(cluster, &failed, "can go no further")
    }

    fn is_stuck(&self, workload: &Uid) -> bool {
        self.ended.get(workload).is_some_and(|(_, cause)| cause.is_some())
    }

    fn give_up(&mut self, cluster: &mut RehearsalCluster, workloads: &[Uid], text: &str) -> Result<(), Status> {
        let tallies = workloads.iter().filter(|uid| !self.is_stuck(uid));
        let tallies: BTreeMap<_, _> =
            tallies.filter_map(|uid| Some((&cluster.census.tallies.get(uid)?.id, uid))).collect();
        let causes = cluster.causes(&tallies.keys().copied().collect::<Vec<_>>())?;
        let at = cluster.census.elapsed();
        for ((id, uid), cause) in tallies.into_iter().zip(causes) {
            let cause = self.faults.refusals.get(uid).cloned().or(cause);
            let fallback = if self.is_restless { RESTLESS } else { "it had not finished" };
            self.awaited.remove(uid);
            self.ended.insert(uid.clone(), (at, Some(cause.unwrap_or_else(|| format!("{id}: {fallback}")))));
            cluster.census.timeline.add(at, id, format!("{text}, and is stuck"));
        }
        Ok(())
    }

    fn outcome(mut self, cluster: &mut RehearsalCluster) -> Result<Outcome, Status> {
        let is_listed = |uid: &Uid, tally: &Tally| tally.id.kind != "Pod" || tally.is_touched || self.is_stuck(uid);
        let mut tallies: Vec<_> = cluster.census.tallies.iter().filter(|(uid, tally)| is_listed(uid, tally)).collect();
        tallies.sort_by_key(|(_, tally)| &tally.id);
        let ailing = tallies.iter().filter(|(uid, tally)| tally.standing != Standing::Settled && !self.is_stuck(uid));
        let ailing: Vec<_> = ailing.map(|(_, tally)| &tally.id).collect();
        let mut old_causes: BTreeMap<_, _> = ailing.iter().copied().zip(cluster.causes(&ailing)?).collect();
        let workload = |(uid, tally): (&Uid, &Tally)| {
            let (took, cause) = self.ended.remove(uid).unwrap_or_default();
            Workload {
                id: tally.id.clone(),
                min_available: tally.min_available,
                peak_pods: tally.peak_pods,
                took,
                is_stuck: cause.is_some(),
                cause: cause.or(old_causes.remove(&tally.id).flatten()),
                is_touched: tally.is_touched,
                replicas_before: tally.replicas_before,
                replicas: tally.replicas,
                ready: tally.ready.clone(),
            }
        };
        let workloads: Vec<_> = tallies.into_iter().map(workload).collect();
        let timeline = std::mem::take(&mut cluster.census.timeline.moments);
        let end = timeline.last().map_or(Duration::ZERO, |moment| moment.at);
        Ok(Outcome { end, workloads, timeline, webhooks_not_asked: cluster.take_webhooks_not_asked() })
    }
}
