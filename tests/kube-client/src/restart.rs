//! The controller goes on across a restart, and catches up with what changed while it was cut off.

use std::{collections::BTreeMap, pin::pin, time::Duration};

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::{WatchStreamExt, reflector, watcher},
};
use muster_cluster::{Cluster, Options};
use serde_json::json;
use tokio::time::timeout;

use crate::mirror;

const PATIENCE: Duration = Duration::from_secs(120);

async fn connect(cluster: &Cluster) -> Client {
    let file = Kubeconfig::read_from(cluster.kubeconfig_path()).unwrap();
    Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap().try_into().unwrap()
}

async fn create_source(client: &Client, name: &str, value: &str) {
    let source = json!({"metadata": {"name": name, "labels": {"mirror": ""}}, "data": {"value": value}});
    let source: ConfigMap = serde_json::from_value(source).unwrap();
    Api::default_namespaced(client.clone()).create(&PostParams::default(), &source).await.unwrap();
}

/// Waits until the Secrets are exactly these, with these values.
async fn until_mirrored(client: &Client, wanted: &[(&str, &str)]) {
    let wanted: BTreeMap<_, _> =
        wanted.iter().map(|&(name, value)| (name.to_owned(), value.as_bytes().to_vec())).collect();
    let (cache, writer) = reflector::store::<Secret>();
    let mut changes =
        pin!(watcher(Api::default_namespaced(client.clone()), watcher::Config::default()).reflect(writer));
    let seen = || -> BTreeMap<_, _> {
        cache.state().iter().map(|it| (it.name_any(), it.data.as_ref().unwrap()["value"].0.clone())).collect()
    };
    while seen() != wanted {
        let change = timeout(PATIENCE, changes.next()).await;
        change.unwrap_or_else(|_| panic!("stuck at {:?}", seen())).unwrap().unwrap();
    }
}

async fn converges_across_a_restart(watching: watcher::Config) {
    let folder = tempfile::tempdir().unwrap();
    let on_free_ports = Options { data_dir: Some(folder.path().into()), ..Options::default() };
    let cluster = Cluster::start_with(on_free_ports.clone()).unwrap();
    let on_the_same_ports = Options {
        listen: cluster.kubeconfig().server.trim_start_matches("https://").parse().unwrap(),
        grpc_listen: cluster.kubeconfig().store.parse().unwrap(),
        ..on_free_ports.clone()
    };
    let client = connect(&cluster).await;
    let controller = tokio::spawn(mirror::run(client.clone(), watching));
    for name in ["changed", "deleted", "unmirrored"] {
        create_source(&client, name, "1").await;
    }
    until_mirrored(&client, &[("changed", "1"), ("deleted", "1"), ("unmirrored", "1")]).await;
    cluster.stop().unwrap();

    // On other ports the same cluster is out of the controller's reach.
    let cluster = Cluster::start_with(on_free_ports).unwrap();
    let unseen = connect(&cluster).await;
    let sources = Api::<ConfigMap>::default_namespaced(unseen.clone());
    sources.patch("changed", &PatchParams::default(), &Patch::Merge(json!({"data": {"value": "2"}}))).await.unwrap();
    sources.delete("deleted", &DeleteParams::default()).await.unwrap();
    Api::<Secret>::default_namespaced(unseen.clone()).delete("unmirrored", &DeleteParams::default()).await.unwrap();
    cluster.stop().unwrap();

    let cluster = Cluster::start_with(on_the_same_ports).unwrap();
    let client = connect(&cluster).await;
    until_mirrored(&client, &[("changed", "2"), ("unmirrored", "1")]).await;
    create_source(&client, "later", "3").await;
    until_mirrored(&client, &[("changed", "2"), ("later", "3"), ("unmirrored", "1")]).await;
    controller.abort();
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_list_and_then_a_watch() {
    converges_across_a_restart(watcher::Config::default().page_size(2)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_watch_that_opens_with_the_list() {
    converges_across_a_restart(watcher::Config::default().streaming_lists()).await;
}
