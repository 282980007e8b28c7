//! The layer that turns away requests without the cluster's token.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::{Either, Ready, ready};
use http::{Request, header::AUTHORIZATION};
use muster_credentials::Credentials;
use muster_listener::Peer;
use muster_model::{Reason, Status};
use tower::{BoxError, Service};

#[derive(Clone)]
pub struct RequireToken<S> {
    pub inner: S,
    pub credentials: Arc<Credentials>,
}

impl<S: Service<Request<B>, Error = BoxError>, B> Service<Request<B>> for RequireToken<S> {
    type Response = S::Response;
    type Error = BoxError;
    type Future = Either<S::Future, Ready<Result<S::Response, BoxError>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        let bearer =
            header.and_then(|header| header.split_once(' ')).filter(|(how, _)| how.eq_ignore_ascii_case("bearer"));
        if bearer.is_some_and(|(_, token)| self.credentials.accepts(token.trim().as_bytes())) {
            if let Some(peer) = request.extensions().get::<Peer>() {
                peer.trust();
            }
            Either::Left(self.inner.call(request))
        } else {
            Either::Right(ready(Err(Status::new(Reason::Unauthorized, "Unauthorized").into())))
        }
    }
}
