//! `--leader-elect`: replicas of a controller as separate processes.

use muster_cluster::{Controller, Nodes, Supervisor};
use muster_proto::Fence;
use muster_testkit::{TestStore, objects::workload};
use serde_json::Value;

use crate::harness::{Folder, Up, eventually};

/// The host and the term in the ReplicaSet controller's Lease.
async fn leader(up: &Up) -> Option<(String, i64)> {
    let leases = up.objects().list("leases").await.unwrap();
    let spec: &Value = &leases.iter().find(|lease| lease["metadata"]["name"] == "muster-replicaset")?["spec"];
    Some((spec["holderIdentity"].as_str()?.split_once('_')?.0.into(), spec["leaseTransitions"].as_i64()?))
}

#[tokio::test]
async fn the_lead_passes_from_a_paused_replica_and_from_one_that_stops() {
    let folder = Folder::new();
    let up = folder.up("--without replicaset").await;
    let replica = |host: &str, duration: &str| {
        let flags = format!("--store {} --leader-elect --lease-duration {duration}", up.kubeconfig.store);
        folder.spawn_in_shell(&format!("export HOSTNAME={host}"), &format!("serve replicaset {flags}"))
    };
    let led_by = async |host: &str, term| eventually(async || leader(&up).await, Some((host.to_owned(), term))).await;
    let deploy = async |name, pods| {
        up.objects().create(workload("ReplicaSet", name, 3)).await.unwrap();
        up.objects().await_running_pods(pods).await;
    };

    let first = replica("first", "2s");
    led_by("first", 0).await;
    deploy("a", 3).await;

    first.send("STOP").await;
    // No test waits as long as this lease lasts, so only its return can end the second term.
    let second = replica("second", "90s");
    up.objects().create(workload("ReplicaSet", "b", 3)).await.unwrap();
    led_by("second", 1).await;
    up.objects().await_running_pods(6).await;
    let pods = up.objects().column("pods", "/metadata/uid").await;

    first.send("CONT").await;
    assert_eq!(second.signal("TERM").await.code, Some(0));
    led_by("first", 2).await;
    deploy("c", 9).await;
    assert_eq!(up.objects().column("pods", "/metadata/uid").await[..6], pods);
}

#[tokio::test]
async fn a_controller_that_wrongly_believes_that_it_leads_writes_nothing() {
    let store = TestStore::start().await;
    let set = store.create(workload("ReplicaSet", "web", 3)).await;
    let fence = Fence { lease: "muster-replicaset".into(), holder: "deposed".into(), term: 0 };
    let mut services = Supervisor::default();
    services.controller(Controller::named("replicaset").unwrap(), &Nodes::default(), &store.client().behind(fence));
    // By then the store has answered its first plans.
    services.synced().await;
    assert_eq!((store.list("pods", "").await, store.get("replicasets", "web").await), (vec![], Some(set)));
}
