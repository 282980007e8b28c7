//! The token check, made before a request's body is read. It gives the request the [`Credential`] that every call needs.
//!
//! Nothing here reads the cluster. Whether a signed token still counts, and what its user may do, is for `access` to say.

use std::{
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::Either;
use muster_apiserver::{
    RequestId,
    access::{SignedToken, Signing},
};
use muster_grpc::to_grpc;
use muster_model::{Name, Reason, Status, names};
use muster_proto::{REQUEST_ID, USER};
use muster_rbac::{Impersonation, User};
use subtle::ConstantTimeEq;
use tonic::metadata::MetadataMap;

use super::incoming::Origin;
use crate::Config;

const READS: [&str; 6] = ["Get", "List", "StreamList", "Watch", "Follow", "Discover"];

/// What a request has shown. Only a read under `--open-reads` gets in without one.
#[derive(Clone)]
pub struct Credential {
    pub proof: Proof,
    pub impersonation: Option<Impersonation>,
    pub id: RequestId,
}

#[derive(Clone)]
pub enum Proof {
    /// The cluster's token.
    Admin,
    /// The cluster's token, with the user that a gateway has authenticated.
    Vouched(Arc<User>),
    ServiceAccount(SignedToken),
}

/// The tokens that the cluster knows.
#[derive(Clone)]
pub struct Tokens {
    admin: Arc<str>,
    pub signing: Signing,
}

impl Tokens {
    pub fn new(config: &Config) -> Self {
        Self { admin: config.token.as_str().into(), signing: config.signing.clone() }
    }

    /// The time that this takes does not tell how much of the token was right.
    pub fn is_admins(&self, token: &str) -> bool {
        !self.admin.is_empty() && token.as_bytes().ct_eq(self.admin.as_bytes()).into()
    }

    pub fn check(&self, token: &str) -> Result<Proof, Status> {
        if self.is_admins(token) {
            return Ok(Proof::Admin);
        }
        let foreign = || Status::new(Reason::Unauthorized, "the bearer token is not this cluster's");
        self.signing.verify(token).map(Proof::ServiceAccount).ok_or_else(foreign)
    }
}

pub fn read_user(json: &[u8]) -> Result<User, Status> {
    serde_json::from_slice(json).map_err(|why| Status::bad_request(format!("the user is not a UserInfo: {why}")))
}

/// The user that a gateway names beside its token.
fn vouched_user(headers: &http::HeaderMap) -> Result<Option<User>, Status> {
    let Some(encoded) = headers.get(USER) else { return Ok(None) };
    let metadata =
        MetadataMap::from_headers([(http::HeaderName::from_static(USER), encoded.clone())].into_iter().collect());
    read_user(&metadata.get_bin(USER).and_then(|value| value.to_bytes().ok()).unwrap_or_default()).map(Some)
}

/// The gateway's ID for a request, or else a new one.
fn request_id(headers: &http::HeaderMap) -> RequestId {
    const LONGEST: usize = 64;
    let given = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(|id| id.len() <= LONGEST);
    RequestId(given.map_or_else(|| names::new_uid(&mut fastrand::Rng::new()), Name::from))
}

pub fn unauthorized(what: &str) -> Status {
    let header = r#"the header "authorization: Bearer TOKEN", with the token from the kubeconfig"#;
    let example = r#"-H "authorization: Bearer $(kubectl config view --raw --minify -o jsonpath='{..token}')""#;
    Status::new(Reason::Unauthorized, format!("{what} needs {header}; to grpcurl, add {example}"))
}

#[derive(Clone)]
pub struct GuardLayer {
    tokens: Tokens,
    open_reads: bool,
}

impl GuardLayer {
    pub fn new(config: &Config) -> Self {
        Self { tokens: Tokens::new(config), open_reads: config.open_reads }
    }

    fn check<B>(&self, request: &mut http::Request<B>) -> Result<(), Status> {
        // Health and reflection say nothing of the cluster.
        let Some(method) = request.uri().path().strip_prefix("/muster.v1.Store/") else { return Ok(()) };
        let Some(header) = request.headers().get(http::header::AUTHORIZATION) else {
            return match READS.contains(&method) {
                true if self.open_reads => Ok(()),
                true => Err(unauthorized("without --open-reads, a read")),
                false if method == "Snapshot" => Err(unauthorized("a snapshot")),
                false => Err(unauthorized("a write")),
            };
        };
        let (scheme, token) = header.to_str().unwrap_or_default().split_once(' ').unwrap_or_default();
        let token = if scheme.eq_ignore_ascii_case("bearer") { token } else { "" };
        let headers = request.headers();
        let proof = match (self.tokens.check(token)?, vouched_user(headers)?) {
            (proof, None) => proof,
            (Proof::Admin, Some(user)) => Proof::Vouched(user.into()),
            (_, Some(_)) => return Err(Status::new(Reason::Forbidden, format!("{USER} needs the cluster's token"))),
        };
        let impersonation =
            Impersonation::from_headers(headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())))?;
        let credential = Credential { proof, impersonation, id: request_id(headers) };
        if let Some(Origin::Network(peer)) = request.extensions().get() {
            peer.trust();
        }
        request.extensions_mut().insert(credential);
        Ok(())
    }
}

impl<S> tower::Layer<S> for GuardLayer {
    type Service = Guard<S>;

    fn layer(&self, inner: S) -> Guard<S> {
        Guard { inner, rules: self.clone() }
    }
}

#[derive(Clone)]
pub struct Guard<S> {
    inner: S,
    rules: GuardLayer,
}

impl<S, B, R> tower::Service<http::Request<B>> for Guard<S>
where
    S: tower::Service<http::Request<B>, Response = http::Response<R>>,
    R: Default,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<B>) -> Self::Future {
        match self.rules.check(&mut request) {
            Ok(()) => Either::Left(self.inner.call(request)),
            Err(status) => Either::Right(ready(Ok(to_grpc(status).into_http()))),
        }
    }
}
