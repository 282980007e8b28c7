//! What a rehearsal found. Times count from the change.

use std::{collections::BTreeSet, fmt, time::Duration};

use muster_explain::Cause;
use muster_model::{Meta, Name};
use serde::Serialize;

use crate::MaxUnavailable;

#[derive(Debug)]
pub struct Outcome {
    pub end: Duration,
    /// The top-level ones, by kind, namespace and name.
    pub workloads: Vec<Workload>,
    pub timeline: Vec<Moment>,
    /// The workloads, or Pods without one, over which kubectl would refuse to begin a drain.
    pub refused_drains: Vec<(Id, Trouble)>,
    /// The webhooks that a real cluster would have asked about the change. A conversion webhook has its definition's name.
    pub webhooks_not_asked: BTreeSet<Name>,
}

impl Outcome {
    pub fn is_stuck(&self) -> bool {
        self.workloads.iter().any(|workload| workload.is_stuck)
    }
}

#[derive(Debug)]
pub struct Workload {
    pub id: Id,
    pub min_available: i64,
    pub peak_pods: i64,
    /// When it completed, or was found to be stuck.
    pub took: Duration,
    /// Why it has not settled. One that was so before, and that the change left alone, is not stuck.
    pub cause: Option<Trouble>,
    pub is_stuck: bool,
    /// Whether its spec or its Pods changed.
    pub is_touched: bool,
    /// `None` if it is new, or its Pods run to an end.
    pub replicas_before: Option<i64>,
    /// Zero if it has been removed.
    pub replicas: Option<i64>,
    pub max_unavailable: MaxUnavailable,
    /// Its available Pods before the change, if it had not settled then.
    pub available_while_unsettled: Option<i64>,
    pub is_removed: bool,
    /// How many of the Pods that it had were replaced.
    pub restarted_pods: i64,
    /// Its ready Pods before the change, and after each change in their number.
    pub ready: Vec<Sample>,
}

/// What is wrong, in the terms of `muster why`.
#[derive(Clone, Debug)]
pub struct Trouble {
    /// One of `why`'s kinds of cause, or `Stuck` or `DrainRefused`.
    pub kind: String,
    pub message: String,
    pub fix: String,
}

impl From<&Cause> for Trouble {
    fn from(cause: &Cause) -> Self {
        Self { kind: format!("{:?}", cause.kind), message: cause.to_string(), fix: cause.fix.clone() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub at: Duration,
    pub pods: i64,
}

#[derive(Debug)]
pub struct Moment {
    pub at: Duration,
    pub object: Id,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Id {
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
}

impl Id {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub(crate) fn of(kind: &str, meta: &Meta) -> Self {
        Self::new(kind, &meta.namespace, &meta.name)
    }
}

/// As kubectl takes it: `deployment/web`, or `deployment/web -n shop`.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)?;
        match self.namespace.as_str() {
            "" | "default" => Ok(()),
            namespace => write!(f, " -n {namespace}"),
        }
    }
}
