//! A rollout ends in a rehearsal as it does in a live cluster.

use std::collections::BTreeMap;

use super::*;
use crate::harness::eventually;

const WORKLOADS: usize = 16;

/// The kinds and specs of some workloads. No Pod takes any time, which is where a virtual clock differs most.
fn generate(seed: u64) -> Vec<(&'static str, Value)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let strategies = [
        json!({"type": "RollingUpdate"}),
        json!({"type": "OnDelete"}),
        json!({"rollingUpdate": {"partition": 1}}),
        json!({}),
    ];
    let one = |index: usize| {
        let replicas = rng.i64(1..=4);
        let policy = if rng.bool() { "Parallel" } else { "OrderedReady" };
        match index % 8 {
            0 => ("Deployment", json!({"replicas": replicas, "strategy": {"type": "Recreate"}})),
            1 => ("Deployment", json!({"replicas": replicas})),
            2 => ("DaemonSet", json!({"updateStrategy": strategies[rng.usize(..2)]})),
            3..=5 => (
                "StatefulSet",
                json!({"replicas": replicas, "podManagementPolicy": policy, "updateStrategy": strategies[0]}),
            ),
            _ => (
                "StatefulSet",
                json!({"replicas": replicas, "podManagementPolicy": policy, "updateStrategy": strategies[rng.usize(1..4)]}),
            ),
        }
    };
    (0..WORKLOADS).map(one).collect()
}

#[tokio::test]
async fn the_same_pods_are_replaced_in_both() {
    let [from, to] = ["app:1", "app:2"].map(|image| {
        let manifest = |(index, (kind, spec))| {
            with_template(workload(kind, &format!("w{index}"), image, spec), json!({"metadata": {"annotations": null}}))
        };
        generate(7).into_iter().enumerate().map(manifest).collect::<Vec<_>>()
    });
    let report = rehearse(&from, &to, "").await;
    assert_eq!(found(&report), "complete: ");
    let name = |it: &Value| it["name"].as_str().unwrap().to_owned();
    let restarts =
        report["changes"].as_array().unwrap().iter().map(|it| (name(it), it["restartedPods"].as_i64().unwrap()));
    let rehearsed: BTreeMap<_, _> = restarts.filter(|(_, count)| *count > 0).collect();
    assert!(rehearsed.len() > WORKLOADS / 2, "{rehearsed:?}");

    let folder = Folder::new();
    std::fs::write(folder.path("from.json"), list(&from)).unwrap();
    std::fs::write(folder.path("to.json"), list(&to)).unwrap();
    let up = folder.up("-f from.json").await;
    let pods: i64 = from.iter().map(|it| it["spec"]["replicas"].as_i64().unwrap_or(3)).sum();
    up.objects().await_running_pods(pods as usize).await;
    let is_counted = |set: &Value| set["status"]["currentReplicas"] == set["spec"]["replicas"];
    eventually(async || up.objects().list("statefulsets").await.unwrap().iter().all(is_counted), true).await;
    assert_eq!(folder.run("apply -f to.json").await.code, Some(0));
    let replaced = async || {
        let mut counts = BTreeMap::<String, i64>::new();
        let all = up.objects().list("pods").await.unwrap();
        for pod in all.iter().filter(|pod| pod["spec"]["containers"][0]["image"] == "app:2") {
            *counts.entry(pod["metadata"]["labels"]["app"].as_str().unwrap().into()).or_default() += 1;
        }
        (counts, all.len() as i64)
    };
    eventually(replaced, (rehearsed, pods)).await;
}
