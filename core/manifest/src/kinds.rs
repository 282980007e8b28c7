//! The kinds that an input may use.

use muster_model::{Json, quote};

use crate::{Manifest, Report, report::suggestion};

/// A kind in one API version.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// As the store names it, such as `deployments.v1.apps`.
    pub fn resource(&self) -> String {
        if self.group.is_empty() {
            self.plural.clone()
        } else {
            format!("{}.{}.{}", self.plural, self.version, self.group)
        }
    }
}

/// The kinds that a CustomResourceDefinition brings.
pub fn defined_by(manifest: &Manifest) -> impl Iterator<Item = Kind> {
    let spec = &manifest.object["spec"];
    let served =
        spec["versions"].items().iter().filter(|version| manifest.is_definition() && version["served"].is_true());
    served.map(|version| Kind {
        group: spec["group"].str().into(),
        version: version["name"].str().into(),
        kind: spec["names"]["kind"].str().into(),
        plural: spec["names"]["plural"].str().into(),
        namespaced: spec["scope"] != "Cluster",
    })
}

impl Manifest {
    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

pub fn resolve<'a>(manifest: &Manifest, kinds: &'a [Kind], report: &mut Report) -> Option<&'a Kind> {
    let mut named = kinds.iter().filter(|kind| kind.kind == manifest.kind());
    let found = named.clone().find(|kind| kind.api_version() == manifest.api_version());
    if found.is_some() {
        return found;
    }
    let api_version = quote(manifest.api_version());
    match named.clone().find(|kind| kind.group == manifest.group()).or_else(|| named.next()) {
        Some(other) => {
            let why = format!("the kind is not served in {api_version}; did you mean {}?", quote(&other.api_version()));
            manifest.problem("apiVersion", why, report);
        }
        None => {
            let near = suggestion(manifest.kind(), kinds.iter().map(|kind| kind.kind.as_str()));
            let hint = if near.is_empty() { "; a custom kind needs its CustomResourceDefinition" } else { &near };
            manifest.problem("kind", format!("there is no such kind in {api_version}{hint}"), report);
        }
    }
    None
}
