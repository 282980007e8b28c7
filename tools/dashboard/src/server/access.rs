//! Who may ask: the holder of a token, and never a page of another site.

use std::net::IpAddr;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use http::{HeaderMap, uri::Authority};
use muster_model::{Reason, Status};
use ring::hmac;
use subtle::ConstantTimeEq;

/// The token for links, which end up in scrollback and browser histories. It opens the dashboard and nothing else,
/// and the cluster's token cannot be worked out from it.
pub fn link_token(cluster_token: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, cluster_token.as_bytes());
    URL_SAFE_NO_PAD.encode(hmac::sign(&key, b"muster dashboard"))
}

pub struct Tokens([String; 2]);

impl Tokens {
    pub fn of(cluster_token: String) -> Self {
        Self([link_token(&cluster_token), cluster_token])
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Status> {
        let bearer =
            text(headers, "authorization").split_once(' ').filter(|(how, _)| how.eq_ignore_ascii_case("bearer"));
        let is_held = |offered: &str| self.0.iter().any(|held| held.as_bytes().ct_eq(offered.as_bytes()).into());
        match bearer {
            Some((_, offered)) if is_held(offered.trim()) => Ok(()),
            Some(_) => Err(Status::new(Reason::Unauthorized, "That is not this cluster's token.")),
            None => Err(Status::new(Reason::Unauthorized, "The dashboard needs the token, as a bearer header.")),
        }
    }
}

/// A site can point a name of its own at this machine (DNS rebinding), so only what no site controls is answered.
/// The port is free, because Compose and SSH tunnels change it.
pub fn check_host(headers: &HeaderMap) -> Result<(), Status> {
    let is_own = text(headers, "host").parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host();
        host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    });
    forbid_unless(is_own, "The dashboard answers only at localhost or an IP address.")
}

/// Browsers say where a request comes from. Other programs say nothing, and pass.
pub fn check_origin(headers: &HeaderMap) -> Result<(), Status> {
    let is_absent_or = |name, wanted: &str| headers.get(name).is_none_or(|value| value == wanted);
    let own_origin = format!("http://{}", text(headers, "host"));
    let is_own = is_absent_or("origin", &own_origin) && is_absent_or("sec-fetch-site", "same-origin");
    forbid_unless(is_own, "The dashboard does not answer other sites.")
}

fn forbid_unless(is_allowed: bool, message: &str) -> Result<(), Status> {
    if is_allowed { Ok(()) } else { Err(Status::new(Reason::Forbidden, message)) }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
