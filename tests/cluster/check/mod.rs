//! `muster check`, on the operator in `tests/planted-operators` and on the sample operator.
//!
//! A check mostly waits, so a test runs its checks side by side.

mod correct;
mod input;
mod operators;
mod output;
mod planted;
mod processes;

use std::{path::Path, time::Duration};

use serde_json::Value;

use crate::harness::{Ended, Folder, Process};

/// A check is dozens of runs, each with a cluster of its own.
const PATIENCE: Duration = Duration::from_mins(5);

const ONE_STEP: &str = "--setup planted/setup --step planted/v1.yaml";
const TWO_STEPS: &str = "--setup planted/setup --step planted/v1.yaml --step planted/v2.yaml";

/// A scratch folder in which `planted` and `sample` hold the manifests of the two operators.
fn folder() -> Folder {
    let folder = Folder::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    std::os::unix::fs::symlink(root.join("tests/planted-operators/manifests"), folder.path("planted")).unwrap();
    std::os::unix::fs::symlink(root.join("deploy/operator"), folder.path("sample")).unwrap();
    folder
}

fn with_bug(name: &str) -> Vec<String> {
    operators::command("planted", &format!("--bug {name}"))
}

fn without_bug() -> Vec<String> {
    operators::command("planted", "")
}

async fn run(folder: &Folder, flags: &str, command: &[String]) -> Ended {
    Process::start(folder.command(&format!("check {flags} --")).args(command)).ended_within(PATIENCE).await
}

/// The JSON report, whose verdict and findings must agree with the exit code.
async fn check(folder: &Folder, flags: &str, command: &[String]) -> Value {
    let ended = run(folder, &format!("--output json {flags}"), command).await;
    let report: Value = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    let (verdict, code) = if findings(&report).is_empty() { ("pass", 0) } else { ("fail", 1) };
    assert_eq!((text(&report["verdict"]), ended.code), (verdict, Some(code)), "{report:#}");
    report
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
