//! The result of a check. Runs that fail for one cause make one finding.

mod advice;
mod permissions;
mod wording;

use std::{collections::BTreeSet, rc::Rc, time::Duration};

pub use permissions::Permissions;
use serde::Serialize;
use serde_json::Value;
pub use wording::sentence_of;

use crate::{
    Check, Scenario,
    baseline::Baseline,
    run::Run,
    trouble::{Difference, Symptom, Trouble},
};

pub struct Report {
    pub runs: usize,
    pub took: Duration,
    pub median_run: Duration,
    /// The checks for which at least one run was made.
    pub checks_made: BTreeSet<Check>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// The smallest ClusterRole and Roles that allow all that the operator asked for.
    pub role: Vec<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub check: Check,
    pub object: String,
    pub message: String,
    /// What the run did.
    pub done: String,
    pub differences: Vec<Difference>,
    /// What the two sides of each difference are, such as `clean run` and `this run`.
    pub sides: [&'static str; 2],
    /// Whatever else is known, such as that a touch heals it. It may be empty.
    pub remark: String,
    pub cause: &'static str,
    pub fix: &'static str,
    /// What other runs did that failed in the same way.
    pub also_in: Vec<String>,
    #[serde(skip)]
    pub(crate) run: Rc<Run>,
    #[serde(skip)]
    pub(crate) clean_run: Option<Rc<Run>>,
}

impl Finding {
    /// What `--replay` takes to repeat its run.
    pub fn scenario(&self) -> &Scenario {
        &self.run.scenario
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.run.recording.secrets.hide_in(text)
    }
}

/// A run that has failed a check for certain.
pub struct Evidence {
    pub check: Check,
    pub trouble: Trouble,
    pub run: Rc<Run>,
}

pub fn findings(mut evidence: Vec<Evidence>, baseline: Option<&Baseline>) -> Vec<Finding> {
    // The run with the fewest differences shows a cause most plainly.
    evidence.sort_by_cached_key(|it| (it.check, it.trouble.differences.len(), it.run.scenario.clone()));
    let mut groups: Vec<(Evidence, Vec<String>)> = Vec::new();
    for next in evidence {
        match groups.iter_mut().find(|(first, _)| has_same_cause(first, &next)) {
            Some((_, also_in)) => also_in.push(wording::what_was_done(&next)),
            None => groups.push((next, Vec::new())),
        }
    }
    groups.into_iter().map(|(first, also_in)| finding_of(first, also_in, baseline)).collect()
}

/// Two runs of one check have one cause if the second has all the differences of the first, or if they are the same fault
/// in different steps, or on different objects of one kind with the same harm.
fn has_same_cause(first: &Evidence, next: &Evidence) -> bool {
    let is_same_fault = match (&first.run.scenario, &next.run.scenario) {
        (Scenario::Relist(_), Scenario::Relist(_)) => true,
        (Scenario::Write(one, fault), Scenario::Write(other, other_fault)) => {
            let is_same_object = one.namespace == other.namespace && one.name == other.name && one.nth == other.nth;
            let is_alike = fault == other_fault && one.verb == other.verb && one.resource == other.resource;
            is_alike && (is_same_object || harm_of(first) == harm_of(next))
        }
        _ => false,
    };
    let fails_alike = first.trouble.is_about_outcome() == next.trouble.is_about_outcome();
    let includes_first = first.trouble.places().is_subset(&next.trouble.places());
    first.check == next.check && (includes_first || (is_same_fault && fails_alike && first.check != Check::Permissions))
}

/// Each symptom with the kind and the field that it is about, whichever object has it.
fn harm_of(evidence: &Evidence) -> BTreeSet<(Symptom, Option<&str>, &str)> {
    let differences = evidence.trouble.differences.iter();
    differences.map(|it| (it.symptom, it.object.split(' ').next(), it.field.as_str())).collect()
}

fn finding_of(evidence: Evidence, also_in: Vec<String>, baseline: Option<&Baseline>) -> Finding {
    let advice = advice::advice(&evidence);
    let clean_run = baseline.and_then(|baseline| baseline.runs.first());
    Finding {
        check: evidence.check,
        object: wording::leading(&evidence.trouble).map(|first| first.object.clone()).unwrap_or_default(),
        message: wording::message(&evidence),
        done: wording::what_was_done(&evidence),
        sides: wording::sides(&evidence),
        remark: wording::remark(&evidence),
        cause: advice.cause,
        fix: advice.fix,
        also_in,
        differences: evidence.trouble.differences,
        clean_run: clean_run.filter(|_| evidence.run.scenario != Scenario::Clean).cloned(),
        run: evidence.run,
    }
}
