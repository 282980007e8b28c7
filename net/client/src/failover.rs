//! Sends each call to the store that leads, and again to the next one only where that cannot repeat a write.

use std::{
    error::Error,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use tokio::time::{Instant, sleep, timeout_at};
use tonic::{ConnectError, Status, body::Body, transport::Channel};
use tower::{BoxError, Service, ServiceExt};

use super::{dial::Target, leader::Stores};

/// On a refusal by a store that does not lead, and so has attempted nothing.
const NOT_LEADER: &str = "muster-not-leader";
const CHANGES_NOTHING: [&str; 9] =
    ["Get", "List", "StreamList", "Watch", "Follow", "Discover", "DryRun", "Review", "Authorize"];
/// How long a call waits for a leader. It outlasts a failover, so that callers see one only as a delay.
const LEADER_PATIENCE: Duration = Duration::from_secs(12);
/// Time for a store's health to catch up with its refusals.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

type Outcome = Result<Response<Body>, BoxError>;

#[derive(Clone)]
pub enum Route {
    Direct(Channel),
    ToLeader(Arc<Stores>),
}

impl Route {
    pub(super) fn to(targets: &[Target]) -> Self {
        match targets {
            [only] => Self::Direct(only.connect_lazily()),
            several => Self::ToLeader(Arc::new(Stores::watch(several))),
        }
    }

    pub(super) fn first(&self) -> Channel {
        match self {
            Self::Direct(channel) => channel.clone(),
            Self::ToLeader(stores) => stores.channel(0),
        }
    }
}

impl Service<Request<Body>> for Route {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Outcome> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        match self {
            Self::Direct(channel) => channel.poll_ready(context).map_err(Into::into),
            Self::ToLeader(_) => Poll::Ready(Ok(())),
        }
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match self {
            Self::Direct(channel) => {
                let response = channel.call(request);
                Box::pin(async { Ok(response.await?) })
            }
            Self::ToLeader(stores) => Box::pin(call_leader(stores.clone(), request)),
        }
    }
}

async fn call_leader(stores: Arc<Stores>, request: Request<Body>) -> Outcome {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let is_read = head.uri.path().rsplit_once('/').is_some_and(|(_, method)| CHANGES_NOTHING.contains(&method));
    let deadline = Instant::now() + LEADER_PATIENCE;
    while Instant::now() < deadline
        && let Ok(store) = timeout_at(deadline, stores.leader()).await
    {
        let request = Request::from_parts(head.clone(), Body::new(Full::new(body.clone())));
        match stores.channel(store).oneshot(request).await {
            Ok(response) if !response.headers().contains_key(NOT_LEADER) => return Ok(response),
            Err(error) if !is_read && !was_never_sent(&error) => {
                let message = format!("the write may or may not have been made: {}", root_cause(&error));
                return Err(Status::unavailable(message).into());
            }
            _ => stores.doubt(store),
        }
        sleep(RETRY_PAUSE).await;
    }
    Err(Status::unavailable(format!("no store leads: {}", stores.news())).into())
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn was_never_sent(error: &tonic::transport::Error) -> bool {
    causes(error).any(|cause| cause.is::<ConnectError>())
}

fn root_cause(error: &tonic::transport::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
