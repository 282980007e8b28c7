//! The two inputs, made fit for a cluster that has only Muster's controllers.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{bail, ensure};
use muster_manifest::{File, Manifest, Report};
use muster_model::Json;
use muster_proto::Resource;
use serde_json::{Value, json};

use super::Args;

const BINDING_MARKS: [&str; 3] =
    ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node"];

pub struct Inputs {
    pub from: Vec<Manifest>,
    pub to: Vec<Manifest>,
}

impl Inputs {
    pub fn read(args: &Args) -> anyhow::Result<Self> {
        let paths = [&args.rules, &args.from, &args.to];
        let from_stdin = paths.into_iter().flatten().filter(|path| path.as_os_str() == "-").count();
        ensure!(from_stdin <= 1, "only one path can be standard input");
        let mut report = Report::default();
        let [rules, from, to] = paths.map(|paths| {
            muster_manifest::parse(&muster_manifest::read(paths, args.recursive, &mut report), &mut report)
        });
        for other in rules.iter().filter(|rule| !rule.is("muster.sim", "SimulationRule")) {
            other.problem("kind", "--rules takes only SimulationRules", &mut report);
        }
        super::tell(report.take_notes());
        if report.has_problems() {
            bail!("the input cannot be read\n{report}");
        }
        ensure!(!to.is_empty(), "--to has no objects");
        Ok(Self { from: delay_rule(args).into_iter().chain(from).chain(rules).collect(), to })
    }

    pub fn has_nodes(&self) -> bool {
        self.all().any(is_node)
    }

    fn all(&self) -> impl Iterator<Item = &Manifest> {
        self.from.iter().chain(&self.to)
    }

    pub fn adapt(&mut self, args: &Args, served: &[Resource], report: &mut Report) {
        if args.nodes.is_none() && !self.from.iter().any(is_node) {
            self.from.extend(self.to.iter().filter(|it| is_node(it)).cloned());
        }
        let built_in = served.iter().map(|resource| resource.group.as_str()).collect();
        self.skip_unknown_kinds(&built_in, args.skip_unknown_kinds, report);
        self.hold_dumped_autoscalers(report);
        let volumes = self.all().filter(|it| it.is("", "PersistentVolume")).map(|it| it.name().to_owned()).collect();
        for manifests in [&mut self.from, &mut self.to] {
            skip_pods_of_deployments(manifests);
            for manifest in manifests {
                free_from_operators(manifest, &built_in);
                unbind_claim(manifest, &volumes);
                if is_node(manifest) {
                    manifest.object.field("metadata").field("annotations").set_default("muster.sim/fake", "true");
                }
            }
        }
    }

    /// A kind that is in a dump exists, whether or not its definition was dumped. Any other may be a slip.
    fn skip_unknown_kinds(&mut self, built_in: &BTreeSet<&str>, skips_all: bool, report: &mut Report) {
        let kind = |group: &str, kind: &str| (group.to_owned(), kind.to_owned());
        let specs = self.all().filter(|it| it.is_definition()).map(|it| &it.object["spec"]);
        let defined: BTreeSet<_> = specs.map(|spec| kind(spec["group"].str(), spec["names"]["kind"].str())).collect();
        let custom = self.all().filter(|it| it.group().contains('.') && !built_in.contains(it.group()));
        let skipped = custom.filter(|it| skips_all || it.is_dump()).map(|it| kind(it.group(), it.kind()));
        let skipped: BTreeSet<_> = skipped.filter(|kind| !defined.contains(kind)).collect();
        for (group, kind) in &skipped {
            report.note(format_args!("{kind}.{group}"), "skipped, because the input does not define this kind");
        }
        for manifests in [&mut self.from, &mut self.to] {
            manifests.retain(|it| !skipped.contains(&kind(it.group(), it.kind())));
        }
    }

    /// Simulated Pods are idle, so a real cluster's autoscalers would shrink what was dumped.
    fn hold_dumped_autoscalers(&mut self, report: &mut Report) {
        let is_autoscaler = |it: &Manifest| it.api_version() == "autoscaling/v2";
        if !self.all().any(|it| is_autoscaler(it) && it.is_dump()) || self.all().any(sets_usage) {
            return;
        }
        report.note("autoscalers", "none will scale down, because the input gives no load; see muster.sim/load-cpu");
        for autoscaler in self.from.iter_mut().chain(&mut self.to).filter(|it| is_autoscaler(it)) {
            autoscaler.object.field("spec").field("behavior").field("scaleDown").set("selectPolicy", "Disabled");
        }
    }
}

pub fn namespace_of<'a>(manifest: &'a Manifest, default: &'a str) -> &'a str {
    Some(manifest.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or(default)
}

/// An object that the command makes itself.
pub fn manifest_of(object: &Value) -> Vec<Manifest> {
    let file = File { name: "<rehearse>".into(), bytes: object.to_string().into() };
    muster_manifest::parse(&[file], &mut Report::default())
}

fn is_node(manifest: &Manifest) -> bool {
    manifest.is("", "Node")
}

/// Its name comes first, so that every other rule holds over it.
fn delay_rule(args: &Args) -> Vec<Manifest> {
    let text = |delay: Option<Duration>| delay.map(|delay| format!("{}ms", delay.as_millis()));
    let mut pods = json!({});
    pods.set("startDelay", text(args.start_delay));
    pods.set("stopDelay", text(args.stop_delay));
    let rule = json!({"apiVersion": "muster.sim/v1", "kind": "SimulationRule", "metadata": {"name": "0"}, "spec": {"pods": pods}});
    args.start_delay.or(args.stop_delay).map(|_| manifest_of(&rule)).unwrap_or_default()
}

fn sets_usage(Manifest { object, .. }: &Manifest) -> bool {
    let annotations = [object, &object["spec"]["template"]].map(|it| &it["metadata"]["annotations"]);
    let names =
        annotations.into_iter().flat_map(|it| it.entries()).filter_map(|(key, _)| key.strip_prefix("muster.sim/"));
    let mut names = names.chain(object["spec"]["pods"].entries().map(|(field, _)| field.as_str()));
    names.any(|name| matches!(name, "cpu" | "memory" | "load-cpu" | "loadCpu"))
}

/// A dump may have Deployments and their Pods without the ReplicaSets between them.
fn skip_pods_of_deployments(manifests: &mut Vec<Manifest>) {
    let deployments = manifests.iter().filter(|it| it.is("apps", "Deployment"));
    let deployments: BTreeSet<_> = deployments.map(|it| (it.namespace().to_owned(), it.name().to_owned())).collect();
    manifests.retain(|manifest| {
        let metadata = &manifest.object["metadata"];
        let set = metadata["ownerReferences"].items().iter().find(|owner| owner["kind"] == "ReplicaSet");
        let name = set.and_then(|set| set["name"].str().strip_suffix(metadata["labels"]["pod-template-hash"].str()));
        let name = name.and_then(|name| name.strip_suffix('-'));
        name.is_none_or(|name| !deployments.contains(&(manifest.namespace().to_owned(), name.to_owned())))
    });
}

/// No operator runs here, so what one would have made must stand by itself.
fn free_from_operators(manifest: &mut Manifest, built_in: &BTreeSet<&str>) {
    if let Some(Value::Array(owners)) = manifest.object.pointer_mut("/metadata/ownerReferences") {
        owners.retain(|owner| {
            owner["apiVersion"].str().split_once('/').is_none_or(|(group, _)| built_in.contains(group))
        });
    }
}

/// A dumped claim whose volume was not dumped gets a new one.
fn unbind_claim(manifest: &mut Manifest, volumes: &BTreeSet<String>) {
    let is_bound_elsewhere = !volumes.contains(manifest.object["spec"]["volumeName"].str());
    if manifest.is("", "PersistentVolumeClaim") && manifest.is_dump() && is_bound_elsewhere {
        manifest.object.field("spec").unset("volumeName");
        let annotations = manifest.object.field("metadata").field("annotations");
        BINDING_MARKS.iter().for_each(|mark| drop(annotations.unset(mark)));
    }
}
