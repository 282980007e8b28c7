//! The flags that `up` and `serve` share, and how their values are read.

use std::{
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context;
use clap::value_parser;
use muster_cluster::{
    Authentication, EXTRA_PLUGINS, EtcdConfig, Limits, Nodes, OPTIONAL_PLUGINS, Options, ServiceRange, ServiceRoute,
};
use muster_model::Quantity;
use tokio::net::TcpListener;

pub const DATA_DIR: &str = ".muster";
pub const GATEWAY_ADDRESS: &str = "127.0.0.1:6443";
pub const STORE_ADDRESS: &str = "127.0.0.1:50051";
pub const MAX_NODES: i64 = Nodes::MAX_NODES as i64;

#[derive(clap::Args)]
pub struct GatewayFlags {
    /// Where the gateway serves the Kubernetes API, over HTTPS. Port 0 picks a free port
    #[arg(long, value_name = "ADDRESS", default_value = GATEWAY_ADDRESS, value_parser = address)]
    listen: SocketAddr,
    /// Also accept the client certificates that the authorities in this file have signed
    #[arg(long, value_name = "FILE")]
    pub client_ca_file: Option<PathBuf>,
}

impl GatewayFlags {
    pub async fn bind(&self) -> anyhow::Result<TcpListener> {
        bind("--listen", self.listen).await
    }
}

#[derive(clap::Args)]
pub struct StoreFlags {
    /// Where the store serves gRPC. Port 0 picks a free port
    #[arg(long, value_name = "ADDRESS", default_value = STORE_ADDRESS, value_parser = address)]
    grpc_listen: SocketAddr,
    /// Serve gRPC over TLS, with the cluster's certificate. Clients then name the store as https://HOST:PORT
    #[arg(long)]
    grpc_tls: bool,
    /// Let the store listen off loopback without TLS
    #[arg(long, conflicts_with = "grpc_tls")]
    allow_plaintext: bool,
    /// Let gRPC reads, except of Secrets, go without the token
    #[arg(long)]
    open_reads: bool,
    /// Divide simulated and controller waits by this
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = speed, allow_negative_numbers = true)]
    speed: f64,
    /// The IPv4 network from which Services get their addresses
    #[arg(long, value_name = "NETWORK", default_value_t)]
    service_cluster_ip_range: ServiceRange,
    /// The most Pods that the cluster holds
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().pods, allow_negative_numbers = true)]
    max_pods: usize,
    /// The most that all objects may take together, such as 512Mi or 4Gi
    #[arg(long, value_name = "SIZE", default_value = "1Gi", value_parser = size, allow_hyphen_values = true)]
    max_stored_bytes: usize,
    /// The most Events that are kept; past it the oldest go
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().events, allow_negative_numbers = true)]
    max_events: usize,
    /// How long an Event is kept, such as 90s or 2h
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    event_ttl: Duration,
    /// Let webhooks' URLs name these hosts. Otherwise only loopback addresses are called
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = host)]
    webhook_hosts: Vec<String>,
    /// Call the webhooks behind a Service at this address. Give it once for each Service
    #[arg(long, value_name = "NAMESPACE/NAME=HOST:PORT")]
    webhook_route: Vec<ServiceRoute>,
    /// Leave out these admission plugins
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = OPTIONAL_PLUGINS)]
    disable_admission_plugins: Vec<String>,
    /// Add these admission plugins, which are off by default
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = EXTRA_PLUGINS)]
    enable_admission_plugins: Vec<String>,
    /// Sign ServiceAccount tokens with this RSA or ECDSA key, and not with the cluster's own
    #[arg(long, value_name = "FILE")]
    service_account_signing_key_file: Option<PathBuf>,
    /// Also accept the tokens that the keys in this file have signed; may be repeated
    #[arg(long, value_name = "FILE")]
    service_account_key_file: Vec<PathBuf>,
    /// The issuer and default audience of tokens. If it is repeated, the others are accepted too
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    service_account_issuer: Vec<String>,
    #[command(flatten)]
    pub etcd: EtcdFlags,
}

impl StoreFlags {
    pub async fn bind(&self) -> anyhow::Result<TcpListener> {
        self.options().check_store_address(self.grpc_listen)?;
        bind("--grpc-listen", self.grpc_listen).await
    }

    pub fn options(&self) -> Options {
        let limits = Limits {
            pods: self.max_pods,
            stored_bytes: self.max_stored_bytes,
            events: self.max_events,
            event_lifetime: self.event_ttl,
            ..Limits::default()
        };
        Options {
            grpc_tls: self.grpc_tls,
            allow_plaintext: self.allow_plaintext,
            open_reads: self.open_reads,
            speed: self.speed,
            service_cluster_ip_range: self.service_cluster_ip_range,
            webhook_hosts: self.webhook_hosts.clone(),
            webhook_routes: self.webhook_route.clone(),
            disable_admission_plugins: self.disable_admission_plugins.clone(),
            enable_admission_plugins: self.enable_admission_plugins.clone(),
            authentication: Authentication {
                service_account_signing_key_file: self.service_account_signing_key_file.clone(),
                service_account_key_files: self.service_account_key_file.clone(),
                service_account_issuers: self.service_account_issuer.clone(),
                ..Authentication::default()
            },
            limits,
            etcd: self.etcd.config(),
            ..Options::default()
        }
    }
}

#[derive(clap::Args)]
pub struct EtcdFlags {
    /// Keep the objects in the etcd cluster with these members, such as http://127.0.0.1:2379
    #[arg(long, value_name = "URLS", value_delimiter = ',')]
    etcd: Vec<String>,
    /// What this cluster's keys in etcd start with
    #[arg(long, value_name = "PREFIX", default_value = EtcdConfig::PREFIX, requires = "etcd")]
    etcd_prefix: String,
    /// The authority that signed etcd's certificate, for https:// members [default: those that the machine trusts]
    #[arg(long, value_name = "FILE", requires = "etcd")]
    etcd_ca: Option<PathBuf>,
    /// A client certificate to show to etcd
    #[arg(long, value_name = "FILE", requires_all = ["etcd", "etcd_key"])]
    etcd_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// How long a store that has fallen silent keeps the lead
    #[arg(long, value_name = "DURATION", default_value = "4s", value_parser = duration, requires = "etcd")]
    etcd_lease: Duration,
}

impl EtcdFlags {
    pub fn config(&self) -> Option<EtcdConfig> {
        (!self.etcd.is_empty()).then(|| EtcdConfig {
            endpoints: self.etcd.clone(),
            prefix: self.etcd_prefix.clone(),
            ca: self.etcd_ca.clone(),
            identity: self.etcd_cert.clone().zip(self.etcd_key.clone()),
            lease: self.etcd_lease,
        })
    }
}

#[derive(clap::Args)]
pub struct NodeFlags {
    /// How many simulated nodes to run. A lower number than before removes the surplus [default: as before, or 3]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(0..=MAX_NODES))]
    pub nodes: Option<u32>,
    /// How many Pods fit on each node [default: as before, or 110]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub node_pods: Option<u32>,
}

pub async fn bind(flag: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.map_err(|cause| anyhow::anyhow!("cannot listen on {address}: {cause}; choose another address with {flag}"))
}

/// A name that has addresses of both kinds, as `localhost` does, stands for the IPv4 one.
pub fn address(text: &str) -> anyhow::Result<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.context("expected an address of this machine and a port, such as 127.0.0.1:6443")
}

/// A host as a URL names it. It is not looked up here.
pub fn host(text: &str) -> anyhow::Result<String> {
    let text = text.trim();
    let is_address = text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let is_name = muster_model::names::dns_subdomain(&text.to_lowercase().replace('_', "-")).is_empty();
    anyhow::ensure!(is_address || is_name, "expected a host's name or address, with no scheme, port or wildcard");
    Ok(text.into())
}

/// An address to connect to. It is not looked up here, since its host may not have started yet.
pub fn host_and_port(text: &str) -> anyhow::Result<String> {
    let is_host = |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let named = text.split_once(':').is_some_and(|(host, port)| is_host(host) && port.parse::<u16>().is_ok());
    anyhow::ensure!(named || text.parse::<SocketAddr>().is_ok(), "expected a host and a port, such as {STORE_ADDRESS}");
    anyhow::ensure!(!text.ends_with(":0"), "nothing can be reached on port 0");
    Ok(text.into())
}

/// The same, perhaps after `https://`.
pub fn store_address(text: &str) -> anyhow::Result<String> {
    host_and_port(text.strip_prefix("https://").unwrap_or(text)).map(|_| text.into())
}

/// Several, with commas between.
pub fn store_addresses(text: &str) -> anyhow::Result<String> {
    Ok(text.split(',').map(|address| store_address(address.trim())).collect::<Result<Vec<_>, _>>()?.join(","))
}

pub fn speed(text: &str) -> anyhow::Result<f64> {
    let speed = text.parse().ok().filter(|speed| Options::SPEEDS.contains(speed));
    speed.with_context(|| format!("expected a number from {} to {}", Options::SPEEDS.start(), Options::SPEEDS.end()))
}

pub fn size(text: &str) -> anyhow::Result<usize> {
    // Less would not hold an empty cluster's own objects, and is most likely a number that lacks its unit.
    const LEAST: usize = 512 << 10;
    let bytes = text.parse().ok().and_then(|size: Quantity| usize::try_from(size.value()).ok());
    bytes.filter(|bytes| *bytes >= LEAST).context("expected a size of at least 512Ki, such as 512Mi or 4Gi")
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = muster_model::time::parse_duration(text).filter(|duration| !duration.is_zero());
    duration.context("expected a time above zero with its unit, such as 90s or 2h")
}
