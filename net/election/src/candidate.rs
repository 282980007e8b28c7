//! One replica's part in an election on a Lease, as a state machine without I/O.
//!
//! No two clocks are compared: a Lease has run out once this replica has seen it stand still for its duration.
//! Nor does safety rest on time. The store checks the fence, so a leader goes on until it learns of another.

use std::time::Duration;

use muster_model::{Json, Time, time::seconds};
use muster_proto::{ELECTION_NAMESPACE, Fence};
use serde_json::{Value, json};

const RENEWALS_A_DURATION: u32 = 4;
const LOOKS_A_DURATION: u32 = 8;
/// However long a Lease lasts, one that is given back is taken soon.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Election {
    /// The name of the Lease in `kube-system`.
    pub lease: String,
    /// Unique to this process.
    pub identity: String,
    /// How long the others wait for a silent leader. It is rounded up to whole seconds.
    pub duration: Duration,
}

/// What to ask of the store. Each is answered with the Lease.
#[derive(Debug)]
pub(super) enum Call {
    Read,
    Create(Value),
    Update(Value),
}

pub(super) struct Candidate {
    election: Election,
    seen: Seen,
    fence: Option<Fence>,
}

enum Seen {
    Nothing,
    NoLease,
    Lease { lease: Value, at: Time, still_for: Duration },
}

impl Candidate {
    pub fn new(election: Election) -> Self {
        Self { election, seen: Seen::Nothing, fence: None }
    }

    /// Set while this replica leads, as far as it knows.
    pub fn fence(&self) -> Option<&Fence> {
        self.fence.as_ref()
    }

    pub fn call(&self, now: Time) -> Call {
        match &self.seen {
            Seen::NoLease => Call::Create(self.claim(self.blank_lease(), now)),
            Seen::Lease { lease, .. } if self.fence.is_some() => Call::Update(renew(lease.clone(), now)),
            Seen::Lease { lease, .. } if self.is_vacant() => Call::Update(self.claim(lease.clone(), now)),
            Seen::Lease { .. } | Seen::Nothing => Call::Read,
        }
    }

    /// Takes the Lease as the store has it, and gives the wait before the next call.
    pub fn answered(&mut self, lease: Option<Value>, now: Time) -> Duration {
        let was_in_doubt = matches!(self.seen, Seen::Nothing);
        self.fence = lease.as_ref().and_then(|lease| self.fence_in(lease));
        self.seen = match lease {
            None => Seen::NoLease,
            Some(lease) => Seen::Lease { still_for: self.still_for(&lease, now), lease, at: now },
        };
        match &self.fence {
            Some(_) if was_in_doubt => Duration::ZERO,
            Some(_) => self.election.duration / RENEWALS_A_DURATION,
            None if self.is_vacant() => Duration::ZERO,
            None => self.between_looks(),
        }
    }

    /// The call lost a race, or its outcome is unknown. Gives the wait before the next.
    pub fn failed(&mut self) -> Duration {
        self.seen = Seen::Nothing;
        self.between_looks()
    }

    /// The write that lets another replica take over at once, if `lease` is this one's.
    pub fn resignation(&self, mut lease: Value) -> Option<Call> {
        self.fence_in(&lease)?;
        lease.field("spec").set("holderIdentity", "");
        Some(Call::Update(lease))
    }

    fn between_looks(&self) -> Duration {
        (self.election.duration / LOOKS_A_DURATION).min(LONGEST_BETWEEN_LOOKS)
    }

    /// A long gap counts for little: the store may have been away, and then the leader could not renew either.
    fn still_for(&self, latest: &Value, now: Time) -> Duration {
        match &self.seen {
            Seen::Lease { lease, at, still_for } if lease["spec"] == latest["spec"] => {
                *still_for + now.since(*at).min(2 * self.between_looks())
            }
            _ => Duration::ZERO,
        }
    }

    fn is_vacant(&self) -> bool {
        let Seen::Lease { lease, still_for, .. } = &self.seen else { return matches!(self.seen, Seen::NoLease) };
        let spec = &lease["spec"];
        spec["holderIdentity"].str().is_empty() || *still_for >= seconds(spec["leaseDurationSeconds"].int())
    }

    fn fence_in(&self, lease: &Value) -> Option<Fence> {
        let (Election { lease: name, identity, .. }, spec) = (&self.election, &lease["spec"]);
        let fence = || Fence { lease: name.clone(), holder: identity.clone(), term: spec["leaseTransitions"].int() };
        (spec["holderIdentity"].str() == identity).then(fence)
    }

    fn blank_lease(&self) -> Value {
        let metadata = json!({"namespace": ELECTION_NAMESPACE, "name": self.election.lease});
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
    }

    fn claim(&self, mut lease: Value, now: Time) -> Value {
        let term = lease["spec"]["leaseTransitions"].as_i64().map_or(0, |last| (last + 1) % i64::from(i32::MAX));
        let spec = json!({
            "holderIdentity": self.election.identity,
            "leaseDurationSeconds": self.election.duration.as_secs_f64().ceil() as i32,
            "leaseTransitions": term,
            "acquireTime": now.to_micro_string(),
        });
        lease.set("spec", spec);
        renew(lease, now)
    }
}

fn renew(mut lease: Value, now: Time) -> Value {
    lease.field("spec").set("renewTime", now.to_micro_string());
    lease
}
