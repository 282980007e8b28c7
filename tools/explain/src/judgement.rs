//! The one judgement of an object's health, which `tree`, `why`, the dashboard and `rehearse` share.
//!
//! An object's own status does not tell all: a Service that selects nothing looks like any other. So its state is joined
//! with its flaws, which are the faults that show only beside other objects. `why` reports the same flaws as causes.

use std::borrow::Cow;

use crate::{
    CauseKind, Explainer, Health, Object, State,
    causes::{Inquiry, Weight},
};

/// What a flaw adds to a state's text.
fn in_short(kind: CauseKind) -> &'static str {
    match kind {
        CauseKind::NoEndpoints => "no endpoints",
        CauseKind::UnknownPort => "unknown port",
        CauseKind::MissingService => "missing Service",
        CauseKind::MissingRole => "missing role",
        CauseKind::EmptyBudget => "selects nothing",
        CauseKind::OverlappingSelectors => "selector overlaps",
        CauseKind::AutoscalerOnReplicaSet => "aims at a ReplicaSet",
        CauseKind::PodDefect => "faulty spec",
        _ => "new Pods cannot run",
    }
}

impl<'a> Explainer<'a> {
    /// The object's health, and its state in a few words. Prefer it to [`Object::state`], which reads only the status.
    pub fn state(&self, object: &'a Object) -> Cow<'a, State> {
        let own = object.state();
        if Inquiry::new(self).is_held_up(object) {
            return Cow::Owned(State { health: Health::Failing, ..own.clone() });
        }
        let flaws = Inquiry::new(self).flaws(object);
        let Some(worst) = flaws.iter().min_by_key(|flaw| flaw.weight) else { return Cow::Borrowed(own) };
        let health = match worst.weight {
            Weight::Fault | Weight::Conflict => Health::Failing,
            Weight::Symptom | Weight::Passing => Health::Progressing,
            Weight::Remark => return Cow::Borrowed(own),
        };
        let remark = in_short(worst.cause.kind);
        let text = if own.text.is_empty() { remark.into() } else { format!("{}, {remark}", own.text) };
        Cow::Owned(State { health: health.max(own.health), text, ..own.clone() })
    }
}
