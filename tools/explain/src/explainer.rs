//! Answers questions about one snapshot.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use muster_controller::{Clock, Culprit, Plan};
use muster_model::{Name, Status, Time, Uid};
use muster_pod_behaviour::Makers;
use muster_proto::Write;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Explanation, Node, Object, Scope, Snapshot, Step, Target, Trial, TrialKey,
    causes::{self, Finding, Inquiry, Selecting, Weight},
    events::{self, Event},
    planners::Planners,
    tree,
};

/// An answer is a few lines.
const MAX_OTHERS: usize = 4;

/// Keeps what it has worked out, so that each further question costs little.
pub struct Explainer<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) now: Time,
    planners: Planners<'a>,
    plans: RefCell<FxHashMap<Uid, Rc<Plan>>>,
    events: OnceCell<Vec<Event>>,
    makers: OnceCell<Makers>,
    /// By the UID of the object that has them.
    pub(crate) flaws: RefCell<FxHashMap<Uid, Rc<[Finding]>>>,
    /// By namespace.
    pub(crate) selecting: RefCell<FxHashMap<Name, Rc<Selecting<'a>>>>,
    pub(crate) untried: RefCell<BTreeMap<TrialKey, Vec<Write>>>,
    /// The store's refusal, or `None` if it took the writes.
    pub(crate) tried: FxHashMap<TrialKey, Option<Refusal>>,
}

/// Why the store would not take a write.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub(crate) message: String,
    pub(crate) culprit: Option<Culprit>,
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self { culprit: Culprit::of(&status), message: status.message }
    }
}

impl<'a> Explainer<'a> {
    pub fn new(snapshot: &'a Snapshot, now: Time) -> Self {
        let planners = Planners::new(snapshot, Clock { now, speed: snapshot.speed() });
        let (plans, events, makers, flaws, selecting, untried, tried) = Default::default();
        Self { snapshot, now, planners, plans, events, makers, flaws, selecting, untried, tried }
    }

    /// Each node has the health and the text that [`state`](Self::state) gives.
    pub fn tree(&self, scope: &Scope) -> Vec<Node> {
        tree::tree(self, scope)
    }

    /// `None` if there is no such object, and no Event remembers a Pod of that name.
    pub fn why(&self, target: &Target) -> Option<Explanation> {
        let Some(object) = self.snapshot.find(target) else {
            let cause = causes::departure(self, target)?;
            let chain = vec![Step { object: target.clone(), state: String::new(), like: 0 }];
            return Some(Explanation {
                object: target.clone(),
                healthy: false,
                chain,
                cause: Some(cause),
                others: vec![],
            });
        };
        let mut findings = Inquiry::new(self).about(object);
        findings.sort_by_key(|finding| finding.weight);
        let healthy = findings.first().is_none_or(|first| first.weight == Weight::Remark);
        let mut told = FxHashSet::default();
        findings.retain(|finding| told.insert(finding.gist()));
        let root = (!healthy).then(|| findings.remove(0));
        let others = findings.into_iter().filter(|finding| finding.weight != Weight::Passing).take(MAX_OTHERS);
        let (chain, cause) = match root {
            Some(Finding { chain, cause, .. }) => (chain, Some(cause)),
            None => (vec![Inquiry::new(self).judged_step(object, 0)], None),
        };
        Some(Explanation {
            object: object.target(),
            healthy,
            chain,
            cause,
            others: others.map(|it| it.cause).collect(),
        })
    }

    /// The trials that would make the answers so far more certain. A caller with no store can leave them.
    pub fn take_trials(&mut self) -> Vec<Trial> {
        self.untried.take().into_iter().map(|(key, writes)| Trial { key, writes }).collect()
    }

    /// Takes the store's first refusal of a trial, if there was any, for the answers from now on.
    pub fn note_trial(&mut self, key: TrialKey, refusal: Option<Refusal>) {
        self.tried.insert(key, refusal);
    }

    pub(crate) fn plan(&self, object: &Object) -> Rc<Plan> {
        let mut plans = self.plans.borrow_mut();
        plans.entry(object.meta.uid.clone()).or_insert_with(|| self.planners.plan(object).into()).clone()
    }

    /// What a node would make of a new Pod from the template of this workload, or of this Pod if it were new.
    pub(crate) fn preview(&self, author: &Object) -> Plan {
        self.planners.preview(author)
    }

    /// What the accounts of the Pods that have run were allowed to make.
    pub(crate) fn makers(&self) -> &Makers {
        self.makers.get_or_init(|| {
            let mut makers = Makers::default();
            self.snapshot.in_namespace("Namespace", "").for_each(|namespace| makers.observe(&namespace.meta));
            makers
        })
    }

    /// The newest comes first.
    pub(crate) fn events(&self) -> &[Event] {
        self.events.get_or_init(|| events::newest_first(self.snapshot))
    }
}
