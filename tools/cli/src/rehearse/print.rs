//! The result, for people and for programs.

use std::{collections::BTreeSet, time::Duration};

use muster_model::Name;
use muster_rehearsal::{Id, Moment, Outcome, Workload};
use serde::Serialize;
use serde_json::Number;

use super::{bounds::Violation, chart};
use crate::terminal;

/// A longer timeline loses its middle.
const MOMENTS: usize = 60;
const CHARTS: usize = 3;

pub fn json(outcome: &Outcome, violations: &[Violation]) -> anyhow::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Report<'a> {
        verdict: &'a str,
        workloads: Vec<Row<'a>>,
        violations: &'a [Violation<'a>],
        webhooks_not_asked: &'a BTreeSet<Name>,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Row<'a> {
        #[serde(flatten)]
        id: &'a Id,
        min_available: i64,
        peak_pods: i64,
        seconds: Number,
        cause: &'a Option<String>,
    }

    let rows = outcome.workloads.iter().map(|Workload { id, min_available, peak_pods, took, cause, .. }| {
        let fraction = Number::from_f64(took.as_millis() as f64 / 1000.0).filter(|_| took.subsec_millis() > 0);
        let seconds = fraction.unwrap_or_else(|| took.as_secs().into());
        Row { id, min_available: *min_available, peak_pods: *peak_pods, seconds, cause }
    });
    let verdict = if outcome.is_stuck() { "stuck" } else { "complete" };
    let report =
        Report { verdict, workloads: rows.collect(), violations, webhooks_not_asked: &outcome.webhooks_not_asked };
    terminal::say(&serde_json::to_string_pretty(&report)?);
    Ok(())
}

pub fn text(outcome: &Outcome, violations: &[Violation]) {
    let (mut shown, unchanged): (Vec<_>, Vec<_>) =
        outcome.workloads.iter().partition(|workload| workload.is_touched || workload.cause.is_some());
    if shown.is_empty() {
        shown.extend(unchanged.iter().take(CHARTS));
    }
    let hidden = outcome.workloads.len() - shown.len();
    let sections = [
        timeline(&outcome.timeline),
        charts(&shown, outcome.end),
        summary(&shown, hidden),
        webhooks(&outcome.webhooks_not_asked),
    ];
    sections.iter().filter(|section| !section.is_empty()).for_each(|section| terminal::say(&format!("{section}\n")));
    verdict(outcome, violations);
}

fn timeline(moments: &[Moment]) -> String {
    let row = |Moment { at, object, text }: &Moment| [time(*at), object.to_string(), text.clone()];
    let mut rows = vec![["TIME", "OBJECT", "WHAT"].map(String::from)];
    match moments.len().saturating_sub(MOMENTS) {
        _ if moments.is_empty() => return "The change touches no workload.".into(),
        0 | 1 => rows.extend(moments.iter().map(row)),
        skipped => {
            rows.extend(moments[..MOMENTS / 2].iter().map(row));
            rows.push(["...".into(), String::new(), format!("{skipped} more")]);
            rows.extend(moments[MOMENTS / 2 + skipped..].iter().map(row));
        }
    }
    table(&rows)
}

/// For the workloads that are stuck, and then for those that lost the most.
fn charts(workloads: &[&Workload], end: Duration) -> String {
    let mut worst = workloads.to_vec();
    worst.sort_by_key(|it| (!it.is_stuck, it.min_available - it.replicas_before.unwrap_or(0)));
    let chart = |it: &&Workload| format!("Ready Pods of {}\n{}", it.id, chart::draw(&it.ready, end));
    worst.iter().take(CHARTS).map(chart).collect::<Vec<_>>().join("\n\n")
}

fn summary(workloads: &[&Workload], hidden: usize) -> String {
    let row = |it: &&Workload| {
        let result = match (it.is_stuck, &it.cause, it.is_touched) {
            (true, ..) => "stuck",
            (_, Some(_), _) => "unsettled, as before",
            (.., true) => "complete",
            _ => "unchanged",
        };
        [it.id.to_string(), it.min_available.to_string(), it.peak_pods.to_string(), time(it.took), result.into()]
    };
    let heading = ["WORKLOAD", "MIN AVAILABLE", "PEAK PODS", "TIME", "RESULT"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(workloads.iter().map(row)).collect();
    match hidden {
        _ if workloads.is_empty() => String::new(),
        0 => table(&rows),
        _ => format!("{}\nand {hidden} unchanged", table(&rows)),
    }
}

fn webhooks(names: &BTreeSet<Name>) -> String {
    if names.is_empty() {
        return String::new();
    }
    let lines: Vec<_> = names.iter().map(|name| format!("  {}", terminal::plain(name))).collect();
    format!("These webhooks were not asked, and could refuse or alter the change:\n{}", lines.join("\n"))
}

fn verdict(outcome: &Outcome, violations: &[Violation]) {
    let broken = match violations.len() {
        0 => String::new(),
        1 => ", with a broken bound".into(),
        count => format!(", with {count} broken bounds"),
    };
    let verdict = if outcome.is_stuck() { "stuck after" } else { "complete in" };
    let is_good = !outcome.is_stuck() && violations.is_empty();
    terminal::say_verdict(&format!("Verdict: {verdict} {}{broken}", time(outcome.end)), is_good);
    let causes = outcome.workloads.iter().filter(|it| it.is_stuck).filter_map(|it| Some((&it.id, it.cause.as_ref()?)));
    let lines = causes.map(|(id, cause)| match cause.starts_with(&format!("{id}:")) {
        true => cause.clone(),
        false => format!("{id} is held up by {cause}"),
    });
    for line in lines.chain(violations.iter().map(Violation::to_string)) {
        terminal::say(&format!("  {}", terminal::plain(&line)));
    }
}

fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).take(N - 1).map(|(cell, width)| format!("{cell:width$}   "));
        terminal::plain(&cells.chain(row.last().cloned()).collect::<String>())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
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
