//! The three inputs, from their paths to objects that are ready to be applied.

use std::{collections::BTreeSet, mem, path::PathBuf, time::Duration};

use anyhow::{bail, ensure};
use muster_apply::kinds_of;
use muster_manifest::{File, Manifest, Prepared, Report};
use muster_model::Json;
use muster_rehearsal::{Id, RehearsalCluster};
use serde_json::{Value, json};

use super::{Args, adapt::Adapter, flags::Tool, helm, stand_ins};
use crate::chart::{self, Chart};

/// So many objects that stay are named in the note.
const NAMED_IN_A_NOTE: usize = 5;

pub struct Inputs {
    pub tool: Tool,
    /// Whether `--from` has anything. It is known once that has been taken.
    pub is_upgrade: bool,
    context: Vec<Manifest>,
    from: Side,
    to: Side,
    adapter: Adapter,
    /// The kinds and names of what `--from` dumped from a cluster, and no release of this name owns there.
    foreign: BTreeSet<(String, String)>,
}

/// `--from` or `--to`. A chart is rendered only when its turn comes, because it can look at the cluster.
#[derive(Default)]
struct Side {
    manifests: Vec<Manifest>,
    charts: Vec<PathBuf>,
}

impl Side {
    /// `suffix` completes the names of hooks that have only a `generateName`.
    fn read(paths: &[PathBuf], suffix: &str, args: &Args, report: &mut Report) -> Self {
        let (charts, files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| chart::is_chart(path));
        let files = muster_manifest::read(&files, args.recursive, report);
        Self { manifests: muster_manifest::parse_with_hooks(&files, suffix, report), charts }
    }
}

impl Inputs {
    pub fn read(args: &Args) -> anyhow::Result<Self> {
        let paths = [&args.rules, &args.context, &args.from, &args.to];
        let from_stdin = paths.into_iter().flatten().filter(|path| path.as_os_str() == "-").count();
        ensure!(from_stdin <= 1, "only one path can be standard input");
        let mut report = Report::default();
        let [rules, context] = [&args.rules, &args.context].map(|paths| {
            muster_manifest::parse(&muster_manifest::read(paths, args.recursive, &mut report), &mut report)
        });
        let from = Side::read(&args.from, "old", args, &mut report);
        let to = Side::read(&args.to, "new", args, &mut report);
        for other in rules.iter().filter(|rule| !rule.is("muster.sim", "SimulationRule")) {
            other.problem("kind", "--rules takes only SimulationRules", &mut report);
        }
        super::tell(&report.take_notes());
        if report.has_problems() {
            bail!("the input cannot be read\n{report}");
        }
        ensure!(!to.manifests.is_empty() || !to.charts.is_empty(), "--to has no objects");
        let has_chart = !from.charts.is_empty() || !to.charts.is_empty();
        let has_values = !(args.values.is_empty() && args.from_values.is_empty() && args.set.is_empty());
        ensure!(has_chart || !has_values, "values are for charts, and no path holds a Chart.yaml");
        ensure!(from.charts.len() <= 1 && to.charts.len() <= 1, "a release has one chart");

        let mut context: Vec<_> = default_rule(args).into_iter().chain(context).chain(rules).collect();
        context.extend(from.manifests.iter().filter(|it| is_node(it)).cloned());
        if args.nodes.is_none() && !context.iter().any(is_node) {
            context.extend(to.manifests.iter().filter(|it| is_node(it)).cloned());
        }
        let mut adapter = Adapter::new(args.skip_unknown_kinds);
        [&context, &from.manifests, &to.manifests].into_iter().for_each(|manifests| adapter.learn(manifests));
        let is_foreign = |it: &&Manifest| it.is_dump() && it.annotation(helm::RELEASE_NAME) != args.release;
        let foreign = from.manifests.iter().filter(is_foreign).map(|it| (it.kind().into(), it.name().into())).collect();
        let tool = args.with.unwrap_or(if has_chart { Tool::Helm } else { Tool::Kubectl });
        Ok(Self { tool, is_upgrade: false, context, from, to, adapter, foreign })
    }

    pub fn has_nodes(&self) -> bool {
        self.context.iter().chain(&self.to.manifests).any(is_node)
    }

    pub fn take_context(&mut self, args: &Args, cluster: &RehearsalCluster, report: &mut Report) -> Vec<Prepared> {
        let mut manifests = mem::take(&mut self.context);
        self.adapter.adapt(&mut manifests, &cluster.resources(), report);
        let later: Vec<_> = self.from.manifests.iter().chain(&self.to.manifests).collect();
        let mut all = stand_ins::for_running(&manifests, &later, args.namespace(), cluster, report);
        all.extend(manifests);
        prepare(all, args, cluster, report)
    }

    pub async fn take_from(
        &mut self,
        args: &Args,
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Prepared>> {
        let side = mem::take(&mut self.from);
        let values = if args.from_values.is_empty() { &args.values } else { &args.from_values };
        let manifests = self.manifests_of(side, values, args, cluster, report).await?;
        self.is_upgrade = !manifests.is_empty();
        let later: Vec<_> = self.to.manifests.iter().collect();
        let stand_ins = stand_ins::for_running(&manifests, &later, args.namespace(), cluster, report);
        apply_aside(stand_ins, args, cluster, report)?;
        Ok(self.prepare_release(manifests, args, cluster, report))
    }

    /// `earlier` are the objects that were applied before and belong to no release.
    pub async fn take_to(
        &mut self,
        args: &Args,
        earlier: &[&Prepared],
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Prepared>> {
        let side = mem::take(&mut self.to);
        let is_chart = !side.charts.is_empty();
        let manifests = self.manifests_of(side, &args.values, args, cluster, report).await?;
        let stand_ins = stand_ins::for_change(&manifests, args.namespace(), cluster, report);
        apply_aside(stand_ins, args, cluster, report)?;
        let objects = self.prepare_release(manifests, args, cluster, report);
        if self.tool == Tool::Helm {
            helm::check_ownership(&objects, earlier, args, cluster, report);
        }
        if self.tool == Tool::Helm && is_chart {
            helm::check_kinds(&objects, &kinds_of(cluster.resources()), report);
        }
        Ok(objects)
    }

    async fn manifests_of(
        &mut self,
        side: Side,
        values: &[PathBuf],
        args: &Args,
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Manifest>> {
        let mut manifests = side.manifests;
        for path in &side.charts {
            let chart = Chart {
                path,
                values,
                set: &args.set,
                release: &args.release,
                namespace: args.namespace(),
                is_upgrade: self.is_upgrade,
            };
            manifests.extend(match self.tool {
                Tool::Helm => {
                    let definitions = chart.definitions_to_install(cluster, report)?;
                    apply_aside(definitions, args, cluster, report)?;
                    chart.render_as_helm(cluster, report).await?
                }
                Tool::Kubectl | Tool::ArgoCd => chart.render_as_template(&kinds_of(cluster.resources()), report)?,
            });
        }
        self.adapter.adapt(&mut manifests, &cluster.resources(), report);
        Ok(manifests)
    }

    fn prepare_release(
        &self,
        manifests: Vec<Manifest>,
        args: &Args,
        cluster: &RehearsalCluster,
        report: &mut Report,
    ) -> Vec<Prepared> {
        let mut objects = prepare(manifests, args, cluster, report);
        if self.tool == Tool::Helm {
            objects.iter_mut().for_each(|object| helm::mark_as_released(&mut object.manifest, args));
        }
        objects
    }

    /// What `--from` has and `--to` lacks, if the tool removes such objects. Otherwise a note names them.
    pub fn missing_objects<'a>(
        &self,
        args: &Args,
        from: &'a [Prepared],
        to: &[Prepared],
        report: &mut Report,
    ) -> Vec<&'a Prepared> {
        // To Helm a hook is no part of the release, so it removes a plain object that has turned into one.
        let is_kept = |object: &&Prepared| self.tool != Tool::Helm || object.manifest.annotation(helm::HOOK).is_empty();
        let mut kept: BTreeSet<_> = to.iter().filter(is_kept).map(|it| (id_of(it), it.kind.group.clone())).collect();
        // An object whose version is not served has no place among `to`, and its refusal says enough.
        let refused: BTreeSet<_> = report.faults().iter().map(|it| (it.kind.clone(), it.name.clone())).collect();
        let mut missing = Vec::new();
        for object in from.iter().filter(|it| !is_node(&it.manifest)) {
            let name = (object.kind.kind.clone(), object.manifest.name().to_owned());
            let is_foreign = self.foreign.contains(&name) && !args.prune;
            if !is_foreign && !refused.contains(&name) && kept.insert((id_of(object), object.kind.group.clone())) {
                missing.push(object);
            }
        }
        if self.tool != Tool::Kubectl || args.prune || missing.is_empty() {
            return missing;
        }
        let mut names: Vec<_> = missing.iter().take(NAMED_IN_A_NOTE).map(|it| id_of(it).to_string()).collect();
        if missing.len() > NAMED_IN_A_NOTE {
            names.push(format!("and {} more", missing.len() - NAMED_IN_A_NOTE));
        }
        report.note(names.join(", "), "missing from --to, and left in place; --prune removes such objects");
        Vec::new()
    }
}

pub fn id_of(object: &Prepared) -> Id {
    Id::new(&object.kind.kind, object.manifest.namespace(), object.manifest.name())
}

pub fn namespace_of<'a>(manifest: &'a Manifest, default: &'a str) -> &'a str {
    if manifest.namespace().is_empty() { default } else { manifest.namespace() }
}

/// An object that the command makes itself.
pub fn manifest_of(object: &Value) -> Vec<Manifest> {
    let file = File { name: "<rehearse>".into(), bytes: object.to_string().into() };
    muster_manifest::parse(&[file], &mut Report::default())
}

fn prepare(manifests: Vec<Manifest>, args: &Args, cluster: &RehearsalCluster, report: &mut Report) -> Vec<Prepared> {
    muster_manifest::prepare(manifests, &kinds_of(cluster.resources()), args.placement(), report)
}

/// Applies objects that belong to no release, and so are never removed.
fn apply_aside(
    manifests: Vec<Manifest>,
    args: &Args,
    cluster: &mut RehearsalCluster,
    report: &mut Report,
) -> anyhow::Result<()> {
    let objects = prepare(manifests, args, cluster, report);
    super::Release::default().apply_all(&objects, cluster, report)
}

fn is_node(manifest: &Manifest) -> bool {
    manifest.is("", "Node")
}

/// Time is free here, so probes' delays count. The rule's name comes first, so that every other rule holds over it.
fn default_rule(args: &Args) -> Vec<Manifest> {
    let text = |delay: Option<Duration>| delay.map(|delay| format!("{}ms", delay.as_millis()));
    let mut pods = json!({"probeDelays": true});
    pods.set("startDelay", text(args.start_delay));
    pods.set("stopDelay", text(args.stop_delay));
    manifest_of(
        &json!({"apiVersion": "muster.sim/v1", "kind": "SimulationRule", "metadata": {"name": "0"}, "spec": {"pods": pods}}),
    )
}
