//! Lets a request in, or refuses it with a 401 or a 403.
//!
//! The gateway keeps no roles and no accounts. It asks the store about each request, so a right that is taken away is gone
//! at the next one. Only members of `system:masters`, and requests for health and the version, need no such call.

use http::{Method, request::Parts};
use muster_listener::Peer;
use muster_model::{Reason, Status};
use muster_proto::{AuthorizeRequest, authorize_request::Client};
use muster_rbac::{Impersonation, User};
use tonic::metadata::BinaryMetadataValue;

use crate::{
    reply::errors::from_store_read,
    request::{Caller, RequestId, Shown, action_of, authenticate, unauthorized},
    state::Gateway,
};

/// A user goes to the store in a header, as base64, and must leave room for the other headers.
const MAX_USER_BYTES: usize = muster_proto::MAX_HEADER_BYTES / 2;

/// Whether the request is one that anyone may make. It is answered even while the store is down or the gateway is busy.
///
/// The path is matched before any decoding, so no other spelling of a guarded path can pass for one of these.
pub fn is_public(head: &Parts) -> bool {
    head.method == Method::GET
        && matches!(head.uri.path(), "/healthz" | "/livez" | "/readyz" | "/version" | "/version/")
}

/// A connection that has shown good credentials is trusted from then on, and so keeps its place at the listener.
pub async fn admit(gateway: &Gateway, id: &RequestId, head: &Parts, peer: &Peer) -> Result<Caller, Status> {
    let shown = authenticate(&gateway.credentials, head)?;
    let is_anonymous = matches!(&shown, Shown::User(user) if *user == User::anonymous());
    let is_known = !is_anonymous && !matches!(shown, Shown::OtherToken(_));
    if is_known {
        peer.trust();
    }
    let headers = head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    let impersonation = Impersonation::from_headers(headers)?;
    let client = match (shown, &impersonation) {
        (Shown::AdminToken, None) => return Ok(Caller::Admin),
        (Shown::User(user), None) if user.is_master() || is_public(head) => return caller(&to_json(&user)?),
        (Shown::AdminToken, Some(_)) => Client::User(to_json(&User::admin())?.into()),
        (Shown::User(user), _) => Client::User(to_json(&user)?.into()),
        (Shown::OtherToken(token), _) => Client::Token(token.into()),
    };
    let request = AuthorizeRequest {
        client: Some(client),
        impersonated: impersonation.map(|asked| to_json(&asked.0)).transpose()?.unwrap_or_default().into(),
        action: (!is_public(head)).then(|| action_of(head)),
    };

    // These have places of their own, so that strangers cannot take those of requests that are let in.
    let _place = gateway.access_checks.take()?;
    let answer = gateway.store_as_itself(id).authorize(request).await.map_err(from_store_read)?.into_inner();
    if !is_anonymous && !answer.user.is_empty() {
        peer.trust();
    }
    match answer.refusal.map(Status::from) {
        Some(refusal) if refusal.reason == Reason::Unauthorized => {
            tracing::debug!(why = refusal.message, "a token is refused");
            Err(unauthorized())
        }
        Some(refusal) => Err(refusal),
        None => caller(&answer.user),
    }
}

fn to_json(user: &User) -> Result<Vec<u8>, Status> {
    serde_json::to_vec(user).map_err(Status::internal)
}

fn caller(user: &[u8]) -> Result<Caller, Status> {
    if user.len() > MAX_USER_BYTES {
        return Err(Status::bad_request(format!("a user's name, groups and extras may take {MAX_USER_BYTES} bytes")));
    }
    Ok(Caller::User(BinaryMetadataValue::from_bytes(user)))
}
