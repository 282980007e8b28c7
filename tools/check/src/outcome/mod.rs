//! The outcome of a phase: the objects' fields, and how many of each were created and deleted.
//!
//! Two runs of a correct operator never give the same bytes. So [`Outcome::of`] first replaces what is known to be a
//! matter of chance, such as UIDs, times and generated names. `expected` then masks whatever still differs between the
//! clean runs.

mod chance;
mod expected;
mod leftovers;
mod mask;
mod names;

use std::collections::BTreeMap;

pub use expected::{Comparison, Expected};
pub use leftovers::{Leaks, leftovers};
pub use mask::Masks;
pub use names::Names;

use self::chance::Aliases;
use crate::{
    Ignore,
    fields::{Fields, ObjectId},
    record::Snapshot,
};

#[derive(Clone, Default)]
pub struct Outcome(pub BTreeMap<ObjectId, Group>);

/// The objects that go by one name. There is more than one only if their names are generated.
#[derive(Clone, Default)]
pub struct Group {
    pub present: Vec<Fields>,
    /// As they were before the run, and so as they still are in a run that has not changed them.
    pub original: Vec<Fields>,
    pub counts: Counts,
    /// Whether the operator or a step has written to one of them. Any other object follows from those that are.
    pub is_compared: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// By the operator.
    pub created: usize,
    pub deleted: usize,
    /// The revisions that Kubernetes has made of a workload. Each replaces its Pods.
    pub rollouts: usize,
}

impl Outcome {
    pub fn of(snapshot: &Snapshot, names: &Names, ignore: &[Ignore]) -> Self {
        let aliases = Aliases::of(snapshot, names);
        let mut groups = BTreeMap::<ObjectId, Group>::new();
        for (object, writes) in snapshot.0.values() {
            let general = |fields: &Fields| aliases.generalize(object, writes, fields, ignore);
            let group = groups.entry(aliases.id_of(object)).or_default();
            group.present.extend((!object.is_gone).then(|| general(&object.fields)));
            group.original.extend(object.original.as_deref().map(general));
            group.counts.created += usize::from(writes.created);
            group.counts.deleted += usize::from(writes.deleted);
            group.is_compared |= writes.wrote || object.is_of_step;

            let is_revision = object.id.is("apps", "ReplicaSet") || object.id.is("apps", "ControllerRevision");
            if is_revision && object.original.is_none() {
                for (owner, _) in object.owners.iter().filter_map(|uid| snapshot.0.get(uid)) {
                    groups.entry(aliases.id_of(owner)).or_default().counts.rollouts += 1;
                }
            }
        }
        Self(groups)
    }
}

impl Group {
    /// The same group in a run that has left it alone.
    pub fn untouched(&self) -> Self {
        Self { present: self.original.clone(), original: self.original.clone(), ..Self::default() }
    }
}

/// Pairs each object on the left with the nearest one on the right that is still free.
pub fn pair_up<'a>(
    left: &'a [Fields],
    right: &'a [Fields],
    distance: impl Fn(&Fields, &Fields) -> usize,
) -> Vec<(&'a Fields, &'a Fields)> {
    /// With thousands of like objects, trying all would take the square of that.
    const MOST_TRIED: usize = 64;
    let mut free: Vec<_> = right.iter().collect();
    let mut unpaired = Vec::new();
    let mut pairs = Vec::new();
    // Equal ones go first, so that none loses its twin to a worse match.
    for one in left {
        match free.iter().position(|other| one == *other) {
            Some(place) => pairs.push((one, free.remove(place))),
            None => unpaired.push(one),
        }
    }
    for one in unpaired {
        let nearest = (0..free.len().min(MOST_TRIED)).min_by_key(|&place| distance(one, free[place]));
        pairs.extend(nearest.map(|place| (one, free.remove(place))));
    }
    pairs
}

#[cfg(test)]
mod tests;
