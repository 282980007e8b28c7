//! Charts, rendered as a Helm release would render them, and the checks that Helm makes before it applies anything.

use std::{collections::BTreeSet, process::Command};

use muster_apply::kinds_of;
use muster_client::Client;
use muster_cluster::{Cluster, Options};
use muster_manifest::{File, Kind, Manifest, Prepared, Report};
use muster_model::Json;
use muster_proto::{CreateRequest, Encoding};
use muster_rehearsal::RehearsalCluster;
use serde_json::Value;

use super::{Args, input::id_of, release::live};
use crate::chart::{Chart, SOURCE};

pub const HOOK: &str = "helm.sh/hook";
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// The kinds that are left out of the copy of the cluster: charts do not look them up, or they would refuse writes to it.
const NOT_COPIED: [&str; 7] = [
    "Lease",
    "MutatingWebhookConfiguration",
    "Pod",
    "ReplicaSet",
    "ResourceQuota",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

impl Chart<'_> {
    /// The definitions in `crds/`. Helm makes those that are missing at an install, and touches none at an upgrade.
    pub fn definitions_to_install(
        &self,
        cluster: &RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Manifest>> {
        let text = self.run(Command::new("helm").args(["show", "crds", "--"]).arg(self.absolute_path()?))?;
        let file = File { name: self.path.join("crds").display().to_string(), bytes: text.into() };
        let mut definitions = self.parse(&[file], report)?;
        definitions.retain(|it| cluster.get("customresourcedefinitions", "", it.name()).is_none());
        if self.is_upgrade {
            for definition in definitions.drain(..) {
                definition.note("new in crds/, which a Helm upgrade does not install", report);
            }
        }
        Ok(definitions)
    }

    /// As `helm install` or `helm upgrade` renders it: `lookup` and `.Capabilities` see the cluster.
    ///
    /// Charts use `lookup` to keep a generated password. Without it each upgrade would change a Secret and restart Pods.
    pub async fn render_as_helm(
        &self,
        cluster: &RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Manifest>> {
        let copy = copy_of(cluster).await?;
        let mut detached = self.detached_template(&kinds_of(cluster.resources()))?;
        detached.args(self.is_upgrade.then_some("--is-upgrade"));
        // A dry run fails as a whole if the cluster lacks one object's kind. `helm template` still renders that object,
        // so that it can be reported as a finding with its file and line.
        let text = self.dry_run(&copy).or_else(|error| self.run(&mut detached).map_err(|_| error))?;
        self.parse(&self.files_of(&text), report)
    }

    /// Gives the release's manifest and its hooks as `helm template` would print them.
    fn dry_run(&self, copy: &Cluster) -> anyhow::Result<String> {
        let release = [self.release, "--namespace", self.namespace];
        if self.is_upgrade {
            // With an earlier release on record, even an empty one, `.Release.Revision` moves on as it really does.
            let empty = tempfile::tempdir()?;
            std::fs::write(empty.path().join("Chart.yaml"), "apiVersion: v2\nname: empty\nversion: 0.0.0\n")?;
            self.run(connected_helm(copy).arg("install").args(release).arg(empty.path()).arg("--create-namespace"))?;
        }
        let mut command = connected_helm(copy);
        command.arg(if self.is_upgrade { "upgrade" } else { "install" }).args(release).arg(self.absolute_path()?);
        command.args(["--dry-run=server", "--disable-openapi-validation", "--take-ownership", "--output=json"]);
        self.add_values(&mut command);
        let rendered: Value = serde_json::from_str(&self.run(&mut command)?)?;
        let hook = |hook: &Value| format!("\n---\n{SOURCE}{}\n{}", hook["path"].str(), hook["manifest"].str());
        Ok(rendered["manifest"].str().to_owned() + &rendered["hooks"].items().iter().map(hook).collect::<String>())
    }
}

/// A `helm` that can reach the copy and nothing else, whatever the environment says about clusters and storage.
fn connected_helm(copy: &Cluster) -> Command {
    let mut command = Command::new("helm");
    for (name, _) in std::env::vars_os() {
        if ["HELM_KUBE", "HELM_DRIVER"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.env("KUBECONFIG", copy.kubeconfig_path());
    command.env("KUBECACHEDIR", copy.kubeconfig_path().with_file_name("cache"));
    command
}

/// A real server on loopback, with no controllers, that holds what the rehearsal's cluster does.
async fn copy_of(cluster: &RehearsalCluster) -> anyhow::Result<Cluster> {
    let without = muster_catalog::CONTROLLERS.iter().map(|controller| controller.name.into()).collect();
    let copy = Cluster::start_with(Options { without, ..Options::default() })?;
    let mut objects: Vec<Value> =
        cluster.objects()?.iter().filter_map(|json| serde_json::from_slice(json).ok()).collect();
    objects.retain(|object| !NOT_COPIED.contains(&object["kind"].str()));
    objects.sort_by_key(|object| !matches!(object["kind"].str(), "Namespace" | "CustomResourceDefinition"));
    let client = Client::for_cluster(copy.kubeconfig())?;
    for mut object in objects {
        object.field("metadata").unset("resourceVersion");
        let json = object.to_string().into();
        let request = CreateRequest { json, encoding: Encoding::None.into(), ..CreateRequest::default() };
        // What every cluster makes by itself is refused as a duplicate, which does no harm.
        client.store().create(request).await.ok();
    }
    Ok(copy)
}

/// Helm marks all that it installs, hooks aside, as its own.
pub fn mark_as_released(manifest: &mut Manifest, args: &Args) {
    if !manifest.annotation(HOOK).is_empty() {
        return;
    }
    let metadata = manifest.object.field("metadata");
    metadata.field("labels").set("app.kubernetes.io/managed-by", "Helm");
    metadata.field("annotations").set(RELEASE_NAME, args.release.as_str());
    metadata.field("annotations").set(RELEASE_NAMESPACE, args.namespace());
}

/// Helm does not take over an object that somebody else has made, or that an earlier hook left behind.
pub fn check_ownership(
    objects: &[Prepared],
    earlier: &[&Prepared],
    args: &Args,
    cluster: &RehearsalCluster,
    report: &mut Report,
) {
    let is_others =
        |it: &&Prepared| it.manifest.annotation(RELEASE_NAME) != args.release && !it.manifest.is("", "Node");
    let is_there = |it: &&Prepared| it.manifest.file() != "<rehearse>" && live(it, cluster).is_some();
    let others: BTreeSet<_> = earlier.iter().copied().filter(is_others).filter(is_there).map(id_of).collect();
    for object in objects.iter().filter(|it| it.manifest.annotation(HOOK).is_empty() && others.contains(&id_of(it))) {
        object.manifest.problem(
            "",
            "it exists and cannot be imported into the current release: invalid ownership metadata",
            report,
        );
    }
}

/// Helm looks up every kind before it applies anything, so a definition in `templates/` comes too late for its own objects.
pub fn check_kinds(objects: &[Prepared], served: &[Kind], report: &mut Report) {
    for object in objects.iter().filter(|it| it.manifest.annotation(HOOK).is_empty() && !served.contains(&it.kind)) {
        object.manifest.problem(
            "kind",
            "Helm needs the definition of this kind to be installed before the release",
            report,
        );
    }
}
