//! What a report says beside its findings: what was masked, left out or not certain.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Check, Config, Scenario, baseline::Baseline, run::deletable_namespaces, trouble::Trouble};

pub const ALL_RIGHTS: &str =
    "A request was forbidden, so the later runs had every right. That shows all that is missing.";
pub const UNSETTLED: &str = "The other checks were not made, since they compare with an operator at rest. --ignore lets them pass over a field.";
pub const ONE_AT_A_TIME: &str = "The operator exited beside another copy of itself, so the runs went one at a time. \
                                 Write {port} or {port:NAME} in the command for each port that it listens on.";

const MOST_NAMED: usize = 5;

/// Such as `a, b and 7 more`.
fn some_of(all: impl IntoIterator<Item = impl ToString>) -> String {
    let all: Vec<_> = all.into_iter().map(|one| one.to_string()).collect();
    match all.split_at_checked(MOST_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => all.join(", "),
    }
}

pub fn of_budget(left_out: &BTreeMap<Check, usize>, planned: usize) -> Option<String> {
    let total: usize = left_out.values().sum();
    let by_check: Vec<_> = left_out.iter().map(|(check, count)| format!("{count} of {check}")).collect();
    (total > 0).then(|| format!("The budget left out {total} of {planned} runs: {}.", by_check.join(", ")))
}

pub fn of_single_showing(scenario: &Scenario, trouble: &Trouble) -> String {
    let what = trouble.differences.first().map(crate::report::sentence_of).unwrap_or_default();
    format!("Seen once and not in a rerun, so perhaps a race: {what}. Try --replay {scenario}")
}

pub fn of_runs(missed: usize, exited: &[Scenario]) -> Vec<String> {
    let mut notes = Vec::new();
    if missed > 0 {
        notes
            .push(format!("In {missed} of the runs the operator did not make the write that the fault was meant for."));
    }
    if !exited.is_empty() {
        notes.push(format!("The operator exited, was started again and did its work, in {}.", some_of(exited)));
    }
    notes
}

pub fn of_baseline(config: &Config, baseline: &Baseline) -> Vec<String> {
    let mut notes = Vec::new();
    if baseline.runs.iter().all(|run| run.recording.effective_writes().next().is_none()) {
        notes.push(
            "The operator changed nothing in the clean runs, so there was little to check. See the steps.".into(),
        );
    }
    let noise = baseline.noise.borrow();
    let learned = baseline.masks.fields().map(|(object, field)| (object.to_string(), field));
    let masked = learned.chain(noise.iter().map(|(_, object, field)| (object.clone(), field)));
    let masked: BTreeSet<_> = masked.map(|(object, field)| format!("{object} {field}").trim_end().to_owned()).collect();
    if !masked.is_empty() {
        notes.push(format!("Masked, since they differ between runs that should be alike: {}.", some_of(masked)));
    }
    if config.has(Check::Path) && config.steps.len() < 2 {
        notes.push("`path` was not checked: it needs two steps.".into());
    }
    if config.has(Check::Cleanup) && deletable_namespaces(config).is_empty() {
        notes.push(
            "No namespace was deleted. For that, put the steps in one that has none of the operator's rights.".into(),
        );
    }
    if (config.has(Check::Lag) || config.has(Check::Relist)) && !baseline.has_watches() {
        notes.push("`lag` and `relist` were not checked: the operator watches nothing.".into());
    }
    notes
}
