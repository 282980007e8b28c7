//! Requests that ask to become a WebSocket.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_PROTOCOL, UPGRADE},
};
use muster_model::{Reason, Status};

const TOKEN_PREFIX: &str = "base64url.bearer.authorization.k8s.io.";

pub fn is_websocket(headers: &HeaderMap) -> bool {
    let has = |name, word| listed(headers, name).any(|given| given.eq_ignore_ascii_case(word));
    has(UPGRADE, "websocket") && has(CONNECTION, "upgrade")
}

pub fn subprotocols(headers: &HeaderMap) -> Vec<&str> {
    listed(headers, SEC_WEBSOCKET_PROTOCOL).collect()
}

fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

/// A browser cannot set headers on a WebSocket, so it gives its token as a subprotocol. This moves such a token to
/// `Authorization`, where it is checked like any other and from where no reply echoes it.
pub fn move_token_to_header(headers: &mut HeaderMap) -> Result<(), Status> {
    if headers.contains_key(AUTHORIZATION) || !is_websocket(headers) {
        return Ok(());
    }
    let (tokens, others): (Vec<_>, Vec<_>) =
        subprotocols(headers).into_iter().partition(|protocol| protocol.starts_with(TOKEN_PREFIX));
    let unauthorized = || Status::new(Reason::Unauthorized, "Unauthorized");
    let token = match tokens[..] {
        [] => return Ok(()),
        // The reply must be able to name one of the client's subprotocols.
        [only] if !others.is_empty() => BASE64_URL_SAFE_NO_PAD.decode(&only[TOKEN_PREFIX.len()..]),
        _ => return Err(unauthorized()),
    };
    let token = token.map_err(|_| unauthorized())?;
    let bearer = HeaderValue::from_bytes(&[b"Bearer ", token.as_slice()].concat()).map_err(|_| unauthorized())?;
    let others = HeaderValue::from_str(&others.join(",")).map_err(|_| unauthorized())?;
    headers.insert(AUTHORIZATION, bearer);
    headers.insert(SEC_WEBSOCKET_PROTOCOL, others);
    Ok(())
}
