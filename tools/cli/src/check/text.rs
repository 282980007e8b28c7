//! The report for people. Each finding reads like a bug report.

use muster_check::{Difference, Finding, Progress, Report};
use muster_model::Json;
use serde_json::Value;

use super::Filed;
use crate::terminal::{self, plain};

const MOST_DIFFERENCES: usize = 6;
const MOST_OTHER_RUNS: usize = 3;

pub fn progress(Progress { done, planned, runs, failed }: Progress) -> String {
    match planned {
        0 => format!("Clean runs: {runs} made"),
        _ => format!("Runs with faults: {done} of {planned}, {failed} failed"),
    }
}

pub(super) fn print(report: &Report, filed: &[Filed]) {
    if !report.role.is_empty() {
        let roles: Vec<_> = report.role.iter().map(role_as_yaml).collect();
        terminal::say(&format!("# The smallest role that these runs needed\n{}", roles.join("---\n")));
    }
    for (filed, number) in filed.iter().zip(1..) {
        terminal::say_verdict(&format!("{number}. {}: {}", filed.finding.check, filed.finding.message), false);
        terminal::say("");
        for line in details(filed) {
            terminal::say(format!("   {line}").trim_end());
        }
        terminal::say("");
    }
    for note in &report.notes {
        terminal::say(&format!("note: {}", plain(note)));
    }
    let verdict = match filed.len() {
        0 => "PASS: no finding".into(),
        1 => "FAIL: 1 finding".into(),
        count => format!("FAIL: {count} findings"),
    };
    let took = report.took.as_secs_f64();
    let median = report.median_run.as_secs_f64();
    let summary = format!("{verdict} in {} runs and {took:.0} s. The median run took {median:.1} s.", report.runs);
    terminal::say_verdict(&summary, filed.is_empty());
}

/// With each rule on one line, where the usual YAML would take ten.
fn role_as_yaml(role: &Value) -> String {
    let mut head = role.clone();
    let rule = |rule: &Value| {
        let lists: Vec<_> = rule.entries().map(|(name, list)| format!("{name}: {list}")).collect();
        format!("- {{{}}}\n", lists.join(", ").replace("\",\"", "\", \""))
    };
    let rules: String = head.unset("rules").items().iter().map(rule).collect();
    format!("{}rules:\n{rules}", muster_manifest::to_yaml(&head))
}

/// The lines below a finding's message. No text from the operator can add a line of its own.
pub(super) fn details(Filed { finding, replay, trace }: &Filed) -> Vec<String> {
    let mut lines = vec![finding.done.clone(), String::new()];
    lines.extend(diff(finding));
    lines.push(String::new());
    if !finding.remark.is_empty() {
        lines.extend(finding.remark.lines().map(String::from));
        lines.push(String::new());
    }
    lines.push(format!("Usual cause: {}", finding.cause));
    lines.push(format!("Usual fix:   {}", finding.fix));
    lines.extend(finding.also_in.iter().take(MOST_OTHER_RUNS).map(|done| format!("Also:        {done}")));
    if finding.also_in.len() > MOST_OTHER_RUNS {
        lines.push(format!("Also:        in {} more runs.", finding.also_in.len() - MOST_OTHER_RUNS));
    }
    lines.extend(trace.iter().map(|path| format!("Trace:       {}", path.display())));
    lines.push(format!("Replay:      {replay}"));
    lines.iter().map(|line| plain(line)).collect()
}

fn diff(finding: &Finding) -> Vec<String> {
    let [expected_side, actual_side] = finding.sides;
    let mut lines = vec![format!("--- {expected_side}"), format!("+++ {actual_side}")];
    let shown = &finding.differences[..finding.differences.len().min(MOST_DIFFERENCES)];
    for of_one_object in shown.chunk_by(|one, next| one.object == next.object) {
        lines.push(format!("  {}", of_one_object[0].object));
        for Difference { field, expected, actual, .. } in of_one_object {
            let label = if field.is_empty() { String::new() } else { format!("{field}: ") };
            lines.extend(expected.iter().map(|value| format!("-   {label}{value}")));
            lines.extend(actual.iter().map(|value| format!("+   {label}{value}")));
        }
    }
    if finding.differences.len() > shown.len() {
        lines.push(format!("  and {} more, which the trace has", finding.differences.len() - shown.len()));
    }
    lines
}
