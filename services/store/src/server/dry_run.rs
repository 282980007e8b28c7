//! Writes to a copy of the cluster, which is then thrown away. Webhooks are asked, and told that it is a dry run.

use std::sync::Arc;

use muster_apiserver::{Caller, WriteQueue, Writer};
use muster_grpc::from_grpc;
use muster_model::{Reason, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Write, WriteResult, write_result::Outcome};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, mpsc, oneshot},
};
use tonic::Streaming;

use super::shared::Shared;
use crate::{Config, STACK_BYTES};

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

    pub async fn run(
        &self,
        shared: &Arc<Shared>,
        mut input: Streaming<BatchRequest>,
        caller: Caller,
    ) -> Result<BatchResponse, Status> {
        let turn = self.turns.clone().acquire_owned().await.map_err(Status::internal)?;
        let (sender, batches) = mpsc::channel(1);
        let (reply, response) = oneshot::channel();
        let copy = DryRun {
            config: self.config.clone(),
            shared: shared.clone(),
            runtime: Handle::current(),
            caller: Caller { writes_to_a_copy: true, ..caller },
        };
        let thread = std::thread::Builder::new().name("store-dry-run".into()).stack_size(STACK_BYTES);
        let work = move || {
            drop(reply.send(copy.write_all(batches)));
            drop(turn);
        };
        thread.spawn(work).map_err(Status::internal)?;
        while let Some(batch) = input.message().await.map_err(|error| from_grpc(&error))?
            && sender.send(batch).await.is_ok()
        {}
        drop(sender);
        response.await.map_err(|_| Status::internal("the store's rules failed on this dry run; see its log"))?
    }
}

struct DryRun {
    config: Arc<Config>,
    shared: Arc<Shared>,
    runtime: Handle,
    caller: Caller,
}

impl DryRun {
    fn write_all(&self, mut batches: mpsc::Receiver<BatchRequest>) -> Result<BatchResponse, Status> {
        let (objects, revision) = self.shared.published.read().copy();
        let writer = Writer::holding(&objects, &self.config.settings(), revision, fastrand::Rng::new());
        let mut queue = WriteQueue::new(writer, &self.config.limits);
        let limit = self.config.limits.dry_run_bytes;
        let mut results = Vec::<WriteResult>::new();
        let mut result_bytes = 0;
        let with_user = |batch: BatchRequest| batch.writes.into_iter().zip(std::iter::repeat(batch.user));
        for (write, user) in std::iter::from_fn(|| batches.blocking_recv()).flat_map(with_user) {
            let mut result = self.write_one(&mut queue, write, user, results.last());
            result_bytes += BYTES_A_RESULT + strip(&mut result);
            results.push(result);
            let added = queue.writer.cluster().objects.weight().saturating_sub(objects.weight());
            if added + result_bytes > limit {
                let message = format!("Request entity too large: a dry run may hold at most {limit} bytes");
                return Err(Status::new(Reason::RequestEntityTooLarge, message));
            }
        }
        Ok(BatchResponse { results, revision })
    }

    /// Each write is a batch of its own, so that the limit is checked after every one.
    fn write_one(
        &self,
        queue: &mut WriteQueue<()>,
        write: Write,
        user: String,
        previous: Option<&WriteResult>,
    ) -> WriteResult {
        if write.after_previous && previous.is_some_and(|result| !matches!(result.outcome, Some(Outcome::Done(_)))) {
            let skipped = Status::new(Reason::Skipped, "the write before it failed");
            return WriteResult { outcome: Some(Outcome::Failed(skipped.into())) };
        }
        let batch = BatchRequest { writes: vec![write], user, ..BatchRequest::default() };
        let answer = |callout| self.runtime.block_on(self.shared.callouts.answer(callout));
        let mut response = queue.run(batch, self.caller.clone(), Time::wall_clock(), answer);
        drop(queue.writer.take_commit());
        response.results.pop().unwrap_or_default()
    }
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
