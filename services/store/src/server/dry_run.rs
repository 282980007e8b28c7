//! Writes to a copy of the cluster, which is then thrown away.

use std::sync::Arc;

use muster_apiserver::Writer;
use muster_grpc::from_grpc;
use muster_model::{Reason, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, WriteResult, write_result::Outcome};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tonic::Streaming;

use super::{shared::Shared, threads::STACK_BYTES};
use crate::Config;

/// Each copy has an index of the whole cluster, so further calls wait their turn.
const AT_ONCE: usize = 2;
const BYTES_A_RESULT: usize = 256;

pub struct DryRuns {
    config: Arc<Config>,
    turns: Arc<Semaphore>,
}

impl DryRuns {
    pub fn new(config: &Config) -> Self {
        Self { config: Arc::new(config.clone()), turns: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    pub async fn run(&self, shared: &Arc<Shared>, mut input: Streaming<BatchRequest>) -> Result<BatchResponse, Status> {
        let turn = self.turns.clone().acquire_owned().await.map_err(Status::internal)?;
        let ((sender, batches), (reply, response)) = (mpsc::channel(1), oneshot::channel());
        let (config, shared) = (self.config.clone(), shared.clone());
        let thread = std::thread::Builder::new().name("store-dry-run".into()).stack_size(STACK_BYTES);
        let work = move || drop((reply.send(write_to_copy(&config, &shared, batches)), turn));
        thread.spawn(work).map_err(Status::internal)?;
        while let Some(batch) = input.message().await.map_err(|error| from_grpc(&error))?
            && sender.send(batch).await.is_ok()
        {}
        drop(sender);
        response.await.map_err(|_| Status::internal("the store's rules failed on this dry run; see its log"))?
    }
}

fn write_to_copy(
    config: &Config,
    shared: &Shared,
    mut batches: mpsc::Receiver<BatchRequest>,
) -> Result<BatchResponse, Status> {
    let (objects, revision) = shared.published.read().copy();
    let mut writer = Writer::holding(&objects, &config.settings(), revision, fastrand::Rng::new());
    let (mut results, mut result_bytes) = (Vec::<WriteResult>::new(), 0);
    for write in std::iter::from_fn(|| batches.blocking_recv()).flat_map(|batch| batch.writes) {
        let mut result = writer.write(write, results.last(), Time::wall_clock());
        drop(writer.take_commit());
        result_bytes += BYTES_A_RESULT + strip(&mut result);
        results.push(result);
        let (added, limit) =
            (writer.cluster().objects.weight().saturating_sub(objects.weight()), config.limits.dry_run_bytes);
        if added + result_bytes > limit {
            let message = format!("Request entity too large: a dry run may hold at most {limit} bytes");
            return Err(Status::new(Reason::RequestEntityTooLarge, message));
        }
    }
    Ok(BatchResponse { results, revision })
}

/// Takes out the object and its revision, which will never be. Gives the size of the text that is left.
fn strip(result: &mut WriteResult) -> usize {
    let bytes = |warnings: &[String]| warnings.iter().map(String::len).sum::<usize>();
    match &mut result.outcome {
        Some(Outcome::Done(done)) => {
            (done.object, done.json, done.revision) = Default::default();
            bytes(&done.warnings)
        }
        Some(Outcome::Failed(failure)) => bytes(&failure.warnings) + failure.message.len() + failure.details.len(),
        None => 0,
    }
}
