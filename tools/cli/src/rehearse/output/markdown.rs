//! The report as a pull request's comment: the verdict and the findings first, and the rest folded.
//!
//! Whatever comes from the input is set as code. It can then hold no link, image or mention.

use super::{WORKLOAD_HEADING, by_weight, describe, headline, is_of_note, workload_row};
use crate::{
    rehearse::findings::{Finding, Judgement},
    terminal,
};

/// GitHub takes 65,536 characters in a comment. Four lists of this size, and their headings, stay under that.
const LIST_BYTES: usize = 14_000;
const TEXT_BYTES: usize = 1000;

pub fn of(judgement: &Judgement) -> String {
    let Judgement { findings, changes, notes, outcome, .. } = judgement;
    let mark = if findings.is_empty() { "✅" } else { "❌" };
    let mut parts = vec![format!("### {mark} Muster rehearsal: {}", headline(judgement))];
    parts.push(bounded(findings.iter().map(finding)));

    let workloads: Vec<_> =
        outcome.workloads.iter().filter(|workload| is_of_note(workload)).map(workload_row).collect();
    if !workloads.is_empty() {
        let rows = workloads.iter().map(|[name, rest @ ..]| format!("| {} | {} |", code(name), rest.join(" | ")));
        parts.push(format!(
            "| {} |\n| --- | ---: | ---: | ---: | --- |\n{}",
            WORKLOAD_HEADING.join(" | "),
            bounded(rows)
        ));
    }

    let restarts: i64 = changes.iter().map(|change| change.restarted_pods).sum();
    let lines = by_weight(changes).into_iter().map(|change| {
        let (what, fields) = describe(change);
        let fields: Vec<_> = fields.iter().map(|field| code(field)).collect();
        let colon = if fields.is_empty() { "" } else { ": " };
        format!("- {} {what}{colon}{}", code(&change.object.to_string()), fields.join(", "))
    });
    parts.push(folded(
        &format!("Objects that change: {}. Pods that restart: {restarts}.", changes.len()),
        &bounded(lines),
    ));

    let webhooks = outcome.webhooks_not_asked.iter().map(|name| format!("the webhook {name} was not asked"));
    let notes: Vec<_> = notes.iter().cloned().chain(webhooks).collect();
    parts.push(folded(
        &format!("Notes: {}", notes.len()),
        &bounded(notes.iter().map(|note| format!("- {}", code(note)))),
    ));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn finding(finding: &Finding) -> String {
    let location = finding.location().map(|location| format!(" at {}", code(&location))).unwrap_or_default();
    format!("- **{}**{location}\\\n  {}\\\n  Fix: {}", finding.kind, code(&finding.sentence()), code(&finding.fix))
}

fn folded(summary: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
    }
}

fn bounded(mut lines: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    while text.len() < LIST_BYTES
        && let Some(line) = lines.next()
    {
        text += &line;
        text += "\n";
    }
    match lines.count() {
        0 => text.trim_end().into(),
        left_out => format!("{text}\nand {left_out} more"),
    }
}

/// A code span ends at a run of as many backticks as opened it, so this opens with more than the text has in a row.
fn code(text: &str) -> String {
    let text = terminal::plain(&text[..text.floor_char_boundary(TEXT_BYTES)]);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_code_span() {
        assert_eq!(code("a"), "`a`");
        assert_eq!(code("`` @all\n# x"), r"``` `` @all\u000a# x ```");
    }
}
