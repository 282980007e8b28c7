//! Serves an axum router over plain HTTP/1.1, for the dashboard and the metrics.
//!
//! `axum::serve` cannot be used, because it has no setting for how long a client may take over its headers, or for
//! how large they may be.

use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::task::JoinSet;
use tower::Layer;

use crate::Listener;

const MAX_HEADER_BYTES: usize = 64 << 10;

impl Listener {
    /// Serves until the future is dropped, which closes every connection. `patience` is how long a connection may go
    /// without a request's whole headers. Each request carries its [`crate::Peer`] as an extension.
    pub async fn serve_http(mut self, routes: Router, patience: Duration) {
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEADER_BYTES);
        let mut connections = JoinSet::new();
        loop {
            let socket = self.accept().await;
            while connections.try_join_next().is_some() {}
            let service = TowerToHyperService::new(Extension(socket.peer()).layer(routes.clone()));
            let connection = settings.serve_connection(TokioIo::new(socket), service);
            connections.spawn(async move {
                if let Err(error) = connection.await {
                    tracing::debug!(%error, "connection ended");
                }
            });
        }
    }
}
