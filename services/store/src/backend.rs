//! What the committer needs of the place where objects are kept.

use std::{io, time::Instant};

use muster_apiserver::{Commit, objects::Objects};
use muster_model::Revision;

use crate::disk::Disk;

/// Its calls block. After an error it is not used again.
pub trait Backend: Send {
    /// Makes commits durable, in order. Success also means that no other store had taken over when the call began,
    /// so that even commits without a change can be answered.
    fn commit(&mut self, commits: &[Commit]) -> io::Result<()>;

    /// When the Events that `commit` has put off must be written.
    fn deferred_until(&self) -> Option<Instant> {
        None
    }

    fn write_deferred(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Lets the backend begin a checkpoint. `objects` is the state after the last commit.
    fn offer_checkpoint(&mut self, _objects: &Objects) -> io::Result<()> {
        Ok(())
    }

    /// `objects` and `revision` are those of the last commit.
    fn close(self: Box<Self>, _objects: &Objects, _revision: Revision) -> io::Result<()> {
        Ok(())
    }
}

impl Backend for Disk {
    fn commit(&mut self, commits: &[Commit]) -> io::Result<()> {
        commits.iter().for_each(|commit| self.stage(&commit.changes));
        commits.last().map_or(Ok(()), |last| self.sync(last.revision))
    }

    fn deferred_until(&self) -> Option<Instant> {
        Disk::deferred_until(self)
    }

    fn write_deferred(&mut self) -> io::Result<()> {
        Disk::write_deferred(self)
    }

    fn offer_checkpoint(&mut self, objects: &Objects) -> io::Result<()> {
        self.checkpoint_if_due(objects)
    }

    fn close(self: Box<Self>, objects: &Objects, revision: Revision) -> io::Result<()> {
        Disk::close(*self, objects, revision)
    }
}
