//! What a Job's status may say, and how it may change.
//!
//! These rules hold a controller that `managedBy` names to the same steps as the built-in one. A rule on what the status
//! says applies only if the write changes something that the rule reads, so an older status that breaks it can stay.

use std::{collections::BTreeSet, ops::RangeInclusive};

use muster_model::Json;
use serde_json::Value;

use super::job_validation::{count_indexes, is_indexed};
use crate::{check::Field, table::time};

const COMPLETE: &str = "Complete";
const FAILED: &str = "Failed";
/// These two settle the outcome, and must come no later than the two above.
const CRITERIA_MET: &str = "SuccessCriteriaMet";
const FAILURE_TARGET: &str = "FailureTarget";

/// One write to a Job's status.
struct Update<'a, 'p> {
    status: Field<'a, 'p>,
    before: &'a Value,
    spec: &'a Value,
}

pub fn validate(status: Field, job: &Value, old: &Value) {
    for name in ["active", "succeeded", "failed", "ready", "terminating"] {
        status.at(name).not_negative();
    }
    let uncounted = status.at("uncountedTerminatedPods");
    let mut seen = BTreeSet::new();
    for list in [uncounted.at("succeeded"), uncounted.at("failed")] {
        for uid in list.each() {
            if uid.is_empty() { uid.invalid("must not be empty") } else { uid.unique(&mut seen) }
        }
    }
    let update = Update { status, before: &old["status"], spec: &job["spec"] };
    update.validate_conditions();
    update.validate_completion_time();
    update.validate_finished();
    update.validate_indexes();
    update.validate_pod_counts();
    update.validate_nothing_is_undone();
    update.validate_criteria_met();
}

fn has_condition(status: &Value, kind: &str, state: &str) -> bool {
    status["conditions"].items().iter().any(|condition| condition["type"] == kind && condition["status"] == state)
}

fn is_finished(status: &Value) -> bool {
    has_condition(status, COMPLETE, "True") || has_condition(status, FAILED, "True")
}

impl Update<'_, '_> {
    fn holds(&self, kind: &str) -> bool {
        has_condition(&self.status, kind, "True")
    }

    fn held(&self, kind: &str) -> bool {
        has_condition(self.before, kind, "True")
    }

    fn flips(&self, kind: &str) -> bool {
        self.holds(kind) != self.held(kind)
    }

    fn changes(&self, name: &str) -> bool {
        self.status[name] != self.before[name]
    }

    /// Whether the Job is finished, and either was not before or has this field changed.
    fn finishes_with(&self, name: &str) -> bool {
        is_finished(&self.status) && (!is_finished(self.before) || self.changes(name))
    }

    fn refuse_conditions(&self, detail: &str) {
        self.status.at("conditions").invalid_unshown(detail);
    }

    fn validate_conditions(&self) {
        for (ending, outcome) in [(FAILED, FAILURE_TARGET), (COMPLETE, CRITERIA_MET)] {
            let is_touched = self.flips(ending) || (ending == COMPLETE && self.flips(outcome));
            if is_touched && self.holds(ending) && !self.holds(outcome) {
                self.refuse_conditions(&format!(
                    "cannot set {ending}=True condition without the {outcome}=true condition"
                ));
            }
        }
        for other in [FAILED, FAILURE_TARGET] {
            if self.holds(COMPLETE) && self.holds(other) && (self.flips(COMPLETE) || self.flips(other)) {
                self.refuse_conditions(&format!("cannot set Complete=True and {other}=true conditions"));
            }
        }
    }

    fn validate_completion_time(&self) {
        let ended = self.status.at("completionTime");
        if self.flips(COMPLETE) || self.changes("completionTime") {
            if self.holds(COMPLETE) {
                ended.need_because("completionTime is required for Complete jobs");
            } else if ended.is_set() {
                ended.invalid("cannot set completionTime when there is no Complete=True condition");
            }
        }
        let is_backwards = time(&ended).zip(time(&self.status["startTime"])).is_some_and(|(end, start)| end < start);
        if is_backwards && (self.changes("startTime") || self.changes("completionTime")) {
            ended.invalid("must be equal to or after `startTime`");
        }
    }

    fn validate_finished(&self) {
        let status = self.status;
        if self.finishes_with("active") && status["active"].int() > 0 {
            status.at("active").invalid("active>0 is invalid for finished job");
        }
        // A suspended Job that needs no completions finishes without ever starting.
        let needs_no_start = self.spec["suspend"].is_true() && self.spec["completions"] == 0;
        if self.finishes_with("startTime") && !needs_no_start {
            status.at("startTime").need_because("startTime is required for finished job");
        }
        let uncounted = status.at("uncountedTerminatedPods");
        if self.finishes_with("uncountedTerminatedPods") && uncounted.entries().next().is_some() {
            uncounted.invalid("must be empty for finished job");
        }
    }

    fn validate_indexes(&self) {
        let completed = self.status.at("completedIndexes");
        let failed = self.status.at("failedIndexes");
        let changes_completed = self.changes("completedIndexes");
        let changes_failed = self.changes("failedIndexes");
        let may_fail_indexes = self.spec["backoffLimitPerIndex"].is_set();
        if changes_completed && completed.is_set() && !is_indexed(self.spec) {
            completed.invalid("cannot set non-empty completedIndexes when non-indexed completion mode");
        }
        if changes_failed && failed.is_set() && !may_fail_indexes {
            failed.invalid("cannot set non-null failedIndexes when backoffLimitPerIndex is null");
        }
        let Some(completions) = self.spec["completions"].as_i64() else { return };
        let [completed_count, failed_count] = [completed, failed].map(|list| count_indexes(list.str(), completions));
        if changes_completed && let Err(why) = &completed_count {
            completed.invalid(&format!("error parsing completedIndexes: {why}"));
        }
        if changes_failed
            && may_fail_indexes
            && let Err(why) = &failed_count
        {
            failed.invalid(&format!("error parsing failedIndexes: {why}"));
        }
        if (changes_completed || changes_failed)
            && completed_count.and(failed_count).is_ok()
            && let Some(index) = first_shared_index(completed.str(), failed.str())
        {
            failed.invalid(&format!("failedIndexes and completedIndexes overlap at index: {index}"));
        }
    }

    fn validate_pod_counts(&self) {
        let status = self.status;
        if self.finishes_with("terminating") && status["terminating"].int() > 0 {
            status.at("terminating").invalid("terminating>0 is invalid for finished job");
        }
        let has_too_many_ready = status["ready"].is_set() && status["ready"].int() > status["active"].int();
        if has_too_many_ready && (self.changes("ready") || self.changes("active")) {
            status.at("ready").invalid("cannot set more ready pods than active");
        }
    }

    fn validate_nothing_is_undone(&self) {
        let status = self.status;
        for kind in [FAILED, COMPLETE, FAILURE_TARGET] {
            if self.held(kind) && !self.holds(kind) {
                self.refuse_conditions(&format!("cannot disable the terminal {kind}=True condition"));
            }
        }
        status.at("failed").at_least(self.before["failed"].int(), "cannot decrease the failed counter");
        // An elastic Job that is scaled down forgets the indexes that it no longer has.
        if !is_indexed(self.spec) || self.spec["completions"] != self.spec["parallelism"] {
            status.at("succeeded").at_least(self.before["succeeded"].int(), "cannot decrease the succeeded counter");
        }
        if let Some(ended) = status.some("completionTime").filter(|_| self.before["completionTime"].is_set()) {
            ended.immutable(&self.before["completionTime"]);
        }
        let is_resuming = self.held("Suspended") && has_condition(&status, "Suspended", "False");
        let may_start_anew = self.spec["suspend"].is_true() || is_resuming;
        if self.before["startTime"].is_set() && self.changes("startTime") && !may_start_anew {
            status.at("startTime").required("startTime cannot be removed for unsuspended job");
        }
    }

    fn validate_criteria_met(&self) {
        for other in [FAILED, FAILURE_TARGET] {
            if self.holds(CRITERIA_MET) && self.holds(other) {
                self.refuse_conditions(&format!("cannot set SuccessCriteriaMet=True and {other}=true conditions"));
            }
        }
        if self.spec["successPolicy"].is_set() && self.holds(COMPLETE) && !self.holds(CRITERIA_MET) {
            self.refuse_conditions(
                "cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
            );
        }
        match (self.held(CRITERIA_MET), self.holds(CRITERIA_MET)) {
            (true, false) => self.refuse_conditions("cannot disable the SuccessCriteriaMet=True condition"),
            (false, true) if self.held(COMPLETE) => {
                self.refuse_conditions(
                    "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
                );
            }
            _ => {}
        }
    }
}

/// The intervals of a well-formed text such as `1,3-5`, which come in rising order.
fn intervals(text: &str) -> impl Iterator<Item = RangeInclusive<i64>> {
    text.split(',').filter_map(|interval| {
        let (first, last) = interval.split_once('-').unwrap_or((interval, interval));
        Some(first.parse().ok()?..=last.parse().ok()?)
    })
}

fn first_shared_index(one: &str, other: &str) -> Option<i64> {
    let mut others = intervals(other).peekable();
    intervals(one).find_map(|interval| {
        while others.next_if(|other| other.end() < interval.start()).is_some() {}
        let other = others.peek().filter(|other| other.start() <= interval.end())?;
        Some(*interval.start().max(other.start()))
    })
}
