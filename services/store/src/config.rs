//! What a store is told when it starts.

use std::path::PathBuf;

use muster_apiserver::{Controllers, Limits, ServiceRange, Settings, webhooks::Routes};
use tokio_rustls::rustls::ServerConfig;

use crate::EtcdConfig;

#[derive(Clone, Debug)]
pub struct Config {
    /// The store keeps its files in `store/` here. With none it keeps nothing.
    pub data_dir: Option<PathBuf>,
    /// With this, the objects are kept in etcd and not in `data_dir`.
    pub etcd: Option<EtcdConfig>,
    /// The token of the user `admin`. While it is empty, nobody is that user.
    pub token: String,
    /// Whether reads of anything but Secrets go without the token.
    pub open_reads: bool,
    /// With none, gRPC is served in plain text.
    pub tls: Option<ServerConfig>,
    /// What each namespace's `kube-root-ca.crt` holds.
    pub ca_pem: String,
    /// Handed to the controllers, which divide their waits by it.
    pub speed: f64,
    /// Which controllers the cluster has, the store's own among them.
    pub controllers: Controllers,
    /// Where Services' addresses come from.
    pub service_range: ServiceRange,
    /// Refuses privileged containers, as kube-apiserver does without `--allow-privileged`.
    pub refuse_privileged: bool,
    pub limits: Limits,
    /// Which webhooks may be called, and where.
    pub routes: Routes,
    /// The names of the admission plugins to leave out.
    pub disabled_plugins: Vec<String>,
    /// The names of the admission plugins to add to those that are on by default.
    pub enabled_plugins: Vec<String>,
    /// The keys for ServiceAccount tokens and client certificates.
    pub signing: muster_apiserver::access::Signing,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: None,
            etcd: None,
            token: String::new(),
            open_reads: false,
            tls: None,
            ca_pem: String::new(),
            speed: 1.0,
            controllers: Controllers::All,
            service_range: ServiceRange::default(),
            refuse_privileged: false,
            limits: Limits::default(),
            routes: Routes::default(),
            disabled_plugins: Vec::new(),
            enabled_plugins: Vec::new(),
            signing: Default::default(),
        }
    }
}

impl Config {
    /// The part that the API's rules need.
    pub(crate) fn settings(&self) -> Settings {
        Settings {
            ca_pem: self.ca_pem.clone(),
            controllers: self.controllers.clone(),
            service_range: self.service_range,
            refuse_privileged: self.refuse_privileged,
            limits: self.limits.clone(),
            routes: self.routes.clone(),
            disabled_plugins: self.disabled_plugins.clone(),
            enabled_plugins: self.enabled_plugins.clone(),
            signing: self.signing.clone(),
        }
    }
}
