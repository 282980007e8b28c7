//! Who is asking.

use http::{header::AUTHORIZATION, request::Parts};
use muster_credentials::Credentials;
use muster_listener::Peer;
use muster_model::{Reason, Status};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// Whoever asks for health or the version, where no credentials are looked at.
    Anonymous,
    /// The holder of the cluster's token.
    Admin,
}

impl Caller {
    /// The caller as Kubernetes' UserInfo.
    pub fn user_info(self) -> Value {
        match self {
            Self::Anonymous => json!({"username": "system:anonymous", "groups": ["system:unauthenticated"]}),
            Self::Admin => json!({"username": "admin", "groups": ["system:masters", "system:authenticated"]}),
        }
    }
}

/// A connection that shows the token is trusted from then on, and so keeps its place at the listener.
pub fn authenticate(credentials: &Credentials, head: &Parts, peer: &Peer) -> Result<Caller, Status> {
    if is_public(head.uri.path()) {
        return Ok(Caller::Anonymous);
    }
    if !bearer_token(head).is_some_and(|token| credentials.accepts(token.as_bytes())) {
        return Err(Status::new(Reason::Unauthorized, "Unauthorized"));
    }
    peer.trust();
    Ok(Caller::Admin)
}

/// The paths are matched before any decoding, so no other spelling of a guarded path can pass for one.
fn is_public(path: &str) -> bool {
    let first = path.strip_prefix('/').and_then(|path| path.split('/').next());
    matches!(first, Some("healthz" | "livez" | "readyz" | "version"))
}

fn bearer_token(head: &Parts) -> Option<&str> {
    let (scheme, token) = head.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
