//! Taints and tolerations.

use muster_model::{Name, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    pub key: Name,
    #[serde(default, skip_serializing_if = "Name::is_empty")]
    pub value: Name,
    pub effect: Effect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_added: Option<Time>,
}

impl Taint {
    pub fn new(key: &str, effect: Effect) -> Self {
        Self { key: key.into(), value: Name::default(), effect, time_added: None }
    }

    pub fn is_tolerated_by(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    /// Empty for every key.
    pub key: Name,
    /// `Exists`, or else the values must be equal.
    pub operator: Name,
    pub value: Name,
    /// `None` for every effect.
    pub effect: Option<Effect>,
    pub toleration_seconds: Option<i64>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.effect.is_none_or(|effect| effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

/// The first taint that keeps a new Pod off a node.
pub fn untolerated<'a>(taints: &'a [Taint], tolerations: &[Toleration]) -> Option<&'a Taint> {
    taints.iter().find(|taint| taint.effect != Effect::PreferNoSchedule && !taint.is_tolerated_by(tolerations))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_toleration_must_match_in_all_that_it_names() {
        let taints = [Taint { value: "gpu".into(), ..Taint::new("pool", Effect::NoSchedule) }];
        let cases = [
            (json!({"operator": "Exists"}), true),
            (json!({"key": "pool", "operator": "Exists"}), true),
            (json!({"key": "pool", "value": "gpu", "effect": "NoSchedule"}), true),
            (json!({"key": "pool", "value": "gpu", "effect": "NoExecute"}), false),
            (json!({"key": "pool"}), false),
            (json!({"key": "other", "operator": "Exists"}), false),
        ];
        for (toleration, wanted) in cases {
            let tolerations = [serde_json::from_value(toleration.clone()).unwrap()];
            assert_eq!(untolerated(&taints, &tolerations).is_none(), wanted, "{toleration}");
        }
        assert_eq!(untolerated(&[Taint::new("pool", Effect::PreferNoSchedule)], &[]), None);
    }
}
