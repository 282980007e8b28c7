//! Carries a controller's batches to the store, on a stream that stays open between them.

use muster_client::Client;
use muster_proto::{BatchRequest, BatchResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

/// The stream opens with the first batch, so a controller that never writes has none.
#[derive(Default)]
pub(crate) struct Batches(Option<Box<Open>>);

struct Open {
    requests: mpsc::Sender<BatchRequest>,
    responses: Streaming<BatchResponse>,
}

impl Batches {
    /// Only a reply gives the stream back, so that a late one is never taken for that of the next batch.
    pub async fn send(self, client: &Client, request: BatchRequest) -> Result<(BatchResponse, Self), Status> {
        // A call can be held, and sent on to whichever store leads. A stream cannot.
        if client.has_several_stores() {
            return Ok((client.store().batch(request).await?.into_inner(), self));
        }
        let ended = || Status::unavailable("the store ended the stream");
        let mut open = match self.0 {
            Some(open) => open,
            None => {
                let (requests, queued) = mpsc::channel(1);
                let responses = client.store().stream_batches(ReceiverStream::new(queued)).await?.into_inner();
                Box::new(Open { requests, responses })
            }
        };
        open.requests.send(request).await.map_err(|_| ended())?;
        let response = open.responses.message().await?.ok_or_else(ended)?;
        Ok((response, Self(Some(open))))
    }
}
