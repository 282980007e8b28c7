//! Accepts connections and speaks TLS and HTTP on them.

use std::{
    convert::Infallible,
    error::Error,
    io,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use http::Request;
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use muster_credentials::ClientAuthorities;
use muster_listener::{Connection, Listener, Port};
use rustls::ServerConfig;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::sync::CancellationToken;

use crate::{MAX_HEADER_BYTES, pipeline, request::ClientCertificate, state::Gateway};

/// How long requests in flight get to finish once the gateway is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(1);
/// What one reply can leave waiting for its client. With HTTP/1.1 it must also hold the headers.
const BUFFER_BYTES: usize = MAX_HEADER_BYTES + 4096;
const HTTP2: &[u8] = b"h2";
const STREAMS_PER_CONNECTION: u32 = 1000;
/// Requests that a client cancelled before the gateway took them up. Past this many HTTP/2 closes its connection, so
/// there is room to cancel all its streams several times over.
const CANCELLED_REQUESTS: usize = 4 * STREAMS_PER_CONNECTION as usize;
/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;
const NOT_HTTPS: &[u8] = b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

type BoxError = Box<dyn Error + Send + Sync>;

struct Server {
    tls: TlsAcceptor,
    authorities: ClientAuthorities,
    gateway: Arc<Gateway>,
    patience: Duration,
    stop: CancellationToken,
}

pub async fn accept(
    listener: TcpListener,
    mut tls: ServerConfig,
    authorities: ClientAuthorities,
    gateway: Arc<Gateway>,
) {
    tls.alpn_protocols = vec![HTTP2.to_vec(), b"http/1.1".to_vec()];
    let limits = gateway.limits;
    let stop = gateway.stop.clone();
    let server = Arc::new(Server { tls: Arc::new(tls).into(), authorities, gateway, patience: limits.patience, stop });
    let mut listener = Listener::new(listener, Port::Gateway, limits.connections);
    let mut connections = JoinSet::new();

    while let Some(socket) = server.stop.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        let server = server.clone();
        let peer = socket.peer().address();
        connections.spawn(async move {
            if let Err(error) = server.converse(socket).await {
                tracing::debug!(%peer, %error, "connection ended");
            }
        });
    }
    drop(listener);
    if timeout(DRAIN_TIME, async { while connections.join_next().await.is_some() {} }).await.is_err() {
        connections.shutdown().await;
    }
}

impl Server {
    async fn converse(&self, socket: Connection) -> Result<(), BoxError> {
        let peer = socket.peer();
        let handshake = self.stop.run_until_cancelled(timeout(self.patience, self.handshake(socket)));
        let Some(stream) = handshake.await.transpose()?.transpose()? else { return Ok(()) };

        let chain = stream.get_ref().1.peer_certificates();
        let certificate = chain.map(|chain| ClientCertificate::check(chain, &self.authorities));
        let has_asked = AtomicBool::new(false);
        let service = service_fn(|mut request: Request<Incoming>| {
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            has_asked.store(true, Ordering::Relaxed);
            // The future is large, and hyper would copy it into each stream's task.
            let reply = Box::pin(pipeline::answer(self.gateway.clone(), peer.clone(), request));
            async { Ok::<_, Infallible>(reply.await) }
        });
        if stream.get_ref().1.alpn_protocol() == Some(HTTP2) {
            // A peer that stalls in the middle of a frame cannot answer pings either.
            let connection = http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .keep_alive_interval(self.patience)
                .keep_alive_timeout(self.patience)
                .max_header_list_size(MAX_HEADER_BYTES as u32)
                .max_send_buf_size(BUFFER_BYTES)
                .max_concurrent_streams(STREAMS_PER_CONNECTION)
                .max_pending_accept_reset_streams(CANCELLED_REQUESTS)
                .serve_connection(TokioIo::new(stream), service);
            self.drive(connection, http2::Connection::graceful_shutdown, &has_asked).await
        } else {
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.patience)
                .max_header_size(MAX_HEADER_BYTES)
                .max_buf_size(BUFFER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades();
            self.drive(connection, http1::UpgradeableConnection::graceful_shutdown, &has_asked).await
        }
    }

    async fn drive<C: Future<Output = hyper::Result<()>>>(
        &self,
        connection: C,
        shut_down: impl FnOnce(Pin<&mut C>),
        has_asked: &AtomicBool,
    ) -> Result<(), BoxError> {
        // hyper would wait for an HTTP/2 preface for ever.
        let silence = async {
            sleep(self.patience).await;
            if has_asked.load(Ordering::Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        let mut connection = pin!(connection);
        tokio::select! {
            ended = connection.as_mut() => return Ok(ended?),
            () = silence => return Err("the peer sent no request".into()),
            () = self.stop.cancelled() => shut_down(connection.as_mut()),
        }
        Ok(connection.await?)
    }

    async fn handshake(&self, mut socket: Connection) -> io::Result<TlsStream<Connection>> {
        if socket.first_byte().await? == TLS_HANDSHAKE {
            return self.tls.accept(socket).await;
        }
        // Closing with the request unread would reset the connection, and lose the answer.
        let _request_bytes = socket.read(&mut vec![0; 8192]).await?;
        socket.write_all(NOT_HTTPS).await?;
        Err(io::Error::other("the peer does not speak TLS"))
    }
}
