//! Every Pod puts up with a lost node for five minutes, unless it says otherwise.

use muster_model::Json;
use serde_json::{Value, json};

use super::{Admission, Plugin, Reads};
use crate::Halt;

const TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub struct DefaultTolerations;

impl Plugin for DefaultTolerations {
    fn name(&self) -> &'static str {
        "DefaultTolerationSeconds"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.writes("pods")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn mutate(&self, _: &Admission, pod: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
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
