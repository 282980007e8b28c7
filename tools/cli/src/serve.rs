//! `muster serve`: one service in this process.

use std::{
    io::{self, IsTerminal},
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{ArgMatches, Command, FromArgMatches, Subcommand, error::ErrorKind, value_parser};
use muster_client::Client;
use muster_cluster::{CONTROLLERS, Controller, KUBELET, Nodes, Options, Supervisor};
use muster_credentials::Credentials;

use crate::{
    dashboard::{self, DashboardFlags},
    election::ElectionFlags,
    flags::{self, DATA_DIR, GatewayFlags, MAX_NODES, NodeFlags, STORE_ADDRESS, StoreFlags},
    health, metrics, signals, terminal,
};

#[derive(clap::Args)]
#[command(subcommand_value_name = "SERVICE", subcommand_help_heading = "Services", disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    service: Service,
    /// The store's folder, and the default for --credentials
    #[arg(long, global = true, value_name = "DIR", default_value = DATA_DIR)]
    data_dir: PathBuf,
    /// The folder with the certificates and token that `muster init` made
    #[arg(long, global = true, env = "MUSTER_CREDENTIALS", value_name = "DIR")]
    credentials: Option<PathBuf>,
    /// Where the other services find the store: HOST:PORT or https://HOST:PORT, with commas between several
    #[arg(long, global = true, env = "MUSTER_STORE", value_name = "ADDRESSES", default_value = STORE_ADDRESS)]
    #[arg(value_parser = flags::store_addresses)]
    store: String,
    /// Where to answer gRPC health checks, such as those of `muster health`
    #[arg(long, global = true, env = "MUSTER_HEALTH_LISTEN", value_name = "ADDRESS", value_parser = flags::address)]
    health_listen: Option<SocketAddr>,
    /// Where to serve Prometheus metrics, over HTTP
    #[arg(long, global = true, env = "MUSTER_METRICS_LISTEN", value_name = "ADDRESS", value_parser = flags::address)]
    metrics_listen: Option<SocketAddr>,
}

#[derive(Subcommand)]
enum Service {
    /// Keeps the objects, and serves them over gRPC
    Store(Box<StoreFlags>),
    /// Serves the Kubernetes API from the store
    Gateway(GatewayFlags),
    /// Serves a live web page of the cluster from the store
    Dashboard(DashboardFlags),
    #[command(flatten)]
    Controller(ControllerArgs),
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    muster_listener::raise_file_limit();
    let interrupted = signals::interrupted()?;
    let credentials = load_credentials(args.credentials.as_deref().unwrap_or(&args.data_dir))?;
    let health = match args.health_listen {
        Some(address) => Some(flags::bind("--health-listen", address).await?),
        None => None,
    };
    if let Some(address) = args.metrics_listen {
        let listener = flags::bind("--metrics-listen", address).await?;
        tracing::info!(address = %listener.local_addr()?, "serving metrics");
        tokio::spawn(metrics::serve(listener));
    }
    let connect = || Client::trusting(&args.store, &credentials.token, &credentials.ca_pem);

    let mut services = Supervisor::default();
    match args.service {
        Service::Store(flags) => {
            let listener = flags.bind().await?;
            let options = Options { data_dir: Some(args.data_dir), ..flags.options() };
            let address = listener.local_addr()?;
            let store = options.open_store(&credentials, address)?;
            tracing::info!(%address, "the store is listening");
            services.store(store, listener);
        }
        Service::Gateway(flags) => {
            let listener = flags.bind().await?;
            tracing::info!(address = %listener.local_addr()?, "the gateway is listening");
            let mut credentials = credentials.clone();
            let given = muster_cluster::Authentication { client_ca_file: flags.client_ca_file, ..Default::default() };
            given.add_client_authorities(&mut credentials)?;
            services.gateway(credentials, listener, connect()?);
        }
        Service::Dashboard(flags) => {
            let listener = flags.bind().await?;
            // Away from a terminal, a service's output is a log, which is no place for a token.
            terminal::say(&match io::stdout().is_terminal() {
                true => dashboard::link(&listener, &credentials.token)?,
                false => dashboard::bare_link(&listener)?,
            });
            services.dashboard(&credentials.token, listener, connect()?);
        }
        Service::Controller(ControllerArgs { controller, nodes, election }) => {
            tracing::info!(controller = controller.name, store = args.store, "following the store");
            match election.on(controller.lease(&nodes)) {
                Some(election) => services.elected_controller(controller, nodes, connect()?, election),
                None => services.controller(controller, &nodes, &connect()?),
            }
        }
    }
    if let Some(listener) = health {
        tokio::spawn(health::serve(listener, services.synced()));
    }
    Ok(services.run_until(interrupted).await?)
}

fn load_credentials(dir: &Path) -> anyhow::Result<Credentials> {
    Credentials::load(dir)
        .context("no credentials; make them with `muster init`, or name their folder with --credentials")
}

/// A subcommand for each line of the controller table.
struct ControllerArgs {
    controller: &'static Controller,
    nodes: Nodes,
    election: ElectionFlags,
}

#[derive(clap::Args)]
struct KubeletFlags {
    #[command(flatten)]
    nodes: NodeFlags,
    /// The number of its first node. The kubelet that starts at 0 also plays the Nodes that users make
    #[arg(long, value_name = "NUMBER", default_value_t = 0, value_parser = value_parser!(u32).range(0..=MAX_NODES))]
    first_node: u32,
}

impl Subcommand for ControllerArgs {
    fn augment_subcommands(serve: Command) -> Command {
        serve.subcommands(CONTROLLERS.iter().map(|controller| {
            let command = <ElectionFlags as clap::Args>::augment_args(Command::new(controller.name));
            let command =
                if controller.name == KUBELET { <KubeletFlags as clap::Args>::augment_args(command) } else { command };
            command.about(controller.summary)
        }))
    }

    fn augment_subcommands_for_update(serve: Command) -> Command {
        Self::augment_subcommands(serve)
    }

    fn has_subcommand(name: &str) -> bool {
        Controller::named(name).is_ok()
    }
}

impl FromArgMatches for ControllerArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, flags) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let controller = Controller::named(name).map_err(|why| clap::Error::raw(ErrorKind::InvalidSubcommand, why))?;
        let election = ElectionFlags::from_arg_matches(flags)?;
        if name != KUBELET {
            return Ok(Self { controller, nodes: Nodes::default(), election });
        }
        let KubeletFlags { nodes, first_node } = KubeletFlags::from_arg_matches(flags)?;
        Ok(Self {
            controller,
            nodes: Nodes { first_node, count: nodes.nodes, node_pods: nodes.node_pods, is_alone: false },
            election,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
