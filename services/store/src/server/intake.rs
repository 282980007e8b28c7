//! Hands batches to the writer: one for a call, or one after another for a stream.

use std::sync::Arc;

use futures_util::{StreamExt, stream::try_unfold};
use muster_grpc::to_grpc;
use muster_model::Status;
use muster_proto::{BatchRequest, BatchResponse};
use tokio::sync::oneshot;
use tonic::Streaming;

use super::{
    desk::Job,
    shared::Shared,
    streams::{Stream, stopping},
    writer_thread::Jobs,
};

#[derive(Clone)]
pub struct Intake {
    pub shared: Arc<Shared>,
    pub jobs: Jobs,
}

impl Intake {
    pub async fn submit(&self, batch: BatchRequest) -> Result<BatchResponse, Status> {
        let ((sender, response), follower) = (oneshot::channel(), batch.follower.clone());
        self.jobs.submit(Job::new(batch, sender));
        let response = response.await.map_err(|_| stopping())?;
        if !follower.is_empty() {
            self.shared.note_batch(&follower, response.revision);
        }
        Ok(response)
    }

    /// A stop ends the stream between two batches, so that one that was taken is still answered.
    pub fn submit_each(self, batches: Streaming<BatchRequest>) -> Result<Stream<BatchResponse>, Status> {
        let seat = self.shared.batch_streams.take()?;
        let responses = try_unfold((self, batches, seat), |(intake, mut batches, seat)| async {
            let next = intake.shared.stop.run_until_cancelled(batches.message()).await;
            let Some(batch) = next.ok_or_else(|| to_grpc(stopping()))?? else { return Ok(None) };
            Ok(Some((intake.submit(batch).await.map_err(to_grpc)?, (intake, batches, seat))))
        });
        Ok(responses.boxed())
    }
}
