//! What can be wrong with a run.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    fields::{FieldChange, ObjectId},
    scenario::Phase,
    secrets::Secrets,
};

#[derive(Clone, Debug)]
pub struct Trouble {
    pub phase: Phase,
    /// There is at least one, and the one that says most comes first.
    pub differences: Vec<Difference>,
}

/// One way in which a run was not as it should be. Its texts hold no Secret's value.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    #[serde(skip)]
    pub symptom: Symptom,
    pub object: String,
    /// Empty if it is about the whole object. The two values are then words, such as `1 exists`.
    pub field: String,
    /// `None` stands for a field that is absent.
    pub expected: Option<String>,
    pub actual: Option<String>,
}

/// In order of how much each says about a bug's cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    Exited,
    Forbidden,
    StepRefused,
    RewritesForEver,
    RepeatsRefusal,
    HeldByFinalizer,
    LeftBehind,
    Extra,
    Missing,
    CreatedMore,
    DeletedMore,
    RolledMore,
    /// Two fields that are equal in every clean run are not.
    OutOfStep,
    FieldDiffers,
}

/// What a difference is about, apart from its values. Two runs that have the same ones show the same bug.
pub type Place = (Symptom, String, String);

impl Difference {
    pub(crate) fn of_object(
        symptom: Symptom,
        object: impl ToString,
        expected: impl ToString,
        actual: impl ToString,
    ) -> Self {
        let object = object.to_string();
        Self {
            symptom,
            object,
            field: String::new(),
            expected: Some(expected.to_string()),
            actual: Some(actual.to_string()),
        }
    }

    pub(crate) fn of_field(symptom: Symptom, object: &ObjectId, change: &FieldChange, secrets: &Secrets) -> Self {
        let show = |value: &serde_json::Value| secrets.show(object, &change.field, value);
        Self {
            symptom,
            object: object.to_string(),
            field: change.field.clone(),
            expected: change.before.as_ref().map(show),
            actual: change.after.as_ref().map(show),
        }
    }

    pub(crate) fn place(&self) -> Place {
        (self.symptom, self.object.clone(), self.field.clone())
    }
}

impl Trouble {
    /// `None` if there is no difference.
    pub fn of(phase: Phase, mut differences: Vec<Difference>) -> Option<Self> {
        // A status mostly reports a fault that lies elsewhere.
        differences.sort_by_key(|difference| (difference.symptom, difference.field.starts_with("status")));
        (!differences.is_empty()).then_some(Self { phase, differences })
    }

    pub fn places(&self) -> BTreeSet<Place> {
        self.differences.iter().map(Difference::place).collect()
    }

    /// The part of it that another run has shown too.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let places = other.places();
        let shared = self.differences.iter().filter(|difference| places.contains(&difference.place()));
        Self::of(self.phase, shared.cloned().collect())
    }

    pub fn has(&self, symptom: Symptom) -> bool {
        self.differences.iter().any(|difference| difference.symptom == symptom)
    }

    pub fn is_only_in_statuses(&self) -> bool {
        self.differences.iter().all(|it| it.symptom == Symptom::FieldDiffers && it.field.starts_with("status."))
    }

    /// Whether the operator went quiet with the wrong outcome, as against never going quiet.
    pub fn is_about_outcome(&self) -> bool {
        self.differences.iter().all(|difference| difference.symptom >= Symptom::HeldByFinalizer)
    }
}
