//! How much work and memory a rehearsal may take.
//!
//! A timeout counts virtual time, which stands still while Pods end as soon as they start. So the work is counted too, in
//! steps and not in seconds, which gives the same verdict on every machine.

use muster_model::{Quantity, Reason, Status, quantity::Format};

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// A step is a round of the controllers, or a write to the store, whether or not that is refused.
    pub steps: u64,
    /// What all objects may take together, counted as the store counts them.
    pub stored_bytes: usize,
}

impl Budget {
    pub const DEFAULT: Self = Self { steps: 100_000, stored_bytes: 1 << 30 };

    /// Fails with the limit that has been passed, and the flag that sets it.
    pub(crate) fn check(&self, steps: u64, stored_bytes: usize) -> Result<(), Status> {
        let limit = if steps > self.steps {
            format!("{} steps of work, which --max-steps sets", self.steps)
        } else if stored_bytes > self.stored_bytes {
            let size = Quantity::new(self.stored_bytes.try_into().unwrap_or(i64::MAX), Format::Binary);
            format!("{size} of stored objects, which --max-stored-bytes sets")
        } else {
            return Ok(());
        };
        Err(Status::new(Reason::Forbidden, format!("the rehearsal has no verdict: it reached its limit of {limit}")))
    }
}
