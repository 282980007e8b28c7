//! Makes an input fit for a cluster that has only Muster's controllers, and none of the load.

use std::collections::BTreeSet;

use muster_manifest::{Manifest, Report};
use muster_model::Json;
use muster_proto::Resource;
use serde_json::Value;

const BINDING_MARKS: [&str; 3] =
    ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node"];

/// What one part of the input must know of the others.
#[derive(Default)]
pub struct Adapter {
    skips_unknown_kinds: bool,
    /// The API groups that a cluster has before any definition.
    built_in: BTreeSet<String>,
    volumes: BTreeSet<String>,
    gives_load: bool,
}

impl Adapter {
    pub fn new(skips_unknown_kinds: bool) -> Self {
        Self { skips_unknown_kinds, ..Self::default() }
    }

    pub fn learn(&mut self, manifests: &[Manifest]) {
        let volumes = manifests.iter().filter(|it| it.is("", "PersistentVolume"));
        self.volumes.extend(volumes.map(|volume| volume.name().to_owned()));
        self.gives_load |= manifests.iter().any(sets_usage);
    }

    /// The first call must come while the cluster serves only the built-in kinds.
    pub fn adapt(&mut self, manifests: &mut Vec<Manifest>, served: &[Resource], report: &mut Report) {
        if self.built_in.is_empty() {
            self.built_in = served.iter().map(|resource| resource.group.clone()).collect();
        }
        self.learn(manifests);
        self.skip_unknown_kinds(manifests, served, report);
        skip_pods_of_deployments(manifests);
        for manifest in manifests {
            free_from_operators(manifest, &self.built_in);
            unbind_claim(manifest, &self.volumes);
            if manifest.is("", "Node") {
                manifest.object.field("metadata").field("annotations").set_default("muster.sim/fake", "true");
            }
            // Simulated Pods are idle, so an autoscaler would shrink what a real one keeps.
            if manifest.api_version() == "autoscaling/v2" && !self.gives_load {
                report.note(
                    "autoscalers",
                    "none will scale down, because the input gives no load; see muster.sim/load-cpu",
                );
                manifest.object.field("spec").field("behavior").field("scaleDown").set("selectPolicy", "Disabled");
            }
        }
    }

    /// A kind that is in a dump exists, whether or not its definition was dumped. Any other may be a slip.
    fn skip_unknown_kinds(&self, manifests: &mut Vec<Manifest>, served: &[Resource], report: &mut Report) {
        let kind = |group: &str, kind: &str| (group.to_owned(), kind.to_owned());
        let specs = manifests.iter().filter(|it| it.is_definition()).map(|it| &it.object["spec"]);
        let mut defined: BTreeSet<_> =
            specs.map(|spec| kind(spec["group"].str(), spec["names"]["kind"].str())).collect();
        defined.extend(served.iter().map(|resource| kind(&resource.group, &resource.kind)));
        let custom = manifests.iter().filter(|it| it.group().contains('.') && !self.built_in.contains(it.group()));
        let skipped =
            custom.filter(|it| self.skips_unknown_kinds || it.is_dump()).map(|it| kind(it.group(), it.kind()));
        let skipped: BTreeSet<_> = skipped.filter(|kind| !defined.contains(kind)).collect();
        for (group, kind) in &skipped {
            report.note(format_args!("{kind}.{group}"), "skipped, because the input does not define this kind");
        }
        manifests.retain(|it| !skipped.contains(&kind(it.group(), it.kind())));
    }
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
fn free_from_operators(manifest: &mut Manifest, built_in: &BTreeSet<String>) {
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
