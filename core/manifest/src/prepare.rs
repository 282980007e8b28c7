//! From the objects of an input to the writes that apply them.

use std::collections::BTreeSet;

use muster_model::{Json, last_applied, quote, schema};
use serde_json::{Value, json};

use crate::{Kind, Manifest, Report, check::check, dump, kinds, report::printable, three_way};

/// What other objects are refused without, in the order in which they are written.
const PREREQUISITES: [(&str, &str); 5] = [
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("node.k8s.io", "RuntimeClass"),
    ("", "ServiceAccount"),
];

/// The namespace of objects that name none.
#[derive(Clone, Copy, Debug)]
pub enum Placement<'a> {
    Default(&'a str),
    /// As `-n` gives it: no object may name another.
    Only(&'a str),
}

/// A checked object of a known kind, in its namespace.
#[derive(Debug)]
pub struct Prepared {
    pub manifest: Manifest,
    pub kind: Kind,
}

/// The write that applies an object.
#[derive(Debug, PartialEq)]
pub enum Change {
    Create(Value),
    StrategicPatch(Value),
    MergePatch(Value),
    /// The object is too large to be recorded in an annotation, so the server records its fields.
    ServerSideApply(Value),
}

/// The objects to apply, in order. `served` is what the cluster knows.
pub fn prepare(
    mut manifests: Vec<Manifest>,
    served: &[Kind],
    placement: Placement,
    report: &mut Report,
) -> Vec<Prepared> {
    dump::clean(&mut manifests, report);
    let kinds: Vec<_> = manifests.iter().flat_map(kinds::defined_by).chain(served.iter().cloned()).collect();
    let mut prepared = Vec::new();
    for mut manifest in manifests {
        if let Some(kind) = kinds::resolve(&manifest, &kinds, report) {
            place(&mut manifest, kind, placement, report);
            check(&manifest, report);
            prepared.push(Prepared { manifest, kind: kind.clone() });
        }
    }
    keep_last_of_each(&mut prepared, report);
    prepared.sort_by_key(|object| object.rank().unwrap_or(PREREQUISITES.len()));
    prepared
}

fn place(manifest: &mut Manifest, kind: &Kind, placement: Placement, report: &mut Report) {
    match (manifest.namespace(), placement) {
        _ if !kind.namespaced => drop(manifest.object.field("metadata").unset("namespace")),
        ("", Placement::Default(namespace) | Placement::Only(namespace)) => {
            manifest.object.field("metadata").set("namespace", namespace)
        }
        (own, Placement::Only(given)) if own != given => {
            manifest.problem("metadata.namespace", format!("{} is not the {} of -n", quote(own), quote(given)), report);
        }
        _ => {}
    }
}

/// Applying both would end in the last one too, but would never be without a change.
fn keep_last_of_each(prepared: &mut Vec<Prepared>, report: &mut Report) {
    let mut seen = BTreeSet::new();
    prepared.reverse();
    prepared.retain(|Prepared { manifest, .. }| {
        let is_last =
            seen.insert([manifest.group(), manifest.kind(), manifest.namespace(), manifest.name()].map(str::to_owned));
        if !is_last {
            manifest.note("skipped, because the input has it again further on", report);
        }
        is_last
    });
    prepared.reverse();
}

impl Prepared {
    fn rank(&self) -> Option<usize> {
        PREREQUISITES.iter().position(|(group, kind)| self.manifest.is(group, kind))
    }

    /// As kubectl prints it, such as `deployment.apps/web`.
    pub fn label(&self) -> String {
        let dot = if self.kind.group.is_empty() { "" } else { "." };
        printable(&format!("{}{dot}{}/{}", self.kind.kind.to_lowercase(), self.kind.group, self.manifest.name()))
    }

    /// What brings `live` in line with the manifest, as `kubectl apply` would.
    pub fn change(&self, live: Option<&Value>) -> Change {
        let recorded = live.map_or("", last_applied::of);
        let last = schema::parse(recorded.as_bytes()).map(|parsed| as_applied(parsed.value)).unwrap_or_default();
        let mut wanted = as_applied(self.manifest.object.clone());
        // kubectl's record may differ in what Muster drops, such as `status: {}`. That alone is no change.
        let record = if last == wanted { recorded.to_owned() } else { last_applied::text(&wanted) };
        last_applied::set(&mut wanted, record);
        let message = schema::table().kind(self.manifest.api_version(), self.manifest.kind());
        match (live, message) {
            _ if !last_applied::fits(&wanted) => Change::ServerSideApply(self.manifest.object.clone()),
            (None, _) => Change::Create(wanted),
            (Some(live), Some(_)) => Change::StrategicPatch(three_way::patch(&last, &wanted, live, message)),
            (Some(live), None) => Change::MergePatch(three_way::patch(&last, &wanted, live, None)),
        }
    }

    /// A merge patch of a Node's status, which a write to the Node itself leaves alone once it exists.
    pub fn status_patch(&self, live: &Value) -> Option<Value> {
        let wanted = self.manifest.object.get("status")?;
        let last = schema::parse(last_applied::of(live).as_bytes()).map(|it| as_applied(it.value)).unwrap_or_default();
        Some(json!({"status": three_way::patch(&last["status"], wanted, &live["status"], None)}))
    }
}

fn as_applied(mut object: Value) -> Value {
    dump::drop_server_fields(&mut object);
    object.field("metadata").set_default("annotations", json!({}));
    object
}
