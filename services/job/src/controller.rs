//! Wires the caches to the planner.

use std::collections::BTreeMap;

use muster_controller::{
    Change, Clock, Controller, Index, Kind, Outcome, POD_ADMISSION, Plan, Queue, Source, Unreadable, Update,
};
use muster_model::Uid;
use muster_workload::{Churn, Family, Owner, hold_creations, refuse_unselected_pods};

use crate::{
    memory::Memory,
    plan::{plan, stop_tracking},
    pod::Pod,
    view::Job,
};

#[derive(Default)]
pub struct Jobs {
    family: Family<Job, Pod>,
    /// By Job, the Pods that still call for a decision. Leaving out the rest keeps a plan's cost independent of
    /// how many have finished. Tracked Pods that nothing controls are under the empty UID.
    open: Index<Uid, Pod>,
    memories: BTreeMap<Uid, Memory>,
    churn: Churn,
}

fn job_of(pod: &Pod) -> Uid {
    pod.metadata.controller().map(|owner| owner.uid.clone()).unwrap_or_default()
}

impl Jobs {
    fn is_open(&self, pod: &Pod) -> bool {
        let is_settled = |job: &Job| pod.is_finished() && job.selector().matches(&pod.metadata.labels);
        let controller = pod.metadata.controller();
        pod.is_tracked() || controller.is_some_and(|owner| !self.family.owners.get(&owner.uid).is_some_and(is_settled))
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Jobs,
    Pods,
}

impl Controller for Jobs {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "job-controller";
    const RETRIES_ON: &'static [&'static str] = POD_ADMISSION;

    fn sources(&self) -> Vec<(Input, Source)> {
        // Pods are followed even while there is no Job, since one that is gone may have left finalizers.
        vec![(Input::Jobs, Source::of(&Job::KIND)), (Input::Pods, Source::of(&Kind::POD).claimable_by(&Job::KIND))]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Jobs => {
                let update = self.family.observe_owner(change, queue);
                self.churn.note_owner(&update);
                match update.new {
                    Some(_) => self.memories.entry(change.uid.clone()).or_default().note_job(&update, clock),
                    None => drop(self.memories.remove(&change.uid)),
                }
            }
            Input::Pods => {
                let update = self.family.observe_dependent(change, queue);
                self.churn.note_dependent(&update);
                let open = update.new.clone().filter(|pod| self.is_open(pod));
                queue.extend(update.both().filter(|pod| pod.is_tracked()).map(job_of));
                self.open.update(&Update { old: update.old.clone(), new: open }, |pod| [job_of(pod)]);
                let uid = update.latest().map(job_of).unwrap_or_default();
                if let Some((job, memory)) = self.family.owners.get(&uid).zip(self.memories.get_mut(&uid)) {
                    memory.note_pod(job, &update, clock);
                }
            }
        }
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.is_or_belongs_to(uid)
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        let Some((job, memory)) = self.family.owners.get(uid).zip(self.memories.get(uid)) else {
            return stop_tracking(self.open.get(uid));
        };
        let own = self.open.get(uid).filter(|pod| pod.metadata.namespace == job.metadata.namespace);
        let wanted = job.spec.parallelism.min(job.spec.completions.unwrap_or(usize::MAX));
        let paused_until = self.churn.paused_until(uid, wanted, clock);
        let plan = plan(job, own.chain(self.family.adoptable_by(job)), memory, clock);
        hold_creations(job, &Kind::POD, refuse_unselected_pods(job, plan), paused_until, clock)
    }

    fn settled(&mut self, uid: &Uid, outcomes: &[Outcome], clock: Clock, _: &mut Queue<Uid>) {
        self.churn.note_writes(uid, &Kind::POD, outcomes, clock);
    }
}
