//! The `conditions` of a status.

use muster_model::{Name, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: Name,
    /// `True`, `False` or `Unknown`.
    pub status: Name,
    #[serde(skip_serializing_if = "Name::is_empty")]
    pub reason: Name,
    #[serde(skip_serializing_if = "Name::is_empty")]
    pub message: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    // Each kind has at most one of the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_probe_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_heartbeat_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub fn new(kind: &str, holds: bool, now: Time) -> Self {
        Self {
            kind: kind.into(),
            status: Name::new_static(if holds { "True" } else { "False" }),
            last_transition_time: Some(now.whole_seconds()),
            ..Self::default()
        }
    }

    #[must_use]
    pub fn because(self, reason: &str, message: impl AsRef<str>) -> Self {
        Self { reason: reason.into(), message: message.as_ref().into(), ..self }
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions(pub Vec<Condition>);

impl Conditions {
    pub fn get(&self, kind: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.kind == kind)
    }

    pub fn is_true(&self, kind: &str) -> bool {
        self.get(kind).is_some_and(Condition::is_true)
    }

    /// Adds the condition, or replaces the one of its type in place. Its transition time moves only with its status.
    pub fn set(&mut self, mut condition: Condition) {
        let Some(old) = self.0.iter_mut().find(|old| old.kind == condition.kind) else {
            return self.0.push(condition);
        };
        if old.status == condition.status {
            condition.last_transition_time = old.last_transition_time;
        }
        *old = condition;
    }

    pub fn remove(&mut self, kind: &str) {
        self.0.retain(|condition| condition.kind != kind);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
