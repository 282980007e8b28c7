//! A bound on Pods, so that a slip in `replicas` cannot take all of a machine's memory.

use muster_model::Status;
use serde_json::Value;

use super::Admission;
use crate::writes::{Attempt, Cluster};

pub struct PodLimit(pub usize);

impl Admission for PodLimit {
    fn validate(&self, attempt: &Attempt, pod: &Value, old: Option<&Value>, cluster: &Cluster) -> Result<(), Status> {
        if old.is_none() && attempt.is_for("pods") && cluster.objects.count("pods") >= self.0 {
            let why = format!("the cluster is at its limit of {} Pods, which --max-pods sets", self.0);
            return Err(attempt.forbid(pod, why));
        }
        Ok(())
    }
}
