//! `muster init`, `serve` and `health`: a cluster of separate processes, as compose runs it.

use std::net::{TcpListener, TcpStream};

use muster_cluster::Kubeconfig;
use muster_testkit::objects::workload;
use serde_json::Value;

use crate::harness::{Ended, Folder, Objects, eventually, reserve_port};

#[tokio::test]
async fn services_start_in_any_order_and_are_healthy_once_they_have_read_the_store() {
    let folder = Folder::new();
    let [(_a, store), (_b, gateway), (_c, health)] = [(); 3].map(|()| reserve_port().unwrap());
    assert_eq!(folder.run(&format!("init --store {store} --gateway {gateway}")).await.code, Some(0));
    let serve = |service: &str| folder.spawn(&format!("serve {service} --store {store}"));
    let check = async || folder.run(&format!("health {health}")).await;

    check().await.assert_error(&["did not answer"]);
    let _kubelet = serve(&format!("kubelet --first-node 4 --nodes 2 --health-listen {health}"));
    eventually(async || check().await.stderr.contains("is not ready"), true).await;
    let _others = ["deployment", "replicaset", "scheduler", &format!("gateway --listen {gateway}")].map(serve);
    let store_process = serve(&format!("store --grpc-listen {store} --log-level info --log-format json"));
    eventually(check, Ended::quietly()).await;
    assert_eq!(folder.run(&format!("health {store}")).await, Ended::quietly());
    eventually(async || TcpStream::connect(&gateway).is_ok(), true).await;

    let kubeconfig = Kubeconfig::read(folder.path(".muster/kubeconfig")).unwrap();
    let objects = Objects::new(&kubeconfig.store, &kubeconfig.token);
    objects.create(workload("Deployment", "web", 2)).await.unwrap();
    objects.await_running_pods(2).await;
    assert_eq!(objects.column("nodes", "/metadata/name").await, ["node-4", "node-5"]);

    let ended = store_process.signal("TERM").await;
    assert_eq!(ended.code, Some(0), "{ended:?}");
    let records: Vec<Value> = ended.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(records.iter().any(|record| record["level"] == "INFO" && record["address"] == store), "{ended:?}");
}

#[tokio::test]
async fn init_keeps_the_credentials_and_follows_the_addresses() {
    let folder = Folder::new();
    let init = async |port: u16| {
        folder.run(&format!("init --credentials secrets --kubeconfig config --gateway 127.0.0.1:{port}")).await;
        Kubeconfig::read(folder.path("config")).unwrap()
    };
    let (first, second) = (init(7001).await, init(7002).await);
    assert_eq!(second, Kubeconfig { server: "https://127.0.0.1:7002".into(), ..first });
}

#[tokio::test]
async fn a_service_that_cannot_start_says_what_to_do() {
    let (folder, busy) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let busy = busy.local_addr().unwrap();
    folder.run("serve store --grpc-listen 127.0.0.1:0").await.assert_error(&["muster init", "--credentials"]);
    folder.run("init").await;
    folder.run(&format!("serve store --grpc-listen {busy}")).await.assert_error(&["with --grpc-listen"]);
    folder
        .run(&format!("serve scheduler --store {busy} --health-listen {busy}"))
        .await
        .assert_error(&["with --health-listen"]);
    assert!(folder.run("serve schedular").await.stderr.contains("'scheduler'"));
}
