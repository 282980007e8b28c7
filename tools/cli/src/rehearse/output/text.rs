//! The report for a terminal. The verdict and the findings come last, where the eye is.

use std::{collections::BTreeSet, time::Duration};

use muster_model::Name;
use muster_rehearsal::{Moment, Workload};

use super::{WORKLOAD_HEADING, by_weight, describe, headline, is_of_note, plot, time, workload_row};
use crate::{
    rehearse::{findings::Judgement, release::ObjectChange},
    terminal,
};

/// A longer timeline loses its middle.
const MOMENTS: usize = 60;
const CHARTS: usize = 3;
const CHANGES: usize = 30;

pub fn print(judgement: &Judgement) {
    let outcome = &judgement.outcome;
    let (mut shown, unchanged): (Vec<_>, Vec<_>) = outcome.workloads.iter().partition(|workload| is_of_note(workload));
    if shown.is_empty() {
        shown.extend(unchanged.iter().take(CHARTS));
    }
    let hidden = outcome.workloads.len() - shown.len();
    let sections = [
        changes(&judgement.changes),
        timeline(&outcome.timeline),
        if outcome.timeline.is_empty() { String::new() } else { charts(&shown, outcome.end) },
        summary(&shown, hidden),
        webhooks(&outcome.webhooks_not_asked),
    ];
    sections.iter().filter(|section| !section.is_empty()).for_each(|section| terminal::say(&format!("{section}\n")));
    terminal::say_verdict(&format!("Verdict: {}", headline(judgement)), judgement.findings.is_empty());
    for finding in &judgement.findings {
        let location = finding.location().map(|location| location + ": ").unwrap_or_default();
        terminal::say(&terminal::plain(&format!("  {location}{}", finding.sentence())));
        terminal::say(&terminal::plain(&format!("    Fix: {}", finding.fix)));
    }
}

fn changes(changes: &[ObjectChange]) -> String {
    let row = |change: &ObjectChange| {
        let (what, fields) = describe(change);
        [change.object.to_string(), what, fields.join(", ")]
    };
    let mut rows = vec![["OBJECT", "CHANGE", "FIELDS"].map(String::from)];
    rows.extend(by_weight(changes).into_iter().take(CHANGES).map(row));
    match changes.len() {
        0 => String::new(),
        1..=CHANGES => table(&rows),
        count => format!("{}\nand {} more", table(&rows), count - CHANGES),
    }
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
    let chart = |it: &&Workload| format!("Ready Pods of {}\n{}", it.id, plot::draw(&it.ready, end));
    worst.iter().take(CHARTS).map(chart).collect::<Vec<_>>().join("\n\n")
}

fn summary(workloads: &[&Workload], hidden: usize) -> String {
    let heading = WORKLOAD_HEADING.map(str::to_uppercase);
    let rows: Vec<_> = [heading].into_iter().chain(workloads.iter().map(|workload| workload_row(workload))).collect();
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

fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).take(N - 1).map(|(cell, width)| format!("{cell:width$}   "));
        terminal::plain(cells.chain(row.last().cloned()).collect::<String>().trim_end())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
