//! Passes calls to the present term's service, or says that this store does not lead.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use muster_grpc::{not_leader, store_server::StoreServer};
use muster_proto::MAX_REQUEST_BYTES;
use tokio::sync::watch;
use tonic::{body::Body, server::NamedService};
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{metrics, service::Service};
use crate::etcd::Lead;

/// The committer answers these only under the lead. Every other call reads from memory.
const WRITES: [&str; 5] = ["Create", "Update", "Patch", "Delete", "Batch"];

#[derive(Clone)]
pub enum Leadership {
    /// A store on sled needs no lead.
    Leading(StoreServer<Service>, Option<Arc<Lead>>),
    /// With the reason.
    StandingBy(String),
}

impl Leadership {
    pub fn leading(service: Service, lead: Option<Arc<Lead>>) -> Self {
        Self::Leading(StoreServer::new(service).max_decoding_message_size(MAX_REQUEST_BYTES), lead)
    }
}

#[derive(Clone)]
pub struct LeaderGate(pub watch::Receiver<Leadership>);

impl LeaderGate {
    /// Keeps the health of `muster.v1.Store` up to date. That of the process stays SERVING.
    pub async fn report(mut self, health: HealthReporter) -> Infallible {
        loop {
            let is_leading = matches!(*self.0.borrow_and_update(), Leadership::Leading(..));
            let status = if is_leading { ServingStatus::Serving } else { ServingStatus::NotServing };
            metrics::set_leading(is_leading);
            health.set_service_status(Self::NAME, status).await;
            if self.0.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }
}

impl NamedService for LeaderGate {
    const NAME: &'static str = <StoreServer<Service> as NamedService>::NAME;
}

impl tower::Service<http::Request<Body>> for LeaderGate {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let leadership = self.0.borrow().clone();
        match leadership {
            Leadership::Leading(mut server, None) => server.call(request),
            Leadership::Leading(mut server, Some(lead)) => Box::pin(async move {
                let method = request.uri().path().rsplit('/').next().unwrap_or_default();
                let is_fenced_later = WRITES.contains(&method) && !lead.lost.is_cancelled();
                if !is_fenced_later && let Err(error) = lead.confirm().await {
                    return Ok(not_leader(&error.to_string()).into_http());
                }
                server.call(request).await
            }),
            Leadership::StandingBy(why) => Box::pin(std::future::ready(Ok(not_leader(&why).into_http()))),
        }
    }
}
