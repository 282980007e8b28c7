//! `muster why` and `muster tree`.

mod answers;
mod causes;
mod departures;
mod refusals;
mod survey;
mod templates;
mod tree;

use muster_model::Json;
use muster_testkit::objects::{template, with, workload};
use serde_json::{Value, json};

use crate::{harness::eventually, scene::Scene};

fn web(replicas: i64) -> Value {
    workload("Deployment", "web", replicas)
}

/// A patch for a workload, from a patch for its Pods.
fn pods(patch: Value) -> Value {
    json!({"spec": {"template": patch}})
}

/// A patch for a Pod, from one for its container.
fn container(patch: Value) -> Value {
    json!({"spec": {"containers": [with(template("")["spec"]["containers"][0].clone(), patch)]}})
}

fn simulated(effect: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {format!("muster.sim/{effect}"): value}}})
}

/// What `why` must come to say: the cause's kind, how the object at fault starts, and parts of its message and its fix.
struct Expected<'a> {
    kind: &'a str,
    object: &'a str,
    message: &'a str,
    fix: &'a str,
}

impl Expected<'_> {
    fn is_met_by(&self, cause: &Value) -> bool {
        let object = format!("{}/{}", cause["object"]["kind"].str(), cause["object"]["name"].str());
        cause["kind"] == self.kind
            && object.starts_with(self.object)
            && cause["message"].str().contains(self.message)
            && cause["fix"].str().contains(self.fix)
    }
}

impl Scene {
    /// The exit code, and the answer or `null`.
    async fn why(&self, subject: &str) -> (Option<i32>, Value) {
        let ended = self.folder.run(&format!("why {subject} --output json")).await;
        (ended.code, serde_json::from_str(&ended.stdout).unwrap_or_default())
    }

    async fn is_healthy(&self, subject: &str) {
        let verdict = async || {
            let (code, answer) = self.why(subject).await;
            (code, answer["cause"].clone())
        };
        eventually(verdict, (Some(0), Value::Null)).await;
    }

    /// Gives the whole answer.
    async fn blames(&self, subject: &str, kind: &str, object: &str, message: &str, fix: &str) -> Value {
        let (expected, mut last) = (Expected { kind, object, message, fix }, Value::Null);
        let wrong_answer = async || {
            let (code, answer) = self.why(subject).await;
            last = answer;
            (code != Some(1) || !expected.is_met_by(&last["cause"])).then(|| format!("{code:?} {last}"))
        };
        eventually(wrong_answer, None).await;
        last
    }
}
