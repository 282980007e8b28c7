//! Accepts connections and speaks HTTP/1.1 on them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use muster_listener::{Connection, Listener, Port};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::Router;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long a connection may go without a whole request.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn accept(listener: TcpListener, router: Arc<Router>, stop: CancellationToken) {
    let mut listener = Listener::new(listener, Port::Dashboard, MAX_CONNECTIONS);
    let mut connections = JoinSet::new();
    while let Some(socket) = stop.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        connections.spawn(converse(socket, router.clone()));
    }
}

async fn converse(socket: Connection, router: Arc<Router>) {
    let peer = socket.peer();
    let service = service_fn(|request| {
        let (router, peer) = (router.clone(), peer.clone());
        async move { Ok::<_, Infallible>(router.answer(request, &peer).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    if let Err(error) = connection.await {
        tracing::debug!(%error, "connection ended");
    }
}
