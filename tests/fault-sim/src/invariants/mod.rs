//! What must hold after every write.

mod identity;
mod jobs;
mod ownership;
mod quota;
mod rollout;

use std::{collections::BTreeMap, rc::Rc};

use muster_model::Revision;
pub use quota::used;

use crate::{
    mirror::{Mirror, Transition},
    store::{Call, Written},
};

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}

/// Puts the name of a rule before the way in which it was broken.
pub fn broken(rule: &str) -> impl FnOnce(String) -> String {
    move |why| format!("{rule}: {why}")
}

#[derive(Default)]
pub struct Invariants {
    orphans: ownership::Orphans,
    jobs: jobs::Counts,
    /// For each life of a controller, its last batch that changed anything, and the revision of that change.
    last_writes: BTreeMap<String, (Rc<Call>, Revision)>,
}

impl Invariants {
    /// `cluster` already has the change.
    pub fn check(&mut self, write: &Written, change: &Transition, cluster: &Mirror) -> Verdict {
        let author = write.call.author;
        ownership::one_controller(change).map_err(broken("one controller"))?;
        ownership::only_garbage_is_collected(author, change, cluster).map_err(broken("live owners"))?;
        self.orphans.survive(write, change, cluster).map_err(broken("orphans survive"))?;
        rollout::check(&write.call, change).map_err(broken("rollout bounds"))?;
        identity::check(author, change, cluster).map_err(broken("one Pod an identity"))?;
        quota::check(change, cluster, write.at).map_err(broken("quota"))?;
        self.jobs.check(author, change, cluster).map_err(broken("Jobs count once"))?;
        self.sees_own_writes(&write.call, change).map_err(broken("own writes"))
    }

    /// A controller that plans without its earlier writes makes them again, as when it creates each Pod twice.
    fn sees_own_writes(&mut self, call: &Rc<Call>, change: &Transition) -> Verdict {
        let Some(heard) = call.heard else { return Ok(()) };
        let last = self.last_writes.insert(call.request.follower.clone(), (call.clone(), change.revision));
        let written = last.filter(|(earlier, _)| !Rc::ptr_eq(earlier, call)).map_or(0, |(_, revision)| revision);
        require(heard >= written, || {
            format!("{} planned at revision {heard}, before its write at {written}", call.author)
        })
    }
}
