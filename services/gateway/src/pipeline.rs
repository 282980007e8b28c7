//! The steps that every request takes, in order:
//!
//! ```text
//! TLS > identify > authenticate > authorize > limit > parse the request > [faults] > translate
//! ```
//!
//! TLS is in `server`. Each later step takes the typed result of the one before, so none can be left out: there is no
//! [`Call`] without a `Caller`, and nothing reaches the store without a [`Call`].

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, request::Parts};
use hyper::body::Incoming;
use muster_listener::Peer;
use muster_model::quote;
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use crate::{
    access,
    catalog::is_custom,
    cluster::{health, openid},
    observer::Observed,
    openapi,
    reply::{self, Outcome, Reply, errors, style},
    request::{AUDIT_ID, Accept, Call, RequestId, Route, upgrade},
    resources::{self, Target},
    server::metrics,
    state::Gateway,
};

/// Gives the request its ID and its span, and accounts for whatever answer it gets.
pub async fn answer(gateway: Arc<Gateway>, peer: Peer, request: Request<Incoming>) -> Reply {
    let began = Instant::now();
    let id = RequestId::of(request.headers());
    let method = request.method().clone();
    let span = tracing::debug_span!("request", %id, %method, uri = %quote(&request.uri().to_string()));

    let (head, body) = request.into_parts();
    let observed = Observed::begin(gateway.observer.as_ref(), &head);
    let outcome = run_steps(&gateway, &peer, id.clone(), &observed, head, body).instrument(span.clone()).await;
    let mut reply = outcome.unwrap_or_else(|status| reply::failure(&status));
    observed.answered(&reply);
    reply.headers_mut().insert(AUDIT_ID, id.to_header());

    let took = began.elapsed();
    metrics::record(&method, reply.status(), took);
    tracing::debug!(parent: &span, code = reply.status().as_u16(), ?took, "answered");
    reply
}

async fn run_steps(
    gateway: &Gateway,
    peer: &Peer,
    id: RequestId,
    observed: &Observed,
    mut head: Parts,
    body: Incoming,
) -> Outcome {
    upgrade::move_token_to_header(&mut head.headers)?;
    let admitting = timeout(gateway.limits.request_time, access::admit(gateway, &id, &head, peer));
    let caller = match admitting.await.map_err(|_| errors::timed_out())? {
        Ok(caller) => caller,
        Err(refusal) => {
            // A user who is still sending would otherwise lose the connection, and never see the refusal.
            if peer.is_trusted() {
                gateway.bodies.read(body).await.ok();
            }
            return Ok(reply::protobuf::if_needed(&Accept::of(&head.headers), reply::failure(&refusal)).await);
        }
    };
    // A probe must get through to a gateway that is merely busy.
    let _place = if access::is_public(&head) { None } else { Some(gateway.requests.take()?) };
    let call = Call::parse(id, caller, head).observed_by(observed.clone());
    within(Some(gateway.limits.request_time), async {
        let outcome = async { within(call.query.timeout()?, translate(gateway, &call, body)).await }.await;
        Ok(present(&call, outcome).await)
    })
    .await
}

/// Answers from the store, or from what the gateway knows itself.
async fn translate(gateway: &Gateway, call: &Call, body: Incoming) -> Outcome {
    let segments = call.segments();
    match Route::parse(&call.head.method, &segments)? {
        Route::Objects { group_version, path } => {
            // Even a request that is refused has its body read, so that its sender gets to see the refusal.
            let body = gateway.bodies.read(body).await?;
            let (known, is_fresh) = gateway.catalog.last();
            if let Ok(target) = Target::find(&known, call, group_version, path)
                && (is_fresh || !is_custom(target.resource))
            {
                return serve(gateway, call, &target, &body).await;
            }
            // The resource may have been defined, or redefined, since the catalog was last read.
            let fresh = gateway.catalog.refresh(gateway.store_as_itself(&call.id)).await?;
            let target = Target::find(&fresh, call, group_version, path)?;
            serve(gateway, call, &target, &body).await
        }
        Route::Probe { probe, check } => health::probe(gateway, call, probe, check).await,
        Route::Version => Ok(health::version()),
        Route::Metrics => metrics::serve(),
        Route::OpenIdConfiguration => openid::configuration(gateway, call).await,
        Route::OpenIdKeys => openid::keys(gateway, call).await,
        Route::OpenApiV2 => {
            let catalog = gateway.catalog.refresh(gateway.store_as_itself(&call.id)).await?;
            openapi::v2(gateway, call, &catalog).await
        }
        Route::OpenApiV3 { path } => {
            let catalog = gateway.catalog.refresh(gateway.store_as_itself(&call.id)).await?;
            openapi::v3(gateway, call, &catalog, path).await
        }
        Route::Discovery => {
            let catalog = gateway.catalog.refresh(gateway.store_as_itself(&call.id)).await?;
            gateway.discovery.serve(&catalog, call, &segments)
        }
    }
}

/// Serves a request for objects, unless a FaultRule says that it goes wrong.
async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    call.observed.received(body);
    gateway.faults.around(call, target, || resources::serve(gateway, call, target, body)).await
}

/// Adds the call's warnings to its reply or its failure, and writes that in the style that the client asked for.
async fn present(call: &Call, outcome: Outcome) -> Reply {
    let reply = outcome.unwrap_or_else(|status| reply::failure(&status));
    style::apply(call, reply::warn(reply, &call.take_warnings())).await
}

async fn within(limit: Option<Duration>, work: impl Future<Output = Outcome>) -> Outcome {
    let Some(limit) = limit else { return work.await };
    timeout(limit, work).await.unwrap_or_else(|_| Err(errors::timed_out()))
}
