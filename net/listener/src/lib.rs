//! Accepts connections so that idle ones cannot lock other clients out.
//!
//! All ports of a process draw on one supply of file descriptors, and so does the data folder. Each port therefore
//! holds at most its own share of them. When a port is full, the oldest connection that has not shown the token makes
//! way for the new one. A connection that has shown it is never closed to make room.

mod connection;
mod http;

use std::{collections::VecDeque, sync::Arc, time::Duration};

pub use connection::{Connection, Peer};
use futures_util::{Stream, stream};
use tokio::{
    net::TcpListener,
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

/// Accepting fails when file descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long a new connection waits for the server to let go of an evicted one.
const EVICTION_TIME: Duration = Duration::from_secs(1);

/// What a listener serves.
#[derive(Clone, Copy, Debug)]
pub enum Port {
    Gateway,
    Store,
    Dashboard,
    Metrics,
    Health,
}

impl Port {
    /// The shares add up to seven eighths. The rest is for files, and for the connections that the process makes.
    fn share_of(self, descriptors: u64) -> u64 {
        match self {
            Self::Gateway => descriptors / 2,
            Self::Store => descriptors / 4,
            Self::Dashboard => descriptors / 16,
            Self::Metrics | Self::Health => descriptors / 32,
        }
    }
}

/// Lets the process open as many files as its hard limit allows. The usual soft limit is only 1,024.
pub fn raise_file_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

pub struct Listener {
    socket: TcpListener,
    port: Port,
    limit: usize,
    room: Arc<Semaphore>,
    /// The connections that may have to make way, oldest first.
    strangers: VecDeque<Peer>,
}

impl Listener {
    /// It holds `most` connections, or the port's share of the file descriptors if that is less.
    pub fn new(socket: TcpListener, port: Port, most: usize) -> Self {
        let descriptors = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
        let share = usize::try_from(port.share_of(descriptors)).unwrap_or(usize::MAX);
        let limit = most.min(share).clamp(1, Semaphore::MAX_PERMITS);
        Self { socket, port, limit, room: Arc::new(Semaphore::new(limit)), strangers: VecDeque::new() }
    }

    /// The next connection for which there is room.
    pub async fn accept(&mut self) -> Connection {
        loop {
            let (socket, address) = match self.socket.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(port = ?self.port, %error, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let Some(place) = self.make_room().await else {
                tracing::warn!(port = ?self.port, peer = %address, limit = self.limit, "too many connections");
                continue;
            };
            let connection = Connection::new(socket, address, place);
            self.strangers.push_back(connection.peer());
            return connection;
        }
    }

    /// Every connection from now on.
    pub fn into_stream(self) -> impl Stream<Item = Connection> + Send {
        stream::unfold(self, |mut listener| async { Some((listener.accept().await, listener)) })
    }

    async fn make_room(&mut self) -> Option<OwnedSemaphorePermit> {
        self.strangers.retain(Peer::is_evictable);
        if let Ok(place) = self.room.clone().try_acquire_owned() {
            return Some(place);
        }
        self.strangers.pop_front()?.evict();
        timeout(EVICTION_TIME, self.room.clone().acquire_owned()).await.ok()?.ok()
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{self, AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    /// Echoes what it reads, and takes a `T` for the token.
    async fn echo(mut connection: Connection) -> io::Result<()> {
        loop {
            let byte = connection.read_u8().await?;
            if byte == b'T' {
                connection.peer().trust();
            }
            connection.write_u8(byte).await?;
        }
    }

    async fn is_served(client: &mut TcpStream, byte: u8) -> bool {
        client.write_u8(byte).await.is_ok() && client.read_u8().await.is_ok()
    }

    #[tokio::test]
    async fn the_oldest_connection_without_the_token_makes_way() {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        let mut listener = Listener::new(socket, Port::Gateway, 3);
        tokio::spawn(async move {
            loop {
                tokio::spawn(echo(listener.accept().await));
            }
        });
        let mut clients = Vec::new();
        for byte in *b"TabT" {
            let mut client = TcpStream::connect(address).await.unwrap();
            assert!(is_served(&mut client, byte).await);
            clients.push(client);
        }
        for (client, expected) in clients.iter_mut().zip([true, false, true, true]) {
            assert_eq!(is_served(client, b'T').await, expected);
        }

        // Now that all three have shown the token, it is the newcomer that is closed.
        assert!(!is_served(&mut TcpStream::connect(address).await.unwrap(), b'T').await);
    }
}
