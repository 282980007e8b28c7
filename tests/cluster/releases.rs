//! The program on the data folder, the snapshot and the kubeconfig that a release left in `tests/fixtures`.

use std::{fs, path::Path, process::Command};

use muster_cluster::Kubeconfig;
use muster_testkit::objects::workload;

use crate::harness::{Folder, Up};

/// Its Deployment has two Pods and its StatefulSet one.
const PODS: usize = 3;

fn folder_with_fixtures() -> Folder {
    let folder = Folder::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/716d41a/.");
    assert!(Command::new("cp").arg("-R").arg(fixtures).arg(folder.path("")).status().unwrap().success());
    folder
}

async fn assert_has_the_pods_of(up: &Up, snapshot: &Path) {
    let snapshot = fs::read_to_string(snapshot).unwrap();
    up.objects().await_running_pods(PODS).await;
    for uid in up.objects().column("pods", "/metadata/uid").await {
        assert!(snapshot.contains(&uid), "the Pod {uid} is new");
    }
}

#[tokio::test]
async fn its_data_folders_go_on_running_and_its_kubeconfig_still_reaches_them() {
    for name in ["stopped", "killed"] {
        let folder = folder_with_fixtures();
        let old = Kubeconfig::read(folder.path("kubeconfig")).unwrap();
        // With TLS, the client has to accept the old certificate on the word of the old authority.
        let up = folder.up(&format!("--data-dir {name} --nodes 2 --grpc-tls")).await;
        assert_has_the_pods_of(&up, &folder.path(format!("{name}.snapshot"))).await;

        let text = fs::read_to_string(folder.path("kubeconfig")).unwrap();
        let text = text.replace(&old.server, &up.kubeconfig.server).replace(&old.store, &up.kubeconfig.store);
        fs::write(folder.path("kubeconfig"), text).unwrap();
        fs::write(folder.path("new.json"), workload("Deployment", "new", 1).to_string()).unwrap();
        let applied = folder.command("apply -f new.json").env("KUBECONFIG", "kubeconfig").output().await.unwrap();
        assert!(applied.status.success(), "{applied:?}");
        up.objects().await_running_pods(PODS + 1).await;
    }
}

#[tokio::test]
async fn its_snapshot_is_restored_even_over_its_data_folder_and_its_kubeconfig_is_taken_for_musters() {
    let folder = folder_with_fixtures();
    folder.run("snapshot restore killed.snapshot --data-dir stopped").await.assert_error(&["already holds a cluster"]);
    let restored = folder.run("snapshot restore killed.snapshot --data-dir stopped --force").await;
    assert_eq!(restored.code, Some(0), "{restored:?}");
    let up = folder.up("--data-dir stopped --nodes 2 --kubeconfig kubeconfig").await;
    assert_has_the_pods_of(&up, &folder.path("killed.snapshot")).await;
}
