//! The Events of a snapshot.

use std::collections::BTreeMap;

use muster_controller::Culprit;
use muster_model::{Name, Time, Uid};
use serde::Deserialize;

use crate::{Snapshot, Target, object::group_of};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    metadata: Metadata,
    #[serde(rename = "involvedObject")]
    pub about: Subject,
    pub reason: Name,
    message: String,
    pub source: Reporter,
    pub last_timestamp: Option<Time>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    api_version: Name,
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reporter {
    pub component: Name,
    pub host: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    annotations: BTreeMap<String, String>,
}

impl Event {
    /// What refused the write that it tells of.
    pub fn culprit(&self) -> Option<Culprit> {
        serde_json::from_str(self.metadata.annotations.get(Culprit::ANNOTATION)?).ok()
    }

    pub fn message(&self) -> &str {
        self.message.trim_start_matches("(combined from similar events): ")
    }

    /// Whether the message has this name as a word.
    pub fn names(&self, name: &str) -> bool {
        self.message.split(' ').any(|word| word == name)
    }
}

impl Subject {
    pub fn target(&self) -> Target {
        Target::new(&self.kind, &self.namespace, &self.name).in_group(group_of(&self.api_version))
    }
}

/// The last written comes first.
pub fn newest_first(snapshot: &Snapshot) -> Vec<Event> {
    let mut stored: Vec<_> = snapshot.of_kind("Event").filter(|event| event.is("Event")).collect();
    stored.sort_by_key(|event| std::cmp::Reverse(event.meta.revision));
    stored.into_iter().filter_map(|event| serde_json::from_slice(&event.json).ok()).collect()
}
