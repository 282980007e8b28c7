//! Deletion: at once, or by a mark while finalizers or a grace period hold the object.

use std::sync::Arc;

use muster_model::{
    Details, FOREGROUND_FINALIZER, Json, Meta, Name, ORPHAN_FINALIZER, Status, Time, keys::CLEANUP_FINALIZER,
};
use muster_proto::{Effect, Propagation};
use serde_json::{Value, json};

use super::{Attempt, Done, Writer, part::POD_DELETION};
use crate::{
    object::Object,
    registry::{DEFINITIONS, Resource},
};

#[derive(Clone, Copy, Default)]
pub struct DeleteOptions {
    pub propagation: Propagation,
    pub grace_seconds: Option<i64>,
}

/// Whether a finalizer keeps the object from going.
pub fn is_held(resource: &Resource, object: &Value) -> bool {
    object["metadata"]["finalizers"].is_set()
        || (resource.table == "namespaces" && object["spec"]["finalizers"].is_set())
}

impl Writer {
    pub(super) fn delete(&mut self, attempt: &Attempt, options: DeleteOptions) -> Result<Done, Status> {
        let (resource, stored) = (&attempt.resource, attempt.target(&self.cluster)?);
        self.admission.iter().try_for_each(|module| module.validate_delete(attempt, &stored, &self.cluster))?;
        let meta = &stored.meta;
        let asked = options.grace_seconds.map(|seconds| if seconds < 0 { 1 } else { seconds });
        if let Some(running) = meta.deletion_grace_period_seconds.filter(|&seconds| seconds > 0)
            && asked.is_none_or(|asked| asked >= running)
        {
            return Ok(Done { effect: Effect::Unchanged, object: stored, reply: None });
        }

        let mut finalizers = finalizers_after(attempt, meta, options.propagation);
        let defines_objects = || match self.cluster.registry.of_table(&meta.name) {
            Some(defined) => defined.served_type().is_none(),
            None => self.cluster.objects.count(&meta.name) > 0,
        };
        if resource.table == DEFINITIONS
            && !meta.is_deleting()
            && !meta.has_finalizer(CLEANUP_FINALIZER)
            && defines_objects()
        {
            finalizers.push(Name::new_static(CLEANUP_FINALIZER));
        }
        let (is_pod, is_namespace) = (resource.table == "pods", resource.table == "namespaces");
        let is_released = meta.is_deleting() && asked.unwrap_or(0) == 0;
        if finalizers.is_empty() && !is_namespace && (!is_pod || is_released) {
            return Ok(self.finish(attempt, stored));
        }

        let part = is_pod.then(|| &*POD_DELETION);
        let mut object = attempt.read_part(&stored, part);
        let grace = if is_pod { grace_of_pod(&object, meta, asked) } else { 0 };
        object.field("metadata").set("finalizers", Some(json!(finalizers)).filter(|_| !finalizers.is_empty()));
        mark(object.field("metadata"), meta, grace, attempt.now);
        if is_namespace {
            object.field("metadata").unset("deletionGracePeriodSeconds");
            object.field("status").set("phase", "Terminating");
        }
        let stays = grace > 0 || is_held(resource, &object);
        self.record_departure(attempt, meta, "Deleted", &attempt.field_manager);
        let marked = self.save(attempt, object, &stored, part)?;
        Ok(if stays { marked } else { self.finish(attempt, marked.object) })
    }

    pub(super) fn remove(&mut self, attempt: &Attempt, object: &Object) {
        if !attempt.dry_run {
            self.commit(&attempt.resource.table, object.key.clone(), None, attempt.now);
        }
    }

    fn finish(&mut self, attempt: &Attempt, object: Arc<Object>) -> Done {
        self.remove(attempt, &object);
        let api = &attempt.resource.api;
        let reply = (!attempt.resource.rules().returns_deleted_object()).then(|| {
            let (name, uid) = (object.meta.name.to_string(), object.meta.uid.to_string());
            let details =
                Details { name, uid, group: api.group.clone(), kind: api.plural.clone(), ..Details::default() };
            json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details})
        });
        Done { effect: Effect::Removed, object, reply }
    }
}

/// The object's finalizers, with the one that tells the garbage collector what to do with its dependents.
fn finalizers_after(attempt: &Attempt, meta: &Meta, propagation: Propagation) -> Vec<Name> {
    let table = attempt.resource.table.as_str();
    let wanted = match propagation {
        _ if table == "events" => return meta.finalizers.to_vec(),
        Propagation::Orphan => Some(ORPHAN_FINALIZER),
        Propagation::Foreground => Some(FOREGROUND_FINALIZER),
        Propagation::Background => None,
        Propagation::Default => {
            if table == "jobs.batch" {
                attempt.warn(
                    "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background \
                     to remove them or set propagationPolicy=Orphan to suppress this warning",
                );
            }
            let orphans_by_default = matches!(table, "jobs.batch" | "replicationcontrollers");
            let present = [ORPHAN_FINALIZER, FOREGROUND_FINALIZER].into_iter().find(|name| meta.has_finalizer(name));
            present.or(orphans_by_default.then_some(ORPHAN_FINALIZER))
        }
    };
    let is_kept = |name: &&Name| {
        Some(name.as_str()) == wanted || ![ORPHAN_FINALIZER, FOREGROUND_FINALIZER].contains(&name.as_str())
    };
    let added = wanted.filter(|name| !meta.has_finalizer(name)).map(Name::new_static);
    meta.finalizers.iter().filter(is_kept).cloned().chain(added).collect()
}

/// A Pod that no node runs has nothing to wait for.
fn grace_of_pod(pod: &Value, meta: &Meta, asked: Option<i64>) -> i64 {
    let is_running =
        pod["spec"]["nodeName"].is_set() && !matches!(pod["status"]["phase"].str(), "Succeeded" | "Failed");
    match meta.deletion_grace_period_seconds {
        Some(running) => running.min(asked.unwrap_or(running)),
        None if is_running => asked.unwrap_or_else(|| pod["spec"]["terminationGracePeriodSeconds"].int()).max(0),
        None => 0,
    }
}

fn mark(metadata: &mut Value, meta: &Meta, grace: i64, now: Time) {
    let began = meta.deletion_timestamp.map(|end| end.plus_seconds(-meta.deletion_grace_period_seconds.unwrap_or(0)));
    if began.is_none() && meta.generation > 0 {
        metadata.set("generation", meta.generation.saturating_add(1));
    }
    metadata.set("deletionTimestamp", began.unwrap_or(now).plus_seconds(grace));
    metadata.set("deletionGracePeriodSeconds", grace);
}
