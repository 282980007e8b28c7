//! Building replies.

pub mod errors;
pub mod stream;
pub mod style;
mod warnings;
mod yaml;

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS},
};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use muster_model::{
    Status,
    schema::{encode, table},
};
use serde_json::Value;
pub use warnings::warn;

/// An error in a body breaks the connection or stream, so that the client cannot take a part for the whole.
pub type Body = UnsyncBoxBody<Bytes, Status>;
pub type Reply = Response<Body>;
pub type Outcome = Result<Reply, Status>;

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";

pub fn new(code: StatusCode, content_type: &'static str, body: Body) -> Reply {
    let mut reply = Response::new(body);
    *reply.status_mut() = code;
    reply.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(content_type)),
        (CACHE_CONTROL, HeaderValue::from_static("no-cache, private")),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    reply
}

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// Some JSON text, on a line of its own.
pub fn json(code: StatusCode, text: &[u8]) -> Reply {
    new(code, JSON, whole([text, b"\n"].concat()))
}

pub fn object(code: StatusCode, object: &Value) -> Reply {
    json(code, &in_field_order(object))
}

/// The object's text, with its fields in Kubernetes' order if its kind is known.
pub fn in_field_order(object: &Value) -> Vec<u8> {
    let known = object["apiVersion"].as_str().zip(object["kind"].as_str());
    let Some(of) = known.and_then(|(api_version, kind)| table().kind(api_version, kind)) else {
        return object.to_string().into();
    };
    let mut text = Vec::new();
    encode(object, of, &mut text);
    text
}

pub fn failure(status: &Status) -> Reply {
    let mut reply = object(StatusCode::from_u16(status.code).unwrap_or(StatusCode::BAD_GATEWAY), &status.to_json());
    if let Some(seconds) = status.details.as_ref().and_then(|details| details.retry_after_seconds) {
        reply.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    reply
}
