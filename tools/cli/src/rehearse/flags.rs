//! The flags of `muster rehearse`.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use clap::value_parser;
use muster_cluster::Nodes;
use muster_manifest::Placement;
use muster_model::time::parse_duration;
use muster_rehearsal::{Budget, Fault, FaultKind};

use super::bounds::Bound;
use crate::{
    chart::release,
    flags::{MAX_NODES, duration, size},
};

const CHARTS: &str = "Charts";
const CLUSTER: &str = "The cluster";
const FAULTS: &str = "Faults, timed from the change";
const BOUNDS: &str = "Bounds";
const LIMITS: &str = "Limits of the rehearsal itself";
const DRAIN: FaultKind = FaultKind::Drain { delete_emptydir_data: false };

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The manifests before the change: a file, a folder, a chart, or - for standard input; may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    pub(super) from: Vec<PathBuf>,
    /// The manifests to apply over them, in the same forms
    #[arg(long, value_name = "PATH", required = true)]
    pub(super) to: Vec<PathBuf>,
    /// The tool that applies them [default: helm for a chart, and otherwise kubectl]
    #[arg(long, value_name = "TOOL")]
    pub(super) with: Option<Tool>,
    /// With kubectl, remove the objects that are missing from --to
    #[arg(long)]
    pub(super) prune: bool,
    /// The surroundings, such as nodes, quotas, policies and Secrets, which are never removed; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(super) context: Vec<PathBuf>,
    /// Also read the folders within a folder
    #[arg(short = 'R', long)]
    pub(super) recursive: bool,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Skip custom resources that have no definition in the input
    #[arg(long)]
    pub(super) skip_unknown_kinds: bool,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,

    /// A file of values; may be repeated
    #[arg(short = 'f', long, value_name = "PATH", help_heading = CHARTS)]
    pub(super) values: Vec<PathBuf>,
    /// The values before the change, if they are not those of --values; may be repeated
    #[arg(long, value_name = "PATH", help_heading = CHARTS)]
    pub(super) from_values: Vec<PathBuf>,
    /// A value, as Helm's --set takes it; may be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = CHARTS)]
    pub(super) set: Vec<String>,
    /// The name of the release
    #[arg(long, value_name = "NAME", help_heading = CHARTS, default_value = "release-name", value_parser = release)]
    pub(super) release: String,

    /// How many nodes to make [default: 3, or none if the input has Nodes]
    #[arg(long, value_name = "COUNT", help_heading = CLUSTER, allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(0..=MAX_NODES))]
    pub(super) nodes: Option<u32>,
    /// How many Pods fit on each node that does not say
    #[arg(long, value_name = "COUNT", help_heading = CLUSTER, allow_negative_numbers = true)]
    #[arg(default_value_t = Nodes::DEFAULT_NODE_PODS)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub(super) node_pods: u32,
    /// SimulationRules that hold from the start; may be repeated
    #[arg(long, value_name = "PATH", help_heading = CLUSTER)]
    pub(super) rules: Vec<PathBuf>,
    /// How long a Pod takes to start, unless a rule or its annotation says otherwise
    #[arg(long, value_name = "DURATION", help_heading = CLUSTER, value_parser = delay)]
    pub(super) start_delay: Option<Duration>,
    /// How long a Pod takes to stop, unless a rule or its annotation says otherwise
    #[arg(long, value_name = "DURATION", help_heading = CLUSTER, value_parser = delay)]
    pub(super) stop_delay: Option<Duration>,
    /// Decides generated names, and so ties and the draws of rules
    #[arg(long, value_name = "NUMBER", help_heading = CLUSTER, default_value_t = 0)]
    pub(super) seed: u64,

    /// Silence a node, as in node-1@30s; may be repeated
    #[arg(long, value_name = "NODE@TIME", help_heading = FAULTS, value_parser = |text: &str| fault(FaultKind::Lose, text))]
    lose_node: Vec<Fault>,
    /// Cordon a node and evict its Pods, as their disruption budgets allow
    #[arg(long, value_name = "NODE@TIME", help_heading = FAULTS, value_parser = |text: &str| fault(DRAIN, text))]
    drain_node: Vec<Fault>,
    /// Drain a node even if a Pod on it has an emptyDir, as kubectl does with this flag
    #[arg(long, help_heading = FAULTS)]
    delete_emptydir_data: bool,
    /// Bring back a node that was lost or drained
    #[arg(long, value_name = "NODE@TIME", help_heading = FAULTS, value_parser = |text: &str| fault(FaultKind::Restore, text))]
    restore_node: Vec<Fault>,

    /// The virtual time after which the change counts as stuck
    #[arg(long, value_name = "DURATION", help_heading = BOUNDS, default_value = "1h", value_parser = timeout)]
    pub(super) timeout: Duration,
    /// The fewest available Pods that a changed workload may have: 8, 75%, strategy or deploy/web=8; may be repeated
    #[arg(long, value_name = "BOUND", help_heading = BOUNDS, allow_negative_numbers = true)]
    pub(super) min_available: Vec<Bound>,
    /// The most Pods that a changed workload may have: 13, 125% or deploy/web=13; may be repeated
    #[arg(long, value_name = "BOUND", help_heading = BOUNDS, allow_negative_numbers = true)]
    pub(super) max_pods: Vec<Bound>,

    /// The most work, counting each write and each round of the controllers as a step
    #[arg(long, value_name = "COUNT", help_heading = LIMITS, allow_negative_numbers = true)]
    #[arg(default_value_t = Budget::DEFAULT.steps)]
    max_steps: u64,
    /// The most that all objects may take together, such as 512Mi or 4Gi
    #[arg(long, value_name = "SIZE", help_heading = LIMITS, default_value = "1Gi", value_parser = size)]
    #[arg(allow_hyphen_values = true)]
    max_stored_bytes: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Junit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Tool {
    /// Client-side apply
    Kubectl,
    /// An upgrade by Helm 4: server-side, with hooks, and removing what is missing
    Helm,
    /// A sync with pruning, hooks and sync waves
    ArgoCd,
}

impl Args {
    pub(super) fn budget(&self) -> Budget {
        Budget { steps: self.max_steps, stored_bytes: self.max_stored_bytes }
    }

    pub(super) fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// A dump spans namespaces, so `-n` does not forbid the others as it does in `apply`.
    pub(super) fn placement(&self) -> Placement<'_> {
        Placement::Default(self.namespace())
    }

    pub(super) fn faults(&self) -> Vec<Fault> {
        let kind = FaultKind::Drain { delete_emptydir_data: self.delete_emptydir_data };
        let drains = self.drain_node.iter().map(|drain| Fault { kind, ..drain.clone() });
        self.lose_node.iter().cloned().chain(drains).chain(self.restore_node.iter().cloned()).collect()
    }
}

fn delay(text: &str) -> anyhow::Result<Duration> {
    parse_duration(text).context("expected a time with its unit, such as 0s or 1m30s")
}

/// A node's Lease must outlast it.
fn timeout(text: &str) -> anyhow::Result<Duration> {
    let timeout = duration(text)?;
    anyhow::ensure!(timeout <= Duration::from_hours(8760), "expected at most 8760h, which is a year");
    Ok(timeout)
}

fn fault(kind: FaultKind, text: &str) -> anyhow::Result<Fault> {
    let (node, at) = text.split_once('@').unwrap_or((text, "0"));
    Ok(Fault { kind, node: node.into(), at: delay(at)? })
}
