//! From the flags and their files to what the check is given.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::{bail, ensure};
use muster_check::{Account, Check, Config, Step};
use muster_cluster::Options;
use muster_manifest::{Kind, Manifest, Report};
use muster_model::schema;

use super::Args;
use crate::{
    chart::{Chart, is_chart},
    terminal,
};

const SHORTEST_DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn read(args: &Args) -> anyhow::Result<Config> {
    let paths = args.setup.iter().chain(&args.step).chain(&args.rules);
    ensure!(paths.filter(|path| path.as_os_str() == "-").count() <= 1, "only one path can be standard input");
    let mut checks: BTreeSet<_> =
        if args.only.is_empty() { Check::ALL.into() } else { args.only.iter().copied().collect() };
    checks.retain(|check| !args.skip.contains(check));
    ensure!(!checks.is_empty(), "--only and --skip leave no check");

    let mut report = Report::default();
    let mut setup = read_setup(args, &mut report)?;
    let rules = read_files(&args.rules, args, &mut report);
    for other in rules.iter().filter(|rule| !rule.is("muster.sim", "SimulationRule")) {
        other.problem("kind", "--rules takes only SimulationRules", &mut report);
    }
    setup.extend(rules);
    let steps: Vec<_> = args.step.iter().map(|path| read_step(path, args, &mut report)).collect();
    report.take_notes().iter().for_each(|note| terminal::complain(&format!("note: {note}")));
    if report.has_problems() {
        bail!("the input cannot be read\n{report}");
    }
    if let Some(empty) = steps.iter().find(|step| step.objects.is_empty()) {
        bail!("the step {} has no objects", empty.name);
    }

    let webhook_hosts = args.webhook_hosts.clone();
    Ok(Config {
        command: args.command.clone(),
        setup,
        steps,
        namespace: args.namespace.clone(),
        account: args.account.clone().map(|(namespace, name)| Account { namespace, name }),
        checks,
        ignore: args.ignore.clone(),
        replay: args.replay.clone(),
        jobs: args.jobs,
        max_runs: args.max_runs,
        max_time: args.max_time,
        patience: args.patience,
        timeout: args.timeout.unwrap_or((args.patience * 6).max(SHORTEST_DEFAULT_TIMEOUT)),
        cluster: Options { nodes: args.nodes, speed: args.speed, webhook_hosts, ..Options::default() },
        webhook_routes: args.webhook_route.clone(),
    })
}

fn read_files(paths: &[PathBuf], args: &Args, report: &mut Report) -> Vec<Manifest> {
    muster_manifest::parse(&muster_manifest::read(paths, args.recursive, report), report)
}

fn read_step(path: &PathBuf, args: &Args, report: &mut Report) -> Step {
    let name = path.display().to_string();
    if is_chart(path) {
        report.problem(&name, "a step cannot be a chart; render it with `helm template`");
        return Step { name, objects: Vec::new() };
    }
    Step { name, objects: read_files(std::slice::from_ref(path), args, report) }
}

/// A chart is rendered once, so whatever it makes up, such as a certificate, is the same in every run.
fn read_setup(args: &Args, report: &mut Report) -> anyhow::Result<Vec<Manifest>> {
    let (charts, files): (Vec<_>, Vec<_>) = args.setup.iter().cloned().partition(|path| is_chart(path));
    let has_values = !args.values.is_empty() || !args.set.is_empty();
    ensure!(!charts.is_empty() || !has_values, "values are for charts, and no --setup holds a Chart.yaml");
    let mut setup = read_files(&files, args, report);
    for path in &charts {
        let Args { values, set, release, namespace, .. } = args;
        let chart = Chart { path, values, set, release, namespace, is_upgrade: false };
        setup.extend(chart.render_as_template(&built_in_kinds(), report)?.into_iter().filter(is_installed));
    }
    Ok(setup)
}

/// Hooks of upgrades, rollbacks and deletions are no part of an installation.
fn is_installed(manifest: &Manifest) -> bool {
    let hook = manifest.annotation("helm.sh/hook");
    hook.is_empty() || hook.contains("-install")
}

fn built_in_kinds() -> Vec<Kind> {
    let kind = |resource: &schema::Resource| Kind {
        group: resource.group.into(),
        version: resource.version.into(),
        kind: resource.kind.into(),
        plural: resource.plural.into(),
        namespaced: resource.namespaced,
    };
    schema::table().resources.iter().map(kind).collect()
}
