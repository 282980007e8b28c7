//! A Deployment's ReplicaSets, told apart.

use crate::view::{Deployment, ReplicaSet};

pub struct Sets<'a> {
    /// The one with the current template.
    pub new: Option<&'a ReplicaSet>,
    /// Oldest first.
    pub old: Vec<&'a ReplicaSet>,
}

/// Orders sets by age. Timestamps have whole seconds, in which many rollouts fit.
pub fn birth(set: &ReplicaSet) -> impl Ord + use<'_> {
    (set.metadata.creation_timestamp, set.revision(), &set.metadata.name)
}

impl<'a> Sets<'a> {
    pub fn of(deployment: &Deployment, mut sets: Vec<&'a ReplicaSet>) -> Self {
        sets.sort_by_key(|set| birth(set));
        // Being chosen raises a set's revision, so that must not decide between twins, or they would take turns.
        let oldest = |is_match: &dyn Fn(&ReplicaSet) -> bool| {
            let matching = sets.iter().enumerate().filter(|(_, set)| is_match(set));
            matching.min_by_key(|(_, set)| (set.metadata.creation_timestamp, &set.metadata.name)).map(|(at, _)| at)
        };
        let position = oldest(&|set| set.spec.template == deployment.pattern).or_else(|| {
            let template = deployment.pattern.with_defaults();
            oldest(&|set| set.spec.template.with_defaults() == template)
        });
        Self { new: position.map(|position| sets.remove(position)), old: sets }
    }

    /// The old ones, then the new one.
    pub fn all(&self) -> impl Iterator<Item = &'a ReplicaSet> {
        self.old.iter().copied().chain(self.new)
    }

    /// Those that are to have Pods.
    pub fn active(&self) -> impl Iterator<Item = &'a ReplicaSet> {
        self.all().filter(|set| set.spec.replicas > 0)
    }

    pub fn total(&self, count: impl Fn(&ReplicaSet) -> i64) -> i64 {
        self.all().map(count).sum()
    }

    /// The revision that the new set has, or is to have.
    pub fn revision(&self) -> i64 {
        let next = self.old.iter().map(|set| set.revision()).max().unwrap_or(0).saturating_add(1);
        self.new.map_or(next, |new| new.revision().max(next))
    }

    /// Whether the next step depends on old Pods, which a set no longer counts once they are terminating.
    pub fn waits_for_old_pods(&self, deployment: &Deployment) -> bool {
        let is_unstarted = self.new.is_none_or(|new| new.spec.replicas == 0 && deployment.spec.replicas > 0);
        !deployment.is_rolling() && !deployment.spec.paused && !self.old.is_empty() && is_unstarted
    }
}
