//! When a running controller next has something to do, for those who wait until a cluster is at rest.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use muster_model::Time;

const NEVER: i64 = i64::MAX;

/// A new one says that there is work now. Clones share their value.
#[derive(Clone, Debug, Default)]
pub struct NextWork(Arc<AtomicI64>);

impl NextWork {
    /// A time in the past while the controller is at work, and `None` while it only waits for changes.
    pub fn time(&self) -> Option<Time> {
        let micros = self.0.load(Ordering::Relaxed);
        (micros != NEVER).then(|| Time::from_micros(micros))
    }

    pub(crate) fn set(&self, time: Option<Time>) {
        self.0.store(time.map_or(NEVER, Time::micros), Ordering::Relaxed);
    }

    pub(crate) fn set_to_now(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}
