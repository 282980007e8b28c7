//! `muster rehearse`.

mod faults;
mod findings;
mod input;
mod like_live;
mod output;
mod tools;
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

fn job(name: &str, annotations: Value, spec: Value) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]});
    let spec = with(json!({"template": {"metadata": {"annotations": annotations}, "spec": pod}}), spec);
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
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

/// The JSON report, whose findings must agree with the exit code.
async fn rehearse(from: &[Value], to: &[Value], flags: &str) -> Value {
    let ended = run(from, to, &format!("--output json {flags}")).await;
    let report: Value = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    let is_good = report["verdict"] == "complete" && report["violations"] == json!([]);
    assert_eq!(is_good, report["findings"] == json!([]), "{report}");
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

/// The verdict, and each finding's kind and the name of its object.
fn found(report: &Value) -> String {
    let row = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), it["object"]["name"].as_str().unwrap());
    let rows: Vec<_> = report["findings"].as_array().unwrap().iter().map(row).collect();
    format!("{}: {}", report["verdict"].as_str().unwrap(), rows.join(", "))
}

fn object(kind: &str, name: &str, more: Value) -> Value {
    with(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}), more)
}

fn service(app: &str) -> Value {
    object("Service", "front", json!({"spec": {"selector": {"app": app}, "ports": [{"port": 80}]}}))
}

fn annotated(object: Value, annotations: Value) -> Value {
    with(object, json!({"metadata": {"annotations": annotations}}))
}

fn with_template(workload: Value, template: Value) -> Value {
    with(workload, json!({"spec": {"template": template}}))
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
