//! gRPC over TLS, and the refusal of plain text off loopback.

use muster_client::Client;
use muster_testkit::objects::workload;
use tokio::net::TcpStream;

use crate::harness::{Ended, Folder, Objects};

#[tokio::test]
async fn a_cluster_works_over_tls_and_for_no_other_client() {
    let (folder, strangers) = (Folder::new(), Folder::new());
    let up = folder.up("--grpc-tls --without scheduler").await;
    let (store, token) = (&up.kubeconfig.store, &up.kubeconfig.token);
    let plain = store.strip_prefix("https://").unwrap();
    let _stalled_handshake = TcpStream::connect(plain).await.unwrap();

    let _scheduler = folder.spawn(&format!("serve scheduler --store {store}"));
    std::fs::write(folder.path("web.json"), workload("Deployment", "web", 2).to_string()).unwrap();
    assert_eq!(folder.run("apply -f web.json").await.stdout, "deployment.apps/web created\n");
    up.objects().await_running_pods(2).await;
    assert_eq!(folder.run(&format!("health {store}")).await, Ended::quietly());

    assert!(Objects::new(plain, token).list("pods").await.is_err());
    assert!(Client::new(store, token).is_err());
    strangers.run("init").await;
    strangers.run(&format!("health {store}")).await.assert_error(&["TLS handshake", "certificate"]);
}

#[tokio::test]
async fn the_store_does_not_listen_off_loopback_in_plain_text_unless_told_to() {
    let folder = Folder::new();
    folder.run("init").await;
    for command in ["serve store", "up --listen 127.0.0.1:0"] {
        let ended = folder.run(&format!("{command} --grpc-listen 0.0.0.0:0")).await;
        ended.assert_error(&["plain text", "--grpc-tls", "--allow-plaintext"]);
    }
    assert!(!folder.path(".muster/store").exists());
}
