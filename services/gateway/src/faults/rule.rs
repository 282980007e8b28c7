//! A FaultRule, and the count of the writes that it has seen.

use std::time::Duration;

use muster_model::{names::fits, time::parse_duration};
use muster_proto::Action;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::request::{Call, action_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    /// The write is not made, and gets a 500.
    Refuse,
    /// Somebody else changes the object just before the write.
    Conflict,
    /// The write is made, and gets a 504.
    LoseReply,
    /// The write is made, and is answered only when the rule is deleted.
    HoldReply,
    /// Each event of a watch is late.
    Lag,
    /// A watch sends nothing until the rule is deleted, and then ends with a 410.
    Cut,
}

/// The `spec` of a FaultRule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaultRule {
    pub user: String,
    pub fault: Fault,
    #[serde(default)]
    pub r#match: RequestMatch,
    pub nth: Option<u32>,
    pub times: Option<u32>,
    pub delay: Option<String>,
}

/// A part that is empty matches anything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestMatch {
    pub verbs: Vec<String>,
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl FaultRule {
    pub const RESOURCE: &str = "faultrules.muster.sim";

    pub fn to_object(&self, name: &str) -> Value {
        json!({"apiVersion": "muster.sim/v1", "kind": "FaultRule", "metadata": {"name": name}, "spec": self})
    }

    pub(super) fn is_about(&self, subject: &Subject) -> bool {
        let RequestMatch { verbs, resource, namespace, name } = &self.r#match;
        let allows = |pattern: &str, text: &str| pattern.is_empty() || fits(pattern, text);
        let is_about_watches = matches!(self.fault, Fault::Lag | Fault::Cut);
        self.user == subject.user
            && is_about_watches == (subject.action.verb == "watch")
            && (verbs.is_empty() || verbs.contains(&subject.action.verb))
            && allows(resource, &resource_of(&subject.action))
            && allows(namespace, &subject.action.namespace)
            && allows(name, &subject.action.name)
    }

    pub(super) fn delay(&self) -> Duration {
        self.delay.as_deref().and_then(parse_duration).unwrap_or_default()
    }
}

/// The resource as a rule names it, such as `pods`, `deployments.apps` or `websites.example.com/status`.
pub fn resource_of(action: &Action) -> String {
    let dot = if action.group.is_empty() { "" } else { "." };
    let slash = if action.subresource.is_empty() { "" } else { "/" };
    format!("{}{dot}{}{slash}{}", action.resource, action.group, action.subresource)
}

/// A request, as rules see it.
pub struct Subject {
    user: String,
    pub action: Action,
}

impl Subject {
    pub fn of(call: &Call) -> Self {
        Self { user: call.caller.user().name.to_string(), action: action_of(&call.head) }
    }
}

pub struct ActiveRule {
    pub name: String,
    pub spec: FaultRule,
    /// It is cancelled when the rule is deleted.
    pub deleted: CancellationToken,
    count: Mutex<Count>,
}

struct Count {
    /// The matching writes that changed something, and that the rule let through.
    passed: u32,
    hits: u32,
}

impl ActiveRule {
    /// `hits` are those of its status, so that a rule that is used up stays so when the gateway restarts.
    pub fn new(name: String, spec: FaultRule, hits: u32) -> Self {
        Self { name, spec, deleted: CancellationToken::new(), count: Mutex::new(Count { passed: 0, hits }) }
    }

    /// Whether it is the turn of the write at hand to go wrong. If so, that counts as a hit.
    pub fn take_turn(&self) -> bool {
        let mut count = self.count.lock();
        let has_begun = count.hits > 0 || count.passed.saturating_add(1) >= self.spec.nth.unwrap_or(1);
        let is_turn = has_begun && count.hits < self.spec.times.unwrap_or(1);
        count.hits += u32::from(is_turn);
        is_turn
    }

    pub fn hits(&self) -> u32 {
        self.count.lock().hits
    }

    pub fn let_through(&self) {
        let mut count = self.count.lock();
        count.passed = count.passed.saturating_add(1);
    }
}
