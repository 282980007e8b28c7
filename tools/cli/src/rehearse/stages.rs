//! The order in which each tool applies a release: its hooks, its waves, and what it removes. No I/O.

use std::collections::{BTreeMap, VecDeque};

use muster_manifest::{Manifest, Prepared};

use super::{flags::Tool, helm};

const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// The order of kinds within a release, which Helm and Argo CD share. Any other kind comes last.
const KIND_ORDER: [&str; 30] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    ClientSide,
    ServerSide { manager: &'static str, force: bool },
}

#[derive(Debug)]
pub enum Stage<'a> {
    Apply(&'a Prepared, Method),
    /// Deletes the object if it is there, and waits until it is gone.
    Clear(&'a Prepared),
    Remove(&'a Prepared),
    /// Waits until these have arrived. The release ends here if one does not.
    Await(Vec<&'a Prepared>),
}

#[derive(Debug, Default)]
pub struct Stages<'a>(pub VecDeque<Stage<'a>>);

/// When a hook is deleted.
struct DeletePolicy {
    before_creation: bool,
    after_success: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    PreSync,
    Sync,
    /// For what is to be pruned after everything else.
    PruneLast,
    PostSync,
}

impl<'a> Stages<'a> {
    /// `missing` are the objects of the last release that this one lacks.
    pub fn of(tool: Tool, objects: &'a [Prepared], missing: &[&'a Prepared], is_upgrade: bool) -> Self {
        let mut stages = Self::default();
        // A Node's capacity is in its status, which only this way of applying reaches.
        let (nodes, mut objects): (Vec<_>, Vec<_>) = objects.iter().partition(|it| it.manifest.is("", "Node"));
        stages.apply(&nodes, Method::ClientSide);
        if tool != Tool::Kubectl {
            objects.sort_by_key(|object| kind_rank(&object.manifest));
        }
        match tool {
            Tool::Kubectl => {
                stages.apply(&objects, Method::ClientSide);
                stages.0.extend(missing.iter().map(|object| Stage::Remove(object)));
            }
            Tool::Helm => stages.add_helm(&objects, missing, if is_upgrade { "upgrade" } else { "install" }),
            Tool::ArgoCd => stages.add_argo(&objects, missing),
        }
        stages
    }

    fn apply(&mut self, objects: &[&'a Prepared], method: Method) {
        self.0.extend(objects.iter().map(|object| Stage::Apply(object, method)));
    }

    /// Without `--wait`, Helm runs the later hooks as soon as it has applied the release.
    fn add_helm(&mut self, objects: &[&'a Prepared], missing: &[&'a Prepared], verb: &str) {
        const HELM: Method = Method::ServerSide { manager: "helm", force: false };
        let is_plain = |object: &&Prepared| object.manifest.annotation(helm::HOOK).is_empty();
        let run_hooks = |stages: &mut Self, event: &str| {
            let mut hooks: Vec<_> =
                objects.iter().copied().filter(|it| lists(&it.manifest, helm::HOOK, event)).collect();
            hooks.sort_by_key(|hook| (number(&hook.manifest, "helm.sh/hook-weight"), hook.manifest.name()));
            for hook in &hooks {
                stages.add_hook(hook, HELM);
                stages.0.push_back(Stage::Await(vec![hook]));
            }
            stages.remove_succeeded(&hooks);
        };
        run_hooks(self, &format!("pre-{verb}"));
        self.apply(&objects.iter().copied().filter(is_plain).collect::<Vec<_>>(), HELM);
        let is_kept = |object: &Prepared| object.manifest.annotation("helm.sh/resource-policy") == "keep";
        self.0.extend(missing.iter().copied().filter(is_plain).filter(|it| !is_kept(it)).map(Stage::Remove));
        run_hooks(self, &format!("post-{verb}"));
    }

    /// Each wave must be healthy before the next begins.
    fn add_argo(&mut self, objects: &[&'a Prepared], missing: &[&'a Prepared]) {
        let mut waves = BTreeMap::<_, (Vec<&Prepared>, Vec<&Prepared>)>::new();
        for object in objects {
            for phase in argo_phases(&object.manifest) {
                waves.entry((phase, argo_wave(&object.manifest))).or_default().0.push(object);
            }
        }
        for object in
            missing.iter().filter(|it| !is_hook(&it.manifest) && !lists(&it.manifest, ARGO_OPTIONS, "Prune=false"))
        {
            let phase =
                if lists(&object.manifest, ARGO_OPTIONS, "PruneLast=true") { Phase::PruneLast } else { Phase::Sync };
            waves.entry((phase, argo_wave(&object.manifest))).or_default().1.push(object);
        }
        for (applied, pruned) in waves.into_values() {
            self.0.extend(pruned.into_iter().map(Stage::Remove));
            applied.iter().for_each(|object| self.add_synced(object));
            self.0.push_back(Stage::Await(applied));
        }
        let hooks = objects.iter().copied().filter(|it| is_hook(&it.manifest) && !argo_phases(&it.manifest).is_empty());
        self.remove_succeeded(&hooks.collect::<Vec<_>>());
    }

    fn add_synced(&mut self, object: &'a Prepared) {
        let has_option = |option| lists(&object.manifest, ARGO_OPTIONS, option);
        let method = match has_option("ServerSideApply=true") {
            true => Method::ServerSide { manager: "argocd-controller", force: true },
            false => Method::ClientSide,
        };
        if is_hook(&object.manifest) {
            return self.add_hook(object, method);
        }
        if has_option("Replace=true") && has_option("Force=true") {
            self.0.push_back(Stage::Clear(object));
        }
        self.0.push_back(Stage::Apply(object, method));
    }

    fn add_hook(&mut self, hook: &'a Prepared, method: Method) {
        if delete_policy(&hook.manifest).before_creation {
            self.0.push_back(Stage::Clear(hook));
        }
        self.0.push_back(Stage::Apply(hook, method));
    }

    fn remove_succeeded(&mut self, hooks: &[&'a Prepared]) {
        let done = hooks.iter().rev().filter(|hook| delete_policy(&hook.manifest).after_success);
        self.0.extend(done.map(|hook| Stage::Remove(hook)));
    }
}

pub fn is_hook(manifest: &Manifest) -> bool {
    muster_manifest::HOOK_ANNOTATIONS.iter().any(|key| !manifest.annotation(key).is_empty())
}

/// Whether an annotation, whose words have commas between them, has this word.
fn lists(manifest: &Manifest, annotation: &str, word: &str) -> bool {
    manifest.annotation(annotation).split(',').any(|listed| listed.trim().eq_ignore_ascii_case(word))
}

fn number(manifest: &Manifest, annotation: &str) -> i64 {
    manifest.annotation(annotation).trim().parse().unwrap_or(0)
}

fn kind_rank(manifest: &Manifest) -> usize {
    KIND_ORDER.iter().position(|kind| *kind == manifest.kind()).unwrap_or(KIND_ORDER.len())
}

/// A definition is never deleted as a hook, because its objects would go with it.
fn delete_policy(manifest: &Manifest) -> DeletePolicy {
    const HELM: &str = "helm.sh/hook-delete-policy";
    const ARGO: &str = "argocd.argoproj.io/hook-delete-policy";
    let has = |helm, argo| lists(manifest, HELM, helm) || lists(manifest, ARGO, argo);
    let is_unset = manifest.annotation(HELM).is_empty() && manifest.annotation(ARGO).is_empty();
    let may_delete = !manifest.is_definition();
    DeletePolicy {
        before_creation: may_delete && (is_unset || has("before-hook-creation", "BeforeHookCreation")),
        after_success: may_delete && has("hook-succeeded", "HookSucceeded"),
    }
}

/// Argo CD takes Helm's hooks for its own, and cannot tell an install from an upgrade. It runs no other hook in a sync.
fn argo_phases(manifest: &Manifest) -> Vec<Phase> {
    if !is_hook(manifest) {
        return vec![Phase::Sync];
    }
    let is_helms = |events: &[&str]| {
        manifest.annotation(ARGO_HOOK).is_empty() && events.iter().any(|event| lists(manifest, helm::HOOK, event))
    };
    let phases: [(Phase, &str, &[&str]); 3] = [
        (Phase::PreSync, "PreSync", &["pre-install", "pre-upgrade"]),
        (Phase::Sync, "Sync", &[]),
        (Phase::PostSync, "PostSync", &["post-install", "post-upgrade"]),
    ];
    let is_in = |(_, name, events): &(Phase, &str, &[&str])| lists(manifest, ARGO_HOOK, name) || is_helms(events);
    phases.into_iter().filter(is_in).map(|(phase, ..)| phase).collect()
}

fn argo_wave(manifest: &Manifest) -> i64 {
    const WAVE: &str = "argocd.argoproj.io/sync-wave";
    number(manifest, if manifest.annotation(WAVE).is_empty() { "helm.sh/hook-weight" } else { WAVE })
}
