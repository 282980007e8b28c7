//! Wires the caches to the planner.

use muster_controller::{Cache, Change, Clock, Controller, Index, Plan, Queue, Source, Unreadable};
use muster_model::{Name, Uid};

use crate::{
    plan::plan,
    view::{CronJob, Job},
};

#[derive(Default)]
pub struct CronJobs {
    cron_jobs: Cache<CronJob>,
    jobs: Cache<Job>,
    /// With the namespace.
    by_controller: Index<(Name, Uid), Job>,
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    CronJobs,
    Jobs,
}

impl Controller for CronJobs {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "cronjob-controller";
    const IS_PERIODIC: bool = true;
    const RETRIES_ON: &'static [&'static str] = &["resourcequotas"];

    fn sources(&self) -> Vec<(Input, Source)> {
        let jobs = Source::of(&Job::KIND).claimable_by(&CronJob::KIND).only_if(!self.cron_jobs.is_empty());
        vec![(Input::CronJobs, Source::of(&CronJob::KIND)), (Input::Jobs, jobs)]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::CronJobs => {
                self.cron_jobs.apply(change);
                queue.add(change.uid.clone());
            }
            Input::Jobs => {
                let owner = |job: &Job| Some(job.metadata.controller()?.uid.clone());
                let update = self.jobs.apply(change);
                self.by_controller.update(&update, |job| Some((job.metadata.namespace.clone(), owner(job)?)));
                if update.changes(|job| (owner(job), job.ending())) {
                    queue.extend(update.both().filter_map(owner));
                }
            }
        }
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid)
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some(cron_job) = self.cron_jobs.get(uid) else { return Plan::default() };
        let jobs: Vec<_> = self.by_controller.get(&(cron_job.metadata.namespace.clone(), uid.clone())).collect();
        plan(cron_job, &jobs, clock.now)
    }
}
