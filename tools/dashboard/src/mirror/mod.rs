//! The copy of the cluster that all viewers share. It exists only while there is one.

mod cluster;
mod event;
mod follow;
mod timeline;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

pub use cluster::MirroredCluster;
pub use event::{EventRow, shortened, target};
use muster_client::Client;
use parking_lot::Mutex;
pub use timeline::Timeline;
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

#[derive(Clone)]
pub enum Seen {
    /// The first snapshot is on its way.
    Nothing,
    Cluster(Arc<MirroredCluster>),
    /// Why the store cannot be followed just now.
    Trouble(String),
}

/// Dropping it ends the watch, closes its connection and frees the objects.
struct Mirror {
    seen: watch::Receiver<Seen>,
    _following: DropGuard,
}

pub struct Mirrors {
    current: Mutex<Weak<Mirror>>,
    client: Client,
    linger: Duration,
    stop: CancellationToken,
}

impl Mirrors {
    pub fn new(client: Client, linger: Duration, stop: CancellationToken) -> Self {
        Self { current: Mutex::default(), client, linger, stop }
    }

    pub fn join(&self) -> Viewer {
        let mut current = self.current.lock();
        let mirror = current.upgrade().unwrap_or_else(|| Arc::new(self.start()));
        *current = Arc::downgrade(&mirror);
        Viewer { seen: mirror.seen.clone(), linger: self.linger, _mirror: mirror }
    }

    fn start(&self) -> Mirror {
        let (publish, seen) = watch::channel(Seen::Nothing);
        let following = self.stop.child_token();
        tokio::spawn(following.clone().run_until_cancelled_owned(follow::for_ever(self.client.apart(), publish)));
        Mirror { seen, _following: following.drop_guard() }
    }
}

pub struct Viewer {
    pub seen: watch::Receiver<Seen>,
    linger: Duration,
    _mirror: Arc<Mirror>,
}

impl Viewer {
    pub async fn leave(self) {
        sleep(self.linger).await;
    }
}
