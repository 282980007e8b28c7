//! The trait that a controller implements, and the order in which the driver calls it.

use std::{fmt::Debug, hash::Hash};

use muster_model::{Name, Reason, Status};
use muster_proto::{WriteResult, write_result};

use crate::{Change, Clock, Plan, Queue, Source, Unreadable, Write};

/// The resources that decide whether a Pod is admitted, for [`Controller::RETRIES_ON`].
pub const POD_ADMISSION: &[&str] = &[
    "resourcequotas",
    "limitranges",
    "serviceaccounts",
    "priorityclasses.scheduling.k8s.io",
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
];

/// Wires caches to a planner. It does no I/O.
///
/// Work goes in rounds: `observe` for each change, `plan` for each queued key, one batch of all their writes,
/// and `settled`. When a round plans, its caches hold one state that the cluster really had, and that state
/// includes every write of every earlier round. So a controller need not remember what it asked for. The one exception is
/// a write that still waits for a webhook: its own key is not planned meanwhile, and other keys are.
///
/// A key whose write fails is planned again: at once if it lost a race, and otherwise with a back-off.
/// A key whose writes succeed is planned again if they created an object, if `observe` queues it, or at its plan's time.
pub trait Controller: Send + 'static {
    /// The unit of planning, usually an owner's UID.
    type Key: Clone + Ord + Hash + Debug + Send;

    /// Names each of its sources, usually as an enum that `observe` matches in full.
    type Input: Clone + Ord + Send;

    /// The component that its events name, such as `replicaset-controller`.
    const NAME: &'static str;
    /// Whether it wakes again and again by the clock, as for heartbeats. Nobody who waits for a cluster to come to rest
    /// waits for those timers.
    const IS_PERIODIC: bool = false;

    /// Who webhooks are told is writing: a ServiceAccount in `kube-system`, or a whole name that starts with `system:`.
    const ACCOUNT: &'static str = Self::NAME;

    /// Whether a plan counts on what the round's earlier plans take up, as the scheduler counts room on nodes. No round
    /// then starts while a write that takes something waits for a webhook.
    const PLANS_SHARE_ASSUMPTIONS: bool = false;

    /// A write that admission refused is tried again as soon as one of these resources changes in its namespace.
    /// The resources that a refusal itself names, such as those of a policy and its parameters, need not be listed.
    const RETRIES_ON: &'static [&'static str] = &[];

    /// What to follow, each source under its name. The driver asks again after changes, and a new answer costs a relist
    /// of all the sources. A name must keep its resource. A source that is left out counts as empty.
    fn sources(&self) -> Vec<(Self::Input, Source)>;

    /// Puts a change in its cache, and queues the keys that it concerns.
    fn observe(&mut self, input: &Self::Input, change: &Change, clock: Clock, queue: &mut Queue<Self::Key>);

    /// The caches are current: for the first time, or again after the store was out of reach.
    fn connected(&mut self, _clock: Clock, _queue: &mut Queue<Self::Key>) {}

    /// Comes before a round's first `observe`. Whatever the last round's plans assumed of each other can be dropped.
    fn begin_round(&mut self) {}

    /// Decides what to do about a key, whose object may be gone.
    fn plan(&mut self, key: &Self::Key, clock: Clock) -> Plan;

    /// Whether the key's plan could do harm if it took this object for deleted, or for unchanged.
    /// If so, the key is not planned until the object can be read or has left.
    fn depends_on(&self, _key: &Self::Key, _input: &Self::Input, _object: &Unreadable) -> bool {
        true
    }

    /// Roughly how many objects the key's plan reads. From a thousand on, the key rests between plans in proportion.
    fn size(&self, _key: &Self::Key) -> usize {
        0
    }

    /// Whether a status that ends the key's plan only reports, so that no later plan needs it. While the plan waits or has
    /// other writes, such a status waits up to 200 ms for a lull, which lets clients' updates through.
    fn paces_status(&self, _key: &Self::Key) -> bool {
        false
    }

    /// Says how a plan's writes went. It is not called if the reply was lost.
    fn settled(&mut self, _key: &Self::Key, _outcomes: &[Outcome], _clock: Clock, _queue: &mut Queue<Self::Key>) {}
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub write: Write,
    /// The name of the object that was written.
    pub result: Result<Name, Status>,
}

impl Outcome {
    pub(crate) fn result_of(result: WriteResult) -> Result<Name, Status> {
        match result.outcome {
            Some(write_result::Outcome::Done(done)) => Ok(done.name.into()),
            Some(write_result::Outcome::Failed(failure)) => Err(failure.into()),
            None => Err(Status::internal("the store gave no result")),
        }
    }

    /// Why the store refused the write, unless it only lost a race or came too late for its namespace.
    pub fn refusal(&self) -> Option<&Status> {
        let status = self.result.as_ref().err()?;
        // A webhook can give any reason, and none of them means a race.
        let is_from_webhook = status.refuser.as_ref().is_some_and(|refuser| !refuser.webhook.is_empty());
        let is_race =
            matches!(status.reason, Reason::Conflict | Reason::NotFound | Reason::AlreadyExists | Reason::Skipped);
        (is_from_webhook || !(is_race || status.has_cause("NamespaceTerminating"))).then_some(status)
    }
}
