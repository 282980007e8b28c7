//! The store's connections, in plain text, after a TLS handshake, or through a pipe in memory.

use std::{future::ready, io, sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use muster_listener::{Connection, Listener, Peer, Port};
use tokio::{
    io::{AsyncRead, AsyncWrite, DuplexStream},
    net::TcpListener,
    runtime::Handle,
    sync::mpsc::UnboundedReceiver,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig, server::TlsStream};
use tonic::transport::server::Connected;

/// How long a client may take over its TLS handshake, or in plain text over its first byte.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 4096;

/// Where a call comes from. Each request has one among its extensions.
#[derive(Clone)]
pub enum Origin {
    Network(Peer),
    ThisProcess,
}

pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {
    fn origin(&self) -> Origin;
}

impl Socket for Connection {
    fn origin(&self) -> Origin {
        Origin::Network(self.peer())
    }
}

impl Socket for TlsStream<Connection> {
    fn origin(&self) -> Origin {
        self.get_ref().0.origin()
    }
}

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
    pub neighbours: Vec<Neighbour>,
}

/// Another runtime in this process, and the pipes that are served on it.
pub struct Neighbour {
    pub runtime: Handle,
    pub pipes: UnboundedReceiver<DuplexStream>,
}

impl Incoming {
    /// The connections of all but the neighbours.
    pub fn accept(self, tls: Option<ServerConfig>) -> Connections {
        stream::select(sockets(self.listener, tls), piped(self.pipes)).boxed()
    }
}

pub fn piped(mut pipes: UnboundedReceiver<DuplexStream>) -> Connections {
    stream::poll_fn(move |context| pipes.poll_recv(context)).map(|pipe| Ok(boxed(pipe))).boxed()
}

fn sockets(listener: TcpListener, tls: Option<ServerConfig>) -> Connections {
    let tls = tls.map(|mut tls| {
        tls.alpn_protocols = vec![b"h2".to_vec()];
        TlsAcceptor::from(Arc::new(tls))
    });
    let connections = Listener::new(listener, Port::Store, MAX_CONNECTIONS).into_stream();
    let handshakes = connections.map(move |connection| handshake(tls.clone(), connection));
    // The listener bounds the handshakes, and it must go on accepting in order to evict those that stall.
    handshakes.buffer_unordered(usize::MAX).filter_map(ready).map(Ok).boxed()
}

fn boxed(socket: impl Socket + 'static) -> Box<dyn Socket> {
    Box::new(socket)
}

/// A handshake that fails concerns only its own connection.
async fn handshake(tls: Option<TlsAcceptor>, connection: Connection) -> Option<Box<dyn Socket>> {
    let peer = connection.peer().address();
    let opening = async {
        connection.first_byte().await?;
        match tls {
            Some(tls) => tls.accept(connection).await.map(boxed),
            None => Ok(boxed(connection)),
        }
    };
    let opened = timeout(HANDSHAKE_TIMEOUT, opening).await.unwrap_or_else(|late| Err(late.into()));
    opened.inspect_err(|error| tracing::info!(%peer, %error, "a handshake failed")).ok()
}
