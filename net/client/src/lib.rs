//! The connection to the store, or to whichever of several stores leads.
//!
//! Every service and command reaches the store through a [`Client`]. It connects lazily and again after a break, so
//! processes may start in any order. It never repeats a write that a store may have received: the caller is told that
//! the outcome is unknown.

mod dial;
mod failover;
mod leader;
mod tokens;

use muster_credentials::Kubeconfig;
use muster_grpc::store_client;
use muster_model::quote;
use muster_proto::Fence;
use tokio::{io::DuplexStream, sync::mpsc::UnboundedSender};
use tonic::{
    metadata::{Ascii, Binary, MetadataValue},
    service::{Interceptor, interceptor::InterceptedService},
};

use self::dial::Target;
pub use self::failover::Route;

pub type StoreClient = store_client::StoreClient<InterceptedService<Route, CallHeaders>>;

/// A lazy connection that is made again whenever it breaks. Clones share it.
#[derive(Clone)]
pub struct Client {
    targets: Vec<Target>,
    route: Route,
    authorization: Option<MetadataValue<Ascii>>,
    fence: Option<Fence>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadAddress {
    #[error("{} is not the address of a store; give HOST:PORT, or https://HOST:PORT for TLS", quote(.0))]
    Syntax(String),
    #[error("the token has characters that a header cannot carry")]
    Token,
    #[error("cannot speak TLS to the store: {0}")]
    Tls(#[from] muster_credentials::Error),
}

impl Client {
    /// `addresses` is `HOST:PORT`, or several with commas between. An empty token is not sent.
    /// Call this inside a tokio runtime.
    pub fn new(addresses: &str, token: &str) -> Result<Self, BadAddress> {
        Self::trusting(addresses, token, "")
    }

    /// The same, where an address may be `https://HOST:PORT`, of a store that this authority vouches for.
    pub fn trusting(addresses: &str, token: &str, ca_pem: &str) -> Result<Self, BadAddress> {
        let targets = Target::parse_all(addresses, ca_pem)?;
        let header = (!token.is_empty()).then(|| format!("Bearer {token}").parse()).transpose();
        let authorization = header.map_err(|_| BadAddress::Token)?;
        Ok(Self { route: Route::to(&targets), targets, authorization, fence: None })
    }

    pub fn for_cluster(kubeconfig: &Kubeconfig) -> Result<Self, BadAddress> {
        Self::trusting(&kubeconfig.store, &kubeconfig.token, &kubeconfig.ca_pem)
    }

    /// A client of the same store with a connection of its own.
    #[must_use]
    pub fn apart(&self) -> Self {
        Self { route: Route::to(&self.targets), ..self.clone() }
    }

    /// The same, for many streams whose readers may stall: the store sends each only a little ahead.
    #[must_use]
    pub fn apart_with_narrow_streams(&self) -> Self {
        Self { targets: self.targets.iter().map(Target::with_narrow_streams).collect(), ..self.clone() }.apart()
    }

    /// A client of the same store, which runs in this process. Its HTTP/2 goes through memory and not a socket.
    #[must_use]
    pub fn through(&self, pipes: &UnboundedSender<DuplexStream>) -> Self {
        Self { targets: self.targets.iter().map(|target| target.through(pipes.clone())).collect(), ..self.clone() }
            .apart()
    }

    /// A controller that is run with this client writes only while the fence holds.
    #[must_use]
    pub fn behind(&self, fence: Fence) -> Self {
        Self { fence: Some(fence), ..self.clone() }
    }

    pub fn has_several_stores(&self) -> bool {
        self.targets.len() > 1
    }

    pub fn fence(&self) -> Option<Fence> {
        self.fence.clone()
    }

    pub fn store(&self) -> StoreClient {
        self.store_with(None, None)
    }

    /// The same, with every call naming the request that it serves, so that the store's log can name it too.
    /// With `user`, the JSON of a UserInfo, the calls have only that user's rights.
    pub fn store_for_request(&self, id: MetadataValue<Ascii>, user: Option<MetadataValue<Binary>>) -> StoreClient {
        self.store_with(Some(id), user)
    }

    fn store_with(&self, request_id: Option<MetadataValue<Ascii>>, user: Option<MetadataValue<Binary>>) -> StoreClient {
        let headers = CallHeaders { authorization: self.authorization.clone(), request_id, user };
        // A List without a limit is one message, however large.
        store_client::StoreClient::with_interceptor(self.route.clone(), headers).max_decoding_message_size(usize::MAX)
    }

    /// For the store's other services, such as health. Of several stores, it reaches the first.
    pub fn channel(&self) -> tonic::transport::Channel {
        self.route.first()
    }
}

/// The metadata that goes with every call.
#[derive(Clone)]
pub struct CallHeaders {
    authorization: Option<MetadataValue<Ascii>>,
    request_id: Option<MetadataValue<Ascii>>,
    user: Option<MetadataValue<Binary>>,
}

impl Interceptor for CallHeaders {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        if let Some(id) = &self.request_id {
            request.metadata_mut().insert(muster_proto::REQUEST_ID, id.clone());
        }
        if let Some(user) = &self.user {
            request.metadata_mut().insert_bin(muster_proto::USER, user.clone());
        }
        Ok(request)
    }
}
