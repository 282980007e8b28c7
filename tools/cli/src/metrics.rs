//! Serves the process's Prometheus metrics over HTTP.

use std::time::Duration;

use axum::{
    Router,
    http::{
        StatusCode,
        header::{CONNECTION, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use muster_listener::{Listener, Port};
use tokio::net::TcpListener;

pub const PATH: &str = "/metrics";
const SCRAPES_AT_ONCE: usize = 64;
/// How long a connection may go without a whole request.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener) {
    let not_found = async || (StatusCode::NOT_FOUND, format!("the metrics are at {PATH}\n"));
    let routes = Router::new().route(PATH, get(scrape)).fallback(not_found);
    Listener::new(listener, Port::Metrics, SCRAPES_AT_ONCE).serve_http(routes, PATIENCE).await;
}

/// The connection is closed at once, since the next scrape usually comes later than [`PATIENCE`] allows.
async fn scrape() -> Response {
    match muster_metrics::render() {
        Ok(text) => ([(CONTENT_TYPE, muster_metrics::TEXT_FORMAT), (CONNECTION, "close")], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")).into_response(),
    }
}
