//! What keeps one client from taking the gateway from the others. `docs/limits.md` lists the defaults.

use std::time::Duration;

use muster_model::{Reason, Status};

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
            large_body_bytes: 32 << 20,
            patience: Duration::from_secs(30),
            request_time: Duration::from_secs(60),
        }
    }
}

/// A 429, which clients try again by themselves.
pub fn too_many(limit: usize, what: &str) -> Status {
    let message = format!("Too many requests: the gateway is at its limit of {limit} {what}, please try again later.");
    Status::new(Reason::TooManyRequests, message).retry_after(1)
}
