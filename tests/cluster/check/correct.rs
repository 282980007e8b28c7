//! Correct operators raise no alarm.

use serde_json::Value;

use super::{TWO_STEPS, check, findings, folder, operators, text, without_bug};

#[tokio::test]
async fn the_planted_operator_passes_when_it_has_no_bug() {
    let flags =
        format!("{TWO_STEPS} --setup planted/events-role.yaml --as database-system/operator --jobs 3 --max-runs 24");
    let report = check(&folder(), &flags, &without_bug()).await;
    assert_eq!(findings(&report), [Value::Null; 0], "{report:#}");
    assert!(report["runs"].as_u64().unwrap() > 24, "{report:#}");
}

#[tokio::test]
async fn the_sample_operator_passes_and_the_report_says_what_the_budget_left_out() {
    let steps = "--setup sample/crd.yaml --step sample/website.yaml --step sample/website-v2.yaml";
    let report = check(&folder(), &format!("{steps} --jobs 3 --max-runs 12"), &operators::command("sample", "")).await;
    assert_eq!(findings(&report), [Value::Null; 0], "{report:#}");
    assert!(
        report["notes"].as_array().unwrap().iter().any(|note| text(note).starts_with("The budget left out")),
        "{report:#}"
    );
}
