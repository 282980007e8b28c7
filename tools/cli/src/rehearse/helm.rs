//! Charts, rendered by the `helm` on PATH, and the checks that Helm makes before it applies anything.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, bail, ensure};
use muster_client::Client;
use muster_cluster::{Cluster, Options};
use muster_manifest::{File, Kind, Manifest, Prepared, Report};
use muster_model::{Json, schema};
use muster_proto::{CreateRequest, Encoding};
use muster_rehearsal::RehearsalCluster;
use serde_json::Value;

use super::{Args, input::id_of, release::live};
use crate::apply::kinds_of;

pub const HOOK: &str = "helm.sh/hook";
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const SOURCE: &str = "# Source: ";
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

pub fn is_chart(path: &Path) -> bool {
    path.join("Chart.yaml").is_file()
}

pub struct Chart<'a> {
    pub path: &'a Path,
    pub values: &'a [PathBuf],
    pub args: &'a Args,
    pub is_upgrade: bool,
}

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
        let mut detached = self.detached_template(cluster)?;
        detached.args(self.is_upgrade.then_some("--is-upgrade"));
        // A dry run fails as a whole if the cluster lacks one object's kind. `helm template` still renders that object,
        // so that it can be reported as a finding with its file and line.
        let text = self.dry_run(&copy).or_else(|error| self.run(&mut detached).map_err(|_| error))?;
        self.parse(&self.files_of(&text), report)
    }

    /// Gives the release's manifest and its hooks as `helm template` would print them.
    fn dry_run(&self, copy: &Cluster) -> anyhow::Result<String> {
        let release = [&self.args.release, "--namespace", self.args.namespace()];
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

    /// As `helm template` renders it for kubectl or Argo CD: with its definitions, and with no `lookup`.
    pub fn render_as_template(&self, cluster: &RehearsalCluster, report: &mut Report) -> anyhow::Result<Vec<Manifest>> {
        let text = self.run(self.detached_template(cluster)?.args(["--include-crds", "--skip-tests"]))?;
        self.parse(&self.files_of(&text), report)
    }

    /// Helm would take a relative path that it cannot load for the name of a chart in a repository.
    fn absolute_path(&self) -> std::io::Result<PathBuf> {
        std::path::absolute(self.path)
    }

    fn add_values(&self, command: &mut Command) {
        for path in self.values {
            command.arg("--values").arg(path);
        }
        command.args(self.args.set.iter().map(|value| format!("--set={value}")));
    }

    /// A `helm template` that reaches no cluster, and is told the version and the kinds instead.
    fn detached_template(&self, cluster: &RehearsalCluster) -> std::io::Result<Command> {
        let kinds = kinds_of(cluster.resources());
        let versions =
            kinds.iter().flat_map(|kind| [kind.api_version(), format!("{}/{}", kind.api_version(), kind.kind)]);
        let mut command = Command::new("helm");
        command.arg("template").arg(self.absolute_path()?);
        command.arg(format!("--name-template={}", self.args.release));
        command.arg(format!("--namespace={}", self.args.namespace()));
        self.add_values(&mut command);
        command.arg(format!("--kube-version={}", schema::table().kubernetes));
        command.args(versions.collect::<BTreeSet<_>>().iter().map(|version| format!("--api-versions={version}")));
        Ok(command)
    }

    fn run(&self, command: &mut Command) -> anyhow::Result<String> {
        let chart = self.path.display();
        let output = command
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("{chart} is a chart, and helm cannot be run"))?;
        ensure!(
            output.status.success(),
            "helm cannot render {chart}\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// One file for each template, named by its path, so that a finding points at the template that a person edits.
    fn files_of(&self, rendered: &str) -> Vec<File> {
        let mut files = BTreeMap::<PathBuf, String>::new();
        let mut current = self.path.to_owned();
        let mut lines = rendered.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            let source = if line.trim_end() == "---" { lines.next_if(|next| next.starts_with(SOURCE)) } else { None };
            // Helm's path starts with the chart's name, which need not be that of its folder.
            if let Some((_, within)) = source.and_then(|source| source[SOURCE.len()..].trim_end().split_once('/')) {
                current = self.path.join(within);
            }
            let text = files.entry(current.clone()).or_default();
            if source.is_none() || !text.is_empty() {
                text.push_str(line);
            }
        }
        files.into_iter().map(|(path, text)| File { name: path.display().to_string(), bytes: text.into() }).collect()
    }

    fn parse(&self, files: &[File], report: &mut Report) -> anyhow::Result<Vec<Manifest>> {
        let mut reading = Report::default();
        let suffix = if self.is_upgrade { "new" } else { "old" };
        let manifests = muster_manifest::parse_with_hooks(files, suffix, &mut reading);
        if reading.has_problems() {
            bail!("what {} renders cannot be read\n{reading}", self.path.display());
        }
        reading.take_notes().iter().for_each(|note| report.note("rendered", note));
        Ok(manifests)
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
