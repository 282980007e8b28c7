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
/// Past this many resources that refusals depend on, a key that waits for another has only its back-off.
const MAX_DEPENDENCIES: usize = 64;

pub(super) struct Retries<K> {
    failures: BTreeMap<K, Failures>,
    /// By namespace.
    forbidden: BTreeMap<Name, BTreeSet<K>>,
    /// By each resource that a refusal has ever depended on, the keys that wait for it now. A resource stays, because
    /// to stop following it would cost a relist, and so would starting again.
    dependents: BTreeMap<Name, BTreeSet<K>>,
}

#[derive(Default)]
struct Failures {
    count: u32,
    forbidden_in: Option<Name>,
}

impl<K: Clone + Ord> Retries<K> {
    pub fn new() -> Self {
        Self { failures: BTreeMap::new(), forbidden: BTreeMap::new(), dependents: BTreeMap::new() }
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
        let refusers = outcomes.iter().filter_map(|outcome| outcome.refusal()?.refuser.as_deref());
        for resource in refusers.flat_map(|refuser| &refuser.depends_on) {
            if self.dependents.len() < MAX_DEPENDENCIES || self.dependents.contains_key(resource.as_str()) {
                self.dependents.entry(resource.into()).or_default().insert(key.clone());
            }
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
        for keys in self.dependents.values_mut() {
            keys.remove(key);
        }
        failures.count
    }

    /// The resources to follow on behalf of refused writes.
    pub fn dependencies(&self) -> impl Iterator<Item = &Name> {
        self.dependents.keys()
    }

    /// The keys whose refusal a change in this resource could lift.
    pub fn depending_on(&self, resource: &Name) -> Vec<K> {
        self.dependents.get(resource).into_iter().flatten().cloned().collect()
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
