//! What keeps one client from taking the gateway from the others. `docs/limits.md` lists the defaults.

use std::{sync::Arc, time::Duration};

use muster_model::{Reason, Status};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// As in Kubernetes.
pub const MAX_BODY_BYTES: usize = 3 << 20;
/// The request line and all headers.
pub const MAX_HEADER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub connections: usize,
    /// Requests that have no reply yet. Health checks do not count.
    pub requests_in_flight: usize,
    /// Open watches, and logs being followed.
    pub watches: usize,
    /// Lists of more than one message from the store that are still being sent.
    pub long_lists: usize,
    /// Watches and long lists whose clients have read nothing for a while. Each holds a few MiB.
    pub stalled_readers: usize,
    /// The memory that large request bodies may hold together.
    pub large_body_bytes: usize,
    /// How long a client may take over its handshake, its headers or its body, or go without reading a reply.
    pub patience: Duration,
    /// How long a request may wait for its reply to begin.
    pub request_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 4096,
            requests_in_flight: 1000,
            watches: 2000,
            long_lists: 32,
            stalled_readers: 32,
            large_body_bytes: 32 << 20,
            patience: Duration::from_secs(30),
            request_time: Duration::from_secs(60),
        }
    }
}

/// A fixed number of places. Nobody waits for one.
#[derive(Clone)]
pub struct Places {
    free: Arc<Semaphore>,
    limit: usize,
    what: &'static str,
}

impl Places {
    pub fn new(limit: usize, what: &'static str) -> Self {
        Self { free: Arc::new(Semaphore::new(limit)), limit, what }
    }

    /// A place, held until the result is dropped.
    pub fn take(&self) -> Result<OwnedSemaphorePermit, Status> {
        self.take_many(1)
    }

    pub fn take_many(&self, count: u32) -> Result<OwnedSemaphorePermit, Status> {
        self.free.clone().try_acquire_many_owned(count).map_err(|_| too_many(self.limit, self.what))
    }
}

/// A 429, which clients try again by themselves.
pub fn too_many(limit: usize, what: &str) -> Status {
    let message = format!("Too many requests: the gateway is at its limit of {limit} {what}, please try again later.");
    Status::new(Reason::TooManyRequests, message).retry_after(1)
}
