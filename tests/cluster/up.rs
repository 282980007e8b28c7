//! `muster up`: its flags, its files, and how it starts and stops.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use muster_cluster::Kubeconfig;
use muster_testkit::objects::{pod, workload};
use serde_json::{Value, json};
use tonic::Code;

use crate::harness::{Ended, FREE_PORTS, Folder, Objects, eventually};

#[tokio::test]
async fn it_is_ready_with_its_nodes_and_says_where_it_listens() {
    let folder = Folder::new();
    let up = folder.up("--nodes 5 --node-pods 7").await;
    assert_eq!(
        up.objects().column("nodes", "/metadata/name").await,
        ["node-0", "node-1", "node-2", "node-3", "node-4"]
    );
    assert_eq!(up.objects().column("nodes", "/status/allocatable/pods").await, ["7"; 5]);
    assert!(up.greeting.contains(&up.kubeconfig.server) && up.greeting.contains(&up.kubeconfig.store));
    let file = fs::metadata(folder.path(".muster/kubeconfig")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_signal_stops_it_quietly_and_a_restart_keeps_everything() {
    let folder = Folder::new();
    let mut up = folder.up("").await;
    up.objects().create(workload("Deployment", "web", 3)).await.unwrap();
    up.objects().await_running_pods(3).await;
    let (pods, token) = (up.objects().column("pods", "/metadata/uid").await, up.kubeconfig.token.clone());

    for signal in ["TERM", "INT"] {
        assert_eq!(up.process.signal(signal).await, Ended::quietly());
        assert!(!folder.path(".muster/kubeconfig").exists());
        up = folder.up("").await;
        assert_eq!(up.objects().column("pods", "/metadata/uid").await, pods);
        assert_eq!(up.kubeconfig.token, token);
    }
}

#[tokio::test]
async fn a_restart_keeps_the_nodes_unless_their_number_is_given() {
    let folder = Folder::new();
    for (flags, count) in [("--nodes 5 --node-pods 7", 5), ("", 5), ("--nodes 2", 2), ("", 2)] {
        let up = folder.up(flags).await;
        assert_eq!(up.objects().column("nodes", "/status/allocatable/pods").await, vec!["7"; count], "{flags}");
        assert_eq!(up.process.signal("TERM").await, Ended::quietly());
    }
}

#[tokio::test]
async fn a_kubeconfig_left_by_a_crash_is_removed_before_the_store_opens() {
    let folder = Folder::new();
    folder.up("").await.process.signal("KILL").await;
    assert!(folder.path(".muster/kubeconfig").exists());
    fs::write(folder.path(".muster/token"), "").unwrap();
    folder.run(&format!("up {FREE_PORTS}")).await.assert_error(&["token"]);
    assert!(!folder.path(".muster/kubeconfig").exists());
}

#[tokio::test]
async fn a_busy_port_names_its_flag_and_writes_nothing() {
    let (folder, busy) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = busy.local_addr().unwrap().to_string();
    for (flag, other) in [("--listen", "--grpc-listen"), ("--grpc-listen", "--listen")] {
        let ended = folder.run(&format!("up {flag} {address} {other} 127.0.0.1:0")).await;
        ended.assert_error(&[&address, "in use", &format!("with {flag}")]);
    }
    assert!(!folder.path(".muster").exists());
}

#[tokio::test]
async fn a_folder_in_use_is_refused_and_its_cluster_is_left_alone() {
    let folder = Folder::new();
    let up = folder.up("").await;
    for flags in ["", "--ephemeral", "--kubeconfig other"] {
        folder.run(&format!("up {FREE_PORTS} {flags}")).await.assert_error(&[".muster is in use", "--data-dir"]);
    }
    assert_eq!(Kubeconfig::read(folder.path(".muster/kubeconfig")).unwrap(), up.kubeconfig);
}

#[tokio::test]
async fn an_ephemeral_cluster_leaves_nothing() {
    let folder = Folder::new();
    for flags in ["--ephemeral", "--ephemeral --kubeconfig config"] {
        let up = folder.up(flags).await;
        up.objects().create(pod("web")).await.unwrap();
        assert_eq!(up.process.signal("TERM").await, Ended::quietly());
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
    }
}

#[tokio::test]
async fn the_data_folder_leads_to_the_cluster_wherever_the_kubeconfig_went() {
    let folder = Folder::new();
    let up = folder.up("--data-dir data --kubeconfig new/config").await;
    for path in ["data/kubeconfig", "new/config"] {
        assert_eq!(Kubeconfig::read(folder.path(path)).unwrap(), up.kubeconfig);
    }
}

#[tokio::test]
async fn without_leaves_controllers_out() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --without kubelet,deployment").await;
    let objects = up.objects();
    objects.create(workload("Deployment", "idle", 1)).await.unwrap();
    objects.create(workload("ReplicaSet", "set", 1)).await.unwrap();

    eventually(async || objects.column("pods", "/status/conditions/0/reason").await, ["Unschedulable"]).await;
    assert_eq!(objects.column("replicasets", "/metadata/name").await, ["set"]);
    assert!(objects.list("nodes").await.unwrap().is_empty());
}

#[tokio::test]
async fn speed_divides_simulated_waits() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --speed 36000").await;
    let mut slow = pod("slow");
    slow["metadata"]["annotations"] = json!({"muster.sim/start-delay": "1h"});
    up.objects().create(slow).await.unwrap();
    up.objects().await_running_pods(1).await;
}

#[tokio::test]
async fn the_limits_on_pods_and_events_reach_the_store() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --nodes 0 --without scheduler --max-pods 1 --max-events 2").await;
    let objects = up.objects();
    objects.create(pod("first")).await.unwrap();
    assert_eq!(objects.create(pod("second")).await.unwrap_err().code(), Code::PermissionDenied);
    for name in ["a", "b", "c"] {
        objects.create(event(name)).await.unwrap();
    }
    eventually(async || objects.column("events", "/metadata/name").await, ["b", "c"]).await;
}

#[tokio::test]
async fn events_expire_after_the_given_time() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --nodes 0 --event-ttl 100ms").await;
    up.objects().create(event("brief")).await.unwrap();
    eventually(async || up.objects().list("events").await.unwrap().len(), 0).await;
}

fn event(name: &str) -> Value {
    let about = json!({"kind": "Pod", "namespace": "default", "name": "first"});
    json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": about})
}

#[tokio::test]
async fn a_read_needs_the_token_and_its_refusal_says_what_to_add() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral").await;
    let refusal = Objects::new(&up.kubeconfig.store, "").list("configmaps").await.unwrap_err();
    assert_eq!(refusal.code(), Code::Unauthenticated);
    assert!(refusal.message().contains(r#"-H "authorization: Bearer"#) && refusal.message().contains("--open-reads"));
    assert_eq!(folder.run(&format!("health {}", up.kubeconfig.store)).await, Ended::quietly());
}

#[tokio::test]
async fn with_open_reads_only_writes_and_secrets_need_the_token() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --open-reads").await;
    let stranger = Objects::new(&up.kubeconfig.store, "");
    assert_eq!(stranger.list("nodes").await.unwrap().len(), 3);
    assert_eq!(stranger.list("secrets").await.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(stranger.create(pod("web")).await.unwrap_err().code(), Code::Unauthenticated);
}

#[tokio::test]
async fn a_bad_value_names_its_flag_and_what_is_expected() {
    let folder = Folder::new();
    for (flag, value, expected) in [
        ("--listen", "6443", "such as 127.0.0.1:6443"),
        ("--grpc-listen", "127.0.0.1:99999", "and a port"),
        ("--nodes", "-1", "0..=50000"),
        ("--nodes", "4000000000", "0..=50000"),
        ("--node-pods", "0", "1..="),
        ("--speed", "0", "a number from"),
        ("--speed", "-2", "a number from"),
        ("--speed", "NaN", "a number from"),
        ("--speed", "inf", "a number from"),
        ("--event-ttl", "60", "with its unit"),
        ("--max-pods", "many", "invalid digit"),
        ("--without", "kubelet,store", "garbage-collector"),
        ("--log-level", "loud", "debug"),
    ] {
        let ended = folder.run(&format!("up {flag} {value}")).await;
        assert!(ended.code == Some(2) && ended.stderr.contains(flag) && ended.stderr.contains(expected), "{ended:?}");
    }
}

#[tokio::test]
async fn control_characters_never_reach_the_terminal() {
    let folder = Folder::new();
    fs::write(folder.path("file"), "").unwrap();
    for flag in ["--data-dir file/", "--speed "] {
        let ended = folder.run(&format!("up {FREE_PORTS} {flag}\x1b[2J\x07\u{9b}")).await;
        assert!(ended.stderr.contains(r"\u009b"), "{ended:?}");
        assert!(!ended.stderr.contains(|c: char| c.is_control() && c != '\n'), "{ended:?}");
    }
}
