//! The routes: the page's files, `GET /api/view` and `POST /api/actions`.
//!
//! Everything under `/api` needs the token. The files do not: they hold nothing of the cluster, and a browser fetches
//! them before it can send a token.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::Uri,
    middleware::{map_request, map_request_with_state, map_response},
    response::Response,
    routing::{get, post},
};
use muster_client::Client;
use muster_listener::Peer;
use muster_model::{Reason, Status};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    access::{self, Tokens},
    page,
    reply::{self, Refusal},
    stream,
};
use crate::{Config, actions::Order, mirror::Mirrors, view::Query};

const MAX_BODY_BYTES: usize = 16 << 10;
const ACTION_TIME: Duration = Duration::from_secs(30);

struct Dashboard {
    tokens: Tokens,
    client: Client,
    mirrors: Mirrors,
}

pub fn routes(config: Config, client: Client, stop: CancellationToken) -> Router {
    let mirrors = Mirrors::new(client.clone(), config.linger, stop);
    let dashboard = Arc::new(Dashboard { tokens: Tokens::of(config.token), client, mirrors });
    let api = Router::new()
        .route("/view", get(view))
        .route("/actions", post(act))
        .method_not_allowed_fallback(not_found)
        .fallback(not_found)
        .layer(map_request_with_state(dashboard.clone(), authenticate));
    Router::new()
        .nest("/api", api)
        .fallback(get(file).fallback(not_found))
        .layer(map_request(check_host))
        .layer(map_response(reply::confine))
        .with_state(dashboard)
}

async fn check_host(request: Request) -> Result<Request, Refusal> {
    access::check_host(request.headers())?;
    Ok(request)
}

async fn authenticate(
    State(dashboard): State<Arc<Dashboard>>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Result<Request, Refusal> {
    access::check_origin(request.headers())?;
    dashboard.tokens.check(request.headers())?;
    peer.trust();
    Ok(request)
}

async fn file(uri: Uri) -> Result<Response, Refusal> {
    match page::file(uri.path()) {
        Some((content_type, text)) => Ok(reply::of(content_type, text)),
        None => Err(not_found().await),
    }
}

async fn not_found() -> Refusal {
    Status::new(Reason::NotFound, "The dashboard has no such page.").into()
}

async fn view(State(dashboard): State<Arc<Dashboard>>, uri: Uri) -> Response {
    stream::views(dashboard.mirrors.join(), Query::parse(uri.query().unwrap_or_default()))
}

async fn act(State(dashboard): State<Arc<Dashboard>>, body: Body) -> Result<Response, Refusal> {
    let action = async { read_order(body).await?.carry_out(&dashboard.client).await };
    let too_late = |_| Status::new(Reason::Timeout, "The store did not answer in time. The change may still happen.");
    let outcome = timeout(ACTION_TIME, action).await.map_err(too_late)?;
    Ok(reply::message(&outcome?))
}

async fn read_order(body: Body) -> Result<Order, Status> {
    let unreadable = |why: String| Status::bad_request(format!("The action cannot be read: {why}"));
    let json = to_bytes(body, MAX_BODY_BYTES).await.map_err(|why| unreadable(why.to_string()))?;
    serde_json::from_slice(&json).map_err(|why| unreadable(why.to_string()))
}
