//! The objects that are asked as questions and never stored: the reviews behind `kubectl auth`, and TokenRequest.

use bytes::Bytes;
use http::StatusCode;
use muster_proto::{Encoding, ReviewRequest};

use super::Target;
use crate::{
    reply::{self, Outcome, errors::from_store_read},
    request::{Call, View},
    state::Gateway,
};

pub async fn answer(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    // A review has no table.
    call.accept.choose(|view| view == View::Metadata)?;
    let request = ReviewRequest {
        json: gateway.bodies.to_json(call, body, target.kind).await?,
        kind: target.kind.into(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        encoding: Encoding::Bytes.into(),
        ..ReviewRequest::default()
    };
    let answer = gateway.store(call).review(request).await.map_err(from_store_read)?.into_inner();
    call.warn(answer.warnings);
    Ok(reply::json(StatusCode::CREATED, &answer.json))
}
