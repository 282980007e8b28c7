//! Sends a watch or a log over a WebSocket, as fabric8 and browsers ask for.
//!
//! The reply is made as for plain HTTP, under the same limits, and only its body is carried differently. The handshake
//! is refused where Kubernetes refuses it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::{
    HeaderValue, StatusCode,
    header::{
        CONNECTION, ORIGIN, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION,
        UPGRADE,
    },
};
use http_body_util::BodyExt;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use muster_model::{Reason, Status};
use tokio::time::timeout;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::derive_accept_key,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};
use tracing::Instrument;

use super::{Body, Outcome, Reply, lines::Lines, protobuf, whole};
use crate::request::{Call, upgrade};

const BINARY: &str = "binary.k8s.io";
const BASE64: &str = "base64.binary.k8s.io";
/// A client has nothing to say but pings and its goodbye.
const MAX_INCOMING_BYTES: usize = 64 << 10;
const BUFFER_BYTES: usize = 4 << 10;
/// Room for the largest event. It bounds the answers to a client that sends pings and reads nothing.
const MAX_UNSENT_BYTES: usize = 24 << 20;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a body holds.
#[derive(Clone, Copy)]
pub enum Content {
    Events,
    Log,
}

/// How a body becomes messages.
enum Framing {
    /// A text message for each line.
    Lines(Lines),
    /// A binary message for each line, with its event in protobuf.
    Protobuf(Lines),
    Binary,
    Base64,
}

/// Leaves the reply as it is unless the call asks for a WebSocket. `patience` is how long one message may take to send.
pub fn if_asked(call: &Call, reply: Reply, content: Content, patience: Duration) -> Outcome {
    let upgrade = call.head.extensions.get::<OnUpgrade>().filter(|_| upgrade::is_websocket(&call.head.headers));
    let Some(upgrade) = upgrade.cloned() else { return Ok(reply) };
    let key = call.header(SEC_WEBSOCKET_KEY);
    if key.is_empty() || call.header(SEC_WEBSOCKET_VERSION) != "13" {
        return Err(Status::bad_request("a WebSocket needs a Sec-WebSocket-Key, and Sec-WebSocket-Version 13"));
    }
    let (subprotocol, framing) = match content {
        Content::Events => negotiate_watch(call)?,
        Content::Log => negotiate_log(call)?,
    };

    let mut switch = Reply::new(whole(""));
    *switch.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    let accept = derive_accept_key(key.as_bytes());
    let headers = [
        (UPGRADE, "websocket"),
        (CONNECTION, "Upgrade"),
        (SEC_WEBSOCKET_ACCEPT, accept.as_str()),
        (SEC_WEBSOCKET_PROTOCOL, subprotocol),
    ];
    for (name, value) in headers.into_iter().filter(|(_, value)| !value.is_empty()) {
        switch.headers_mut().insert(name, HeaderValue::from_str(value).map_err(Status::internal)?);
    }
    let relaying = async move {
        if let Err(error) = relay(upgrade, reply.into_body(), framing, patience).await {
            tracing::debug!(%error, "WebSocket ended");
        }
    };
    tokio::spawn(relaying.in_current_span());
    Ok(switch)
}

/// Kubernetes takes any origin and any one subprotocol, but insists on an origin.
fn negotiate_watch(call: &Call) -> Result<(&str, Framing), Status> {
    let origin = call.header(ORIGIN);
    // Go takes anything with a scheme for a URL, and also a bare path.
    if !origin.contains(':') && !origin.starts_with('/') {
        return Err(Status::new(Reason::Forbidden, "a watch over a WebSocket needs an Origin header that is a URL"));
    }
    let framing = if call.accept.needs_protobuf() { Framing::Protobuf } else { Framing::Lines };
    match upgrade::subprotocols(&call.head.headers)[..] {
        [] => Ok(("", framing(Lines::default()))),
        [only] => Ok((only, framing(Lines::default()))),
        _ => Err(Status::bad_request("a watch over a WebSocket takes at most one subprotocol")),
    }
}

fn negotiate_log(call: &Call) -> Result<(&str, Framing), Status> {
    let offered = upgrade::subprotocols(&call.head.headers);
    match offered.iter().copied().find(|name| [BINARY, BASE64].contains(name)) {
        Some(BASE64) => Ok((BASE64, Framing::Base64)),
        Some(_) => Ok((BINARY, Framing::Binary)),
        None if offered.is_empty() => Ok(("", Framing::Binary)),
        None => Err(Status::new(Reason::Forbidden, format!("a log is served as the subprotocol {BINARY} or {BASE64}"))),
    }
}

/// Ends when the body does or the client leaves, and then drops the body with all that it holds.
async fn relay(upgrade: OnUpgrade, mut body: Body, mut framing: Framing, patience: Duration) -> Result<(), BoxError> {
    let settings = WebSocketConfig::default()
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(BUFFER_BYTES)
        .max_write_buffer_size(MAX_UNSENT_BYTES)
        .max_message_size(Some(MAX_INCOMING_BYTES))
        .max_frame_size(Some(MAX_INCOMING_BYTES));
    let connection = TokioIo::new(timeout(patience, upgrade).await??);
    let mut socket = WebSocketStream::from_raw_socket(connection, Role::Server, Some(settings)).await;
    // A log opens with an empty message, as in Kubernetes.
    send(&mut socket, framing.messages(Bytes::new())?, patience).await?;
    loop {
        tokio::select! {
            // Reading is what answers pings and a goodbye.
            received = socket.next() => {
                if received.transpose()?.is_none() {
                    return Ok(());
                }
            }
            frame = body.frame() => {
                let Some(frame) = frame.transpose()? else { break };
                send(&mut socket, framing.messages(frame.into_data().unwrap_or_default())?, patience).await?;
            }
        }
    }
    drop(body);
    let goodbye = async {
        socket.close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() })).await?;
        // Closing the connection with something unread would reset it, and could lose the last messages.
        while let Some(Ok(_)) = socket.next().await {}
        Ok(())
    };
    timeout(patience, goodbye).await?
}

async fn send(
    socket: &mut WebSocketStream<TokioIo<Upgraded>>,
    messages: Vec<Message>,
    patience: Duration,
) -> Result<(), BoxError> {
    for message in messages {
        timeout(patience, socket.feed(message)).await??;
    }
    Ok(timeout(patience, socket.flush()).await??)
}

impl Framing {
    fn messages(&mut self, piece: Bytes) -> Result<Vec<Message>, Status> {
        let as_text = |line: &Vec<u8>| Message::text(String::from_utf8_lossy(line).into_owned());
        let as_protobuf = |line: &Vec<u8>| protobuf::event(line).map(Message::binary);
        match self {
            Self::Binary => Ok(vec![Message::Binary(piece)]),
            Self::Base64 => Ok(vec![Message::text(BASE64_STANDARD.encode(piece))]),
            Self::Lines(lines) => Ok(lines.feed(&piece).iter().map(as_text).collect()),
            Self::Protobuf(lines) => lines.feed(&piece).iter().map(as_protobuf).collect(),
        }
    }
}
