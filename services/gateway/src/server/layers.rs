//! What stands between a connection and the router: tracing, the token, the limit in flight and the timeout.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures_util::future::{Either, TryFutureExt, ok};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use muster_model::{Status, quote};
use tower::{
    BoxError, ServiceBuilder, ServiceExt, load_shed::error::Overloaded, timeout::error::Elapsed,
    util::BoxCloneSyncService,
};
use tower_http::trace::TraceLayer;
use tracing::Span;

use super::{metrics, token::RequireToken};
use crate::{
    Limits,
    cluster::health,
    limits,
    reply::{self, Reply, errors},
    router::Gateway,
};

pub type Layered = BoxCloneSyncService<Request<Incoming>, Reply, Infallible>;

pub fn layered(gateway: Arc<Gateway>) -> Layered {
    let limits = gateway.limits;
    let router = tower::service_fn({
        let gateway = gateway.clone();
        move |request| gateway.clone().answer(request)
    });
    let guarded = BoxCloneSyncService::new(
        ServiceBuilder::new()
            .layer_fn(|inner| RequireToken { inner, credentials: gateway.credentials.clone() })
            .load_shed()
            .concurrency_limit(limits.requests_in_flight)
            .timeout(limits.request_time)
            .service(router.clone()),
    );

    // Probes carry no token, and must get through to a gateway that is merely busy.
    let steered = tower::service_fn(move |request: Request<Incoming>| {
        let count = metrics::begin(request.method());
        let reply = match health::is_public(request.uri().path()) {
            true => Either::Left(router.clone().oneshot(request)),
            false => Either::Right(guarded.clone().oneshot(request).or_else(move |error| ok(refusal(error, limits)))),
        };
        reply.inspect_ok(count)
    });
    metrics::declare();
    let traced = TraceLayer::new_for_http().make_span_with(span).on_request(()).on_response(answered).on_failure(());
    let boxed = |response: Response<_>| response.map(BodyExt::boxed_unsync);
    BoxCloneSyncService::new(ServiceBuilder::new().map_response(boxed).layer(traced.on_eos(())).service(steered))
}

fn refusal(error: BoxError, limits: Limits) -> Reply {
    let status = match error.downcast::<Status>() {
        Ok(status) => *status,
        Err(error) if error.is::<Overloaded>() => limits::too_many(limits.requests_in_flight, "requests in flight"),
        Err(error) if error.is::<Elapsed>() => errors::timed_out(),
        Err(error) => Status::internal(error),
    };
    reply::failure(&status)
}

fn span(request: &Request<Incoming>) -> Span {
    tracing::debug_span!("request", method = %request.method(), uri = %quote(&request.uri().to_string()))
}

fn answered(reply: &Reply, took: Duration, _: &Span) {
    tracing::debug!(code = reply.status().as_u16(), ?took, "answered");
}
