//! The fields that differ between clean runs, and so say nothing about a fault.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Group, names::shared_prefixes, pair_up};
use crate::fields::{FieldChange, Fields, ObjectId, diff};

#[derive(Default)]
pub struct Masks(BTreeMap<ObjectId, Mask>);

#[derive(Default)]
struct Mask {
    /// The fields that must be there, with any value.
    varying: BTreeSet<String>,
    /// The fields that only some runs have.
    optional: BTreeSet<String>,
    /// The paths below which keys are made up, so that each run has fields there that no other has.
    made_up: BTreeSet<String>,
    /// The numbers that vary, or the list items that hold them. These may be absent, since operators often omit a zero.
    counts: BTreeSet<String>,
}

/// The list item that a field is directly in, such as `ports[web]` for `ports[web].count`, or else the field itself.
fn holder_of(field: &str) -> &str {
    field.rsplit_once('.').map(|(parent, _)| parent).filter(|parent| parent.ends_with(']')).unwrap_or(field)
}

impl Masks {
    /// Takes in one group, as each clean run had it at the end of one phase.
    pub fn learn(&mut self, id: &ObjectId, samples: &[Group]) {
        let Some((first, others)) = samples.split_first() else { return };
        for other in others {
            for (one, other) in pair_up(&first.present, &other.present, |one, other| diff(one, other).len()) {
                self.learn_from_pair(id, one, other);
            }
        }
    }

    fn learn_from_pair(&mut self, id: &ObjectId, one: &Fields, other: &Fields) {
        let mut own = [Vec::new(), Vec::new()];
        let changes = diff(one, other);
        for change in &changes {
            let mask = self.0.entry(id.clone()).or_default();
            if change.before.is_some() && change.after.is_some() {
                mask.varying.insert(change.field.clone());
                if change.after.as_ref().is_some_and(Value::is_number) {
                    mask.counts.insert(holder_of(&change.field).to_owned());
                }
            } else {
                mask.optional.insert(change.field.clone());
                own[usize::from(change.after.is_some())].push(&change.field);
            }
        }
        if let Some(mask) = self.0.get_mut(id) {
            // Keys that are made up stand in brackets, or else directly in a map such as `data`.
            let is_map = |prefix: &String| prefix.contains('[') || prefix == "data.";
            mask.made_up.extend(shared_prefixes(&own).into_iter().filter(is_map));
        }
    }

    pub fn hides(&self, id: &ObjectId, change: &FieldChange) -> bool {
        let Some(mask) = self.0.get(id) else { return false };
        if mask.optional.contains(&change.field) {
            return true;
        }
        match (&change.before, &change.after) {
            (Some(_), Some(_)) => mask.varying.contains(&change.field),
            (None, _) => mask.made_up.iter().any(|prefix| change.field.starts_with(prefix)),
            (Some(_), None) => mask.counts.contains(holder_of(&change.field)),
        }
    }

    pub fn varies(&self, id: &ObjectId, field: &str) -> bool {
        self.0.get(id).is_some_and(|mask| mask.varying.contains(field))
    }

    pub fn fields(&self) -> impl Iterator<Item = (&ObjectId, &String)> {
        self.0.iter().flat_map(|(id, mask)| mask.varying.union(&mask.optional).map(move |field| (id, field)))
    }
}
