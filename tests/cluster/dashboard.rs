//! The dashboard's link and flags.

use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::{FREE_PORTS, Folder};

#[tokio::test]
async fn up_prints_a_link_that_opens_the_dashboard_and_hides_the_cluster_s_token() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral").await;
    assert!(!up.greeting.contains(&up.kubeconfig.token));
    let link = up.greeting.split_whitespace().find_map(|word| word.strip_prefix("http://")?.split_once("/#token="));
    let (address, token) = link.unwrap();
    assert!(address.parse::<SocketAddr>().unwrap().ip().is_loopback());

    let mut socket = TcpStream::connect(address).await.unwrap();
    let request = format!("GET /api/view HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut reply = Vec::new();
    while !String::from_utf8_lossy(&reply).contains("node-2") {
        assert_ne!(socket.read_buf(&mut reply).await.unwrap(), 0);
    }
    assert_eq!(up.process.signal("TERM").await.code, Some(0));
}

#[tokio::test]
async fn it_can_be_left_out_and_stays_on_loopback_unless_told() {
    let folder = Folder::new();
    let open = format!("up {FREE_PORTS} --dashboard-listen 0.0.0.0:0");
    folder.run(&open).await.assert_error(&["plain text", "--dashboard-plaintext"]);
    assert!(!folder.path(".muster").exists());
    let up = folder.up("--ephemeral --without dashboard").await;
    assert!(!up.greeting.contains("#token="), "{}", up.greeting);
}
