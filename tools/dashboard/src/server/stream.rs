//! One viewer's stream: a line of JSON whenever what it looks at changes.
//!
//! Each line is a whole view, made only when the viewer has room for it, so a slow one skips states and holds up nobody.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{body::Body, response::Response};
use bytes::Bytes;
use muster_model::Time;
use serde_json::json;
use tokio::{
    sync::mpsc,
    task::spawn_blocking,
    time::{Instant, sleep, timeout},
};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

use super::reply;
use crate::{
    mirror::{Seen, Viewer},
    view::{self, Query},
};

/// An explanation can change with the time alone. If nothing did, an empty line shows that the stream is alive.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The rest after a view, as a multiple of the time that it took, so that a viewer leaves the CPU to the cluster.
const REST: u32 = 4;

pub fn views(mut viewer: Viewer, query: Query) -> Response {
    let (lines, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = lines.closed() => {}
            _ = send_views(&mut viewer, Arc::new(query), &lines) => {}
        }
        drop(lines);
        viewer.leave().await;
    });
    let chunks = ReceiverStream::new(receiver).map(Ok::<_, Infallible>);
    reply::of("application/x-ndjson", Body::from_stream(chunks))
}

async fn send_views(viewer: &mut Viewer, query: Arc<Query>, lines: &mpsc::Sender<Bytes>) -> Option<()> {
    let mut sent = Bytes::new();
    loop {
        let room = lines.reserve().await.ok()?;
        let began = Instant::now();
        let seen = viewer.seen.borrow_and_update().clone();
        let query = query.clone();
        let line = spawn_blocking(move || line_of(&seen, &query)).await.ok()?;
        room.send(if line == sent { "\n".into() } else { line.clone() });
        sent = line;
        sleep(began.elapsed() * REST).await;
        if let Ok(changed) = timeout(HEARTBEAT, viewer.seen.changed()).await {
            changed.ok()?;
        }
    }
}

fn line_of(seen: &Seen, query: &Query) -> Bytes {
    match seen {
        Seen::Nothing => "\n".into(),
        Seen::Trouble(message) => format!("{}\n", json!({"trouble": message})).into(),
        Seen::Cluster(cluster) => format!("{}\n", json!({"view": view::of(cluster, query, Time::wall_clock())})).into(),
    }
}
