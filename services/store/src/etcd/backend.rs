//! The committer's thread waits here while the runtime talks to etcd.

use std::io;

use muster_apiserver::Commit;
use tokio::{runtime::Handle, sync::oneshot};

use super::{
    EtcdError, Records,
    packing::{Step, pack},
};
use crate::backend::Backend;

pub struct EtcdBackend {
    /// Gone after an error.
    records: Option<Records>,
    runtime: Handle,
}

impl EtcdBackend {
    pub fn new(records: Records) -> Self {
        Self { records: Some(records), runtime: Handle::current() }
    }
}

impl Backend for EtcdBackend {
    fn commit(&mut self, commits: &[Commit]) -> io::Result<()> {
        let records = self.records.take().ok_or_else(|| io::Error::other(EtcdError::Deposed))?;
        let steps = pack(records.keys(), commits.iter().flat_map(Commit::units));
        let (done, outcome) = oneshot::channel();
        self.runtime.spawn(async { drop(done.send(write(records, steps).await)) });
        self.records = Some(outcome.blocking_recv().unwrap_or(Err(EtcdError::Deposed)).map_err(io::Error::other)?);
        Ok(())
    }
}

async fn write(mut records: Records, steps: Vec<Step>) -> Result<Records, EtcdError> {
    if steps.is_empty() {
        records.lead.confirm().await?;
    }
    for step in steps {
        records.take(step).await?;
    }
    Ok(records)
}
