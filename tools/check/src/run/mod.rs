//! One run: a fresh cluster, the operator, and the steps.
//!
//! `sandbox` has the cluster and the operator, `actions` what can be done to them, and `wait` the waiting between. `clean`
//! and `faulty` are the two scripts.

mod actions;
mod clean;
mod faulty;
mod operator;
mod placeholders;
mod sandbox;
mod wait;
mod webhooks;

use std::{collections::BTreeSet, time::Duration};

pub use clean::{Pace, clean};
pub use faulty::{deletable_namespaces, faulty};
pub use placeholders::Placeholders;
pub use sandbox::Rights;

use crate::{
    Scenario,
    record::{Recording, Snapshot},
    scenario::Phase,
    trouble::Trouble,
};

pub struct Run {
    pub scenario: Scenario,
    pub recording: Recording,
    pub took: Duration,
    /// What ended it early.
    pub trouble: Option<Trouble>,
    /// Whether a touch of the steps' objects then gave the right outcome.
    pub is_healed_by_touch: bool,
    /// How often the operator exited by itself, and was started again as Kubernetes would.
    pub exits: usize,
    /// Only a clean run has these.
    pub ends: Vec<PhaseEnd>,
}

/// How things stood when a phase had gone quiet.
pub struct PhaseEnd {
    pub phase: Phase,
    pub snapshot: Snapshot,
    pub watched: BTreeSet<String>,
    /// The resources that the operator had listed or watched.
    pub reads: BTreeSet<String>,
}

/// Why a run does not go on.
enum Stop {
    Trouble(Trouble),
    /// The check itself cannot go on.
    Error(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// Stops the run if there is trouble.
fn stop_on(trouble: Option<Trouble>) -> Result<(), Stop> {
    trouble.map_or(Ok(()), |trouble| Err(Stop::Trouble(trouble)))
}
