//! What all requests share. None of it is cluster state, so any gateway can answer any request.

use std::sync::Arc;

use muster_client::{Client, StoreClient};
use muster_credentials::Credentials;
use tokio_util::sync::CancellationToken;

use crate::{
    Config, Limits, Observer,
    catalog::CatalogCache,
    cluster::discovery::Discovery,
    faults::Faults,
    limits::Places,
    openapi::OpenApi,
    reply::stream::Streamer,
    request::{BodyReader, Call, Caller, RequestId},
    resources::WatchCacheLag,
};

pub struct Gateway {
    // The clients are private, so that no call to the store goes without its request's ID.
    client: Client,
    stream_client: Client,
    pub credentials: Credentials,
    pub limits: Limits,
    pub catalog: CatalogCache,
    pub discovery: Discovery,
    pub openapi: OpenApi,
    pub bodies: BodyReader,
    pub access_checks: Places,
    pub requests: Places,
    pub watches: Places,
    pub long_lists: Places,
    pub streamer: Streamer,
    pub watch_cache_lag: Option<WatchCacheLag>,
    pub faults: Faults,
    pub observer: Option<Arc<dyn Observer>>,
    pub stop: CancellationToken,
}

impl Gateway {
    pub fn new(config: Config, client: Client, stop: CancellationToken) -> Self {
        let Config { credentials, limits, resource_metrics, aggregated_discovery, watch_cache_lag, observer } = config;
        Self {
            stream_client: client.apart_with_narrow_streams(),
            faults: Faults::new(client.clone(), observer.clone()),
            observer,
            client,
            credentials,
            limits,
            catalog: CatalogCache::new(resource_metrics),
            discovery: Discovery::new(aggregated_discovery),
            openapi: OpenApi::default(),
            bodies: BodyReader::new(&limits),
            access_checks: Places::new(limits.requests_in_flight, "requests being authorized"),
            requests: Places::new(limits.requests_in_flight, "requests in flight"),
            watches: Places::new(limits.watches, "open watches"),
            long_lists: Places::new(limits.long_lists, "long lists being sent"),
            streamer: Streamer::new(&limits),
            watch_cache_lag: watch_cache_lag.then(WatchCacheLag::default),
            stop,
        }
    }

    /// The store, for what is asked on behalf of `call`, with the rights of its user.
    pub fn store(&self, call: &Call) -> StoreClient {
        self.client.store_for_request(call.id.to_metadata(), user_of(call))
    }

    /// The same over a second connection, for streams, so that slow readers never hold up a write.
    pub fn store_for_streams(&self, call: &Call) -> StoreClient {
        self.stream_client.store_for_request(call.id.to_metadata(), user_of(call))
    }

    /// The store with every right, for what the gateway must read in order to answer a request that is authorized.
    pub fn store_as_itself(&self, id: &RequestId) -> StoreClient {
        self.client.store_for_request(id.to_metadata(), None)
    }

    /// The same for streams.
    pub fn store_for_streams_as_itself(&self, id: &RequestId) -> StoreClient {
        self.stream_client.store_for_request(id.to_metadata(), None)
    }
}

fn user_of(call: &Call) -> Option<tonic::metadata::BinaryMetadataValue> {
    match &call.caller {
        Caller::Admin => None,
        Caller::User(user) => Some(user.clone()),
    }
}
