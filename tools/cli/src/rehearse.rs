//! `muster rehearse`: what a change would do, found out without a cluster.
//!
//! The surroundings and `--from` are applied and left to settle. Then `--to` is applied as the chosen tool would apply it, and
//! played to its end. Whatever is refused, stuck or newly broken is a finding.

mod adapt;
mod aftermath;
mod bounds;
mod diff;
mod findings;
mod flags;
mod helm;
mod input;
mod output;
mod release;
mod stages;
mod stand_ins;

use std::{process::ExitCode, time::Duration};

use anyhow::{anyhow, bail, ensure};
use muster_cluster::Nodes;
use muster_manifest::{Prepared, Report};
use muster_rehearsal::{Change, RehearsalCluster};

pub use self::flags::Args;
use self::{
    findings::{Evidence, Judgement},
    input::Inputs,
    release::Release,
    stages::Stages,
};
use crate::{progress::Progress, terminal};

/// The first state gets this long to settle, or `--timeout` if that is longer.
const SETTLING: Duration = Duration::from_secs(3600);
/// Each state stands for this long before it is judged, so that a Pod which crashes soon after its start has done so.
const STANDING: Duration = Duration::from_secs(600);
/// A dump gives a note for each of its Pods.
const NOTES_SHOWN: usize = 12;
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
    let mut cluster = RehearsalCluster::new(&Nodes::exactly(count, args.node_pods), args.seed)?;
    cluster.budget = args.budget();
    let mut rehearsal = Rehearsal { args, inputs, cluster, notes: Vec::new() };
    let installed = rehearsal.set_up().await?;
    let judgement = rehearsal.change(installed).await?;
    tell(&judgement.notes);
    output::print(&judgement, args.output)?;
    Ok(ExitCode::from(u8::from(!judgement.findings.is_empty())))
}

struct Rehearsal<'a> {
    args: &'a Args,
    inputs: Inputs,
    cluster: RehearsalCluster,
    notes: Vec<String>,
}

/// What the cluster has when the change begins.
struct Installed {
    context: Vec<Prepared>,
    from: Vec<Prepared>,
}

impl Rehearsal<'_> {
    /// Applies the surroundings and `--from`, and lets them settle.
    async fn set_up(&mut self) -> anyhow::Result<Installed> {
        let Self { args, inputs, cluster, notes } = self;
        let progress = Progress::new("Settling --from");
        let on_round = &mut |cluster: &RehearsalCluster| show(&progress, "Settling --from", cluster);
        let mut change = Change::begin(cluster, Vec::new(), SETTLING.max(args.timeout));

        let mut report = Report::default();
        let context = inputs.take_context(args, cluster, &mut report);
        Release::default().apply_all(&context, cluster, &mut report)?;
        if report.has_problems() {
            bail!("--context or --rules cannot be applied\n{report}");
        }

        let from = inputs.take_from(args, cluster, &mut report).await?;
        let stages = Stages::of(inputs.tool, &from, &[], false);
        // The first state is taken to be running already, so a hook that fails here does not keep the rest of it away.
        let rest = Release::default().carry_out(stages, &mut change, cluster, &mut report, on_round)?;
        Release::default().apply_rest(rest, cluster, &mut report)?;
        notes.extend(report.take_notes());
        notes.extend(report.faults().iter().map(findings::refused_before));
        change.settle(cluster, on_round)?;
        cluster.stand(STANDING, on_round)?;
        Ok(Installed { context, from })
    }

    async fn change(self, installed: Installed) -> anyhow::Result<Judgement> {
        let Self { args, mut inputs, mut cluster, mut notes } = self;
        let progress = Progress::new("Playing --to");
        let on_round = &mut |cluster: &RehearsalCluster| show(&progress, "Playing --to", cluster);
        let survey_before = cluster.survey()?;
        let refusals_before = cluster.next_pod_refusals()?;
        let mut change = Change::begin(&mut cluster, args.faults(), args.timeout);

        let mut report = Report::default();
        let earlier: Vec<_> =
            installed.context.iter().chain(installed.from.iter().filter(|it| stages::is_hook(&it.manifest))).collect();
        let to = inputs.take_to(args, &earlier, &mut cluster, &mut report).await?;
        check_faults(args, &cluster, &to)?;
        let missing = inputs.missing_objects(args, &installed.from, &to, &mut report);
        let stages = Stages::of(inputs.tool, &to, &missing, inputs.is_upgrade);
        let mut release = Release::default();
        let rest = release.carry_out(stages, &mut change, &mut cluster, &mut report, on_round)?;
        let outcome = change.play(&mut cluster, on_round)?;
        cluster.run_changed_cron_jobs()?;
        cluster.stand(STANDING, on_round)?;
        let survey_after = cluster.survey()?;
        let losses = [aftermath::lost_objects(&to, &release, &cluster), aftermath::lost_needs(&to, &release)].concat();
        let refused_pods = aftermath::newly_refused(&refusals_before, cluster.next_pod_refusals()?);
        // The tool would have stopped before these, but their refusals are worth knowing now.
        Release::default().apply_rest(rest, &mut cluster, &mut report)?;

        notes.extend(report.take_notes());
        let violations = bounds::check(args, &outcome, &to, &cluster.resources())?;
        let evidence = Evidence {
            refusals: report.faults(),
            survey_before,
            survey_after,
            losses,
            refused_pods,
            from: &installed.from,
            to: &to,
        };
        Ok(Judgement::new(outcome, release.changes, violations, notes, &evidence))
    }
}

fn check_faults(args: &Args, cluster: &RehearsalCluster, to: &[Prepared]) -> anyhow::Result<()> {
    for fault in args.faults() {
        let is_added = to.iter().any(|it| it.manifest.is("", "Node") && it.manifest.name() == fault.node);
        ensure!(is_added || cluster.has_node(&fault.node), "there is no node {}", muster_model::quote(&fault.node));
        ensure!(fault.at < args.timeout, "the fault on {} does not come before the --timeout", fault.node);
    }
    Ok(())
}

fn show(progress: &Progress, phase: &str, cluster: &RehearsalCluster) {
    progress.show(|| format!("{phase}: {} in, {} Pods", output::time(cluster.elapsed()), cluster.pod_count()));
}

fn tell(notes: &[String]) {
    notes.iter().take(NOTES_SHOWN).for_each(|note| terminal::complain(&format!("note: {}", terminal::plain(note))));
    if notes.len() > NOTES_SHOWN {
        terminal::complain(&format!("note: and {} more, which --output json lists", notes.len() - NOTES_SHOWN));
    }
}
