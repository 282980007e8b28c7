//! The store's connections, in plain text, after a TLS handshake, or through a pipe in memory.

use std::{future::ready, io, sync::Arc, time::Duration};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, DuplexStream},
    net::{TcpListener, TcpStream},
    sync::mpsc::UnboundedReceiver,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig, server::TlsStream};
use tonic::transport::server::{Connected, TcpIncoming};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKES_AT_ONCE: usize = 1024;

/// Where a call comes from. Each request has one among its extensions.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Network,
    ThisProcess,
}

pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {
    fn origin(&self) -> Origin {
        Origin::Network
    }
}

impl Socket for TcpStream {}

impl Socket for TlsStream<TcpStream> {}

impl Socket for DuplexStream {
    fn origin(&self) -> Origin {
        Origin::ThisProcess
    }
}

impl Connected for Box<dyn Socket> {
    type ConnectInfo = Origin;

    fn connect_info(&self) -> Origin {
        self.origin()
    }
}

type Connections = BoxStream<'static, io::Result<Box<dyn Socket>>>;

pub struct Incoming {
    pub listener: TcpListener,
    /// They never leave the process, so they need no TLS.
    pub pipes: UnboundedReceiver<DuplexStream>,
}

impl Incoming {
    pub fn accept(self, tls: Option<ServerConfig>) -> Connections {
        let Self { listener, mut pipes } = self;
        let pipes = stream::poll_fn(move |context| pipes.poll_recv(context)).map(|pipe| Ok(boxed(pipe)));
        stream::select(sockets(listener, tls), pipes).boxed()
    }
}

fn sockets(listener: TcpListener, tls: Option<ServerConfig>) -> Connections {
    let sockets = TcpIncoming::from(listener).with_nodelay(Some(true));
    let Some(mut tls) = tls else { return sockets.map_ok(boxed).boxed() };
    tls.alpn_protocols = vec![b"h2".to_vec()];
    let tls = TlsAcceptor::from(Arc::new(tls));
    let handshakes = sockets.map_ok(move |socket| handshake(tls.clone(), socket));
    handshakes.try_buffer_unordered(HANDSHAKES_AT_ONCE).try_filter_map(|socket| ready(Ok(socket))).boxed()
}

fn boxed(socket: impl Socket + 'static) -> Box<dyn Socket> {
    Box::new(socket)
}

/// A handshake that fails concerns only its own connection.
async fn handshake(tls: TlsAcceptor, socket: TcpStream) -> io::Result<Option<Box<dyn Socket>>> {
    let peer = socket.peer_addr().ok();
    let secured = timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await.unwrap_or_else(|late| Err(late.into()));
    Ok(secured.inspect_err(|error| tracing::info!(?peer, %error, "a TLS handshake failed")).ok().map(boxed))
}
