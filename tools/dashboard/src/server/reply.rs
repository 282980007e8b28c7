//! Replies, each with the headers that confine the page.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use muster_model::Status;
use serde_json::json;

pub type Body = UnsyncBoxBody<Bytes, Infallible>;
pub type Reply = Response<Body>;

/// With Trusted Types required and no policy allowed, the browser itself refuses to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("content-security-policy", POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub fn of(content_type: &'static str, body: Body) -> Reply {
    let mut reply = Response::new(body);
    for (name, value) in HEADERS.into_iter().chain([("content-type", content_type)]) {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

pub fn whole(content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    of(content_type, Full::new(body.into()).boxed_unsync())
}

pub fn message(text: &str) -> Reply {
    whole("application/json", json!({"message": text}).to_string())
}

pub fn failure(status: &Status) -> Reply {
    let mut reply = message(&status.message);
    *reply.status_mut() = StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    reply
}
