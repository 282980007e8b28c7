//! A limit on how many streams of one kind are open.

use std::sync::Arc;

use muster_model::{Reason, Status};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct StreamLimit {
    free: Arc<Semaphore>,
    most: usize,
    what: &'static str,
}

impl StreamLimit {
    pub fn new(most: usize, what: &'static str) -> Self {
        let most = most.min(Semaphore::MAX_PERMITS);
        Self { free: Arc::new(Semaphore::new(most)), most, what }
    }

    pub fn take(&self) -> Result<OwnedSemaphorePermit, Status> {
        self.free.clone().try_acquire_owned().map_err(|_| {
            let message = format!("the store is at its limit of {} {}", self.most, self.what);
            Status::new(Reason::TooManyRequests, message).retry_after(1)
        })
    }
}
