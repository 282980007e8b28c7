//! The ConfigMaps and Secrets without which a Pod cannot start.

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{Cache, Lack};
use muster_model::{Meta, Name, keys::TOKEN_VOLUME_PREFIX};
use serde::{Deserialize, de::IgnoredAny};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    ConfigMap,
    Secret,
}

impl Holder {
    pub fn kind(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Need {
    pub holder: Holder,
    pub name: Name,
    pub keys: Vec<Name>,
    /// The volume that needs it. Empty for a container's environment.
    pub volume: Name,
}

/// What is missing of a [`Need`].
#[derive(Clone, Copy)]
pub enum Gap<'a> {
    Object,
    Key(&'a str),
}

impl Need {
    /// In a kubelet's words, which differ between variables and volumes.
    pub fn lack(&self, namespace: &str, gap: Gap) -> Lack {
        let kind = self.holder.kind();
        let name = &self.name;
        let message = match (gap, self.holder) {
            (Gap::Object, _) => format!("{} \"{name}\" not found", kind.to_lowercase()),
            (Gap::Key(key), _) if self.volume.is_empty() => {
                format!("couldn't find key {key} in {kind} {namespace}/{name}")
            }
            (Gap::Key(key), Holder::ConfigMap) => format!("configmap references non-existent config key: {key}"),
            (Gap::Key(key), Holder::Secret) => format!("references non-existent secret key: {key}"),
        };
        Lack { kind, name: name.clone(), message }
    }
}

/// Any of the ways in which a Pod names one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    #[serde(alias = "secretName")]
    name: Name,
    key: Option<Name>,
    items: Vec<Reference>,
    optional: bool,
}

/// An entry of `volumes`, `env` or `envFrom`, or a part of one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub name: Name,
    value: Name,
    #[serde(alias = "configMapRef", alias = "configMapKeyRef")]
    config_map: Option<Box<Reference>>,
    #[serde(alias = "secretRef", alias = "secretKeyRef")]
    secret: Option<Box<Reference>>,
    #[serde(alias = "projected")]
    value_from: Option<Box<Entry>>,
    sources: Option<Vec<Entry>>,
}

impl Entry {
    /// Whether this entry of `env` gives the variable a value that may be other than empty.
    pub fn sets(&self, variable: &str) -> bool {
        self.name == variable && (!self.value.is_empty() || self.value_from.is_some())
    }

    fn collect(self, volume: &Name, needs: &mut Vec<Need>) {
        for (holder, reference) in [(Holder::ConfigMap, self.config_map), (Holder::Secret, self.secret)] {
            if let Some(Reference { name, key, items, optional: false }) = reference.map(|boxed| *boxed) {
                let keys = key.into_iter().chain(items.into_iter().filter_map(|item| item.key)).collect();
                needs.push(Need { holder, name, keys, volume: volume.clone() });
            }
        }
        let parts = self.value_from.map(|boxed| *boxed).into_iter().chain(self.sources.into_iter().flatten());
        parts.for_each(|part| part.collect(volume, needs));
    }
}

pub fn of_volumes(volumes: Vec<Entry>) -> Box<[Need]> {
    let mut needs = Vec::new();
    for volume in volumes {
        let name = volume.name.clone();
        volume.collect(&name, &mut needs);
    }
    // Every Pod's token volume names this ConfigMap, and every namespace has it.
    needs.retain(|need| !(need.volume.starts_with(TOKEN_VOLUME_PREFIX) && need.name == "kube-root-ca.crt"));
    needs.into()
}

pub fn of_environment(entries: impl Iterator<Item = Entry>) -> Box<[Need]> {
    let mut needs = Vec::new();
    entries.for_each(|entry| entry.collect(&Name::default(), &mut needs));
    needs.into()
}

/// A ConfigMap or Secret, without its values.
#[derive(Debug, Deserialize)]
#[serde(from = "StoredKeys")]
pub struct Keys {
    pub metadata: Meta,
    keys: BTreeSet<Name>,
    /// A volume can have these, and a variable cannot.
    binary_keys: BTreeSet<Name>,
}
muster_controller::view!(Keys);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredKeys {
    metadata: Meta,
    data: BTreeMap<Name, IgnoredAny>,
    binary_data: BTreeMap<Name, IgnoredAny>,
}

impl From<StoredKeys> for Keys {
    fn from(StoredKeys { metadata, data, binary_data }: StoredKeys) -> Self {
        // An annotation from `kubectl apply` would repeat the values.
        let metadata = Meta { annotations: Default::default(), ..metadata };
        Self { metadata, keys: data.into_keys().collect(), binary_keys: binary_data.into_keys().collect() }
    }
}

#[derive(Default)]
pub struct Configuration {
    pub config_maps: Cache<Keys>,
    pub secrets: Cache<Keys>,
}

impl Configuration {
    /// What is missing, if anything is.
    pub fn gap<'n>(&self, namespace: &str, need: &'n Need) -> Option<Gap<'n>> {
        let cache = match need.holder {
            Holder::ConfigMap => &self.config_maps,
            Holder::Secret => &self.secrets,
        };
        let Some(found) = cache.named(namespace, &need.name) else { return Some(Gap::Object) };
        let has = |key: &Name| found.keys.contains(key) || (!need.volume.is_empty() && found.binary_keys.contains(key));
        need.keys.iter().find(|key| !has(key)).map(|key| Gap::Key(key))
    }
}
