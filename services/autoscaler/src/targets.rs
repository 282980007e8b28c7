//! The objects that can be scaled, of built-in and of custom kinds.

use muster_controller::{Cache, Change, Kind, Update};
use muster_kinds::ScalePaths;
use muster_model::{Json, Meta, Name, selector::Selector};
use serde::Deserialize;
use serde_json::Value;

use crate::view::Reference;

/// A target, as its scale subresource shows it.
pub struct Scale<'a> {
    pub kind: &'a Kind,
    pub meta: &'a Meta,
    pub replicas: i64,
    /// The error is the reason of an event, and a message.
    pub selector: Result<Selector, (&'static str, String)>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Target {
    pub metadata: Meta,
    whole: Value,
}
muster_controller::view!(Target);

impl TryFrom<Value> for Target {
    type Error = serde_json::Error;

    fn try_from(mut whole: Value) -> Result<Self, Self::Error> {
        Ok(Self { metadata: Meta::deserialize(whole.unset("metadata"))?, whole })
    }
}

struct Scalable {
    kind: Kind,
    /// `None` once a custom kind has lost its scale subresource.
    paths: Option<ScalePaths>,
    objects: Cache<Target>,
}

/// Every kind that has or once had a scale subresource, with its objects.
pub struct Targets(Vec<Scalable>);

pub const BUILT_IN: [Kind; 4] = [
    Kind::DEPLOYMENT,
    Kind::REPLICA_SET,
    Kind::new("apps/v1", "StatefulSet", "statefulsets.apps"),
    Kind::new("v1", "ReplicationController", "replicationcontrollers"),
];

impl Default for Targets {
    fn default() -> Self {
        let scalable = |kind| Scalable { kind, paths: Some(ScalePaths::built_in()), objects: Cache::default() };
        Self(BUILT_IN.map(scalable).into())
    }
}

/// A kind's group and name, which hold in all its versions.
pub type KindKey = (Name, Name);

pub fn kind_key(api_version: &str, kind: &Name) -> KindKey {
    (api_version.split_once('/').map_or("", |(group, _)| group).into(), kind.clone())
}

impl Scalable {
    fn key(&self) -> KindKey {
        kind_key(&self.kind.api_version, &self.kind.name)
    }
}

#[derive(Deserialize)]
pub struct Definition {
    metadata: Meta,
    spec: DefinitionSpec,
}
muster_controller::view!(Definition);

#[derive(Deserialize)]
struct DefinitionSpec {
    group: Name,
    names: Value,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    name: Name,
    served: bool,
    subresources: Value,
}

impl Definition {
    /// The first served version that has a scale subresource.
    fn scalable(&self) -> Option<(Kind, ScalePaths)> {
        let DefinitionSpec { group, names, versions } = &self.spec;
        let version = versions.iter().find(|version| version.served && version.subresources["scale"].is_set())?;
        let path = |name: &str| version.subresources["scale"][name].str().to_owned();
        let kind = Kind {
            api_version: format!("{group}/{}", version.name).into(),
            name: names["kind"].str().into(),
            resource: format!("{}.{}.{group}", names["plural"].str(), version.name).into(),
        };
        let wanted = path("specReplicasPath");
        let present = path("statusReplicasPath");
        Some((kind, ScalePaths { wanted, present, selector: path("labelSelectorPath") }))
    }
}

impl Targets {
    /// The built-in kinds are always followed, because their objects may carry a load.
    pub fn kinds_to_follow(&self, is_targeted: impl Fn(&KindKey) -> bool) -> impl Iterator<Item = &Kind> {
        let is_needed = move |scalable: &&Scalable| {
            BUILT_IN.contains(&scalable.kind) || (scalable.paths.is_some() && is_targeted(&scalable.key()))
        };
        self.0.iter().filter(is_needed).map(|scalable| &scalable.kind)
    }

    pub fn observe(&mut self, kind: &Kind, change: &Change) -> Option<(KindKey, Update<Target>)> {
        let scalable = self.0.iter_mut().find(|scalable| scalable.kind == *kind)?;
        Some((scalable.key(), scalable.objects.apply(change)))
    }

    pub fn note_definition(&mut self, Update { old, new }: &Update<Definition>) {
        let position = |all: &[Scalable], kind: &Kind| all.iter().position(|scalable| scalable.kind == *kind);
        if let Some(at) = old.as_deref().and_then(Definition::scalable).and_then(|(kind, _)| position(&self.0, &kind)) {
            self.0[at].paths = None;
        }
        if let Some((kind, paths)) = new.as_deref().and_then(Definition::scalable) {
            match position(&self.0, &kind) {
                Some(at) => self.0[at].paths = Some(paths),
                None => self.0.push(Scalable { kind, paths: Some(paths), objects: Cache::default() }),
            }
        }
    }

    pub fn scale(&self, namespace: &str, reference: &Reference) -> Result<Scale<'_>, String> {
        let key = kind_key(&reference.api_version, &reference.kind);
        let found = self.0.iter().filter(|it| it.key() == key).find_map(|it| Some((it, it.paths.as_ref()?)));
        let (group, kind) = &key;
        let Some((Scalable { kind, objects, .. }, paths)) = found else {
            return Err(match muster_model::schema::table().kind(&reference.api_version, kind) {
                Some(_) => "the server could not find the requested resource".to_owned(),
                None => format!("no matches for kind \"{kind}\" in group \"{group}\""),
            });
        };
        let target = objects.named(namespace, &reference.name).ok_or_else(|| {
            let plural = kind.resource.split('.').next().unwrap_or_default();
            let part = if BUILT_IN.contains(kind) { "/scale" } else { "" };
            format!("{} \"{}\" not found", format!("{plural}{part}.{group}").trim_end_matches('.'), reference.name)
        })?;
        let scale = paths.scale_of(&target.whole);
        let selector = match scale["status"]["selector"].as_str() {
            None => Err(("SelectorRequired", "the HPA target's scale is missing a selector".to_owned())),
            Some(text) => text.parse().map_err(|error| {
                let why = format!("couldn't convert selector into a corresponding internal selector object: {error}");
                ("InvalidSelector", why)
            }),
        };
        Ok(Scale { kind, meta: &target.metadata, replicas: scale["spec"]["replicas"].int(), selector })
    }
}
