use std::{
    net::{Ipv4Addr, SocketAddr},
    ops::RangeInclusive,
    path::PathBuf,
};

use muster_apiserver::{
    Limits, ServiceRange,
    webhooks::{Routes, ServiceRoute},
};
use muster_credentials::Credentials;
use muster_store::{EtcdConfig, Store};

use crate::{CONTROLLERS, Controller, Error, Nodes, StandIn};

/// The settings of a cluster, named as the flags of `muster up` are. The default keeps nothing and takes free ports.
#[derive(Debug, Clone)]
pub struct Options {
    /// Where objects and credentials are kept. With `None` they live in memory.
    pub data_dir: Option<PathBuf>,
    /// With this, the objects are kept in etcd instead.
    pub etcd: Option<EtcdConfig>,
    /// The gateway's address.
    pub listen: SocketAddr,
    /// The store's address.
    pub grpc_listen: SocketAddr,
    /// How many nodes to simulate. A lower number than the data had removes the surplus. The default is [`Self::UNCHANGED`].
    pub nodes: u32,
    /// How many Pods fit on each node. The default is [`Self::UNCHANGED`].
    pub node_pods: u32,
    /// Divides simulated and controller waits.
    pub speed: f64,
    /// The controllers to leave out.
    pub without: Vec<String>,
    /// Runs only what a lone kube-apiserver does under envtest: no controller, no nodes, and empty new namespaces.
    pub bare: bool,
    /// The controllers that a bare cluster has after all, from [`controller_names`](crate::controller_names).
    pub with: Vec<String>,
    /// Where Services' addresses come from. Parse one from text such as `10.0.0.0/24`.
    pub service_cluster_ip_range: ServiceRange,
    /// Set only by the `kube-apiserver` that `muster envtest` installs.
    pub stand_in: Option<StandIn>,
    /// Lets gRPC reads, except of Secrets, go without the token.
    pub open_reads: bool,
    /// Serves gRPC over TLS, with the gateway's certificate.
    pub grpc_tls: bool,
    /// Lets the store listen off loopback without TLS.
    pub allow_plaintext: bool,
    /// The hosts, beside loopback, that a webhook's URL may name.
    pub webhook_hosts: Vec<String>,
    /// Where the webhooks behind some Services really listen. Parse one from `NAMESPACE/NAME=HOST:PORT`.
    pub webhook_routes: Vec<ServiceRoute>,
    /// The admission plugins to leave out, from [`OPTIONAL_PLUGINS`](crate::OPTIONAL_PLUGINS).
    pub disable_admission_plugins: Vec<String>,
    /// The admission plugins to add, from [`EXTRA_PLUGINS`](crate::EXTRA_PLUGINS).
    pub enable_admission_plugins: Vec<String>,
    pub authentication: crate::Authentication,
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        let free_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self {
            data_dir: None,
            etcd: None,
            listen: free_port,
            grpc_listen: free_port,
            nodes: Self::UNCHANGED,
            node_pods: Self::UNCHANGED,
            speed: 1.0,
            without: Vec::new(),
            bare: false,
            with: Vec::new(),
            service_cluster_ip_range: ServiceRange::default(),
            stand_in: None,
            open_reads: false,
            grpc_tls: false,
            allow_plaintext: false,
            webhook_hosts: Vec::new(),
            webhook_routes: Vec::new(),
            disable_admission_plugins: Vec::new(),
            enable_admission_plugins: Vec::new(),
            authentication: Default::default(),
            limits: Limits::default(),
        }
    }
}

impl Options {
    pub const SPEEDS: RangeInclusive<f64> = 0.001..=1_000_000.0;
    /// For `nodes` and `node_pods`: what the cluster had when it last ran. A new cluster gets 3 nodes of 110 Pods,
    /// and a bare one has none.
    pub const UNCHANGED: u32 = u32::MAX;

    /// Reads the data folder, which blocks for as long as that takes. `address` is where the store will listen.
    pub fn open_store(self, credentials: &Credentials, address: SocketAddr) -> Result<Store, Error> {
        if !Self::SPEEDS.contains(&self.speed) {
            return Err(Error::Speed(self.speed));
        }
        self.check_store_address(address)?;
        let controllers = self.controller_set()?;
        let disabled_plugins = self.disabled_plugins(&controllers);
        Ok(Store::open(muster_store::Config {
            data_dir: self.data_dir,
            etcd: self.etcd,
            token: credentials.token.clone(),
            open_reads: self.open_reads,
            tls: self.grpc_tls.then(|| credentials.server_config()).transpose()?,
            ca_pem: credentials.ca_pem.clone(),
            speed: self.speed,
            limits: self.limits,
            routes: Routes { hosts: self.webhook_hosts, services: self.webhook_routes, is_offline: false },
            enabled_plugins: self.enable_admission_plugins,
            signing: self.authentication.signing(credentials)?,
            disabled_plugins,
            controllers,
            service_range: self.service_cluster_ip_range,
            refuse_privileged: self.stand_in.is_some_and(|stand_in| !stand_in.allow_privileged),
        })?)
    }

    pub fn check_store_address(&self, address: SocketAddr) -> Result<(), Error> {
        let is_safe = self.grpc_tls || self.allow_plaintext || address.ip().to_canonical().is_loopback();
        if is_safe { Ok(()) } else { Err(Error::Plaintext(address)) }
    }

    pub(crate) fn kubelet(&self) -> Nodes {
        let given = |value| (value != Self::UNCHANGED).then_some(value);
        let count = given(self.nodes).or(self.bare.then_some(0));
        Nodes { first_node: 0, count, node_pods: given(self.node_pods), is_alone: true }
    }

    pub(crate) fn controllers(&self) -> Result<Vec<&'static Controller>, Error> {
        self.without.iter().try_for_each(|name| Controller::named(name).map(drop))?;
        let present = self.controller_set()?;
        let runs = |name: &str| present.has(name) && !self.without.iter().any(|left_out| left_out == name);
        Ok(CONTROLLERS.iter().filter(|controller| runs(controller.name)).collect())
    }
}

#[cfg(test)]
mod tests {
    use muster_client::Client;
    use muster_proto::ListRequest;
    use tokio::net::TcpListener;

    use super::*;
    use crate::Supervisor;

    #[tokio::test]
    async fn on_every_address_reads_need_the_token_unless_they_are_opened() {
        let credentials = Credentials::generate(&[]).unwrap();
        for (address, open_reads, expected) in [
            ("127.0.0.1:1", false, false),
            ("[::1]:1", false, false),
            ("127.0.0.1:1", true, true),
            ("0.0.0.0:1", false, false),
            ("0.0.0.0:1", true, true),
        ] {
            // The store is only told of the address; it really listens on loopback.
            let options = Options { open_reads, allow_plaintext: true, ..Options::default() };
            let listener = TcpListener::bind(options.grpc_listen).await.unwrap();
            let stranger = Client::new(&listener.local_addr().unwrap().to_string(), "").unwrap();
            let mut services = Supervisor::default();
            services.store(options.open_store(&credentials, address.parse().unwrap()).unwrap(), listener);
            let read = stranger.store().list(ListRequest { resource: "pods".into(), ..ListRequest::default() }).await;
            assert_eq!(read.is_ok(), expected, "{address}, {open_reads}: {read:?}");
        }
    }
}
