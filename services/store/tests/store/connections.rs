//! What one client does with its connection must not end other calls.

use muster_testkit::{PATIENCE, TestStore, survives_cancelled_requests};
use tokio::{net::TcpStream, time::timeout};

#[tokio::test]
async fn a_connection_outlives_a_burst_of_cancelled_calls() {
    let store = TestStore::start().await;
    let connection = TcpStream::connect(store.address()).await.unwrap();
    assert!(timeout(PATIENCE, survives_cancelled_requests(connection, 2000)).await.unwrap());
}
