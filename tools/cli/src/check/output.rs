//! The report in the form that was asked for.

use muster_check::{Config, Report};
use serde_json::{Value, json};

use super::{Filed, flags::Format, text};
use crate::{
    junit::{self, Case, Failure},
    terminal,
};

pub(super) fn print(report: &Report, filed: &[Filed], config: &Config, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => text::print(report, filed),
        Format::Json => terminal::say(&format!("{:#}", as_json(report, filed))),
        Format::Junit => terminal::say(&as_junit(report, filed, config)?),
    }
    Ok(())
}

fn as_json(report: &Report, filed: &[Filed]) -> Value {
    let finding = |Filed { finding, replay, trace }: &Filed| {
        let mut json = json!(finding);
        json["replay"] = replay.as_str().into();
        json["trace"] = trace.as_ref().map(|path| path.display().to_string()).into();
        json
    };
    json!({
        "verdict": if filed.is_empty() { "pass" } else { "fail" },
        "runs": report.runs,
        "seconds": report.took.as_secs_f64(),
        "medianRunSeconds": report.median_run.as_secs_f64(),
        "findings": filed.iter().map(finding).collect::<Vec<_>>(),
        "notes": report.notes,
        "role": report.role,
    })
}

/// A case for each finding, and one for each check that was made and has none.
fn as_junit(report: &Report, filed: &[Filed], config: &Config) -> anyhow::Result<String> {
    let mut cases = Vec::new();
    for filed @ Filed { finding, .. } in filed {
        let advice = text::details(filed).join("\n");
        let failure = Failure { kind: finding.check.to_string(), message: finding.message.clone(), advice };
        cases.push(Case {
            name: format!("{}: {}", finding.check, finding.object),
            place: None,
            failure: Some(failure),
        });
    }
    for check in config.checks.intersection(&report.checks_made) {
        if !filed.iter().any(|filed| filed.finding.check == *check) {
            cases.push(Case { name: check.to_string(), place: None, failure: None });
        }
    }
    junit::suite("muster check", &cases, &report.notes)
}
