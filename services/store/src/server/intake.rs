//! Hands batches to the writer: one for a call, or one after another for a stream.

use std::sync::Arc;

use futures_util::{StreamExt, stream::try_unfold};
use muster_apiserver::Caller;
use muster_grpc::to_grpc;
use muster_model::Status;
use muster_proto::{BatchRequest, BatchResponse};
use tokio::sync::oneshot;
use tonic::Streaming;

use super::{
    shared::Shared,
    streams::{Stream, stopping},
    writer_thread::Batches,
};

#[derive(Clone)]
pub struct Intake {
    pub shared: Arc<Shared>,
    pub batches: Batches,
}

impl Intake {
    pub async fn submit(&self, batch: BatchRequest, caller: Caller) -> Result<BatchResponse, Status> {
        let (sender, response) = oneshot::channel();
        let follower = batch.follower.clone();
        self.batches.submit(batch, caller, sender);
        let response = response.await.map_err(|_| stopping())?;
        if !follower.is_empty() {
            self.shared.note_batch(&follower, response.revision);
        }
        Ok(response)
    }

    /// A stop ends the stream between two batches, so that one that was taken is still answered. The caller is found anew
    /// for each batch, because a token can end while its stream is open.
    pub fn submit_each(
        self,
        batches: Streaming<BatchRequest>,
        caller: impl Fn() -> Result<Caller, Status> + Send + Sync + 'static,
    ) -> Result<Stream<BatchResponse>, Status> {
        let permit = self.shared.batch_streams.take()?;
        let responses = try_unfold((self, batches, caller, permit), |mut state| async {
            let (intake, batches, caller, _) = &mut state;
            let next = intake.shared.stop.run_until_cancelled(batches.message()).await;
            let Some(batch) = next.ok_or_else(|| to_grpc(stopping()))?? else { return Ok(None) };
            let response = intake.submit(batch, caller().map_err(to_grpc)?).await.map_err(to_grpc)?;
            Ok(Some((response, state)))
        });
        Ok(responses.boxed())
    }
}
