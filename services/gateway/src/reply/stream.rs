//! Replies that are sent as they come.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use muster_model::{Reason, Status};
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::ReceiverStream;

use super::Body;

/// Chunks are handed over in pieces, so that a slow reader can be told from one that has stopped.
const PIECE_BYTES: usize = 64 << 10;

/// A body of `chunks`. A task of its own draws on them, because nothing polls the body of a client that has
/// stopped reading: after `patience` the task drops `chunks`, and with it whatever they hold in the store.
pub fn body(chunks: impl Stream<Item = Result<Bytes, Status>> + Send + 'static, patience: Duration) -> Body {
    let (sender, receiver) = mpsc::channel(3);
    let place_for_error = sender.clone().try_reserve_owned();
    tokio::spawn(async move {
        tokio::select! {
            () = sender.closed() => {}
            sent = send(chunks, &sender, patience) => {
                if let (Err(status), Ok(place)) = (sent, place_for_error) {
                    tracing::debug!(%status, "reply cut short");
                    place.send(Err(status));
                }
            }
        }
    });
    StreamBody::new(ReceiverStream::new(receiver).map_ok(Frame::data)).boxed_unsync()
}

async fn send(
    chunks: impl Stream<Item = Result<Bytes, Status>>,
    sender: &mpsc::Sender<Result<Bytes, Status>>,
    patience: Duration,
) -> Result<(), Status> {
    let mut chunks = pin!(chunks);
    while let Some(mut chunk) = chunks.next().await.transpose()? {
        while !chunk.is_empty() {
            let piece = chunk.split_to(chunk.len().min(PIECE_BYTES));
            if !matches!(timeout(patience, sender.send(Ok(piece))).await, Ok(Ok(()))) {
                return Err(Status::new(Reason::Timeout, "the client has stopped reading"));
            }
        }
    }
    Ok(())
}
