//! A chart, rendered by the `helm` on PATH.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, bail, ensure};
use muster_manifest::{File, Kind, Manifest, Report};
use muster_model::schema;

/// Helm starts each rendered template with this and the template's path.
pub const SOURCE: &str = "# Source: ";

/// It goes to Helm as an argument, which must not pass for a flag.
pub fn release(text: &str) -> anyhow::Result<String> {
    ensure!(text.starts_with(char::is_alphanumeric), "expected a name that starts with a letter or a digit");
    Ok(text.into())
}

pub fn is_chart(path: &Path) -> bool {
    path.join("Chart.yaml").is_file()
}

pub struct Chart<'a> {
    pub path: &'a Path,
    pub values: &'a [PathBuf],
    /// Each is an argument of Helm's `--set`.
    pub set: &'a [String],
    pub release: &'a str,
    pub namespace: &'a str,
    pub is_upgrade: bool,
}

impl Chart<'_> {
    /// As `helm template` renders it for kubectl or Argo CD: with its definitions, and with no `lookup`.
    pub fn render_as_template(&self, kinds: &[Kind], report: &mut Report) -> anyhow::Result<Vec<Manifest>> {
        let text = self.run(self.detached_template(kinds)?.args(["--include-crds", "--skip-tests"]))?;
        self.parse(&self.files_of(&text), report)
    }

    /// Helm would take a relative path that it cannot load for the name of a chart in a repository.
    pub fn absolute_path(&self) -> std::io::Result<PathBuf> {
        std::path::absolute(self.path)
    }

    pub fn add_values(&self, command: &mut Command) {
        for path in self.values {
            command.arg("--values").arg(path);
        }
        command.args(self.set.iter().map(|value| format!("--set={value}")));
    }

    /// A `helm template` that reaches no cluster, and is told the version and the kinds instead.
    pub fn detached_template(&self, kinds: &[Kind]) -> std::io::Result<Command> {
        let versions =
            kinds.iter().flat_map(|kind| [kind.api_version(), format!("{}/{}", kind.api_version(), kind.kind)]);
        let mut command = Command::new("helm");
        command.arg("template").arg(self.absolute_path()?);
        command.arg(format!("--name-template={}", self.release));
        command.arg(format!("--namespace={}", self.namespace));
        self.add_values(&mut command);
        command.arg(format!("--kube-version={}", schema::table().kubernetes));
        command.args(versions.collect::<BTreeSet<_>>().iter().map(|version| format!("--api-versions={version}")));
        Ok(command)
    }

    pub fn run(&self, command: &mut Command) -> anyhow::Result<String> {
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
    pub fn files_of(&self, rendered: &str) -> Vec<File> {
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

    pub fn parse(&self, files: &[File], report: &mut Report) -> anyhow::Result<Vec<Manifest>> {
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
