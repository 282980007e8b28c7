//! Snapshots to and from etcd.

use std::fs;

use muster_testkit::objects::{app_definition, bare, config_map, with, workload};
use serde_json::{Value, json};

use crate::{
    harness::{Objects, Up},
    proxy::Proxy,
    rig::{LONG_LEASE, Rig},
};

/// Apart from their revisions, which a restore renews.
async fn contents(objects: &Objects) -> Vec<Value> {
    let mut all = Vec::new();
    for resource in ["ns", "cm", "deployments", "crd", "apps.example.com"] {
        all.extend(objects.list(resource).await.unwrap());
    }
    // Each cluster publishes its own authorities.
    let authorities = ["kube-root-ca.crt", "extension-apiserver-authentication"];
    all.retain(|object| authorities.iter().all(|name| object["metadata"]["name"] != *name));
    all.into_iter().map(|object| with(object, json!({"metadata": {"resourceVersion": null}}))).collect()
}

async fn succeed(rig: &Rig, arguments: &str) {
    let ended = rig.folder.run(arguments).await;
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

/// A cluster on sled in `first/`, of which `one` is a snapshot.
async fn saved_cluster(rig: &Rig) -> Up {
    let up = rig.folder.up("--data-dir first --without deployment").await;
    let large = with(config_map("large"), json!({"data": {"text": "\n".repeat(1_000_000)}}));
    let app = with(bare("example.com/v1", "App", "shop"), json!({"spec": {"size": 3}}));
    for object in [workload("Deployment", "web", 2), large, app_definition(json!({}), json!({})), app] {
        up.objects().create(object).await.unwrap();
    }
    succeed(rig, "snapshot save one --data-dir first").await;
    up
}

#[tokio::test]
async fn a_cluster_moves_from_sled_to_etcd_and_back() {
    let rig = Rig::start().await;
    let etcd = format!("--etcd http://{}", rig.address);
    let expected = contents(&saved_cluster(&rig).await.objects()).await;
    rig.etcdctl("endpoint health").await;
    succeed(&rig, &format!("snapshot restore one {etcd}")).await;

    let on_etcd = rig.folder.up(&format!("--data-dir second --without deployment {etcd} {LONG_LEASE}")).await;
    assert!(contents(&on_etcd.objects()).await == expected);
    succeed(&rig, "snapshot save two --data-dir second").await;
    let in_use = rig.folder.run(&format!("snapshot restore one {etcd} --force --etcd-lease 2s")).await;
    in_use.assert_error(&["is in use by the store at", "stop every store"]);
    on_etcd.objects().create(config_map("later")).await.unwrap();
    on_etcd.process.signal("TERM").await;

    rig.folder.run(&format!("snapshot restore one {etcd}")).await.assert_error(&["already holds a cluster", "--force"]);
    succeed(&rig, &format!("snapshot restore one {etcd} --force")).await;
    assert!(contents(&rig.store(LONG_LEASE).leading().await.objects()).await == expected);

    succeed(&rig, "snapshot restore two --data-dir third").await;
    assert!(contents(&rig.folder.up("--data-dir third --without deployment").await.objects()).await == expected);
    assert!(!fs::exists(rig.folder.path("second/store")).unwrap());
}

#[tokio::test]
async fn an_interrupted_restore_is_no_cluster_and_can_be_made_again() {
    let rig = Rig::start().await;
    let expected = contents(&saved_cluster(&rig).await.objects()).await;
    rig.etcdctl("endpoint health").await;
    let proxy = Proxy::to(&rig.address).await;
    proxy.requests.set(1_500_000);
    let restore = rig.folder.spawn(&format!("snapshot restore one --etcd {} {LONG_LEASE}", proxy.url));
    proxy.requests.used_up().await;
    restore.signal("KILL").await;
    rig.expire_lease().await;

    rig.store(LONG_LEASE).process.ended().await.assert_error(&["a restore into etcd was interrupted"]);
    succeed(&rig, &format!("snapshot restore one --etcd http://{}", rig.address)).await;
    assert!(contents(&rig.store(LONG_LEASE).leading().await.objects()).await == expected);
}
