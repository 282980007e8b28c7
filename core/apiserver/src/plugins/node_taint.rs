//! A new Node is tainted as not ready, so that no Pod is placed on it before its conditions have been looked at.

use muster_model::{Json, keys::NOT_READY_TAINT};
use serde_json::{Value, json};

use super::{Admission, Plugin, Reads};
use crate::Halt;

pub struct TaintNewNodes;

impl Plugin for TaintNewNodes {
    fn name(&self) -> &'static str {
        "TaintNodesByCondition"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("nodes")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn mutate(&self, _: &Admission, node: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        let taints = node.field("spec").list("taints");
        if !taints.iter().any(|taint| taint["key"] == NOT_READY_TAINT && taint["effect"] == "NoSchedule") {
            taints.push(json!({"key": NOT_READY_TAINT, "effect": "NoSchedule"}));
        }
        Ok(())
    }
}
