//! Every Pod puts up with a lost node for five minutes, unless it says otherwise.

use muster_model::{Json, Status};
use serde_json::{Value, json};

use super::Admission;
use crate::writes::{Attempt, Cluster};

const TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub struct DefaultTolerations;

impl Admission for DefaultTolerations {
    fn mutate(&self, attempt: &Attempt, pod: &mut Value, _: Option<&Value>, _: &Cluster) -> Result<(), Status> {
        if !attempt.is_for("pods") {
            return Ok(());
        }
        let tolerations = pod.field("spec").list("tolerations");
        for taint in TAINTS {
            let covers = |given: &Value| {
                ["", taint].contains(&given["key"].str()) && ["", "NoExecute"].contains(&given["effect"].str())
            };
            if !tolerations.iter().any(covers) {
                tolerations
                    .push(json!({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
            }
        }
        Ok(())
    }
}
