//! The report for programs.

use std::collections::BTreeSet;

use muster_model::Name;
use muster_rehearsal::{Id, Workload};
use serde::Serialize;
use serde_json::Number;

use crate::rehearse::{
    bounds::Violation,
    findings::{Finding, Judgement, Verdict},
    release::ObjectChange,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    verdict: Verdict,
    findings: &'a [Finding],
    changes: &'a [ObjectChange],
    workloads: Vec<Row<'a>>,
    violations: &'a [Violation],
    webhooks_not_asked: &'a BTreeSet<Name>,
    notes: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(flatten)]
    id: &'a Id,
    min_available: i64,
    peak_pods: i64,
    seconds: Number,
    cause: Option<&'a str>,
}

pub fn of(
    Judgement { verdict, findings, changes, violations, notes, outcome }: &Judgement,
) -> serde_json::Result<String> {
    let workloads = outcome.workloads.iter().map(row).collect();
    let webhooks_not_asked = &outcome.webhooks_not_asked;
    serde_json::to_string_pretty(&Report {
        verdict: *verdict,
        findings,
        changes,
        workloads,
        violations,
        webhooks_not_asked,
        notes,
    })
}

fn row(Workload { id, min_available, peak_pods, took, cause, .. }: &Workload) -> Row<'_> {
    let seconds = match took.subsec_millis() {
        0 => None,
        _ => Number::from_f64(took.as_millis() as f64 / 1000.0),
    };
    Row {
        id,
        min_available: *min_available,
        peak_pods: *peak_pods,
        seconds: seconds.unwrap_or_else(|| took.as_secs().into()),
        cause: cause.as_ref().map(|cause| cause.message.as_str()),
    }
}
