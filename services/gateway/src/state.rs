//! What all requests share. None of it is cluster state, so any gateway can answer any request.

use muster_client::{Client, StoreClient};
use muster_credentials::Credentials;
use tokio_util::sync::CancellationToken;

use crate::{
    Config, Limits,
    catalog::CatalogCache,
    limits::Places,
    openapi::OpenApi,
    reply::stream::Streamer,
    request::{BodyReader, Call},
};

pub struct Gateway {
    // The clients are private, so that no call to the store goes without its request's ID.
    client: Client,
    stream_client: Client,
    pub credentials: Credentials,
    pub limits: Limits,
    pub catalog: CatalogCache,
    pub openapi: OpenApi,
    pub bodies: BodyReader,
    pub requests: Places,
    pub watches: Places,
    pub long_lists: Places,
    pub streamer: Streamer,
    pub stop: CancellationToken,
}

impl Gateway {
    pub fn new(Config { credentials, limits }: Config, client: Client, stop: CancellationToken) -> Self {
        Self {
            stream_client: client.apart_with_narrow_streams(),
            client,
            credentials,
            limits,
            catalog: CatalogCache::default(),
            openapi: OpenApi::default(),
            bodies: BodyReader::new(&limits),
            requests: Places::new(limits.requests_in_flight, "requests in flight"),
            watches: Places::new(limits.watches, "open watches"),
            long_lists: Places::new(limits.long_lists, "long lists being sent"),
            streamer: Streamer::new(&limits),
            stop,
        }
    }

    /// The store, for what is asked on behalf of `call`.
    pub fn store(&self, call: &Call) -> StoreClient {
        self.client.store_for_request(call.id.to_metadata())
    }

    /// The same over a second connection, for streams, so that slow readers never hold up a write.
    pub fn store_for_streams(&self, call: &Call) -> StoreClient {
        self.stream_client.store_for_request(call.id.to_metadata())
    }
}
