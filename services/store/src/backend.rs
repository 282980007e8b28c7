//! What the committer needs of the place where objects are kept.

use std::io;

use muster_model::Revision;

use crate::{Commit, disk::Disk};

/// Its calls block. After an error it is not used again.
pub trait Backend: Send {
    /// Makes commits durable, in order. Success also means that no other store had taken over when the call began,
    /// so that even commits without a change can be answered.
    fn commit(&mut self, commits: &[Commit]) -> io::Result<()>;

    /// Whether `commit` has put off some Events.
    fn has_deferred(&self) -> bool {
        false
    }

    fn write_some_deferred(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// `revision` is that of the last commit.
    fn close(self: Box<Self>, _revision: Revision) -> io::Result<()> {
        Ok(())
    }
}

impl Backend for Disk {
    fn commit(&mut self, commits: &[Commit]) -> io::Result<()> {
        commits.iter().for_each(|commit| self.stage(&commit.changes));
        commits.last().map_or(Ok(()), |last| self.sync(last.revision))
    }

    fn has_deferred(&self) -> bool {
        Disk::has_deferred(self)
    }

    fn write_some_deferred(&mut self) -> io::Result<()> {
        Disk::write_some_deferred(self)
    }

    fn close(self: Box<Self>, revision: Revision) -> io::Result<()> {
        Disk::close(*self, revision)
    }
}
