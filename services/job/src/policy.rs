//! `podFailurePolicy` and `successPolicy`.

use muster_controller::null_as_default;
use muster_model::Name;
use serde::Deserialize;

use crate::{indexes::Indexes, pod::Pod, view::Job};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FailurePolicy {
    #[serde(deserialize_with = "null_as_default")]
    rules: Vec<FailureRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Action {
    FailJob,
    FailIndex,
    Ignore,
    Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FailureRule {
    action: Action,
    on_exit_codes: Option<ExitCodes>,
    #[serde(default)]
    on_pod_conditions: Vec<ConditionPattern>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExitCodes {
    container_name: Option<Name>,
    operator: Name,
    #[serde(deserialize_with = "null_as_default")]
    values: Vec<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConditionPattern {
    r#type: Name,
    status: Name,
}

/// What the first rule that matches a failed Pod says, and why it matched.
pub fn judge(job: &Job, pod: &Pod) -> (Action, String) {
    let mut rules = job.spec.pod_failure_policy.iter().flat_map(|policy| &policy.rules).enumerate();
    let matched = rules.find_map(|(place, rule)| {
        Some((rule.action, format!("{} matching {:?} rule at index {place}", rule.evidence(pod)?, rule.action)))
    });
    matched.unwrap_or((Action::Count, String::new()))
}

impl FailureRule {
    fn evidence(&self, pod: &Pod) -> Option<String> {
        let namespace = &pod.metadata.namespace;
        let name = &pod.metadata.name;
        let Some(codes) = &self.on_exit_codes else {
            let holds = |pattern: &&ConditionPattern| {
                pod.status.conditions.get(&pattern.r#type).is_some_and(|found| found.status == pattern.status)
            };
            let pattern = self.on_pod_conditions.iter().find(holds)?;
            return Some(format!("Pod {namespace}/{name} has condition {}", pattern.r#type));
        };
        pod.containers().find_map(|container| {
            let code = container.state.terminated.as_ref()?.exit_code;
            let is_meant = codes.container_name.as_ref().is_none_or(|meant| *meant == container.name);
            (is_meant && code != 0 && codes.values.contains(&code) == (codes.operator == "In")).then(|| {
                format!("Container {} for pod {namespace}/{name} failed with exit code {code}", container.name)
            })
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SuccessPolicy {
    #[serde(deserialize_with = "null_as_default")]
    rules: Vec<SuccessRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SuccessRule {
    succeeded_indexes: Option<Indexes>,
    succeeded_count: Option<usize>,
}

impl SuccessPolicy {
    /// The place of the first rule that these indexes satisfy.
    pub fn met_by(&self, succeeded: &Indexes) -> Option<usize> {
        self.rules.iter().position(|rule| {
            let (found, needed) = match &rule.succeeded_indexes {
                Some(named) => {
                    let in_both = named.count() + succeeded.count() - named.union(succeeded).count();
                    (in_both, rule.succeeded_count.or(Some(named.count())))
                }
                None => (succeeded.count(), rule.succeeded_count),
            };
            found > 0 && needed.is_some_and(|needed| found >= needed)
        })
    }
}
