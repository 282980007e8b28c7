//! One spell of serving a cluster: on sled the whole run, and on etcd for as long as the lead is held.

use std::{io, sync::Arc};

use muster_apiserver::{Published, WriteQueue, Writer};
use muster_model::Time;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    ServeError, access::Access, committer, dry_run::DryRuns, guard::Tokens, intake::Intake, service::Service,
    shared::Shared, writer_thread,
};
use crate::{Config, backend::Backend};

/// A cluster that has been read, and has all that the store owes it.
pub struct Loaded {
    writer: Writer,
    backend: Option<Box<dyn Backend>>,
    published: Published,
}

impl Loaded {
    /// `writer` has what `backend` holds. This blocks.
    pub fn settle(mut writer: Writer, mut backend: Option<Box<dyn Backend>>, config: &Config) -> io::Result<Self> {
        let mut published = Published::new(&writer, &config.limits);
        writer.mend_leap_seconds(Time::wall_clock());
        writer.tick(Time::wall_clock());
        let commit = writer.take_commit();
        if let Some(backend) = &mut backend {
            backend.commit(std::slice::from_ref(&commit))?;
        }
        published.publish(commit);
        Ok(Self { writer, backend, published })
    }

    /// `stop` ends the term's streams. The term cancels it when it cannot go on.
    pub fn begin(self, config: &Config, stop: CancellationToken) -> Result<(Term, Service), ServeError> {
        let shared = Arc::new(Shared::new(self.published, config, stop.clone()));
        let (closed, has_closed) = oneshot::channel();
        let commits = committer::spawn(self.backend, shared.clone(), closed).map_err(ServeError::Thread)?;
        let queue = WriteQueue::new(self.writer, &config.limits);
        let (writing, batches) = writer_thread::spawn(queue, shared.clone(), commits).map_err(ServeError::Thread)?;
        let intake = Intake { shared: shared.clone(), batches };
        let access = Access { shared: shared.clone(), tokens: Tokens::new(config) };
        let service = Service { shared, access, intake, dry_runs: DryRuns::new(config) };
        Ok((Term { stop: stop.drop_guard(), writing, has_closed }, service))
    }
}

pub struct Term {
    stop: DropGuard,
    writing: writer_thread::Running,
    has_closed: oneshot::Receiver<Result<(), ServeError>>,
}

impl Term {
    /// When it returns, the backend is closed.
    pub async fn end(self) -> Result<(), ServeError> {
        drop((self.stop, self.writing));
        self.has_closed.await.map_err(|_| ServeError::Crashed)?
    }
}
