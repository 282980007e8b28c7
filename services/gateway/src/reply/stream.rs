//! Replies that are sent as they come.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use muster_model::{Reason, Status};
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tracing::Instrument;

use super::Body;
use crate::{Limits, limits::Places};

/// Chunks are handed over in pieces, so that a slow reader can be told from one that has stopped.
const PIECE_BYTES: usize = 32 << 10;
/// A client that takes no piece for this long counts as stalled.
const STALL: Duration = Duration::from_secs(1);

type Piece = Result<Bytes, Status>;

#[derive(Clone)]
pub struct Streamer {
    patience: Duration,
    stalled: Places,
}

impl Streamer {
    pub fn new(limits: &Limits) -> Self {
        Self { patience: limits.patience, stalled: Places::new(limits.stalled_readers, "stalled readers") }
    }

    /// A body of `chunks`. A task of its own draws on them, because nothing polls the body of a client that has
    /// stopped reading: in the end the task drops `chunks`, and with it whatever they hold in the store.
    pub fn body(&self, chunks: impl Stream<Item = Piece> + Send + 'static) -> Body {
        let streamer = self.clone();
        let (sender, receiver) = mpsc::channel(3);
        let place_for_error = sender.clone().try_reserve_owned();
        let sending = async move {
            tokio::select! {
                () = sender.closed() => {}
                sent = streamer.send_all(chunks, &sender) => {
                    if let (Err(status), Ok(place)) = (sent, place_for_error) {
                        tracing::debug!(%status, "reply cut short");
                        place.send(Err(status));
                    }
                }
            }
        };
        tokio::spawn(sending.in_current_span());
        StreamBody::new(ReceiverStream::new(receiver).map_ok(Frame::data)).boxed_unsync()
    }

    async fn send_all(&self, chunks: impl Stream<Item = Piece>, sender: &mpsc::Sender<Piece>) -> Result<(), Status> {
        let mut chunks = pin!(chunks);
        while let Some(chunk) = chunks.next().await.transpose()? {
            // Copies, because a slice waiting in a stalled connection would keep the whole chunk alive.
            for piece in chunk.chunks(PIECE_BYTES) {
                self.send(Bytes::copy_from_slice(piece), sender).await?;
            }
        }
        Ok(())
    }

    async fn send(&self, piece: Bytes, sender: &mpsc::Sender<Piece>) -> Result<(), Status> {
        let mut sending = pin!(sender.send(Ok(piece)));
        let sent = match timeout(STALL.min(self.patience), &mut sending).await {
            Ok(sent) => Ok(sent),
            Err(_) => {
                let _place = self.stalled.take()?;
                timeout(self.patience.saturating_sub(STALL), sending).await
            }
        };
        sent.ok().and_then(Result::ok).ok_or_else(|| Status::new(Reason::Timeout, "the client has stopped reading"))
    }
}
