//! The report as a JUnit test suite: a case for each finding, and one for each workload that has none.

use super::{headline, is_of_note};
use crate::{
    junit::{self, Case, Failure},
    rehearse::findings::Judgement,
};

pub fn of(judgement: &Judgement) -> anyhow::Result<String> {
    let mut cases = Vec::new();
    for finding in &judgement.findings {
        let failure = Failure {
            kind: finding.kind.clone(),
            message: finding.sentence(),
            advice: format!("Fix: {}", finding.fix),
        };
        let place = finding.place.as_ref().map(|place| (place.file.clone(), place.line));
        cases.push(Case { name: finding.object.to_string(), place, failure: Some(failure) });
    }
    for workload in judgement.outcome.workloads.iter().filter(|workload| is_of_note(workload)) {
        if !judgement.findings.iter().any(|finding| finding.object == workload.id) {
            cases.push(Case { name: workload.id.to_string(), place: None, failure: None });
        }
    }
    // Some CI systems take a suite with no case for a failure.
    if cases.is_empty() {
        cases.push(Case { name: headline(judgement), place: None, failure: None });
    }
    junit::suite("muster rehearse", &cases, &judgement.notes)
}
