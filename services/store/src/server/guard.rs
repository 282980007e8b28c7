//! The token check, made before a request's body is read. It gives the request the [`Caller`] that a write needs.

use std::{
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::Either;
use muster_apiserver::{Caller, RequestId};
use muster_grpc::to_grpc;
use muster_model::{Name, Reason, Status, names};
use muster_proto::REQUEST_ID;
use subtle::ConstantTimeEq;

use super::incoming::Origin;
use crate::Config;

const READS: [&str; 6] = ["Get", "List", "StreamList", "Watch", "Follow", "Discover"];

/// Who made a request. It is `None` for a read without the token, which only `--open-reads` lets in.
pub fn caller_of<T>(request: &tonic::Request<T>) -> Option<&Caller> {
    request.extensions().get()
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
    token: Arc<str>,
    open_reads: bool,
}

impl GuardLayer {
    pub fn new(config: &Config) -> Self {
        Self { token: config.token.as_str().into(), open_reads: config.open_reads }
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
        let given = header
            .as_bytes()
            .split_at_checked("Bearer ".len())
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "));
        if self.token.is_empty() || !given.is_some_and(|(_, token)| token.ct_eq(self.token.as_bytes()).into()) {
            return Err(Status::new(Reason::Unauthorized, "the bearer token is not this cluster's"));
        }
        if let Some(Origin::Network(peer)) = request.extensions().get() {
            peer.trust();
        }
        let caller = Caller { id: request_id(request.headers()), ..Caller::admin() };
        request.extensions_mut().insert(caller);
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
