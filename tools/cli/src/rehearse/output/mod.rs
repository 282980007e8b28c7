//! The result, for people and for programs.

mod json;
mod junit;
mod markdown;
mod plot;
mod text;

use std::time::Duration;

use muster_rehearsal::Workload;

use super::{
    findings::{Judgement, Verdict},
    flags::Format,
    release::{Action, ObjectChange},
};
use crate::terminal;

/// So many of an object's changed fields are named.
const FIELDS: usize = 3;
const WORKLOAD_HEADING: [&str; 5] = ["Workload", "Min available", "Peak Pods", "Time", "Result"];

pub fn print(judgement: &Judgement, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => text::print(judgement),
        Format::Json => terminal::say(&json::of(judgement)?),
        Format::Markdown => terminal::say(&markdown::of(judgement)),
        Format::Junit => terminal::say(&junit::of(judgement)?),
    }
    Ok(())
}

/// Such as `complete in 40s, with a broken bound`.
fn headline(judgement: &Judgement) -> String {
    let end = time(judgement.outcome.end);
    let verdict = match judgement.verdict {
        Verdict::Complete => format!("complete in {end}"),
        Verdict::Broken => "broken".into(),
        Verdict::Stuck => format!("stuck after {end}"),
        Verdict::Refused => "refused".into(),
    };
    match judgement.violations.len() {
        0 => verdict,
        1 => format!("{verdict}, with a broken bound"),
        count => format!("{verdict}, with {count} broken bounds"),
    }
}

fn is_of_note(workload: &Workload) -> bool {
    workload.is_touched || workload.cause.is_some()
}

fn workload_row(workload: &Workload) -> [String; 5] {
    let result = match workload {
        Workload { is_stuck: true, .. } => "stuck",
        Workload { is_removed: true, .. } => "removed",
        Workload { cause: Some(_), .. } => "unsettled, as before",
        Workload { is_touched: true, .. } => "complete",
        _ => "unchanged",
    };
    let Workload { id, min_available, peak_pods, took, .. } = workload;
    [id.to_string(), min_available.to_string(), peak_pods.to_string(), time(*took), result.into()]
}

/// What happens to an object, and the fields to name after that. If Pods restart, those are the template's.
fn describe(change: &ObjectChange) -> (String, Vec<String>) {
    let of_template = change.fields.iter().filter_map(|field| field.strip_prefix("spec.template."));
    let of_template: Vec<_> = of_template.map(|field| format!("template.{field}")).collect();
    let restarts = if of_template.is_empty() { 0 } else { change.restarted_pods };
    let (what, mut fields) = match (change.action, restarts) {
        (Action::Created, _) => ("created".into(), Vec::new()),
        (Action::Removed, _) => ("removed".into(), Vec::new()),
        (Action::Hook, _) => ("run as a hook".into(), Vec::new()),
        (Action::Changed, 0) => ("changed".into(), change.fields.clone()),
        (Action::Changed, 1) => ("1 Pod restarts".into(), of_template),
        (Action::Changed, count) => (format!("{count} Pods restart"), of_template),
    };
    // A chart's version is in every object's labels, and says the least.
    fields.sort_by_key(|field| field.contains("metadata.labels"));
    if fields.len() > FIELDS + 1 {
        let left_out = fields.drain(FIELDS..).count();
        fields.push(format!("and {left_out} more"));
    }
    (what, fields)
}

/// The changes, with those that matter most first.
fn by_weight(changes: &[ObjectChange]) -> Vec<&ObjectChange> {
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|change| {
        let is_relabelled =
            change.action == Action::Changed && change.fields.iter().all(|it| it.starts_with("metadata.labels"));
        (change.action != Action::Removed, change.restarted_pods == 0, is_relabelled, change.action == Action::Hook)
    });
    changes
}

/// As Go writes a duration, to the millisecond: `1h2m3.5s`.
pub fn time(time: Duration) -> String {
    let hours = time.as_secs() / 3600;
    let minutes = time.as_secs() / 60 % 60;
    let millis = time.as_millis() % 60_000;
    let part = |count, unit| if count > 0 { format!("{count}{unit}") } else { String::new() };
    let seconds = (millis > 0 || hours + minutes == 0).then(|| format!("{}s", millis as f64 / 1000.0));
    part(hours, 'h') + &part(minutes, 'm') + &seconds.unwrap_or_default()
}
