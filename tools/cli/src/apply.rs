//! `muster apply` and `up -f`: check all of an input, and only then write it.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use muster_apply::{Step, Store};
use muster_client::Client;
use muster_manifest::{Manifest, Placement, Report};
use muster_proto::Effect;

use crate::{find::ClusterFlags, progress::Progress, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder of YAML or JSON, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Also read the folders within a folder
    #[arg(short = 'R', long)]
    recursive: bool,
    /// The namespace of objects that name none [default: that of the kubeconfig's context]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Check everything and print what would happen, but write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let kubeconfig = args.cluster.find()?;
    let input = Input::read(&args.paths, args.recursive)?;
    ensure!(!input.0.is_empty(), "the input has no objects");
    let placement = args.namespace.as_deref().map_or(Placement::Default(&kubeconfig.namespace), Placement::Only);
    input.apply(&Client::for_cluster(&kubeconfig)?, placement, args.dry_run).await
}

/// Objects that have been parsed, which needs no cluster.
pub struct Input(pub Vec<Manifest>);

impl Input {
    pub fn read(paths: &[PathBuf], recursive: bool) -> anyhow::Result<Self> {
        let mut report = Report::default();
        let manifests = muster_manifest::parse(&muster_manifest::read(paths, recursive, &mut report), &mut report);
        conclude(&mut report, NOTHING_APPLIED)?;
        Ok(Self(manifests))
    }

    pub async fn apply(self, client: &Client, placement: Placement<'_>, dry_run: bool) -> anyhow::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let store = Store::discover(client).await?;
        let mut report = Report::default();
        let objects = muster_manifest::prepare(self.0, &store.kinds, placement, &mut report);
        conclude(&mut report, NOTHING_APPLIED)?;

        let count = objects.len();
        let progress = Progress::new(&format!("Checking {count} objects"));
        let steps = store.plan(&objects).await?;
        let mut outcomes = store.dry_run(&steps).await?;
        drop(progress);
        // A Namespace brings its default ServiceAccount, which the input may have too.
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_taken()) {
            outcome.result = Ok(Effect::Updated);
        }
        store.report_refusals(&steps, &outcomes, &mut report).await?;
        conclude(&mut report, NOTHING_APPLIED)?;
        if !dry_run {
            let progress = Progress::new("Applying");
            let show = |done| progress.show(|| format!("Applying: {done} of {count} objects"));
            outcomes = store.write(&steps, show).await?;
        }
        for (Step { object, .. }, outcome) in steps.iter().zip(&outcomes) {
            outcome.warnings.iter().for_each(|warning| object.manifest.note(warning, &mut report));
            let done = match outcome.result {
                Ok(Effect::Created) => "created",
                Ok(Effect::Updated | Effect::Removed) => "configured",
                Ok(Effect::Unchanged) => "unchanged",
                Err(_) => continue,
            };
            terminal::say(&format!("{} {done}{}", object.label(), if dry_run { " (dry run)" } else { "" }));
        }
        store.report_refusals(&steps, &outcomes, &mut report).await?;
        conclude(&mut report, "the cluster changed after the check, and these objects were not applied")
    }
}

const NOTHING_APPLIED: &str = "nothing was applied";

/// Prints the notes, and fails if there are problems.
fn conclude(report: &mut Report, headline: &str) -> anyhow::Result<()> {
    report.take_notes().iter().for_each(|note| terminal::complain(&format!("note: {note}")));
    if report.has_problems() {
        bail!("{headline}\n{report}");
    }
    Ok(())
}
