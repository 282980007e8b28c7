//! What readers see: the durable state and its recent past.
//!
//! Each read has two steps. The first picks objects from [`Published`], under its lock. The second renders them, and needs
//! no lock. Between the two, whoever serves the read has a conversion webhook replace the objects that need one.

mod ahead;
mod filter;
mod follow;
mod forms;
mod get;
mod history;
mod holds;
mod list;
mod watch;

use std::sync::Arc;

pub use ahead::Ahead;
pub use follow::Follower;
pub use forms::carry;
pub(crate) use forms::render_written;
pub use get::Found;
use history::{Budget, History};
pub use holds::{Holds, WatchHold};
pub use list::Page;
use muster_model::{Cause, Reason, Revision, Status, quote};
use muster_rbac::Policy;
pub use watch::{Pending, Watcher};

use crate::{Commit, Limits, Writer, objects::Objects, registry::Registry};

/// A stream's message stops growing here. Both ends keep a buffer the size of the largest for as long as it is open.
const FRAME_BYTES: usize = 64 << 10;

pub struct Published {
    objects: Objects,
    registry: Arc<Registry>,
    policy: Arc<Policy>,
    history: History,
    revision: Revision,
    history_bytes: usize,
    held_history_bytes: usize,
    /// Only the gRPC server takes holds, so a store on a virtual clock never looks at the real one.
    pub holds: Holds,
}

impl Published {
    /// The state of a writer that has nothing to commit. There is no history before it.
    pub fn new(writer: &Writer, limits: &Limits) -> Self {
        Self {
            objects: writer.cluster().objects.clone(),
            registry: writer.cluster().registry.clone(),
            policy: writer.cluster().policy.clone(),
            history: History::starting_at(writer.revision()),
            revision: writer.revision(),
            history_bytes: limits.history_bytes,
            held_history_bytes: limits.held_history_bytes,
            holds: Holds::default(),
        }
    }

    pub fn publish(&mut self, commit: Commit) {
        // Trimming comes first, so that a reader that keeps up is never outrun by one large commit.
        let usual = self.history_bytes + self.objects.weight() / 4;
        self.history.trim_to(Budget { usual, for_readers: usual + self.held_history_bytes }, &self.holds);
        for change in commit.changes {
            self.objects.apply(&change);
            crate::access::update_policy(&mut self.policy, &change);
            self.history.push(change);
        }
        (self.registry, self.revision) = (commit.registry, commit.revision);
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    pub fn copy(&self) -> (Objects, Revision) {
        (self.objects.clone(), self.revision)
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What discovery lists.
    pub fn resources(&self) -> Vec<muster_proto::Resource> {
        self.registry.all().iter().map(|resource| resource.api.clone()).collect()
    }

    /// Reads a `resourceVersion` that is not in the future. Empty gives zero.
    fn reached(&self, version: &str) -> Result<Revision, Status> {
        let wanted = parse_revision(version)?;
        if wanted <= self.revision {
            return Ok(wanted);
        }
        let message = format!("Timeout: Too large resource version: {wanted}, current: {}", self.revision);
        let cause = Cause {
            reason: "ResourceVersionTooLarge".into(),
            message: "Too large resource version".into(),
            ..Cause::default()
        };
        Err(Status::new(Reason::Timeout, message).caused_by(cause).retry_after(1))
    }
}

/// Reads a `resourceVersion`. Empty gives zero.
fn parse_revision(version: &str) -> Result<Revision, Status> {
    match version {
        "" => Ok(0),
        text => text.parse().map_err(|_| Status::bad_request(format!("invalid resource version: {}", quote(text)))),
    }
}
