//! `muster up`: every service in one process.

mod claim;
mod grpcurl;

use std::{
    io,
    net::SocketAddr,
    path::{self, Path, PathBuf},
    pin::pin,
};

use clap::builder::PossibleValuesParser;
use muster_client::Client;
use muster_cluster::{CONTROLLERS, DASHBOARD, Kubeconfig, Listeners, Options, Running, controller_names};
use muster_manifest::Placement;

use self::claim::Claim;
use crate::{
    apply::Input,
    dashboard::{self, DashboardFlags},
    flags::{self, DATA_DIR, GatewayFlags, NodeFlags, StoreFlags},
    metrics, signals, terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for objects, certificates and the token
    #[arg(long, value_name = "DIR", default_value = DATA_DIR)]
    data_dir: PathBuf,
    /// Keep everything in memory, and leave nothing behind
    #[arg(long, conflicts_with = "etcd")]
    ephemeral: bool,
    /// Where to write the kubeconfig once the cluster is ready [default: <DIR>/kubeconfig]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Manifests to apply at the start: a file, a folder, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// With -f, also read the folders within a folder
    #[arg(short = 'R', long)]
    recursive: bool,
    #[command(flatten)]
    gateway: GatewayFlags,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    dashboard: DashboardFlags,
    #[command(flatten)]
    nodes: NodeFlags,
    /// Where to serve Prometheus metrics, over HTTP. Port 0 picks a free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", value_parser = flags::address)]
    metrics_listen: SocketAddr,
    /// Controllers to leave out, such as deployment,kubelet, or the dashboard
    #[arg(long, value_name = "SERVICES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(CONTROLLERS.iter().map(|controller| controller.name).chain([DASHBOARD])))]
    without: Vec<String>,
    /// Run only what a lone kube-apiserver does under envtest: no controller, no nodes, and empty new namespaces
    #[arg(long)]
    bare: bool,
    /// With --bare, the controllers to run after all
    #[arg(long, value_name = "CONTROLLERS", value_delimiter = ',', requires = "bare")]
    #[arg(value_parser = PossibleValuesParser::new(controller_names()))]
    with: Vec<String>,
}

impl Args {
    fn options(&self) -> Options {
        let mut store = self.store.options();
        store.authentication.client_ca_file = self.gateway.client_ca_file.clone();
        Options {
            data_dir: (!self.ephemeral).then(|| self.data_dir.clone()),
            nodes: self.nodes.nodes.unwrap_or(Options::UNCHANGED),
            node_pods: self.nodes.node_pods.unwrap_or(Options::UNCHANGED),
            without: self.without.iter().filter(|name| *name != DASHBOARD).cloned().collect(),
            bare: self.bare,
            with: self.with.clone(),
            ..store
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    muster_listener::raise_file_limit();
    let input = Input::read(&args.paths, args.recursive)?;
    let mut interrupted = pin!(signals::interrupted()?);
    let listeners = Listeners { gateway: args.gateway.bind().await?, store: args.store.bind().await? };
    let scrapes = flags::bind("--metrics-listen", args.metrics_listen).await?;
    let metrics_url = format!("http://{}{}", scrapes.local_addr()?, metrics::PATH);
    tokio::spawn(metrics::serve(scrapes));
    let has_dashboard = !args.without.iter().any(|name| name == DASHBOARD);
    let viewers = if has_dashboard { Some(args.dashboard.bind().await?) } else { None };
    let claim = Claim::take(&args.data_dir, args.kubeconfig.as_deref(), args.ephemeral)?;
    let Running { kubeconfig, mut services } = tokio::select! {
        () = &mut interrupted => return Ok(()),
        started = Running::start(args.options(), listeners) => started?,
    };
    let client = Client::for_cluster(&kubeconfig)?;
    let mut link = "left out".to_owned();
    if let Some(listener) = viewers {
        link = dashboard::link(&listener, &kubeconfig.token)?;
        services.dashboard(&kubeconfig.token, listener, client.clone());
    }
    let announce = async {
        input.apply(&client, Placement::Default(&kubeconfig.namespace), false).await?;
        claim.publish(&kubeconfig)?;
        terminal::say(&greeting(&args, &kubeconfig, &link, &metrics_url, &path::absolute(claim.kubeconfig())?)?);
        anyhow::Ok(())
    };
    let until = async {
        tokio::select! {
            () = interrupted => Ok(()),
            Err(error) = announce => Err(error),
        }
    };
    services.run_until(until).await?
}

fn greeting(args: &Args, kubeconfig: &Kubeconfig, link: &str, metrics_url: &str, path: &Path) -> io::Result<String> {
    let data = match args.store.etcd.config() {
        Some(etcd) => format!("etcd at {}, under {}", etcd.endpoints.join(","), etcd.prefix).into(),
        None if args.ephemeral => "in memory only".into(),
        None => args.data_dir.to_string_lossy(),
    };
    let data_dir = (!args.ephemeral).then(|| path::absolute(&args.data_dir)).transpose()?;
    Ok(format!(
        "Muster is ready. Press Ctrl-C to stop it.

  Dashboard       {link}
  Kubernetes API  {}
  gRPC store      {}
  Metrics         {metrics_url}
  Data            {}

In another terminal:

  export KUBECONFIG={}
  kubectl create deployment web --image=nginx --replicas=3
  kubectl get pods -o wide
  {}",
        kubeconfig.server,
        kubeconfig.store,
        terminal::plain(&data),
        terminal::plain(&terminal::shell_word(&path.to_string_lossy())),
        terminal::plain(&grpcurl::list_pods(&kubeconfig.store, data_dir.as_deref(), path)),
    ))
}
