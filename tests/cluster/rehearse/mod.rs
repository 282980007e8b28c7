//! `muster rehearse`.

mod faults;
mod input;
mod output;
mod workloads;

use serde_json::{Value, json};

use crate::harness::{Ended, Folder};

/// A workload whose Pods take 10 s to start. `spec` is merged into its spec.
fn workload(kind: &str, name: &str, image: &str, spec: Value) -> Value {
    let metadata = json!({"labels": {"app": name}, "annotations": {"muster.sim/start-delay": "10s"}});
    let template = json!({"metadata": metadata, "spec": {"containers": [{"name": "app", "image": image}]}});
    let base = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    with(
        json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": base}),
        json!({"spec": spec}),
    )
}

fn web(image: &str, replicas: i64) -> Value {
    workload("Deployment", "web", image, json!({"replicas": replicas}))
}

fn quota(pods: i64) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"}, "spec": {"hard": {"pods": pods}}})
}

fn with(mut object: Value, more: Value) -> Value {
    let Value::Object(fields) = more else { return more };
    for (name, value) in fields {
        object[&name] = with(object[&name].take(), value);
    }
    object
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

async fn run(from: &[Value], to: &[Value], flags: &str) -> Ended {
    let folder = Folder::new();
    std::fs::write(folder.path("from.json"), list(from)).unwrap();
    std::fs::write(folder.path("to.json"), list(to)).unwrap();
    folder.run(&format!("rehearse --from from.json --to to.json {flags}")).await
}

/// The JSON report, whose verdict and violations must agree with the exit code.
async fn rehearse(from: &[Value], to: &[Value], flags: &str) -> Value {
    let ended = run(from, to, &format!("--output json {flags}")).await;
    let report: Value = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    let is_good = report["verdict"] == "complete" && report["violations"] == json!([]);
    assert_eq!(ended.code, Some(i32::from(!is_good)), "{ended:?}");
    report
}

/// The verdict, and each workload's name, fewest available Pods, most Pods and seconds.
fn gist(report: &Value) -> String {
    let row = |it: &Value| {
        format!("{} {} {} {}", it["name"].as_str().unwrap(), it["minAvailable"], it["peakPods"], it["seconds"])
    };
    let rows: Vec<_> = report["workloads"].as_array().unwrap().iter().map(row).collect();
    format!("{}: {}", report["verdict"].as_str().unwrap(), rows.join(", "))
}

#[track_caller]
fn assert_cause(report: &Value, row: usize, part: &str) {
    assert!(report["workloads"][row]["cause"].as_str().is_some_and(|cause| cause.contains(part)), "{part} in {report}");
}

#[tokio::test]
async fn the_counts_are_those_of_a_watch_on_real_kubernetes() {
    let rows: Vec<Value> = serde_json::from_str(include_str!("../../reference/rollouts.json")).unwrap();
    assert!(rows.len() >= 8);
    for (seed, row) in rows.iter().enumerate() {
        let changed = serde_json::from_str(&row["manifest"].to_string().replace("app:1", "app:2")).unwrap();
        let report = rehearse(&[row["manifest"].clone()], &[changed], &format!("--seed {seed}")).await;
        let counts = |it: &Value| (it["minAvailable"].as_i64(), it["peakPods"].as_i64());
        assert_eq!((&report["verdict"], counts(&report["workloads"][0])), (&json!("complete"), counts(row)), "{row}");
    }
}
