//! Deletion: at once, or by a mark while finalizers or a grace period hold the object.

use std::sync::Arc;

use muster_custom_resources::note_deletion;
use muster_model::{Details, FOREGROUND_FINALIZER, Json, Meta, Name, ORPHAN_FINALIZER, Time, keys::CLEANUP_FINALIZER};
use muster_proto::{Effect, Propagation};
use serde_json::{Value, json};

use super::{Outcome, Preparation, partial_update::POD_DELETION};
use crate::{
    Attributes, Halt,
    object::Object,
    plugins::Operation::Delete,
    registry::{DEFINITIONS, Resource},
};

/// Whether a finalizer keeps the object from going.
pub fn is_held(resource: &Resource, object: &Value) -> bool {
    object["metadata"]["finalizers"].is_set()
        || (resource.table == "namespaces" && object["spec"]["finalizers"].is_set())
}

impl Preparation<'_> {
    pub(super) fn delete(&self) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let stored = attributes.target(self.cluster)?;
        let meta = &stored.meta;
        let asked = attributes.delete_options.asked_grace();
        if let Some(running) = meta.deletion_grace_period_seconds.filter(|&seconds| seconds > 0)
            && asked.is_none_or(|asked| asked >= running)
        {
            return Ok(Outcome::unchanged(stored));
        }
        // Kubernetes reads the object in the request's version, so a conversion that fails stops a client's deletion.
        let needs_conversion = attributes.resource.needs_webhook_for(&stored) && !attributes.caller.is_the_store();
        if needs_conversion || self.is_handled(Delete) {
            let old = self.read(&stored)?;
            self.mutate(Delete, &mut Value::Null, Some(&old))?;
            self.validate(Delete, &Value::Null, Some(&old))?;
        }

        let mut finalizers = finalizers_after(attributes, meta, attributes.delete_options.propagation);
        if attributes.is_for(DEFINITIONS) && !meta.is_deleting() && !meta.has_finalizer(CLEANUP_FINALIZER) {
            finalizers.push(Name::new_static(CLEANUP_FINALIZER));
        }
        // A Pod is marked first, even with no grace period, and a namespace is held by its spec.
        let is_released = meta.is_deleting() && asked.unwrap_or(0) == 0;
        let needs_mark = attributes.is_for("namespaces") || (attributes.is_for("pods") && !is_released);
        if finalizers.is_empty() && !needs_mark {
            return Ok(self.remove(Outcome::unchanged(stored)));
        }
        self.mark_for_deletion(&stored, &finalizers)
    }

    fn mark_for_deletion(&self, stored: &Arc<Object>, finalizers: &[Name]) -> Result<Outcome, Halt> {
        let attributes = self.attributes;
        let is_pod = attributes.is_for("pods");
        let partial = (is_pod && !self.is_handled(Delete)).then(|| &*POD_DELETION);
        // Only metadata changes, so a custom object stays in the version that it is stored in and needs no webhook.
        let mut object = match partial {
            Some(_) => self.read_partly(stored, partial)?,
            None => attributes.resource.load(stored)?,
        };
        let grace = if is_pod { attributes.delete_options.grace_of_pod(&object) } else { 0 };
        let metadata = object.field("metadata");
        metadata.set("finalizers", (!finalizers.is_empty()).then(|| json!(finalizers)));
        if attributes.is_for(DEFINITIONS) && !stored.meta.is_deleting() {
            metadata.set("deletionTimestamp", attributes.now);
            note_deletion(&mut object, attributes.now);
        } else {
            mark(metadata, &stored.meta, grace, attributes.now);
        }
        if attributes.is_for("namespaces") {
            object.field("metadata").unset("deletionGracePeriodSeconds");
            object.field("status").set("phase", "Terminating");
        }

        let stays = grace > 0 || is_held(&attributes.resource, &object);
        let mut marked = self.save(object, stored, partial)?;
        marked.edit.own_writes.extend(self.departure_event(&stored.meta, "Deleted", &attributes.field_manager));
        Ok(if stays { marked } else { self.remove(marked) })
    }

    fn remove(&self, mut outcome: Outcome) -> Outcome {
        let resource = &self.attributes.resource;
        outcome.edit.removes = true;
        outcome.effect = Effect::Removed;
        if self.attributes.wants_reply() && !resource.rules().returns_deleted_object() {
            let meta = &outcome.edit.object.meta;
            let details = Details {
                name: meta.name.to_string(),
                uid: meta.uid.to_string(),
                group: resource.api.group.clone(),
                kind: resource.api.plural.clone(),
                ..Details::default()
            };
            outcome.reply = Some(
                json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details}),
            );
        }
        outcome
    }
}

/// The object's finalizers, with the one that tells the garbage collector what to do with its dependents.
fn finalizers_after(attributes: &Attributes, meta: &Meta, propagation: Propagation) -> Vec<Name> {
    let table = attributes.resource.table.as_str();
    let wanted = match propagation {
        _ if table == "events" => return meta.finalizers.to_vec(),
        Propagation::Orphan => Some(ORPHAN_FINALIZER),
        Propagation::Foreground => Some(FOREGROUND_FINALIZER),
        Propagation::Background => None,
        Propagation::Default => {
            if table == "jobs.batch" {
                attributes.warn(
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

fn mark(metadata: &mut Value, meta: &Meta, grace: i64, now: Time) {
    let began = meta.deletion_timestamp.map(|end| end.plus_seconds(-meta.deletion_grace_period_seconds.unwrap_or(0)));
    if began.is_none() && meta.generation > 0 {
        metadata.set("generation", meta.generation.saturating_add(1));
    }
    metadata.set("deletionTimestamp", began.unwrap_or(now).plus_seconds(grace));
    metadata.set("deletionGracePeriodSeconds", grace);
}
