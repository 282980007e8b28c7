//! What containers could have made, had they run.
//!
//! Charts often leave a certificate's Secret to a hook, and a StatefulSet to an operator. No container runs here, so those
//! objects never appear, and their absence must not count as a fault. When a Pod starts, its kubelet therefore records what
//! the Pod's account may make. The record has to outlast the Pod and its Role, which Helm deletes once a hook has run. It is
//! an annotation on the account's Namespace, so it also outlasts a restart, and goes when the namespace does:
//!
//! `accounts.muster.sim/certgen: {"pod":"certgen-x7k2p","rights":[{"deed":"CreateSecret","namespace":"shop"}]}`

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Meta, Name};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "accounts.muster.sim/";
/// The longest name of an annotation, after its prefix.
const MAX_KEY_BYTES: usize = 63;

/// Something that a container can do through the API, and on which other objects may count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Deed {
    CreateConfigMap,
    UpdateConfigMap,
    CreateSecret,
    UpdateSecret,
    CreateService,
    /// Create Pods, or workloads that do.
    RunPods,
    LabelPods,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Right {
    pub deed: Deed,
    /// Empty for every namespace.
    #[serde(default, skip_serializing_if = "Name::is_empty")]
    pub namespace: Name,
    /// Empty for an object of any name.
    #[serde(default, skip_serializing_if = "Name::is_empty")]
    pub name: Name,
}

/// A ServiceAccount under which a Pod has run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Maker {
    #[serde(skip)]
    pub namespace: Name,
    #[serde(skip)]
    pub account: Name,
    /// The Pod that ran when the rights last grew.
    pub pod: Name,
    /// All that the account has been allowed while one of its Pods ran.
    pub rights: BTreeSet<Right>,
}

impl Maker {
    /// The key and the value of the annotation that records it.
    pub fn annotation(&self) -> (String, String) {
        (format!("{PREFIX}{}", key_of(&self.account)), serde_json::json!(self).to_string())
    }

    pub fn may(&self, deed: Deed, namespace: &str, name: &str) -> bool {
        let covers = |granted: &str, asked: &str| granted.is_empty() || granted == asked;
        self.rights.iter().any(|it| it.deed == deed && covers(&it.namespace, namespace) && covers(&it.name, name))
    }
}

/// An account's name can be longer than a key. Accounts whose names start with the same 63 bytes share a record.
fn key_of(account: &str) -> &str {
    account.get(..MAX_KEY_BYTES).unwrap_or(account).trim_end_matches(['-', '.'])
}

/// The records of all namespaces.
#[derive(Debug, Default)]
pub struct Makers(BTreeMap<Name, Vec<Maker>>);

impl Makers {
    /// Reads a Namespace's records. Users can write annotations too, so one that cannot be read is passed over.
    pub fn observe(&mut self, namespace: &Meta) {
        let read = |(key, value): (&Name, &Name)| {
            let account = key.strip_prefix(PREFIX)?.into();
            Some(Maker { namespace: namespace.name.clone(), account, ..serde_json::from_str(value).ok()? })
        };
        let makers: Vec<_> = namespace.annotations.iter().filter_map(read).collect();
        if makers.is_empty() {
            self.forget(&namespace.name);
        } else {
            self.0.insert(namespace.name.clone(), makers);
        }
    }

    pub fn forget(&mut self, namespace: &str) {
        self.0.remove(namespace);
    }

    pub fn of_account(&self, namespace: &str, account: &str) -> Option<&Maker> {
        self.0.get(namespace)?.iter().find(|maker| maker.account == key_of(account))
    }

    /// An account that could have done this to the named object. Those of the object's own namespace come first.
    pub fn who_may(&self, deed: Deed, namespace: &str, name: &str) -> Option<&Maker> {
        let near = self.0.get(namespace).into_iter().flatten();
        near.chain(self.0.values().flatten()).find(|maker| maker.may(deed, namespace, name))
    }
}
