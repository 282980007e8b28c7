//! Moves the clock from one thing that is due to the next, until the cluster has settled or cannot.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_catalog::{Runs, WorkloadKind};
use muster_model::{Status, Time, Uid};

use crate::{
    Fault, Id, Outcome, RehearsalCluster, Trouble, Workload, faults::Faults, standing::Standing, tally::Tally,
};

/// Longer than an autoscaler looks back by default, so one that has been still for so long has no more to do.
const AUTOSCALERS_LULL: Duration = Duration::from_secs(330);
const RESTLESS: &str = "its controller makes and loses Pods without a pause";

/// Is called after each round of the controllers, so that it can show progress.
pub type OnRound<'a> = &'a mut dyn FnMut(&RehearsalCluster);
/// What a run waits for, in place of the end of the change.
type Goal<'a> = &'a dyn Fn(&Change, &RehearsalCluster) -> bool;

pub struct Change {
    faults: Faults,
    timeout: Duration,
    deadline: Time,
    /// The workloads that must yet settle. One that had not settled before joins them only if the change touches it.
    awaited: BTreeSet<Uid>,
    /// When each workload completed or got stuck, and then why.
    ended: BTreeMap<Uid, (Duration, Option<Trouble>)>,
    last_stir: Time,
    is_restless: bool,
}

impl Change {
    /// Counts from now on.
    pub fn begin(cluster: &mut RehearsalCluster, faults: Vec<Fault>, timeout: Duration) -> Self {
        cluster.census.begin();
        cluster.take_webhooks_not_asked();
        Self {
            faults: Faults::new(faults),
            timeout,
            deadline: cluster.now + timeout,
            awaited: BTreeSet::new(),
            ended: BTreeMap::new(),
            last_stir: cluster.now,
            is_restless: false,
        }
    }

    /// Plays until these objects have arrived, and returns whether they all did. What is no workload is there at once.
    pub fn wait_for(
        &mut self,
        cluster: &mut RehearsalCluster,
        objects: &BTreeSet<Id>,
        on_round: OnRound,
    ) -> Result<bool, Status> {
        let tallies = cluster.census.tallies.iter();
        let workloads: Vec<_> = tallies
            .filter(|(_, tally)| objects.contains(&tally.id) && !tally.is_gone)
            .map(|(uid, _)| uid.clone())
            .collect();
        let is_pending = |cluster: &RehearsalCluster, uid: &Uid| {
            cluster
                .census
                .tallies
                .get(uid)
                .is_some_and(|it| it.standing != Standing::Settled && !it.is_as_broken_as_before())
        };
        let is_over = |change: &Self, cluster: &RehearsalCluster| {
            workloads.iter().any(|uid| change.is_stuck(uid)) || !workloads.iter().any(|uid| is_pending(cluster, uid))
        };
        self.run(cluster, Some(&is_over), on_round)?;
        Ok(!workloads.iter().any(|uid| is_pending(cluster, uid)))
    }

    /// Plays until a condition holds, or the time is up.
    pub fn wait_until(
        &mut self,
        cluster: &mut RehearsalCluster,
        holds: impl Fn(&RehearsalCluster) -> bool,
        on_round: OnRound,
    ) -> Result<(), Status> {
        self.run(cluster, Some(&|_, cluster| holds(cluster)), on_round)
    }

    /// Lets the first state settle. It gets the whole timeout, however long its hooks took.
    pub fn settle(mut self, cluster: &mut RehearsalCluster, on_round: OnRound) -> Result<(), Status> {
        self.deadline = cluster.now + self.timeout;
        self.run(cluster, None, on_round)
    }

    pub fn play(mut self, cluster: &mut RehearsalCluster, on_round: OnRound) -> Result<Outcome, Status> {
        self.run(cluster, None, on_round)?;
        let is_new_trouble =
            |uid: &&Uid| cluster.census.tallies.get(*uid).is_some_and(|it| !it.is_as_broken_as_before());
        let late: Vec<_> =
            self.awaited.iter().filter(is_new_trouble).chain(self.faults.refusals.keys()).cloned().collect();
        self.give_up(cluster, &late, if self.is_restless { "never comes to rest" } else { "is out of time" })?;
        self.outcome(cluster)
    }

    fn run(&mut self, cluster: &mut RehearsalCluster, goal: Option<Goal>, on_round: OnRound) -> Result<(), Status> {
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
            let end = if goal.is_some() { None } else { self.end(cluster) };
            let is_over = goal.is_some_and(|goal| goal(self, cluster)) || end.is_some_and(|end| end <= cluster.now);
            if is_over || self.is_restless || cluster.now >= self.deadline {
                return Ok(());
            }
            cluster.now = [cluster.next_wake(), fault, end].into_iter().flatten().fold(self.deadline, Time::min);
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
                    let is_removed = tally.is_gone && tally.replicas.is_some();
                    census.timeline.add(at, &tally.id, if is_removed { "is removed" } else { "is complete" });
                }
                Standing::Settled => drop(self.ended.insert(uid.clone(), (at, None))),
                Standing::Failed(since) if since >= census.began && !tally.is_as_broken_as_before() => {
                    failed.push(uid.clone())
                }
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
            tallies.filter_map(|uid| Some((cluster.census.tallies.get(uid)?.id.clone(), uid))).collect();
        let causes = cluster.causes(&tallies.keys().cloned().collect::<Vec<_>>())?;
        let at = cluster.census.elapsed();
        for ((id, uid), cause) in tallies.into_iter().zip(causes) {
            let cause = self.faults.refusals.get(uid).cloned().or(cause);
            let unexplained = || Trouble {
                kind: "Stuck".into(),
                message: format!("{id}: {}", if self.is_restless { RESTLESS } else { "it had not finished" }),
                fix: "if it is only slow, give a longer --timeout".into(),
            };
            let cause = cause.unwrap_or_else(unexplained);
            self.awaited.remove(uid);
            self.ended.insert(uid.clone(), (at, Some(cause)));
            cluster.census.timeline.add(at, &id, format!("{text}, and is stuck"));
        }
        Ok(())
    }

    fn outcome(mut self, cluster: &mut RehearsalCluster) -> Result<Outcome, Status> {
        let tallies = &cluster.census.tallies;
        let ailing = tallies.iter().filter(|(uid, tally)| tally.standing != Standing::Settled && !self.is_stuck(uid));
        let ailing: Vec<_> = ailing.map(|(_, tally)| tally.id.clone()).collect();
        let mut old_causes: BTreeMap<_, _> = ailing.iter().zip(cluster.causes(&ailing)?).collect();
        // A hook's Job is deleted and made again, and only the new one is of interest.
        let remade = cluster.census.tallies.values().filter(|tally| tally.has_new_spec).map(|tally| &tally.id);
        let remade: BTreeSet<_> = remade.collect();
        let is_listed = |uid: &Uid, tally: &Tally| {
            let is_superseded = tally.is_gone && !tally.has_new_spec && remade.contains(&tally.id);
            !is_superseded && (tally.id.kind != "Pod" || tally.is_touched || self.is_stuck(uid))
        };
        let mut tallies: Vec<_> = cluster.census.tallies.iter().filter(|(uid, tally)| is_listed(uid, tally)).collect();
        tallies.sort_by_key(|(_, tally)| &tally.id);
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
                replicas: tally.replicas.map(|replicas| if tally.is_gone { 0 } else { replicas }),
                max_unavailable: tally.max_unavailable.clone(),
                available_while_unsettled: tally.available_while_unsettled,
                is_removed: tally.is_gone && tally.replicas.is_some(),
                restarted_pods: if tally.replicas.is_some() { tally.old_pods_ended.min(tally.pods_made) } else { 0 },
                ready: tally.ready.clone(),
            }
        };
        let workloads: Vec<_> = tallies.into_iter().map(workload).collect();
        let timeline = std::mem::take(&mut cluster.census.timeline.moments);
        let end = timeline.last().map_or(Duration::ZERO, |moment| moment.at);
        let refused_drains = self.faults.refused_drains;
        Ok(Outcome { end, workloads, timeline, refused_drains, webhooks_not_asked: cluster.take_webhooks_not_asked() })
    }
}
