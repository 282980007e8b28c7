//! How one store is reached: its address, TLS, and the pings that notice when it falls silent.

use std::{future::ready, io, sync::Arc, time::Duration};

use hyper_util::rt::TokioIo;
use muster_credentials::{SERVER_NAME, client_config};
use tokio::{
    io::{DuplexStream, duplex},
    net::TcpStream,
    sync::mpsc::UnboundedSender,
};
use tokio_rustls::{TlsConnector, client::TlsStream, rustls::pki_types::ServerName};
use tonic::transport::{Channel, Endpoint};
use tower::service_fn;

use super::BadAddress;

/// Room for several stream messages, so that the store need not wait for each to be read.
const STREAM_WINDOW: u32 = 1 << 20;
const NARROW_STREAM_WINDOW: u32 = 256 << 10;
/// All streams share this window. It is far larger than theirs, so that stalled ones hold up no other.
const CONNECTION_WINDOW: u32 = 1 << 30;
const MAX_FRAME: u32 = 1 << 20;
const PIPE_BYTES: usize = 64 << 10;
/// With less, clients of a busy store would give up their TLS handshakes and keep it busy with new ones.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Pings find a store that vanished without closing its connections.
struct Pings {
    interval: Duration,
    timeout: Duration,
}

const TO_THE_ONLY_STORE: Pings = Pings { interval: Duration::from_secs(10), timeout: Duration::from_secs(20) };
/// A silent store is given up by the time that another has taken its lead.
const TO_ONE_OF_SEVERAL: Pings = Pings { interval: Duration::from_secs(1), timeout: Duration::from_secs(4) };

#[derive(Clone)]
pub(super) struct Target {
    /// `HOST:PORT`.
    pub address: Arc<str>,
    endpoint: Endpoint,
    way: Way,
}

#[derive(Clone)]
enum Way {
    Plain,
    Tls(TlsConnector),
    /// To a store in this process, which takes the far end of each pipe.
    Pipes(UnboundedSender<DuplexStream>),
}

impl Target {
    /// Gives at least one.
    pub fn parse_all(addresses: &str, ca_pem: &str) -> Result<Vec<Self>, BadAddress> {
        let pings = if addresses.contains(',') { TO_ONE_OF_SEVERAL } else { TO_THE_ONLY_STORE };
        addresses.split(',').map(|text| Self::parse(text.trim(), ca_pem, &pings)).collect()
    }

    fn parse(text: &str, ca_pem: &str, pings: &Pings) -> Result<Self, BadAddress> {
        let (address, way) = match text.strip_prefix("https://") {
            Some(address) => (address, Way::Tls(connector(ca_pem)?)),
            None => (text.strip_prefix("http://").unwrap_or(text), Way::Plain),
        };
        let endpoint = Endpoint::from_shared(format!("http://{address}"))
            .ok()
            .filter(|endpoint| endpoint.uri().port().is_some())
            .ok_or_else(|| BadAddress::Syntax(text.to_owned()))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(pings.interval)
            .keep_alive_timeout(pings.timeout)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            // A late reply to a cancelled call counts as an error, and at a limit all other calls would end with it.
            .http2_max_local_error_reset_streams(None);
        Ok(Self { address: address.into(), endpoint, way })
    }

    pub fn with_narrow_streams(&self) -> Self {
        Self { endpoint: self.endpoint.clone().initial_stream_window_size(NARROW_STREAM_WINDOW), ..self.clone() }
    }

    pub fn connect_lazily(&self) -> Channel {
        let endpoint = &self.endpoint;
        let address = self.address.clone();
        match self.way.clone() {
            Way::Plain => endpoint.connect_lazy(),
            Way::Tls(tls) => {
                endpoint.connect_with_connector_lazy(service_fn(move |_| handshake(address.clone(), tls.clone())))
            }
            Way::Pipes(store) => endpoint.connect_with_connector_lazy(service_fn(move |_| ready(pipe_to(&store)))),
        }
    }

    pub fn through(&self, pipes: UnboundedSender<DuplexStream>) -> Self {
        Self { way: Way::Pipes(pipes), ..self.clone() }
    }
}

fn pipe_to(store: &UnboundedSender<DuplexStream>) -> io::Result<TokioIo<DuplexStream>> {
    let (near, far) = duplex(PIPE_BYTES);
    store.send(far).map_err(|_| io::Error::new(io::ErrorKind::ConnectionRefused, "the store has stopped"))?;
    Ok(TokioIo::new(near))
}

fn connector(ca_pem: &str) -> Result<TlsConnector, BadAddress> {
    let mut config = client_config(ca_pem)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(config).into())
}

async fn handshake(address: Arc<str>, tls: TlsConnector) -> io::Result<TokioIo<TlsStream<TcpStream>>> {
    let socket = TcpStream::connect(&*address).await?;
    socket.set_nodelay(true)?;
    let name = ServerName::try_from(SERVER_NAME).map_err(io::Error::other)?;
    let failed = |cause| io::Error::other(format!("the TLS handshake with {address} failed: {cause}"));
    tls.connect(name, socket).await.map(TokioIo::new).map_err(failed)
}
