//! `--metrics-listen`, read as Prometheus reads it.

use std::collections::BTreeMap;

use muster_testkit::objects::workload;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::{Folder, eventually, reserve_port};

pub async fn get(address: &str, path: &str) -> Option<String> {
    let (mut socket, mut reply) = (TcpStream::connect(address).await.ok()?, String::new());
    socket
        .write_all(format!("GET {path} HTTP/1.1\r\nhost: muster\r\nconnection: close\r\n\r\n").as_bytes())
        .await
        .unwrap();
    socket.read_to_string(&mut reply).await.unwrap();
    Some(reply)
}

/// Each series with its value. None, while nothing listens.
async fn scrape(address: &str) -> BTreeMap<String, f64> {
    let Some(reply) = get(address, "/metrics").await else { return BTreeMap::new() };
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 200") && head.contains("text/plain; version=0.0.4"), "{head}");
    let samples = body.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.into(), value.parse().unwrap())).collect()
}

async fn await_above_zero(address: &str, series: &[&str]) {
    let lacking = async || {
        let samples = scrape(address).await;
        series.iter().filter(|name| samples.get(**name).is_none_or(|value| *value <= 0.0)).collect::<Vec<_>>()
    };
    eventually(lacking, Vec::<&&str>::new()).await;
}

#[tokio::test]
async fn every_service_gives_its_metrics() {
    let (folder, (_port, replica)) = (Folder::new(), reserve_port().unwrap());
    let up = folder.up("--without replicaset").await;
    let address = up.greeting.split_once("/metrics").and_then(|(before, _)| before.rsplit_once("http://")).unwrap().1;
    let store = &up.kubeconfig.store;
    let _replica = folder.spawn(&format!("serve replicaset --leader-elect --store {store} --metrics-listen {replica}"));
    up.objects().create(workload("Deployment", "web", 2)).await.unwrap();
    up.objects().await_running_pods(2).await;

    let of_the_store = ["is_leader", "revision", "watchers", "commit_seconds_count", "commit_seconds_sum"];
    for name in of_the_store {
        await_above_zero(address, &[&format!("muster_store_{name}")]).await;
    }
    for (address, controller) in [(address, "deployment-controller"), (&replica, "replicaset-controller")] {
        let series = |name| format!("muster_controller_{name}{{controller=\"{controller}\"}}");
        await_above_zero(address, &[&series("plan_seconds_sum"), &series("watch_lag_seconds_count")]).await;
        eventually(async || scrape(address).await[&series("queue_depth")], 0.0).await;
    }
    await_above_zero(&replica, &[r#"muster_controller_is_leader{lease="muster-replicaset"}"#]).await;
    assert_eq!(scrape(address).await[r#"muster_gateway_requests_total{code="200",method="GET"}"#], 0.0);
    assert!(get(address, "/").await.unwrap().starts_with("HTTP/1.1 404"));
}
