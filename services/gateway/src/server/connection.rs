//! Accepts connections and speaks TLS and HTTP on them.

use std::{
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use rustls::ServerConfig;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::sync::CancellationToken;
use tower::{BoxError, ServiceExt};

use super::layers::Layered;
use crate::{Limits, MAX_HEADER_BYTES};

/// How long requests in flight get to finish once the gateway is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(1);
/// Accepting fails when file descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const STREAMS_PER_CONNECTION: u32 = 1000;
/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;
const NOT_HTTPS: &[u8] = b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

struct Server {
    tls: TlsAcceptor,
    http: Builder<TokioExecutor>,
    service: Layered,
    patience: Duration,
    stop: CancellationToken,
}

pub async fn accept(
    listener: TcpListener,
    mut tls: ServerConfig,
    service: Layered,
    limits: Limits,
    stop: CancellationToken,
) {
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let (tls, patience) = (Arc::new(tls).into(), limits.patience);
    let server = Arc::new(Server { tls, http: http_settings(patience), service, patience, stop });
    let room = Arc::new(Semaphore::new(limits.connections));
    let mut connections = JoinSet::new();

    while let Some(accepted) = server.stop.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        match (accepted, room.clone().try_acquire_owned()) {
            (Ok((socket, peer)), Ok(place)) => {
                let server = server.clone();
                connections.spawn(async move {
                    if let Err(error) = server.converse(socket).await {
                        tracing::debug!(%peer, %error, "connection ended");
                    }
                    drop(place);
                });
            }
            (Ok((_, peer)), Err(_)) => tracing::warn!(%peer, limit = limits.connections, "too many connections"),
            (Err(error), _) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    if timeout(DRAIN_TIME, async { while connections.join_next().await.is_some() {} }).await.is_err() {
        connections.shutdown().await;
    }
}

fn http_settings(patience: Duration) -> Builder<TokioExecutor> {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEADER_BYTES);
    // A peer that stalls in the middle of a frame cannot answer pings either.
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(patience)
        .keep_alive_timeout(patience)
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .max_concurrent_streams(STREAMS_PER_CONNECTION);
    http
}

impl Server {
    async fn converse(&self, socket: TcpStream) -> Result<(), BoxError> {
        let handshake = self.stop.run_until_cancelled(timeout(self.patience, self.handshake(socket)));
        let Some(stream) = handshake.await.transpose()?.transpose()? else { return Ok(()) };

        // hyper's own timers start only once it knows which version of HTTP the peer speaks.
        let has_asked = Arc::new(AtomicBool::new(false));
        let service = self.service.clone().map_request({
            let has_asked = has_asked.clone();
            move |request| {
                has_asked.store(true, Ordering::Relaxed);
                request
            }
        });
        let silence = async {
            sleep(self.patience).await;
            if has_asked.load(Ordering::Relaxed) {
                std::future::pending::<()>().await;
            }
        };

        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
        tokio::select! {
            ended = connection.as_mut() => return ended,
            () = silence => return Err("the peer sent no request".into()),
            () = self.stop.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        connection.await
    }

    async fn handshake(&self, mut socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        socket.set_nodelay(true)?;
        let mut first = [TLS_HANDSHAKE];
        socket.peek(&mut first).await?;
        if first == [TLS_HANDSHAKE] {
            return self.tls.accept(socket).await;
        }
        // Closing with the request unread would reset the connection, and lose the answer.
        let _request_bytes = socket.read(&mut vec![0; 8192]).await?;
        socket.write_all(NOT_HTTPS).await?;
        Err(io::Error::other("the peer does not speak TLS"))
    }
}
