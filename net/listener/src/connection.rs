//! An accepted socket, which fails its reads and writes once the listener has evicted it.

use std::{
    io::{self, ErrorKind, IoSlice},
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::OwnedSemaphorePermit,
};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::transport::server::Connected;

/// The client of one connection. It travels with each request, so that the token check can vouch for it.
#[derive(Clone)]
pub struct Peer(Arc<PeerState>);

struct PeerState {
    address: SocketAddr,
    /// Until the client shows the token, or the connection ends.
    is_evictable: AtomicBool,
    evicted: CancellationToken,
}

impl Peer {
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// The client has shown good credentials, so its connection keeps its place.
    pub fn trust(&self) {
        self.0.is_evictable.store(false, Ordering::Relaxed);
    }

    pub fn is_trusted(&self) -> bool {
        !self.is_evictable()
    }

    pub(crate) fn is_evictable(&self) -> bool {
        self.0.is_evictable.load(Ordering::Relaxed)
    }

    pub(crate) fn evict(&self) {
        self.0.evicted.cancel();
    }
}

/// It holds a place at its listener until it is dropped.
pub struct Connection {
    socket: TcpStream,
    peer: Peer,
    evicted: Pin<Box<WaitForCancellationFutureOwned>>,
    _place: OwnedSemaphorePermit,
}

impl Connection {
    pub(crate) fn new(socket: TcpStream, address: SocketAddr, place: OwnedSemaphorePermit) -> Self {
        // This fails only on a socket that is already broken, which its first read reports.
        socket.set_nodelay(true).ok();
        let token = CancellationToken::new();
        let evicted = Box::pin(token.clone().cancelled_owned());
        let peer = Peer(Arc::new(PeerState { address, is_evictable: AtomicBool::new(true), evicted: token }));
        Self { socket, peer, evicted, _place: place }
    }

    pub fn peer(&self) -> Peer {
        self.peer.clone()
    }

    /// Waits for the client's first byte, and leaves it to be read.
    pub async fn first_byte(&self) -> io::Result<u8> {
        let mut first = [0];
        match self.peer.0.evicted.run_until_cancelled(self.socket.peek(&mut first)).await.transpose()? {
            None => Err(eviction()),
            Some(0) => Err(ErrorKind::UnexpectedEof.into()),
            Some(_) => Ok(first[0]),
        }
    }

    /// The socket, unless the connection has been evicted. An eviction wakes the task that asked.
    fn open_socket(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        match self.evicted.as_mut().poll(context) {
            Poll::Ready(()) => Err(eviction()),
            Poll::Pending => Ok(Pin::new(&mut self.socket)),
        }
    }
}

fn eviction() -> io::Error {
    io::Error::new(ErrorKind::ConnectionAborted, "the connection showed no token, and made way for a newer one")
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.0.is_evictable.store(false, Ordering::Relaxed);
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.open_socket(context)?.poll_read(context, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.open_socket(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.open_socket(context)?.poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer()
    }
}
