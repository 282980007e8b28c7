//! What a planner decides.
//!
//! A plan is plain data. The driver carries it out, a test compares it, and `muster why` reads its reason for waiting.

use muster_model::{Name, Time};

use crate::{Event, Write};

/// Writes are made in order. A crash can cut them short anywhere, so each must leave a state that is safe.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Plan {
    pub writes: Vec<Write>,
    /// Events that depend on no write.
    pub events: Vec<Event>,
    /// When to plan again if nothing changes before then.
    pub wake_at: Option<Time>,
    /// Why the object is not yet as its spec asks.
    pub waiting: Option<Waiting>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// The store refuses a write, as it does past a quota.
    Refused {
        message: String,
    },
    /// Pods failed or were lost, and the next try is held back.
    Backoff {
        until: Time,
    },
    PodsNotReady {
        ready: i64,
        wanted: i64,
    },
    PodsTerminating {
        count: i64,
    },
    Paused,
    /// A rollout has made no progress within its deadline.
    TimedOut,
    /// The scheduler's reasons, node by node.
    Unschedulable {
        message: String,
    },
    /// A Pod's containers are on their way, and only time is needed.
    Starting,
    ImagePull {
        container: Name,
    },
    CrashLoop {
        container: Name,
    },
    /// The container runs, and says that it is not ready.
    Unready {
        container: Name,
    },
    Sandbox {
        message: String,
    },
    Lacks(Box<Lack>),
    Defect(Box<Defect>),
    /// An autoscaler finds no target or no metrics. `reason` is that of its condition.
    CannotScale {
        reason: Box<str>,
        message: Box<str>,
    },
    /// A budget allows no eviction.
    NoDisruption {
        healthy: i64,
        needed: i64,
    },
}

/// A ConfigMap or Secret that is missing, or has a key missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    pub kind: &'static str,
    pub name: Name,
    pub message: String,
}

/// A mistake in a Pod's spec that the API server lets through, and that shows only on a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defect {
    /// Empty if it is the Pod's as a whole.
    pub container: Name,
    /// The field at fault, from the container or the Pod's spec, such as `readinessProbe`.
    pub field: &'static str,
    pub message: String,
}

impl Plan {
    /// Adds a plan, a write or an event, or an `Option` or `Vec` of them. The first reason for waiting stays.
    pub fn and(mut self, more: impl Into<Plan>) -> Self {
        let more = more.into();
        if self.writes.is_empty() {
            self.writes = more.writes;
        } else {
            self.writes.extend(more.writes);
        }
        self.events.extend(more.events);
        self.waiting = self.waiting.or(more.waiting);
        self.wake_at(more.wake_at)
    }

    /// Asks to be planned again at this time. If several times are given, the earliest holds.
    pub fn wake_at(mut self, time: impl Into<Option<Time>>) -> Self {
        self.wake_at = self.wake_at.into_iter().chain(time.into()).min();
        self
    }
}

impl From<Write> for Plan {
    fn from(write: Write) -> Self {
        Self { writes: vec![write], ..Self::default() }
    }
}

impl From<Event> for Plan {
    fn from(event: Event) -> Self {
        Self { events: vec![event], ..Self::default() }
    }
}

impl From<Waiting> for Plan {
    fn from(waiting: Waiting) -> Self {
        Self { waiting: Some(waiting), ..Self::default() }
    }
}

impl<T: Into<Plan>> From<Option<T>> for Plan {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

impl<T: Into<Plan>> From<Vec<T>> for Plan {
    fn from(parts: Vec<T>) -> Self {
        parts.into_iter().collect()
    }
}

impl<T: Into<Plan>> FromIterator<T> for Plan {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
