//! Idle connections to any port leave room for every other client, and for the data folder.

use muster_testkit::{PATIENCE, objects::pod};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::{
    harness::{FREE_PORTS, Folder, Up, eventually, reserve_port},
    metrics::get,
};

const OPEN_FILES: usize = 160;

/// More connections than the process may have files. Every other one begins to speak, and then stalls.
async fn crowd(address: &str) -> Vec<TcpStream> {
    let mut idle = Vec::new();
    for number in 0..OPEN_FILES + 10 {
        let mut socket = timeout(PATIENCE, TcpStream::connect(address)).await.unwrap().unwrap();
        if number % 2 == 1 {
            socket.write_all(b"P").await.ok();
        }
        idle.push(socket);
    }
    idle
}

#[tokio::test]
async fn idle_connections_lock_nobody_out() {
    let folder = Folder::new();
    let up =
        Up::when_ready(folder.spawn_in_shell(&format!("ulimit -n {OPEN_FILES}"), &format!("up {FREE_PORTS}"))).await;
    let urls = up.greeting.split_whitespace().filter_map(|word| word.strip_prefix("http://")?.split('/').next());
    let [dashboard, metrics] = urls.collect::<Vec<_>>()[..] else { panic!("{}", up.greeting) };
    let gateway = up.kubeconfig.server.trim_start_matches("https://");

    for (number, crowded) in [&up.kubeconfig.store, gateway, dashboard, metrics].into_iter().enumerate() {
        let mut idle = crowd(crowded).await;
        assert_eq!(timeout(PATIENCE, idle[0].read(&mut [0])).await.unwrap().unwrap(), 0, "{crowded}");
        up.objects().create(pod(&format!("web-{number}"))).await.unwrap();
        assert!(get(metrics, "/metrics").await.unwrap().starts_with("HTTP/1.1 200"));
        // These two refuse the request, for its lack of TLS and for its host, which shows that they took the connection.
        assert!(get(gateway, "/readyz").await.unwrap().starts_with("HTTP/1.0 400"));
        assert!(get(dashboard, "/").await.unwrap().starts_with("HTTP/1.1 403"));
    }
}

#[tokio::test]
async fn a_health_check_gets_past_idle_connections() {
    let (folder, (_port, health)) = (Folder::new(), reserve_port().unwrap());
    folder.run("init").await;
    let arguments = format!("serve store --grpc-listen 127.0.0.1:0 --health-listen {health}");
    let _store = folder.spawn_in_shell(&format!("ulimit -n {OPEN_FILES}"), &arguments);
    let check = async || folder.run(&format!("health {health}")).await.code;
    eventually(&check, Some(0)).await;
    let _idle = crowd(&health).await;
    assert_eq!(check().await, Some(0));
}
