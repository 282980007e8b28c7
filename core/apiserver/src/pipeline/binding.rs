//! The `binding` subresource, by which a scheduler gives a Pod its node.

use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::{Parsed, table},
};
use serde_json::{Value, json};

use super::{Outcome, Preparation, partial_update::BINDING};
use crate::{Attributes, Halt, plugins::Operation::Create};

const BINDINGS: GroupName = GroupName { group: "", name: "pods/binding" };
/// The parts of a Binding's metadata that are added to its Pod's.
const COPIED: [&str; 2] = ["annotations", "labels"];

impl Preparation<'_> {
    pub(super) fn bind(&self, mut body: Parsed) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let message =
            table().kind("v1", "Binding").ok_or_else(|| Status::internal("the field table has no Binding"))?;
        if body.value.is_object() {
            body.value.field("metadata").set_default("name", attributes.name.as_str());
        }
        let mut binding = attributes.decode_as(body, "v1", message)?;
        self.mutate(Create, &mut binding, None)?;
        validate_target(attributes, &binding["target"])?;
        self.validate(Create, &binding, None)?;

        let stored = attributes.target(self.cluster)?;
        let copies_metadata = COPIED.iter().any(|copied| binding["metadata"][copied].is_set());
        let needs_whole = copies_metadata || self.tables_read(Create).is_none();
        let partial = if needs_whole { None } else { Some(&*BINDING) };
        let mut pod = self.read_partly(&stored, partial)?;
        if let Some(why) = obstacle(&attributes.name, &pod, &binding["metadata"]) {
            return Err(Status::conflict(BINDINGS, &attributes.name, why).into());
        }
        assign(&mut pod, &binding, attributes);
        Ok(Outcome { reply: attributes.wants_reply().then(created), ..self.save(pod, &stored, partial)? })
    }
}

/// The answer to a binding or an eviction.
pub(super) fn created() -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201})
}

fn assign(pod: &mut Value, binding: &Value, attributes: &Attributes) {
    pod.field("spec").set("nodeName", binding["target"]["name"].clone());
    for copied in COPIED {
        for (key, value) in binding["metadata"][copied].entries() {
            pod.field("metadata").field(copied).set(key, value.clone());
        }
    }
    let scheduled =
        json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": attributes.now});
    let conditions = pod.field("status").list("conditions");
    match conditions.iter_mut().find(|condition| condition["type"] == "PodScheduled") {
        Some(condition) => *condition = scheduled,
        None => conditions.push(scheduled),
    }
}

fn validate_target(attributes: &Attributes, target: &Value) -> Result<(), Status> {
    let mut errors = Errors::default();
    if !matches!(target["kind"].str(), "" | "Node") {
        errors.unsupported(Path::new("target.kind"), &target["kind"], &["Node", "<empty>"]);
    }
    if !target["name"].is_set() {
        errors.required(Path::new("target.name"), "");
    }
    let kind = GroupName { group: "", name: "Binding" };
    if errors.is_empty() { Ok(()) } else { Err(Status::invalid(kind, &attributes.name, &errors)) }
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
