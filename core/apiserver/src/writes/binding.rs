//! The `binding` subresource, by which a scheduler gives a Pod its node.

use std::sync::LazyLock;

use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::{Parsed, Type, table},
};
use serde_json::{Value, json};

use super::{Attempt, Done, Writer, part::BINDING};

const BINDINGS: GroupName = GroupName { group: "", name: "pods/binding" };
const COPIED: [&str; 2] = ["annotations", "labels"];

impl Writer {
    pub(super) fn bind(&mut self, attempt: &Attempt, mut body: Parsed) -> Result<Done, Status> {
        static MESSAGE: LazyLock<Option<&Type>> = LazyLock::new(|| table().kind("v1", "Binding"));
        let message = MESSAGE.ok_or_else(|| Status::internal("the field table has no Binding"))?;
        if body.value.is_object() {
            body.value.field("metadata").set_default("name", attempt.name.as_str());
        }
        let binding = attempt.decode_as(body, "v1", message)?;
        validate(attempt, &binding["target"])?;
        let stored = attempt.target(&self.cluster)?;
        let part = (!COPIED.iter().any(|copied| binding["metadata"][copied].is_set())).then(|| &*BINDING);
        let mut pod = attempt.read_part(&stored, part);
        if let Some(why) = obstacle(&attempt.name, &pod, &binding["metadata"]) {
            return Err(Status::conflict(BINDINGS, &attempt.name, why));
        }

        pod.field("spec").set("nodeName", binding["target"]["name"].clone());
        for copied in COPIED {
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
        let reply = || json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201});
        Ok(Done { reply: attempt.wants_reply().then(reply), ..self.save(attempt, pod, &stored, part)? })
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

fn obstacle(name: &str, pod: &Value, wanted: &Value) -> Option<String> {
    let metadata = &pod["metadata"];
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
