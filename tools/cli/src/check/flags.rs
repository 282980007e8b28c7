//! The flags of `muster check`.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{builder::RangedU64ValueParser, value_parser};
use muster_check::{Check, Ignore, Placeholders, Scenario};
use muster_cluster::ServiceRoute;

use crate::{
    chart::release,
    flags::{MAX_NODES, duration, host, speed},
    kubeconfig::account,
};

const RUNS: &str = "Runs";
const CHARTS: &str = "A chart in --setup";
const CLUSTER: &str = "The cluster";
const MOST_JOBS: u64 = 256;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// What is there before the operator starts, such as its definitions and roles: a file, a folder or a chart; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(super) setup: Vec<PathBuf>,
    /// A file or folder that a user applies; give it once for each step, in order
    #[arg(long, value_name = "PATH", required = true)]
    pub(super) step: Vec<PathBuf>,
    /// Run the operator as this ServiceAccount of --setup [default: with every right]
    #[arg(long = "as", value_name = "NAMESPACE/ACCOUNT", value_parser = account)]
    pub(super) account: Option<(String, String)>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    pub(super) namespace: String,
    /// Also read the folders within a folder
    #[arg(short = 'R', long)]
    pub(super) recursive: bool,
    /// Make only these checks: settles, restart, cleanup, crash, errors, lag, relist, path, permissions
    #[arg(long, value_name = "CHECKS", value_delimiter = ',')]
    pub(super) only: Vec<Check>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECKS", value_delimiter = ',')]
    pub(super) skip: Vec<Check>,
    /// Do not look at an object or a field, as in Website:status.lastSeen; may be repeated
    #[arg(long, value_name = "KIND[/NAME][:FIELD]")]
    pub(super) ignore: Vec<Ignore>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,
    /// The folder for each finding's trace
    #[arg(long, value_name = "DIR", default_value = "muster-traces")]
    pub(super) traces: PathBuf,

    /// How many runs go side by side. Most of a run is waiting, so this can be several times the cores
    #[arg(short, long, value_name = "COUNT", help_heading = RUNS, default_value_t = 1, allow_negative_numbers = true)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_JOBS))]
    pub(super) jobs: usize,
    /// Make an even sample of this many runs, beside the clean ones and reruns
    #[arg(long, value_name = "COUNT", help_heading = RUNS, allow_negative_numbers = true)]
    pub(super) max_runs: Option<usize>,
    /// Begin no run after this time
    #[arg(long, value_name = "DURATION", help_heading = RUNS, value_parser = wait)]
    pub(super) max_time: Option<Duration>,
    /// How long the operator may be silent before a wrong outcome counts. Make it longer than its delay before a retry
    #[arg(long, value_name = "DURATION", help_heading = RUNS, default_value = "10s", value_parser = wait)]
    pub(super) patience: Duration,
    /// How long it may take to start, or to go quiet after a step [default: 6 times --patience, and at least 30s]
    #[arg(long, value_name = "DURATION", help_heading = RUNS, value_parser = wait)]
    pub(super) timeout: Option<Duration>,
    /// Beside the clean runs, make only this one. Each finding prints its own
    #[arg(long, value_name = "RUN", help_heading = RUNS)]
    pub(super) replay: Option<Scenario>,

    /// A file of values; may be repeated
    #[arg(short = 'f', long, value_name = "PATH", help_heading = CHARTS)]
    pub(super) values: Vec<PathBuf>,
    /// A value, as Helm's --set takes it; may be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = CHARTS)]
    pub(super) set: Vec<String>,
    /// The name of the release
    #[arg(long, value_name = "NAME", help_heading = CHARTS, default_value = "release-name", value_parser = release)]
    pub(super) release: String,

    /// SimulationRules that hold from the start; may be repeated
    #[arg(long, value_name = "PATH", help_heading = CLUSTER)]
    pub(super) rules: Vec<PathBuf>,
    /// How many simulated nodes to run
    #[arg(long, value_name = "COUNT", help_heading = CLUSTER, default_value_t = 3, allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(0..=MAX_NODES))]
    pub(super) nodes: u32,
    /// Divide simulated and controller waits by this
    #[arg(long, value_name = "FACTOR", help_heading = CLUSTER, default_value = "1", value_parser = speed)]
    pub(super) speed: f64,
    /// Call the webhooks behind a Service at this address, as in system/webhooks=127.0.0.1:{port}
    #[arg(long, value_name = "NAMESPACE/NAME=HOST:PORT", help_heading = CLUSTER, value_parser = route)]
    pub(super) webhook_route: Vec<String>,
    /// Let webhooks' URLs name these hosts. Otherwise only loopback addresses are called
    #[arg(long, value_name = "HOST", help_heading = CLUSTER, value_delimiter = ',', value_parser = host)]
    pub(super) webhook_hosts: Vec<String>,

    /// The operator and its arguments. {port} and {port:NAME} become free ports, {dir} an empty folder, and {kubeconfig} the path in KUBECONFIG
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
}

fn wait(text: &str) -> anyhow::Result<Duration> {
    let wait = duration(text)?;
    anyhow::ensure!(wait <= Duration::from_hours(24), "expected at most 24h");
    Ok(wait)
}

/// It is kept as text, since each run fills in its own port.
fn route(text: &str) -> anyhow::Result<String> {
    Placeholders::default().fill(text)?.parse::<ServiceRoute>().map_err(anyhow::Error::msg)?;
    Ok(text.into())
}
