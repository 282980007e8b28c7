//! Building replies.

pub mod errors;
pub mod escape;
mod lines;
pub mod protobuf;
pub mod stream;
pub mod style;
mod warnings;
pub mod websocket;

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
use muster_proto::Failure;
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
    new(code, JSON, whole(escape::as_go_does([text, b"\n"].concat())))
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
    failure_as(status, &status.to_json())
}

/// A write's failure as the store gave it. A webhook chooses its own reason, which need not be one that Muster knows.
pub fn refusal(failure: Failure) -> Reply {
    let reason = failure.reason.clone();
    let status = Status::from(failure);
    let mut json = status.to_json();
    if !reason.is_empty() {
        json["reason"] = reason.into();
    }
    failure_as(&status, &json)
}

fn failure_as(status: &Status, json: &Value) -> Reply {
    let mut reply = object(StatusCode::from_u16(status.code).unwrap_or(StatusCode::BAD_GATEWAY), json);
    if let Some(seconds) = status.details.as_ref().and_then(|details| details.retry_after_seconds) {
        reply.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    // An observer gets the failure from here, and need not read the body.
    reply.extensions_mut().insert(status.clone());
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_refusal_keeps_its_code_its_message_and_its_reason_or_the_lack_of_one() {
        for (code, reason) in [(403, ""), (422, ""), (500, ""), (418, "NotToday"), (400, "Forbidden")] {
            let failure = Failure { code, reason: reason.into(), message: "denied".into(), ..Failure::default() };
            let reply = refusal(failure);
            assert_eq!(i32::from(reply.status().as_u16()), code);
            let body: Value = serde_json::from_slice(&reply.into_body().collect().await.unwrap().to_bytes()).unwrap();
            assert_eq!(body["code"], code);
            assert_eq!(body["message"], "denied");
            assert_eq!(body["reason"].as_str(), (!reason.is_empty()).then_some(reason));
        }
    }
}
