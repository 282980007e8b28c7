//! Rewrites a JSON reply as Kubernetes' protobuf, for a client that reads nothing else.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderValue, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::{BodyExt, Limited, StreamBody};
use muster_model::{Reason, Status, protobuf};

use super::{JSON, Reply, failure, lines::Lines, style::Verbatim, whole};
use crate::request::Accept;

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const WATCH: &str = "application/vnd.kubernetes.protobuf;stream=watch";
/// A message begins with its length, so all of a list must be held before any of it is sent.
const MAX_SOURCE_BYTES: usize = 64 << 20;

/// Leaves the reply as it is unless the client needs protobuf and the reply is a watch or is of a built-in kind.
pub async fn if_needed(accept: &Accept, reply: Reply) -> Reply {
    let content_type = reply.headers().get(CONTENT_TYPE).filter(|_| accept.needs_protobuf());
    let Some(parameters) = content_type.and_then(|it| it.to_str().ok()?.strip_prefix(JSON)) else { return reply };
    if reply.extensions().get::<Verbatim>().is_some() {
        return as_frames(reply);
    }
    let content_type = format!("{PROTOBUF}{parameters}");
    as_message(reply, content_type).await.unwrap_or_else(|status| failure(&status))
}

async fn as_message(reply: Reply, content_type: String) -> Result<Reply, Status> {
    let (mut head, body) = reply.into_parts();
    let json = Limited::new(body, MAX_SOURCE_BYTES).collect().await.map_err(|error| {
        let message = format!("a reply in protobuf is limited to {MAX_SOURCE_BYTES} bytes; ask for JSON, or for pages");
        error.downcast().map_or_else(|_| Status::new(Reason::NotAcceptable, message), |status| *status)
    })?;
    let json = json.to_bytes();
    let source = json.clone();
    let encoded = tokio::task::spawn_blocking(move || protobuf::from_json(&source)).await.map_err(Status::internal)?;
    let Some(message) = encoded else { return Ok(Reply::from_parts(head, whole(json))) };
    head.headers.insert(CONTENT_TYPE, HeaderValue::try_from(content_type).map_err(Status::internal)?);
    Ok(Reply::from_parts(head, whole(message)))
}

/// Each event of a watch comes after its length.
fn as_frames(reply: Reply) -> Reply {
    let (mut head, body) = reply.into_parts();
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(WATCH));
    let mut lines = Lines::default();
    let frames = body.into_data_stream().map(move |piece| {
        let mut frames = Vec::new();
        for line in lines.feed(&piece?) {
            let event = event(&line)?;
            frames.extend(u32::try_from(event.len()).map_err(Status::internal)?.to_be_bytes());
            frames.extend(event);
        }
        Ok::<_, Status>(Bytes::from(frames))
    });
    Reply::from_parts(head, StreamBody::new(frames.map_ok(Frame::data)).boxed_unsync())
}

/// One line of a watch.
pub fn event(line: &[u8]) -> Result<Vec<u8>, Status> {
    protobuf::event_from_json(line).ok_or_else(|| Status::internal("an event has no protobuf form"))
}
