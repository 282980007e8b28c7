//! The connection to the store.

use std::time::Duration;

use muster_model::quote;
use muster_proto::store_client;
use tonic::{
    metadata::{Ascii, MetadataValue},
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Channel, Endpoint},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Pings find a store that vanished without closing its connections.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// Room for several stream messages, so that the store need not wait for each to be read.
const STREAM_WINDOW: u32 = 1 << 20;
const NARROW_STREAM_WINDOW: u32 = 256 << 10;
/// All streams share this window. It is far larger than theirs, so that stalled ones hold up no other.
const CONNECTION_WINDOW: u32 = 1 << 30;
const MAX_FRAME: u32 = 1 << 20;

pub type StoreClient = store_client::StoreClient<InterceptedService<Channel, Bearer>>;

/// A lazy connection that is made again whenever it breaks. Clones share it.
#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    channel: Channel,
    bearer: Bearer,
}

#[derive(Debug, thiserror::Error)]
pub enum BadAddress {
    #[error("{} is not the address of a store; give HOST:PORT", quote(.0))]
    Syntax(String),
    #[error("the token has characters that a header cannot carry")]
    Token,
}

impl Client {
    /// `address` is `HOST:PORT`. An empty token is not sent. Call this inside a tokio runtime.
    pub fn new(address: &str, token: &str) -> Result<Self, BadAddress> {
        let url = format!("http://{}", address.strip_prefix("http://").unwrap_or(address));
        let endpoint = Endpoint::from_shared(url)
            .ok()
            .filter(|endpoint| endpoint.uri().port().is_some())
            .ok_or_else(|| BadAddress::Syntax(address.to_owned()))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME);
        let header = (!token.is_empty()).then(|| format!("Bearer {token}").parse()).transpose();
        let bearer = Bearer(header.map_err(|_| BadAddress::Token)?);
        Ok(Self { channel: endpoint.connect_lazy(), endpoint, bearer })
    }

    /// A client of the same store with a connection of its own.
    #[must_use]
    pub fn apart(&self) -> Self {
        Self { channel: self.endpoint.connect_lazy(), ..self.clone() }
    }

    /// The same, for many streams whose readers may stall: the store sends each only a little ahead.
    #[must_use]
    pub fn apart_with_narrow_streams(&self) -> Self {
        let endpoint = self.endpoint.clone().initial_stream_window_size(NARROW_STREAM_WINDOW);
        Self { endpoint, ..self.clone() }.apart()
    }

    pub fn store(&self) -> StoreClient {
        // A List without a limit is one message, however large.
        store_client::StoreClient::with_interceptor(self.channel.clone(), self.bearer.clone())
            .max_decoding_message_size(usize::MAX)
    }

    /// For the store's other services, such as health.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }
}

#[derive(Clone)]
pub struct Bearer(Option<MetadataValue<Ascii>>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}
