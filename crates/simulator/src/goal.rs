//! The state that the cluster must reach once faults and users stop.

use muster_model::Json;
use serde_json::Value;

use crate::{
    actor::NODES,
    invariants::{Verdict, require},
    mirror::{Mirror, Object},
};

pub fn check(cluster: &Mirror) -> Verdict {
    cluster
        .all()
        .try_for_each(|object| check_object(object, cluster).map_err(|why| format!("{} {why}", object.title())))
}

fn check_object(object: &Value, cluster: &Mirror) -> Verdict {
    // A claim rightly waits for the Pods that use it, which may be strays that stay for ever, and its owner for it.
    let owns_a_claim =
        || cluster.of_kind("PersistentVolumeClaim").any(|claim| claim.owners().any(|owner| owner == object.uid()));
    let may_linger = matches!(object["kind"].str(), "PersistentVolumeClaim" | "PersistentVolume") || owns_a_claim();
    require(!object.is_deleting() || may_linger, || "is still being deleted".into())?;
    if object.is_deleting() {
        return Ok(());
    }
    require(object.owners().all(|owner| cluster.get(owner).is_some()), || "has an owner that is gone".into())?;
    let pods = |owner| cluster.controlled_by(owner, "Pod").filter(|pod| !pod.is_finished_pod());
    let (replicas, status) = (object["spec"]["replicas"].int(), &object["status"]);
    match object["kind"].str() {
        "Node" => require(object.holds("Ready") && !object["spec"]["taints"].is_set(), || "has not recovered".into()),
        "ReplicaSet" | "ReplicationController" => {
            has_ready(object, pods(object).collect(), replicas, "availableReplicas")
        }
        "Deployment" => {
            let all = cluster.controlled_by(object, "ReplicaSet").flat_map(pods);
            has_ready(object, all.collect(), replicas, "availableReplicas")?;
            require(status["updatedReplicas"].int() == replicas && object.holds("Available"), || {
                "has not rolled out".into()
            })
        }
        // Like Kubernetes', it waits for ever on a stranger that holds one of its names.
        "StatefulSet"
            if cluster
                .of_kind("Pod")
                .any(|pod| pod.name().starts_with(object.name()) && pod.controller() != Some(object.uid())) =>
        {
            Ok(())
        }
        "StatefulSet" => has_ready(object, pods(object).collect(), replicas, "availableReplicas")
            .and(runs_template(object, pods(object))),
        "DaemonSet" => has_ready(object, pods(object).collect(), NODES.indexes.end.into(), "numberAvailable")
            .and(runs_template(object, pods(object))),
        "Job" => {
            let is_complete = object.holds("Complete") && status["succeeded"] == object["spec"]["completions"];
            require((is_complete || object.holds("Failed")) && pods(object).count() == 0, || {
                format!("has not finished: {status}")
            })
        }
        "Pod" => require(!object["metadata"]["finalizers"].is_set() || !object.is_finished_pod(), || {
            "is still tracked".into()
        }),
        "Service" if object["spec"]["selector"].is_set() => {
            let selected = cluster
                .of_kind("Pod")
                .filter(|pod| pod["metadata"]["labels"]["app"] == object["spec"]["selector"]["app"]);
            let listed: usize =
                cluster.controlled_by(object, "EndpointSlice").map(|slice| slice["endpoints"].items().len()).sum();
            require(selected.filter(|pod| !pod.is_finished_pod()).count() == listed, || {
                format!("lists {listed} endpoints")
            })
        }
        _ => Ok(()),
    }
}

fn has_ready(owner: &Value, pods: Vec<&Value>, wanted: i64, reported: &str) -> Verdict {
    let (status, ready) = (&owner["status"], pods.iter().filter(|pod| pod.holds("Ready")).count());
    require([pods.len(), ready] == [wanted as usize; 2], || {
        format!("has {} Pods, {ready} of them ready, and wants {wanted}", pods.len())
    })?;
    require(status[reported].int() == wanted && status["observedGeneration"] == owner["metadata"]["generation"], || {
        format!("reports {status}")
    })
}

fn runs_template<'a>(owner: &Value, mut pods: impl Iterator<Item = &'a Value>) -> Verdict {
    let image = |spec: &Value| spec["containers"][0]["image"].clone();
    require(pods.all(|pod| image(&pod["spec"]) == image(&owner["spec"]["template"]["spec"])), || {
        "has an outdated Pod".into()
    })
}
