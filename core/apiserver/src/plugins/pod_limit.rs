//! A bound on Pods, so that a slip in `replicas` cannot take all of a machine's memory.

use muster_model::Status;
use serde_json::Value;

use super::{Admission, Plugin, Reads};

pub struct PodLimit(pub usize);

impl Plugin for PodLimit {
    fn name(&self) -> &'static str {
        "PodLimit"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("pods")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn check_capacity(&self, request: &Admission, pod: &Value, _: Option<&Value>) -> Result<(), Status> {
        if request.cluster.objects.count("pods") >= self.0 {
            let why = format!("the cluster is at its limit of {} Pods, which --max-pods sets", self.0);
            return Err(request.forbid(pod, why));
        }
        Ok(())
    }
}
