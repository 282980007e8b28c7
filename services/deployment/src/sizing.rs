//! The arithmetic of rollouts and of scaling.

use crate::{
    annotations::{DESIRED_REPLICAS, MAX_REPLICAS},
    sets::{Sets, birth},
    view::{Deployment, ReplicaSet},
};

/// One whose `from` equals its `to` only renews the set's annotations.
pub struct Resize<'a> {
    pub set: &'a ReplicaSet,
    pub from: i64,
    pub to: i64,
}

fn resize(set: &ReplicaSet, to: i64) -> Option<Resize<'_>> {
    (set.spec.replicas != to).then_some(Resize { set, from: set.spec.replicas, to })
}

pub fn empty_old_sets<'a>(sets: &Sets<'a>) -> Vec<Resize<'a>> {
    sets.old.iter().filter_map(|set| resize(set, 0)).collect()
}

/// The size that the new set can have now.
pub fn new_size(deployment: &Deployment, sets: &Sets) -> i64 {
    if !deployment.is_rolling() {
        return deployment.spec.replicas;
    }
    // A set that has been told to shrink gives up its room only when it has done so.
    let taken: i64 = sets.old.iter().map(|set| set.spec.replicas.max(set.status.replicas)).sum();
    let current = sets.new.map_or(0, |new| new.spec.replicas);
    (deployment.max_replicas() - taken).max(current).min(deployment.spec.replicas)
}

pub fn grow_new_set<'a>(deployment: &Deployment, sets: &Sets<'a>) -> Option<Resize<'a>> {
    resize(sets.new?, new_size(deployment, sets))
}

/// Takes as many Pods from the old sets as availability allows: first those that are not available anyway.
///
/// Of 10 replicas 8 must stay available. The old set has 8, of which 6 are available; the new set has 3 available.
/// The old set must be able to supply 5, so it loses its 2 unavailable Pods and then 1 more.
pub fn shrink_old_sets<'a>(deployment: &Deployment, sets: &Sets<'a>) -> Vec<Resize<'a>> {
    let mut sizes: Vec<_> = sets.old.iter().map(|set| set.spec.replicas).collect();
    let unneeded = sizes.iter().sum::<i64>() + sets.new.map_or(0, ReplicaSet::available) - deployment.min_available();
    let spare = sets.total(ReplicaSet::available) - deployment.min_available();

    let mut resizes = Vec::new();
    let mut take = |mut budget: i64, floor: fn(&ReplicaSet) -> i64| {
        for (set, size) in sets.old.iter().zip(&mut sizes) {
            let taken = budget.min(*size - floor(set));
            if taken > 0 {
                resizes.push(Resize { set, from: *size, to: *size - taken });
                *size -= taken;
                budget -= taken;
            }
        }
    };
    take(unneeded, ReplicaSet::available);
    take(spare, |_| 0);
    resizes
}

/// Whether the set was last sized for another number of replicas.
pub fn is_stale(deployment: &Deployment, set: &ReplicaSet) -> bool {
    set.number(DESIRED_REPLICAS).is_some_and(|desired| desired != deployment.spec.replicas)
}

/// Follows `spec.replicas` without moving the rollout on. No set stays stale, so nothing can stall here.
pub fn scale<'a>(deployment: &Deployment, sets: &Sets<'a>) -> Vec<Resize<'a>> {
    let wanted = deployment.spec.replicas;
    let is_saturated =
        |new: &ReplicaSet| new.spec.replicas == wanted && new.available() == wanted && !is_stale(deployment, new);
    let active: Vec<_> = sets.active().collect();
    let mut resizes = match active[..] {
        [] => Vec::from_iter(sets.all().last().and_then(|latest| resize(latest, wanted))),
        [only] => Vec::from_iter(resize(only, wanted)),
        _ if sets.new.is_some_and(is_saturated) => empty_old_sets(sets),
        _ if deployment.is_rolling() => share(deployment, active),
        _ => Vec::new(),
    };
    for set in sets.active().filter(|set| is_stale(deployment, set)) {
        if !resizes.iter().any(|resize| resize.set.metadata.uid == set.metadata.uid) {
            resizes.push(Resize { set, from: set.spec.replicas, to: set.spec.replicas });
        }
    }
    resizes
}

/// Gives each set the share of the new maximum that it had of the last one. The largest gets what rounding leaves.
///
/// Sets of 8 and 5 were sized for at most 13, and now 18 are allowed: 8 × 18 / 13 ≈ 11, and 5 × 18 / 13 ≈ 7.
fn share<'a>(deployment: &Deployment, mut active: Vec<&'a ReplicaSet>) -> Vec<Resize<'a>> {
    let allowed = if deployment.spec.replicas > 0 { deployment.max_replicas().min(i32::MAX.into()) } else { 0 };
    let mut left = allowed - active.iter().map(|set| set.spec.replicas).sum::<i64>();
    let is_growing = left > 0;
    // Of equal sets, the newer grows first and the older shrinks first.
    active.sort_by(|one, other| {
        let older_first = birth(one).cmp(&birth(other));
        other.spec.replicas.cmp(&one.spec.replicas).then(if is_growing { older_first.reverse() } else { older_first })
    });
    let mut sizes = Vec::new();
    for set in &active {
        let size = set.spec.replicas;
        let recorded = set.number(MAX_REPLICAS).filter(|count| (1..=i32::MAX.into()).contains(count));
        let before = recorded.unwrap_or(deployment.status.replicas);
        let fair = (size * allowed + before / 2).checked_div(before).unwrap_or(size) - size;
        let change = match left {
            0 => 0,
            _ if is_growing => fair.min(left),
            _ => fair.max(left),
        };
        left -= change;
        sizes.push(size + change);
    }
    if let Some(largest) = sizes.first_mut() {
        *largest += left;
    }
    let resize = |(set, to): (&'a ReplicaSet, i64)| Resize { set, from: set.spec.replicas, to: to.clamp(0, allowed) };
    // A share that stays the same must be recorded against the new maximum too, or the next one comes out wrong.
    let is_news = |resize: &Resize| {
        resize.from != resize.to || resize.set.number(MAX_REPLICAS) != Some(deployment.max_replicas())
    };
    active.into_iter().zip(sizes).map(resize).filter(is_news).collect()
}
