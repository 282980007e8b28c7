//! One object of the input.

use std::fmt::Display;

use muster_model::{Json, quote};
use serde_json::Value;

use crate::{
    File, Report,
    documents::{Origin, documents},
    report::{ObjectFault, suggestion},
};

/// What marks an object as a hook of Helm or of Argo CD.
pub const HOOK_ANNOTATIONS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

/// An object that has an `apiVersion`, a `kind` and a name.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Value,
    pub(crate) origin: Origin,
}

/// The objects in some files, with each List replaced by its items.
pub fn parse(files: &[File], report: &mut Report) -> Vec<Manifest> {
    parse_all(files, None, report)
}

/// The same for a release, whose hooks may have only a `generateName`. Such a hook is named by that and `suffix`.
pub fn parse_with_hooks(files: &[File], suffix: &str, report: &mut Report) -> Vec<Manifest> {
    parse_all(files, Some(suffix), report)
}

fn parse_all(files: &[File], hook_suffix: Option<&str>, report: &mut Report) -> Vec<Manifest> {
    let mut manifests = Vec::new();
    for file in files {
        for (object, origin) in documents(file, report) {
            collect(Manifest { object, origin }, hook_suffix, &mut manifests, report);
        }
    }
    manifests
}

fn collect(mut manifest: Manifest, hook_suffix: Option<&str>, manifests: &mut Vec<Manifest>, report: &mut Report) {
    let is_hook = HOOK_ANNOTATIONS.iter().any(|key| !manifest.annotation(key).is_empty());
    if is_hook && let Some((prefix, suffix)) = manifest.object["metadata"]["generateName"].as_str().zip(hook_suffix) {
        let name = format!("{prefix}{suffix}");
        manifest.object.field("metadata").set_default("name", name);
    }
    let object = &manifest.object;
    let is_list = manifest.kind() == "List" || (manifest.kind().ends_with("List") && object.get("items").is_some());
    if is_list && (object["items"].is_array() || object["items"].is_null()) {
        let Value::Array(items) = manifest.object.unset("items") else { return };
        for (index, mut object) in items.into_iter().enumerate().filter(|(_, item)| item.is_set()) {
            // The API leaves these out of the items of a PodList.
            if let Some(kind) =
                manifest.kind().strip_suffix("List").filter(|kind| !kind.is_empty() && object.is_object())
            {
                object.set_default("kind", kind);
                object.set_default("apiVersion", manifest.api_version());
            }
            collect(Manifest { object, origin: manifest.origin.item(index) }, hook_suffix, manifests, report);
        }
    } else if let Some((field, why)) = manifest.why_unidentified() {
        report.problem(manifest.origin.of(&field), why);
    } else {
        manifests.push(manifest);
    }
}

impl Manifest {
    pub fn api_version(&self) -> &str {
        self.object["apiVersion"].str()
    }

    pub fn kind(&self) -> &str {
        self.object["kind"].str()
    }

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].str()
    }

    pub fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].str()
    }

    pub fn group(&self) -> &str {
        group_of(self.api_version())
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        (self.group(), self.kind()) == (group, kind)
    }

    /// Whether it was read from a cluster, and not written by hand.
    pub fn is_dump(&self) -> bool {
        ["uid", "resourceVersion"].iter().any(|field| !self.object["metadata"][field].str().is_empty())
    }

    /// Such as `Deployment "web"`.
    pub(crate) fn title(&self) -> String {
        format!("{} {}", self.kind(), quote(self.name()))
    }

    /// Reports what is wrong with a field, or with the whole object if `field` is empty.
    pub fn problem(&self, field: &str, message: impl Display, report: &mut Report) {
        report.fault(ObjectFault {
            kind: self.kind().into(),
            namespace: self.namespace().into(),
            name: self.name().into(),
            file: self.file().into(),
            line: self.line_of(field),
            field: field.into(),
            message: message.to_string(),
        });
    }

    /// As messages name it.
    pub fn file(&self) -> &str {
        self.origin.file()
    }

    /// The line of a field, or of the whole object if `field` is empty.
    pub fn line_of(&self, field: &str) -> usize {
        self.origin.line_of(field)
    }

    /// Empty if there is none.
    pub fn annotation(&self, key: &str) -> &str {
        self.object["metadata"]["annotations"][key].str()
    }

    pub fn note(&self, message: impl Display, report: &mut Report) {
        report.note(self.origin.file(), format_args!("{}: {message}", self.title()));
    }

    /// The field to point at, and what is wrong with it.
    fn why_unidentified(&self) -> Option<(String, String)> {
        let object = &self.object;
        let metadata = &self.object["metadata"];
        if !object.is_object() {
            return Some((String::new(), "this is no Kubernetes object: it has no apiVersion and kind".into()));
        }
        if self.kind() == "Kustomization" && self.group() == "kustomize.config.k8s.io"
            || self.kind().is_empty() && self.origin.file().ends_with("kustomization.yaml")
        {
            return Some(("kind".into(), "Muster does not run Kustomize; pipe `kubectl kustomize` into -f -".into()));
        }
        if metadata["name"].is_null() && metadata["generateName"].is_set() {
            let why = "metadata.generateName: apply needs a name, or each run would make another object";
            return Some(("metadata.generateName".into(), why.into()));
        }
        let required = [
            (object, "", "apiVersion"),
            (object, "", "kind"),
            (object, "", "metadata"),
            (metadata, "metadata.", "name"),
        ];
        required.into_iter().find_map(|(parent, prefix, name)| {
            let misspelt =
                parent.entries().map(|(key, _)| (key, suggestion(key, [name]))).find(|(_, near)| !near.is_empty());
            let (field, why) = match (&parent[name], misspelt) {
                (Value::Object(_), _) if name == "metadata" => return None,
                (Value::String(text), _) if name != "metadata" && !text.is_empty() => return None,
                (Value::Null, Some((key, near))) if key != name => (key.as_str(), format!("unknown field{near}")),
                (Value::Number(_) | Value::Bool(_), _) if name != "metadata" => {
                    (name, "must be text; put it in quotes".into())
                }
                _ if name == "metadata" => (name, "required, with a name in it".into()),
                _ => (name, "required".into()),
            };
            Some((format!("{prefix}{field}"), format!("{prefix}{field}: {why}")))
        })
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
