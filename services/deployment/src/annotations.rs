//! What a Deployment records on its ReplicaSets.

pub use muster_model::keys::REVISION;
use serde_json::{Map, Value};

use crate::view::{Deployment, ReplicaSet};

/// The revisions that a set had before it was revived.
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
/// The Deployment's `replicas` when the set was last sized. A difference tells a scaling from a rollout.
pub const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
/// The same with the surge, from which a set's share is worked out.
pub const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";

const NOT_INHERITED: [&str; 6] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.deployment.rollback.to",
    REVISION,
    REVISION_HISTORY,
    DESIRED_REPLICAS,
    MAX_REPLICAS,
];
const MAX_HISTORY_LENGTH: usize = 2000;

pub type Annotations = Map<String, Value>;

pub fn of_size(deployment: &Deployment) -> Annotations {
    let counts = [(DESIRED_REPLICAS, deployment.spec.replicas), (MAX_REPLICAS, deployment.max_replicas())];
    counts.into_iter().map(|(key, count)| (key.to_owned(), count.to_string().into())).collect()
}

/// What the set with the current template lacks, to be at this revision. `None` is a set yet to be made.
pub fn missing(deployment: &Deployment, set: Option<&ReplicaSet>, revision: i64) -> Annotations {
    let held = |key: &str| set?.metadata.annotations.get(key);
    let inherited = deployment.metadata.annotations.iter().filter(|(key, _)| !NOT_INHERITED.contains(&key.as_str()));
    let mut missing: Annotations = inherited
        .filter(|(key, value)| held(key) != Some(value))
        .map(|(key, value)| (key.to_string(), value.as_str().into()))
        .collect();
    if set.is_none_or(|set| set.revision() < revision) {
        missing.insert(REVISION.into(), revision.to_string().into());
        if let Some(former) = set.and_then(|set| set.number(REVISION)) {
            missing.insert(REVISION_HISTORY.into(), history_with(held(REVISION_HISTORY), former).into());
        }
    }
    missing
}

fn history_with(earlier: Option<&str>, revision: i64) -> String {
    let whole = format!("{},{revision}", earlier.unwrap_or_default());
    let mut kept = whole.trim_start_matches(',');
    while kept.len() > MAX_HISTORY_LENGTH
        && let Some((_, rest)) = kept.split_once(',')
    {
        kept = rest;
    }
    kept.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_loses_its_oldest_revisions() {
        assert_eq!(history_with(None, 3), "3");
        let history = (1..=1000).fold(String::new(), |history, revision| history_with(Some(&history), revision));
        assert!(history.starts_with("501,502,") && history.ends_with(",999,1000"), "{history}");
    }
}
