//! Starts every service, and waits until the cluster is ready. All but the gateway run on the caller's runtime.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use muster_client::Client;
use muster_credentials::{Credentials, Kubeconfig};
use muster_gateway::Observer;
use muster_store::Store;
use tokio::{net::TcpListener, task::spawn_blocking};

use crate::{Error, KUBELET, Options, Supervisor, runtime::GatewayThread};

/// The cluster's two ports. They are taken first, so that a busy one is found before anything is written.
pub struct Listeners {
    pub gateway: TcpListener,
    pub store: TcpListener,
}

impl Listeners {
    pub async fn bind(options: &Options) -> Result<Self, Error> {
        options.check_store_address(options.grpc_listen)?;
        let bind = async |service, address| {
            TcpListener::bind(address).await.map_err(|cause| Error::Listen { service, address, cause })
        };
        Ok(Self { gateway: bind("gateway", options.listen).await?, store: bind("store", options.grpc_listen).await? })
    }
}

/// A cluster whose nodes are registered and whose controllers have read the store.
pub struct Running {
    pub kubeconfig: Kubeconfig,
    pub services: Supervisor,
}

impl Running {
    pub async fn start(options: Options, listeners: Listeners) -> Result<Self, Error> {
        Self::start_observed(options, listeners, None).await
    }

    /// The same, with an observer that the gateway tells of every request.
    pub async fn start_observed(
        options: Options,
        listeners: Listeners,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let controllers = options.controllers()?;
        let nodes = options.kubelet();
        let resource_metrics = options.controller_set()?.has(KUBELET);
        let aggregated_discovery = options.stand_in.as_ref().is_none_or(|stand_in| stand_in.aggregated_discovery);
        let watch_cache_lag = options.stand_in.as_ref().is_some_and(|stand_in| stand_in.watch_cache);
        let gateway_address = listeners.gateway.local_addr()?;
        let store_address = listeners.store.local_addr()?;
        let store_url = format!("{}{}", if options.grpc_tls { "https://" } else { "" }, reachable(store_address));
        let opening = spawn_blocking(move || open(options, store_address));
        let (credentials, mut store) = opening.await.map_err(|panic| Error::failed("store", panic))??;
        let kubeconfig = Kubeconfig::new(reachable(gateway_address), store_url, &credentials);
        let client = Client::for_cluster(&kubeconfig).map_err(|cause| Error::failed("store", cause))?;
        // Users' requests get a thread and a connection of their own, so that they never queue behind the controllers'.
        let gateway_thread = GatewayThread::start()?;
        let gateway_client = {
            let _entered = gateway_thread.handle.enter();
            client.through(&store.pipes_on(gateway_thread.handle.clone()))
        };
        let client = client.through(&store.pipes());

        let mut services = Supervisor::default();
        services.store(store, listeners.store);
        let gateway = muster_gateway::Config {
            resource_metrics,
            aggregated_discovery,
            watch_cache_lag,
            observer,
            ..muster_gateway::Config::new(credentials)
        };
        services.gateway_on(gateway_thread, gateway, listeners.gateway, gateway_client);
        for controller in controllers {
            services.controller(controller, &nodes, &client);
        }

        let synced = services.synced();
        tokio::select! {
            biased;
            failure = services.failure() => Err(failure),
            () = synced => Ok(Self { kubeconfig, services }),
        }
    }
}

fn open(options: Options, address: SocketAddr) -> Result<(Credentials, Store), Error> {
    let mut credentials = match (&options.stand_in, &options.data_dir) {
        (Some(stand_in), _) => stand_in.credentials.clone(),
        (None, Some(folder)) => Credentials::load_or_create(folder)?,
        (None, None) => Credentials::generate(&[])?,
    };
    options.authentication.add_client_authorities(&mut credentials)?;
    let store = options.open_store(&credentials, address)?;
    Ok((credentials, store))
}

/// Where a client on this machine finds a listener, which may be bound to every address.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
