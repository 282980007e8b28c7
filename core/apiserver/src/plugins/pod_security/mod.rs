//! Pod Security: holds Pods to the standards that their namespace's labels ask for.
//!
//! Only a Pod is ever refused. A workload whose template breaks a standard gets a warning, and so does a namespace that
//! is relabelled over Pods which break its new one. Most namespaces ask for nothing, and their writes pass this by.

mod baseline;
mod existing_pods;
mod labels;
mod restricted;
mod standard;

use labels::{Level, Modes};
use muster_model::{Json, Labels, Name, Status, field::Errors};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::{Cluster, Halt, Subresource, object::Change};

const NAMESPACES: &str = "namespaces";

#[derive(Default)]
pub struct PodSecurity {
    /// The namespaces that enforce or warn of anything.
    guarded: FxHashMap<Name, Modes>,
}

impl Plugin for PodSecurity {
    fn name(&self) -> &'static str {
        "PodSecurity"
    }

    fn handles(&self, request: &Admission) -> bool {
        if request.writes(NAMESPACES) {
            return true;
        }
        let may_change_spec = match request.subresource {
            Subresource::None => template_pointer(&request.resource.table).is_some(),
            other => other == Subresource::EphemeralContainers,
        };
        request.operation != Operation::Delete && may_change_spec && self.guarded.contains_key(&request.namespace)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[NAMESPACES])
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        if request.is_for(NAMESPACES) {
            return validate_namespace(request, object, old);
        }
        let template = template_pointer(&request.resource.table).and_then(|pointer| object.pointer(pointer));
        let Some((modes, template)) = self.guarded.get(&request.namespace).zip(template) else { return Ok(()) };
        if request.resource.table == "pods" {
            // A Pod that is there already can be labelled, or have its finalizers taken off, whatever its spec.
            if old.is_some_and(|old| images(old).eq(images(object))) {
                return Ok(());
            }
            if let Some(complaint) = modes.enforce.complaint(object) {
                let refusal = request.forbid(object, format!("violates {complaint}"));
                return Err(refusal.due_to("Namespace", &request.namespace).depending_on([NAMESPACES]).into());
            }
        }
        if let Some(complaint) = modes.warn.complaint(template) {
            request.warn(format!("would violate {complaint}"));
        }
        Ok(())
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        if change.table != NAMESPACES {
            return;
        }
        if let Some(old) = &change.old {
            self.guarded.remove(&old.meta.name);
        }
        if let Some(new) = &change.new {
            let (modes, _) = Modes::of(&new.meta.labels);
            if modes.enforce.level.max(modes.warn.level) > Level::Privileged {
                self.guarded.insert(new.meta.name.clone(), modes);
            }
        }
    }
}

/// Where the objects in a table have a Pod's metadata and spec, as a JSON pointer.
fn template_pointer(table: &str) -> Option<&'static str> {
    Some(match table {
        "pods" => "",
        "podtemplates" => "/template",
        "cronjobs.batch" => "/spec/jobTemplate/spec/template",
        "replicationcontrollers"
        | "replicasets.apps"
        | "deployments.apps"
        | "statefulsets.apps"
        | "daemonsets.apps"
        | "jobs.batch" => "/spec/template",
        _ => return None,
    })
}

fn images(pod: &Value) -> impl Iterator<Item = &str> {
    standard::containers(pod).map(|container| container["image"].str())
}

fn validate_namespace(request: &Admission, namespace: &Value, old: Option<&Value>) -> Result<(), Halt> {
    let modes_of = |state: &Value| Modes::of(&Labels::deserialize(&state["metadata"]["labels"]).unwrap_or_default());
    let (new, errors) = modes_of(namespace);
    let (old, old_errors) = old.map_or_else(|| (new, Errors::default()), modes_of);
    // Labels that are wrong already do not keep the namespace from being updated.
    if !errors.is_empty() && errors.to_string() != old_errors.to_string() {
        return Err(Status::invalid(request.resource.kind(), namespace["metadata"]["name"].str(), &errors).into());
    }
    let may_be_stricter = new.enforce.level > old.enforce.level || new.enforce.version != old.enforce.version;
    if may_be_stricter && new.enforce.level > Level::Privileged {
        existing_pods::warn(request, new.enforce)?;
    }
    Ok(())
}
