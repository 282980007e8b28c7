//! `muster snapshot` and the etcd flags, as far as they need no etcd.

use std::{fs, os::unix::fs::PermissionsExt};

use muster_testkit::objects::workload;

use crate::harness::Folder;

#[tokio::test]
async fn a_saved_cluster_is_restored_only_where_nothing_is_lost_unasked() {
    let folder = Folder::new();
    folder.run("snapshot save backup").await.assert_error(&["no cluster is running"]);
    let up = folder.up("").await;
    up.objects().create(workload("Deployment", "web", 2)).await.unwrap();
    up.objects().await_running_pods(2).await;
    let pods = up.objects().column("pods", "/metadata/uid").await;
    assert!(folder.run("snapshot save backup").await.stdout.starts_with("Saved "));
    assert_eq!(fs::metadata(folder.path("backup")).unwrap().permissions().mode() & 0o777, 0o600);
    folder.run("snapshot save .muster").await.assert_error(&["it is not a file"]);
    folder.run("snapshot restore backup --force").await.assert_error(&["is in use by another Muster"]);
    up.objects().create(workload("Deployment", "later", 1)).await.unwrap();
    up.process.signal("TERM").await;

    fs::write(folder.path("cut"), &fs::read(folder.path("backup")).unwrap()[..500]).unwrap();
    folder.run("snapshot restore cut --data-dir new").await.assert_error(&["cannot restore cut: it is cut short"]);
    assert!(!folder.path("new").exists());
    folder.run("snapshot restore backup").await.assert_error(&["already holds a cluster", "--force"]);
    assert!(folder.run("snapshot restore backup --force").await.stdout.starts_with("Restored "));
    let restored = folder.up("").await;
    assert_eq!(restored.objects().column("deployments", "/metadata/name").await, ["web"]);
    assert_eq!(restored.objects().column("pods", "/metadata/uid").await, pods);
}

#[tokio::test]
async fn etcd_settings_that_cannot_work_are_named() {
    let folder = Folder::new();
    folder.run("init").await;
    for (flags, cause) in [
        ("127.0.0.1", "is not a member's URL"),
        ("ftp://127.0.0.1:1", "is not a member's URL"),
        ("https://127.0.0.1:1 --etcd-ca missing", "missing is not usable"),
        ("https://127.0.0.1:1 --etcd-ca .muster/token", "holds no PEM certificate"),
        ("http://127.0.0.1:1 --etcd-ca .muster/ca.crt", "needs https://"),
        ("http://127.0.0.1:1 --etcd-lease 1s", "from 2s to 1h"),
    ] {
        folder.run(&format!("serve store --grpc-listen 127.0.0.1:0 --etcd {flags}")).await.assert_error(&[cause]);
    }
    for flags in ["up --ephemeral --etcd 127.0.0.1:1", "up --etcd-prefix /a"] {
        assert_eq!(folder.run(flags).await.code, Some(2), "{flags}");
    }
}
