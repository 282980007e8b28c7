//! `muster rehearse`: what a change would do, found out without a cluster.

mod bounds;
mod chart;
mod flags;
mod input;
mod print;
mod stand_ins;

use std::{cell::RefCell, process::ExitCode, time::Duration};

use anyhow::{anyhow, bail, ensure};
use muster_cluster::Nodes;
use muster_manifest::{Manifest, Report};
use muster_model::Status;
use muster_proto::{BatchRequest, GetRequest, ObjectResponse, Resource, WriteResult};
use muster_rehearsal::{Change, Id, Outcome, RehearsalCluster};

pub use self::flags::Args;
use self::{flags::Format, input::Inputs};
use crate::{
    apply::{Api, Input},
    progress::Progress,
    terminal,
};

/// The first state gets this long to settle, or `--timeout` if that is longer.
const SETTLING: Duration = Duration::from_secs(3600);
/// A dump gives a note for each of its Pods.
const NOTES_SHOWN: usize = 8;
/// The store's rules recurse as deep as objects nest.
const STACK_BYTES: usize = 16 << 20;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || runtime.block_on(judge(&args)))?;
    thread.join().map_err(|_| anyhow!("the rehearsal failed"))?
}

async fn judge(args: &Args) -> anyhow::Result<ExitCode> {
    let inputs = Inputs::read(args)?;
    let count = args.nodes.unwrap_or(if inputs.has_nodes() { 0 } else { Nodes::DEFAULT_NODES });
    let cluster = RefCell::new(RehearsalCluster::new(&Nodes::exactly(count, args.node_pods), args.seed)?);
    let outcome = rehearse(args, inputs, &cluster).await?;
    let violations = bounds::check(args, &outcome, &cluster.borrow().resources())?;
    match args.output {
        Format::Text => print::text(&outcome, &violations),
        Format::Json => print::json(&outcome, &violations)?,
    }
    Ok(ExitCode::from(u8::from(outcome.is_stuck() || !violations.is_empty())))
}

async fn rehearse(args: &Args, mut inputs: Inputs, cluster: &RefCell<RehearsalCluster>) -> anyhow::Result<Outcome> {
    let mut report = Report::default();
    inputs.adapt(args, &cluster.borrow().resources(), &mut report);
    let Inputs { mut from, mut to } = inputs;

    stand_ins::add(&mut from, &to, args.namespace(), &cluster.borrow(), &mut report);
    apply(from, "--from", args, cluster, &mut report).await?;
    let unsettled = with_progress("Settling --from", |on_round| {
        muster_rehearsal::settle(&mut cluster.borrow_mut(), SETTLING.max(args.timeout), on_round)
    })?;
    tell(unsettled.iter().map(|id| format!("{id} had not settled before the change")).collect());

    stand_ins::add(&mut to, &[], args.namespace(), &cluster.borrow(), &mut report);
    let named = to.iter().map(|it| Id::new(it.kind(), input::namespace_of(it, args.namespace()), it.name())).collect();
    let change = Change::begin(&mut cluster.borrow_mut(), named, args.faults());
    apply(to, "--to", args, cluster, &mut report).await?;
    for fault in args.faults() {
        ensure!(cluster.borrow().has_node(&fault.node), "there is no node {}", muster_model::quote(&fault.node));
        ensure!(fault.at < args.timeout, "the fault on {} does not come before the --timeout", fault.node);
    }
    Ok(with_progress("Playing --to", |on_round| change.play(&mut cluster.borrow_mut(), args.timeout, on_round))?)
}

async fn apply(
    manifests: Vec<Manifest>,
    flag: &str,
    args: &Args,
    cluster: &RefCell<RehearsalCluster>,
    report: &mut Report,
) -> anyhow::Result<()> {
    Input(manifests).apply_unchecked(cluster, args.placement(), report).await?;
    tell(report.take_notes());
    if report.has_problems() {
        bail!("{flag} cannot be applied\n{report}");
    }
    Ok(())
}

fn with_progress<T>(phase: &str, work: impl FnOnce(&mut dyn FnMut(&RehearsalCluster)) -> T) -> T {
    let progress = Progress::new(phase);
    work(&mut |cluster| {
        progress.show(|| format!("{phase}: {} in, {} Pods", print::time(cluster.elapsed()), cluster.pod_count()));
    })
}

fn tell(notes: Vec<String>) {
    notes.iter().take(NOTES_SHOWN).for_each(|note| terminal::complain(&format!("note: {note}")));
    if notes.len() > NOTES_SHOWN {
        terminal::complain(&format!("note: and {} more", notes.len() - NOTES_SHOWN));
    }
}

impl Api for &RefCell<RehearsalCluster> {
    async fn resources(&self) -> Result<Vec<Resource>, Status> {
        Ok(self.borrow().resources())
    }

    async fn object(&self, request: GetRequest) -> Result<ObjectResponse, Status> {
        self.borrow().get(&request)
    }

    async fn results(&self, batch: BatchRequest) -> Result<Vec<WriteResult>, Status> {
        Ok(self.borrow_mut().write(batch.writes)?.results)
    }
}
