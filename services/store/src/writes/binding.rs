//! The `binding` subresource, by which a scheduler gives a Pod its node.

use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::{Parsed, table},
};
use serde_json::{Value, json};

use super::{Attempt, Done, Writer};

const BINDINGS: GroupName = GroupName { group: "", name: "pods/binding" };

impl Writer {
    pub(super) fn bind(&mut self, attempt: &Attempt, mut body: Parsed) -> Result<Done, Status> {
        let message =
            table().kind("v1", "Binding").ok_or_else(|| Status::internal("the field table has no Binding"))?;
        if body.value.is_object() {
            body.value.field("metadata").set_default("name", attempt.name.as_str());
        }
        let binding = attempt.decode_as(body, "v1", message)?;
        validate(attempt, &binding["target"])?;
        let current = self.current(attempt)?;
        let mut pod = current.value;
        if let Some(why) = obstacle(&pod, &binding["metadata"]) {
            return Err(Status::conflict(BINDINGS, &attempt.name, why));
        }

        pod.field("spec").set("nodeName", binding["target"]["name"].clone());
        for copied in ["annotations", "labels"] {
            for (key, value) in binding["metadata"][copied].entries() {
                pod.field("metadata").field(copied).set(key, value.clone());
            }
        }
        let scheduled =
            json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": attempt.now});
        let conditions = pod.field("status").list("conditions");
        match conditions.iter_mut().find(|condition| condition["type"] == "PodScheduled") {
            Some(condition) => *condition = scheduled,
            None => conditions.push(scheduled),
        }
        let reply = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201});
        Ok(Done { reply: Some(reply), ..self.save(attempt, pod, Some(&current.stored))? })
    }
}

fn validate(attempt: &Attempt, target: &Value) -> Result<(), Status> {
    let mut errors = Errors::default();
    if !matches!(target["kind"].str(), "" | "Node") {
        errors.unsupported(Path::new("target.kind"), &target["kind"], &["Node", "<empty>"]);
    }
    if !target["name"].is_set() {
        errors.required(Path::new("target.name"), "");
    }
    let kind = GroupName { group: "", name: "Binding" };
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(kind, &attempt.name, &errors)) }
}

fn obstacle(pod: &Value, wanted: &Value) -> Option<String> {
    let (metadata, name) = (&pod["metadata"], pod["metadata"]["name"].str());
    let differing =
        ["uid", "resourceVersion"].into_iter().find(|field| wanted[field].is_set() && wanted[field] != metadata[field]);
    if let Some(field) = differing {
        Some(format!(
            "Precondition failed: the binding's {field} is {}, and the Pod's is {}",
            wanted[field], metadata[field]
        ))
    } else if metadata["deletionTimestamp"].is_set() {
        Some(format!("pod {name} is being deleted, cannot be assigned to a host"))
    } else if let Some(node) = pod["spec"]["nodeName"].as_str() {
        Some(format!("pod {name} is already assigned to node {}", quote(node)))
    } else {
        pod["spec"]["schedulingGates"].is_set().then(|| format!("pod {name} has non-empty .spec.schedulingGates"))
    }
}
