//! What the clean runs had at the end of one phase, and how another run differs from that.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Counts, Group, Masks, Outcome, pair_up};
use crate::{
    fields::{FieldChange, Fields, ObjectId, diff},
    secrets::Secrets,
    trouble::{Difference, Symptom},
};

/// Shorter values can be equal in every clean run by chance.
const SHORTEST_LINKED_VALUE: usize = 8;

pub struct Expected {
    /// Each group as each clean run had it.
    groups: BTreeMap<ObjectId, Vec<Group>>,
    /// Pairs of fields that differ from run to run, and are equal to each other in every one. A password that is kept
    /// in two Secrets is such a pair.
    links: Vec<[(ObjectId, String); 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// The objects, and how many were created and deleted.
    Whole,
    /// Only the objects. With a stale cache, a correct operator may make a child of a deleted owner, which is collected.
    StateOnly,
    /// Only the objects, apart from what rightly depends on the way there: generations, and claims that are kept.
    ByAnotherPath,
}

impl Expected {
    /// Also adds to `masks`, which all phases share.
    pub fn learn(outcomes: &[Outcome], masks: &mut Masks) -> Self {
        let mut groups = BTreeMap::new();
        for (id, group) in outcomes.iter().flat_map(|outcome| &outcome.0) {
            let sample = |outcome: &Outcome| outcome.0.get(id).cloned().unwrap_or_else(|| group.untouched());
            groups.entry(id.clone()).or_insert_with(|| outcomes.iter().map(sample).collect::<Vec<_>>());
        }
        for (id, samples) in groups.iter().filter(|(_, samples)| is_compared(samples)) {
            masks.learn(id, samples);
        }
        let links = find_links(&groups, masks);
        Self { groups, links }
    }

    /// `expected` in each difference is what the clean runs have.
    pub fn differences(&self, actual: &Outcome, how: Comparison, masks: &Masks, secrets: &Secrets) -> Vec<Difference> {
        let mut differences = Vec::new();
        for id in self.groups.keys().chain(actual.0.keys()).collect::<BTreeSet<_>>() {
            let (samples, group) = match (self.groups.get(id), actual.0.get(id)) {
                (Some(samples), Some(group)) => (samples.clone(), group.clone()),
                (Some(samples), None) => (samples.clone(), samples.first().map(Group::untouched).unwrap_or_default()),
                (None, Some(group)) => (vec![group.untouched()], group.clone()),
                (None, None) => continue,
            };
            if !group.is_compared && !is_compared(&samples) {
                continue;
            }
            let is_kept_claim = how == Comparison::ByAnotherPath && id.is("", "PersistentVolumeClaim");
            match wrong_number(id, &samples, &group) {
                Some(missing) if missing.symptom == Symptom::Missing && is_kept_claim => {}
                Some(difference) => differences.push(difference),
                None => {
                    let changes = changed_fields(id, &samples, &group, how, masks);
                    differences
                        .extend(changes.iter().map(|it| Difference::of_field(Symptom::FieldDiffers, id, it, secrets)));
                    if how == Comparison::Whole {
                        differences.extend(higher_counts(id, &samples, &group));
                    }
                }
            }
        }
        differences.extend(self.broken_links(actual));
        differences
    }

    fn broken_links(&self, actual: &Outcome) -> impl Iterator<Item = Difference> {
        let value = |(id, field): &(ObjectId, String)| only_value(actual.0.get(id)?, field);
        let broken =
            self.links.iter().filter(move |[one, other]| value(one).zip(value(other)).is_some_and(|(a, b)| a != b));
        broken.map(|[(id, field), (other_id, other_field)]| Difference {
            field: field.clone(),
            ..Difference::of_object(
                Symptom::OutOfStep,
                id,
                format!("the same as {other_field} of {other_id}"),
                "another value",
            )
        })
    }
}

fn is_compared(samples: &[Group]) -> bool {
    samples.iter().any(|sample| sample.is_compared)
}

fn only_value<'a>(group: &'a Group, field: &str) -> Option<&'a Value> {
    let [fields] = group.present.as_slice() else { return None };
    fields.get(field)
}

fn find_links(groups: &BTreeMap<ObjectId, Vec<Group>>, masks: &Masks) -> Vec<[(ObjectId, String); 2]> {
    let mut by_values = BTreeMap::<Vec<&str>, Vec<(ObjectId, String)>>::new();
    for (id, field) in masks.fields().filter(|(id, field)| masks.varies(id, field)) {
        let Some(samples) = groups.get(id) else { continue };
        let value = |sample| only_value(sample, field)?.as_str().filter(|text| text.len() >= SHORTEST_LINKED_VALUE);
        let Some(values) = samples.iter().map(value).collect::<Option<Vec<_>>>() else { continue };
        // Numbers, such as times and revisions, can be equal only because they were taken at one moment.
        if !values.iter().all(|value| value.parse::<f64>().is_ok()) {
            by_values.entry(values).or_default().push((id.clone(), field.clone()));
        }
    }
    by_values.values().flat_map(|equal| equal.windows(2).map(|pair| [pair[0].clone(), pair[1].clone()])).collect()
}

fn wrong_number(id: &ObjectId, samples: &[Group], group: &Group) -> Option<Difference> {
    let numbers = samples.iter().map(|sample| sample.present.len());
    let (fewest, most) = numbers.clone().min().zip(numbers.max())?;
    let words = |number| match number {
        0 => "does not exist".into(),
        1 => "1 exists".into(),
        _ => format!("{number} exist"),
    };
    match group.present.len() {
        number if number < fewest => Some(Difference::of_object(Symptom::Missing, id, words(fewest), words(number))),
        number if number > most => Some(Difference::of_object(Symptom::Extra, id, words(most), words(number))),
        _ => None,
    }
}

/// The changes from whichever clean run is nearest.
fn changed_fields(id: &ObjectId, samples: &[Group], group: &Group, how: Comparison, masks: &Masks) -> Vec<FieldChange> {
    let changes = |clean: &Fields, actual: &Fields| {
        let mut changes = diff(clean, actual);
        changes.retain(|change| !masks.hides(id, change));
        if how == Comparison::ByAnotherPath {
            changes.retain(|change| !change.field.to_ascii_lowercase().contains("generation"));
        }
        changes
    };
    let from_sample = |sample: &Group| -> Vec<_> {
        let pairs = pair_up(&sample.present, &group.present, |clean, actual| changes(clean, actual).len());
        pairs.into_iter().flat_map(|(clean, actual)| changes(clean, actual)).collect()
    };
    let alike = samples.iter().filter(|sample| sample.present.len() == group.present.len());
    alike.map(from_sample).min_by_key(Vec::len).unwrap_or_default()
}

fn higher_counts(id: &ObjectId, samples: &[Group], group: &Group) -> Vec<Difference> {
    let higher = |symptom, verb: &str, count: fn(&Counts) -> usize| {
        let most = samples.iter().map(|sample| count(&sample.counts)).max()?;
        let words = |number| match number {
            0 => format!("is never {verb}"),
            1 => format!("is {verb} once"),
            _ => format!("is {verb} {number} times"),
        };
        let number = count(&group.counts);
        (number > most).then(|| Difference::of_object(symptom, id, words(most), words(number)))
    };
    let all = [
        higher(Symptom::CreatedMore, "created", |counts| counts.created),
        higher(Symptom::DeletedMore, "deleted", |counts| counts.deleted),
        higher(Symptom::RolledMore, "rolled out", |counts| counts.rollouts),
    ];
    all.into_iter().flatten().collect()
}
