//! The store's Prometheus metrics.

use std::sync::LazyLock;

use muster_metrics::{Histogram, IntGauge, gauge, timing};
use muster_model::Revision;

pub static COMMIT_SECONDS: LazyLock<Histogram> =
    LazyLock::new(|| timing("muster_store_commit_seconds", "Time to make a group of writes durable and visible."));
static LEADING: LazyLock<IntGauge> =
    LazyLock::new(|| gauge("muster_store_is_leader", "1 while this store serves, and 0 while it stands by."));
static REVISION: LazyLock<IntGauge> =
    LazyLock::new(|| gauge("muster_store_revision", "The last revision that this store showed to readers."));
static WATCHERS: LazyLock<IntGauge> =
    LazyLock::new(|| gauge("muster_store_watchers", "Open Watch and Follow streams."));
static PARKED: LazyLock<IntGauge> =
    LazyLock::new(|| gauge("muster_store_parked_writes", "Writes that wait for a webhook or a computation."));

/// The first call also makes the other metrics appear, before anything has happened.
pub fn set_leading(is_leading: bool) {
    LEADING.set(is_leading.into());
    LazyLock::force(&COMMIT_SECONDS);
    LazyLock::force(&REVISION);
    LazyLock::force(&WATCHERS);
    LazyLock::force(&PARKED);
}

pub fn set_parked(writes: usize) {
    PARKED.set(writes.try_into().unwrap_or(i64::MAX));
}

pub fn set_revision(revision: Revision) {
    REVISION.set(revision.try_into().unwrap_or(i64::MAX));
}

/// Counts as a watcher until it is dropped.
pub struct Watching(());

impl Watching {
    pub fn begin() -> Self {
        WATCHERS.inc();
        Self(())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        WATCHERS.dec();
    }
}
