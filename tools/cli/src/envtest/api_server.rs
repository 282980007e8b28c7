//! The stand-in for kube-apiserver: a bare cluster, set up from kube-apiserver's flags.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    pin::pin,
};

use anyhow::Context;
use muster_cluster::{EtcdConfig, Listeners, Options, Running, ServiceRange, StandIn};
use tokio::net::TcpListener;

use super::{
    admission_plugins,
    arguments::{Arguments, boolean},
    certificates::{self, ServingCertificate},
    etcd, feature_gates, flags, runtime_config, variables,
};
use crate::{
    flags::{bind, duration},
    signals,
};

pub const HELP: &str = "\
Muster's stand-in for kube-apiserver. It takes kube-apiserver's flags, and stops at one that it cannot honour.

Variables:
  MUSTER_CONTROLLERS               The controllers to run, with commas between, or all [default: none]
  MUSTER_NODES                     How many simulated nodes to run [default: 0]
  MUSTER_SPEED                     Divide simulated and controller waits by this [default: 1]
  MUSTER_WEBHOOK_HOSTS             The hosts, beside loopback, that a webhook's URL may name
  MUSTER_IGNORE_UNSUPPORTED_FLAGS  With true, start without the flags that Muster cannot honour
  MUSTER_LOG_LEVEL                 error, warn, info, debug or trace [default: warn]";

/// kube-apiserver's own default.
const SERVICE_RANGE: &str = "10.0.0.0/24";

pub async fn run(mut arguments: Arguments) -> anyhow::Result<()> {
    muster_listener::raise_file_limit();
    let mut interrupted = pin!(signals::interrupted()?);

    let mut options = variables::options()?;
    options.listen = listen_address(&mut arguments)?;
    options.service_cluster_ip_range = service_range(&mut arguments)?;
    if let Some(lifetime) = arguments.take_with("event-ttl", duration)? {
        options.limits.event_lifetime = lifetime;
    }
    options.authentication = certificates::take_authentication(&mut arguments)?;
    admission_plugins::take(&mut arguments, &mut options)?;
    runtime_config::take(&mut arguments)?;
    let aggregated_discovery = feature_gates::take(&mut arguments)?.aggregated_discovery;
    let allow_privileged = arguments.take_with("allow-privileged", boolean)?.unwrap_or(false);
    let watch_cache = arguments.take_with("watch-cache", boolean)?.unwrap_or(true);
    let certificate = ServingCertificate::take(&mut arguments);
    let storage = Storage::take(&mut arguments);
    flags::take_rest(&mut arguments);
    variables::settle_objections(arguments)?;

    let credentials = certificate.load(options.listen.ip())?;
    options.stand_in = Some(StandIn { credentials, allow_privileged, aggregated_discovery, watch_cache });
    // The port is taken before the store opens, so that a health check waits for its answer and is not turned away.
    let gateway = bind("--secure-port", options.listen).await?;
    let listeners = Listeners { gateway, store: TcpListener::bind(options.grpc_listen).await? };
    let start = async {
        storage.apply_to(&mut options).await?;
        anyhow::Ok(Running::start(options, listeners).await?)
    };
    let running = tokio::select! {
        () = &mut interrupted => return Ok(()),
        started = start => started?,
    };
    Ok(running.services.run_until(interrupted).await?)
}

/// With no `--bind-address` it keeps to loopback, where kube-apiserver would listen on every address.
fn listen_address(arguments: &mut Arguments) -> anyhow::Result<SocketAddr> {
    let address = arguments.take_with("bind-address", str::parse::<IpAddr>)?;
    let port = arguments.take_with("secure-port", str::parse::<u16>)?;
    Ok(SocketAddr::new(address.unwrap_or(Ipv4Addr::LOCALHOST.into()), port.unwrap_or(6443)))
}

fn service_range(arguments: &mut Arguments) -> anyhow::Result<ServiceRange> {
    const FLAG: &str = "service-cluster-ip-range";
    let mut text = arguments.take(FLAG).unwrap_or_else(|| SERVICE_RANGE.into());
    let is_ipv6 = |network: &str| network.contains(':');
    if is_ipv6(&text) {
        arguments.object(FLAG, &text, "Muster gives Services only IPv4 addresses");
        text = text.split(',').find(|network| !is_ipv6(network)).unwrap_or(SERVICE_RANGE).into();
    }
    text.parse().map_err(|why| anyhow::anyhow!("--{FLAG}={text}: {why}"))
}

/// The etcd that the flags name.
struct Storage(EtcdConfig);

impl Storage {
    fn take(arguments: &mut Arguments) -> Self {
        let mut config = EtcdConfig::new(arguments.take_list("etcd-servers"));
        config.prefix += &arguments.take("etcd-prefix").unwrap_or_else(|| "/registry".into());
        let mut file = |name| arguments.take(name).map(PathBuf::from);
        config.ca = file("etcd-cafile");
        config.identity = file("etcd-certfile").zip(file("etcd-keyfile"));
        Self(config)
    }

    /// The stand-in for etcd lends its data folder. A real etcd holds the objects itself.
    async fn apply_to(self, options: &mut Options) -> anyhow::Result<()> {
        let url = self.0.endpoints.first().context("--etcd-servers must be given")?;
        match etcd::data_folder(url).await? {
            // Each prefix is a cluster of its own.
            Some(folder) => options.data_dir = Some(folder.join(self.0.prefix.trim_matches('/').replace('/', "-"))),
            None => options.etcd = Some(self.0),
        }
        Ok(())
    }
}
