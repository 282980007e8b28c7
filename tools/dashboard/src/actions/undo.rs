//! Goes back to the revision before the newest, with the write that `kubectl rollout undo` makes.

use muster_catalog::History;
use muster_model::{Json, Status, keys::REVISION};
use muster_proto::PatchType;
use serde_json::{Map, Value, json};

use super::subject::Subject;

/// These annotations belong to no revision, so the Deployment keeps its own.
const BOOKKEEPING: [&str; 6] = [
    REVISION,
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision-history",
    "deprecated.deployment.rollback.to",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// The number of a ReplicaSet or a ControllerRevision.
pub fn revision_of(object: &Value) -> Option<i64> {
    object["revision"].as_i64().or_else(|| object["metadata"]["annotations"][REVISION].str().parse().ok())
}

/// Gives the revision that it went back to.
pub async fn roll_back(subject: &Subject<'_>, history: History) -> Result<i64, Status> {
    let workload = subject.get().await?;
    if workload["spec"]["paused"].is_true() {
        return Err(Status::bad_request("A paused rollout cannot be undone. Run `kubectl rollout resume` first."));
    }
    let resource = match history {
        History::ReplicaSets => "replicasets.apps",
        History::ControllerRevisions => "controllerrevisions.apps",
    };
    let kept = subject.controlled(resource, &workload).await?;
    let mut revisions: Vec<_> = kept.iter().filter_map(|object| Some((revision_of(object)?, object))).collect();
    revisions.sort_by_key(|(number, _)| *number);
    let [.., (number, previous), _] = revisions[..] else {
        return Err(Status::bad_request("There is no earlier revision to go back to."));
    };
    match history {
        History::ReplicaSets => subject.patch("", PatchType::Json, &restoring(&workload, previous)).await?,
        History::ControllerRevisions => subject.patch("", PatchType::Strategic, &previous["data"]).await?,
    }
    Ok(number)
}

fn restoring(deployment: &Value, set: &Value) -> Value {
    let mut template = set["spec"]["template"].clone();
    template.field("metadata").field("labels").unset("pod-template-hash");
    let is_bookkeeping = |(key, _): &(&String, &Value)| BOOKKEEPING.contains(&key.as_str());
    let own = deployment["metadata"]["annotations"].entries().filter(is_bookkeeping);
    let restored = set["metadata"]["annotations"].entries().filter(|entry| !is_bookkeeping(entry));
    let annotations: Map<_, _> = own.chain(restored).map(|(key, value)| (key.clone(), value.clone())).collect();
    json!([
        {"op": "replace", "path": "/spec/template", "value": template},
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
    ])
}
