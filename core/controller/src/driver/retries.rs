//! When to plan again a key whose writes failed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_model::{Name, Reason, Time};

use crate::{Backoff, Clock, Outcome};

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(5), longest: Duration::from_secs(60) };
/// Races that a key may lose in a row before it too must wait.
const FREE_RACES: u32 = 3;

pub(super) struct Retries<K> {
    failures: BTreeMap<K, Failures>,
    /// By namespace.
    forbidden: BTreeMap<Name, BTreeSet<K>>,
}

#[derive(Default)]
struct Failures {
    count: u32,
    forbidden_in: Option<Name>,
}

impl<K: Clone + Ord> Retries<K> {
    pub fn new() -> Self {
        Self { failures: BTreeMap::new(), forbidden: BTreeMap::new() }
    }

    /// When to try again, or `None` if all went well.
    pub fn note(&mut self, key: &K, outcomes: &[Outcome], clock: Clock) -> Option<Time> {
        let earlier = self.forget(key);
        if outcomes.iter().all(|outcome| outcome.result.is_ok()) {
            return None;
        }
        let has_progressed = outcomes.iter().any(|outcome| outcome.result.is_ok());
        let is_refused = outcomes.iter().any(|outcome| outcome.refusal().is_some());
        let is_forbidden = |outcome: &&Outcome| {
            outcome.refusal().is_some_and(|status| status.reason == Reason::Forbidden || status.refuser.is_some())
        };
        let failures = Failures {
            count: if has_progressed && !is_refused { 1 } else { earlier.saturating_add(1) },
            forbidden_in: outcomes.iter().find(is_forbidden).map(|outcome| outcome.write.namespace.clone()),
        };
        if let Some(namespace) = &failures.forbidden_in {
            self.forbidden.entry(namespace.clone()).or_default().insert(key.clone());
        }
        let counted = if is_refused { failures.count } else { failures.count.saturating_sub(FREE_RACES) };
        self.failures.insert(key.clone(), failures);
        // At any speed a retry waits a moment, so that a lasting refusal is no hot loop.
        let wait = BACKOFF.after(counted);
        Some(clock.now + clock.scaled(wait).max(wait.min(Duration::from_millis(100))))
    }

    /// Returns how many times in a row the key had failed.
    pub fn forget(&mut self, key: &K) -> u32 {
        let Some(failures) = self.failures.remove(key) else { return 0 };
        if let Some(namespace) = failures.forbidden_in
            && let Some(keys) = self.forbidden.get_mut(&namespace)
            && keys.remove(key)
            && keys.is_empty()
        {
            self.forbidden.remove(&namespace);
        }
        failures.count
    }

    pub fn has_forbidden(&self) -> bool {
        !self.forbidden.is_empty()
    }

    /// The keys that were forbidden in a namespace, or with an empty one, anywhere.
    pub fn forbidden_in(&self, namespace: &Name) -> Vec<K> {
        match namespace.is_empty() {
            true => self.forbidden.values().flatten().cloned().collect(),
            false => self.forbidden.get(namespace).into_iter().flatten().cloned().collect(),
        }
    }
}
