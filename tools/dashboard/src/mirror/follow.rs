//! Follows the store through any outage, and publishes the cluster a few times a second at most.

use std::{convert::Infallible, sync::Arc, time::Duration};

use muster_client::Client;
use muster_controller::Backoff;
use muster_model::Time;
use muster_proto::FollowRequest;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};
use tonic::{Code, Status};

use super::{MirroredCluster, Seen};

const RECONNECT: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(2) };
const PUBLISH_INTERVAL: Duration = Duration::from_millis(200);

pub async fn for_ever(client: Client, publish: watch::Sender<Seen>) {
    let mut cluster = MirroredCluster::default();
    let mut failures = 0;
    loop {
        let Err(error) = follow(&client, &mut cluster, &publish).await;
        failures = if cluster.is_whole() { 1 } else { failures + 1 };
        cluster.start_over();
        // Falling behind the store's history is no outage: a new snapshot mends it.
        if error.code() != Code::OutOfRange {
            publish.send_replace(Seen::Trouble(format!("The store cannot be followed: {}.", error.message())));
        }
        sleep(RECONNECT.after(failures)).await;
    }
}

async fn follow(
    client: &Client,
    cluster: &mut MirroredCluster,
    publish: &watch::Sender<Seen>,
) -> Result<Infallible, Status> {
    let request = FollowRequest { sources: muster_explain::sources(), ..FollowRequest::default() };
    let mut stream = client.store().follow(request).await?.into_inner();
    let mut not_before = Instant::now();
    loop {
        tokio::select! {
            message = stream.message() => {
                let response = message?.ok_or_else(|| Status::unavailable("it ended the stream"))?;
                cluster.apply(response, Time::wall_clock());
            }
            () = sleep_until(not_before), if cluster.has_news() => {
                publish.send_replace(Seen::Cluster(Arc::new(cluster.take_copy())));
                not_before = Instant::now() + PUBLISH_INTERVAL;
            }
        }
    }
}
