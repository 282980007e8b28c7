//! The admission webhooks that are registered, read once for each change to their configurations.

use std::{collections::BTreeMap, sync::Arc};

use muster_cel::MatchCondition;
use muster_model::{Json, Name, Status, selector::Selector};
use serde::Deserialize;

use super::ClientConfig;
use crate::object::{Change, Object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: Name,
    pub client_config: ClientConfig,
    pub rules: Vec<Rule>,
    pub failure_policy: Name,
    pub match_policy: Name,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
    pub timeout_seconds: u64,
    pub admission_review_versions: Vec<Name>,
    pub reinvocation_policy: Name,
    #[serde(skip)]
    pub conditions: Arc<Vec<MatchCondition>>,
    /// The kind and the name of the configuration that it is in.
    #[serde(skip)]
    pub configuration: (&'static str, Name),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub operations: Vec<Name>,
    pub api_groups: Vec<Name>,
    pub api_versions: Vec<Name>,
    pub resources: Vec<Name>,
    pub scope: Name,
    /// Only a policy's rule has any.
    pub resource_names: Vec<Name>,
}

impl Webhook {
    pub fn fails_open(&self) -> bool {
        self.failure_policy == "Ignore"
    }

    /// Puts this webhook's name on a refusal, as data.
    pub fn blame(&self, status: Status, call_failed: bool) -> Status {
        let (kind, name) = &self.configuration;
        let mut status = status.due_to(kind, name);
        let refuser = status.refuser.get_or_insert_default();
        refuser.webhook = self.name.to_string();
        refuser.call_failed = call_failed;
        status
    }
}

/// The configurations of one kind, by name. That is the order in which Kubernetes calls them.
#[derive(Default)]
pub struct Configurations(BTreeMap<Name, Vec<Webhook>>);

impl Configurations {
    pub fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.0.values().flatten()
    }

    /// Takes in a change to a configuration of this kind.
    pub fn observe(&mut self, kind: &'static str, change: &Change) {
        if let Some(old) = &change.old {
            self.0.remove(&old.meta.name);
        }
        if let Some(new) = &change.new {
            self.0.insert(new.meta.name.clone(), webhooks_of(kind, new));
        }
    }
}

fn webhooks_of(kind: &'static str, configuration: &Object) -> Vec<Webhook> {
    let Some(value) = configuration.value_or_log() else { return Vec::new() };
    let mut webhooks = Vec::new();
    for entry in value["webhooks"].items() {
        let compile = |condition: &serde_json::Value| MatchCondition::compile(condition["expression"].str());
        match Webhook::deserialize(entry) {
            Ok(webhook) => webhooks.push(Webhook {
                conditions: Arc::new(entry["matchConditions"].items().iter().map(compile).collect()),
                configuration: (kind, configuration.meta.name.clone()),
                ..webhook
            }),
            Err(error) => tracing::error!(name = %configuration.meta.name, %error, "a webhook cannot be read"),
        }
    }
    webhooks
}
