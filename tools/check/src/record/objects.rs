//! The objects of a run, their changes, and who made those.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use muster_gateway::Written;
use muster_model::{Json, Revision, schema};
use muster_proto::{Delta, Effect};
use serde::Serialize;
use serde_json::Value;

use super::{OperatorWrites, Recording};
use crate::{
    fields::{FieldChange, Fields, ObjectId, diff, flatten},
    ignore::{ignores_field, ignores_object},
    scenario::Phase,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Operator,
    /// The user, by way of a step or of its deletion.
    Step,
    /// The check itself, as when it touches an object.
    Check,
    Kubernetes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Happening {
    Created,
    Changed,
    Deleted,
}

pub struct Change {
    pub at: Duration,
    pub revision: Revision,
    pub uid: String,
    pub object: ObjectId,
    pub happening: Happening,
    /// A deletion has none.
    pub fields: Vec<FieldChange>,
    /// It is not if all that it changes is ignored.
    pub is_relevant: bool,
}

/// An object that has changed in the run.
#[derive(Clone)]
pub struct Tracked {
    pub id: ObjectId,
    pub is_built_in: bool,
    pub generation: i64,
    /// The UIDs of its owners.
    pub owners: Vec<String>,
    /// Its fields before the run, if it was there.
    pub original: Option<Arc<Fields>>,
    /// Its latest fields, which are its last ones if it is gone.
    pub fields: Arc<Fields>,
    pub is_gone: bool,
    /// The phase in which it was created, unless it is an original.
    pub created_in: Option<Phase>,
    /// Whether a step has it.
    pub is_of_step: bool,
    revision: Revision,
}

impl Tracked {
    fn of(delta: &Delta) -> Self {
        let object: Value = serde_json::from_slice(&delta.json).unwrap_or_default();
        let metadata = &object["metadata"];
        Self {
            id: ObjectId::of(&object),
            is_built_in: schema::table().kind(object["apiVersion"].str(), object["kind"].str()).is_some(),
            generation: metadata["generation"].int(),
            owners: metadata["ownerReferences"].items().iter().map(|owner| owner["uid"].str().into()).collect(),
            original: None,
            is_gone: false,
            created_in: None,
            is_of_step: false,
            revision: delta.revision,
            fields: Arc::new(flatten(object)),
        }
    }

    pub fn text(&self, field: &str) -> &str {
        self.fields.get(field).map_or("", Json::str)
    }

    /// Its ID, with a star for the part of its name that the server has generated.
    pub fn general_id(&self) -> ObjectId {
        let prefix = self.text("metadata.generateName");
        // A StatefulSet's Pods have a `generateName` that is not used.
        let is_generated = !prefix.is_empty() && self.id.name.strip_prefix(prefix).is_none_or(|rest| rest.len() >= 5);
        let name = if is_generated { format!("{prefix}*") } else { self.id.name.clone() };
        ObjectId { name, ..self.id.clone() }
    }
}

/// The changed objects at one moment, each with what the operator had done to it, by UID.
pub struct Snapshot(pub BTreeMap<String, (Tracked, OperatorWrites)>);

impl Recording {
    pub(super) fn take_in(&mut self, delta: Delta) {
        if self.followed == 0 {
            self.originals.insert(delta.uid.clone(), delta);
            return;
        }
        let known = self.objects.get(&delta.uid).map(|known| known.revision);
        let known = known.or_else(|| Some(self.originals.get(&delta.uid)?.revision));
        // A stream that starts afresh repeats what is known.
        if known.is_some_and(|known| known >= delta.revision) {
            return;
        }
        let old = self.objects.remove(&delta.uid).or_else(|| {
            let original = Tracked::of(self.originals.get(&delta.uid)?);
            self.secrets.learn_from(&original.id, &original.fields);
            Some(Tracked { original: Some(original.fields.clone()), ..original })
        });
        let (new, happening, fields) = match old {
            None if delta.json.is_empty() => return,
            None => {
                let new = Tracked { created_in: Some(self.phase), ..Tracked::of(&delta) };
                let fields = diff(&Fields::new(), &new.fields);
                (new, Happening::Created, fields)
            }
            Some(old) if delta.json.is_empty() => {
                (Tracked { is_gone: true, revision: delta.revision, ..old }, Happening::Deleted, Vec::new())
            }
            Some(old) => {
                let new = Tracked { original: old.original, created_in: old.created_in, ..Tracked::of(&delta) };
                let fields = diff(&old.fields, &new.fields);
                (new, Happening::Changed, fields)
            }
        };
        self.secrets.learn_from(&new.id, &new.fields);
        let mut change = Change {
            at: self.now(),
            revision: delta.revision,
            uid: delta.uid.clone(),
            object: new.id.clone(),
            happening,
            fields,
            is_relevant: false,
        };
        change.is_relevant = !ignores_object(&self.ignore, &new.id)
            && (happening != Happening::Changed || self.relevant_fields(&change).next().is_some());
        if change.is_relevant {
            self.relevant.insert(change.revision);
            self.last_change = change.at;
            self.note_activity();
        }
        self.changes.push(change);
        self.objects.insert(delta.uid, new);
    }

    pub fn relevant_fields<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a FieldChange> {
        change.fields.iter().filter(|it| !ignores_field(&self.ignore, &change.object, &it.field))
    }

    pub(super) fn live_uids(&self) -> impl Iterator<Item = &String> {
        self.originals.keys().chain(self.objects.keys()).filter(|uid| self.exists(uid))
    }

    pub fn exists(&self, uid: &str) -> bool {
        self.objects.get(uid).map_or_else(|| self.originals.contains_key(uid), |object| !object.is_gone)
    }

    pub fn credit(&mut self, written: &Written, author: Author) {
        match written.effect {
            Effect::Unchanged => {}
            Effect::Removed => drop(self.removers.insert(written.uid.clone(), author)),
            Effect::Created | Effect::Updated => drop(self.authors.insert(written.revision, author)),
        }
    }

    pub fn author_of(&self, change: &Change) -> Author {
        let remover = self.removers.get(&change.uid).filter(|_| change.happening == Happening::Deleted);
        match remover.or(self.authors.get(&change.revision)) {
            Some(author) => *author,
            None if self.was_deleted_with_collection(change) => Author::Operator,
            None => Author::Kubernetes,
        }
    }

    /// The revision of the change that a write made, if it was one change.
    pub fn revision_of(&self, written: &Written) -> Option<Revision> {
        match written.effect {
            Effect::Removed => self.objects.get(&written.uid).map(|object| object.revision),
            _ => Some(written.revision),
        }
    }

    /// The relevant changes that the operator has made since a time.
    pub fn operator_changes(&self, since: Duration) -> impl Iterator<Item = &Change> {
        let recent = &self.changes[self.changes.partition_point(|change| change.at < since)..];
        recent.iter().filter(|change| change.is_relevant && self.author_of(change) == Author::Operator)
    }

    /// The object of a change, named as it would be in any run.
    pub fn general_id(&self, change: &Change) -> ObjectId {
        self.objects.get(&change.uid).map_or_else(|| change.object.clone(), Tracked::general_id)
    }

    /// It lacks the objects that are ignored.
    pub fn snapshot(&self) -> Snapshot {
        let kept = self.objects.iter().filter(|(_, object)| !ignores_object(&self.ignore, &object.id));
        let with_writes = |(uid, object): (&String, &Tracked)| {
            (uid.clone(), (object.clone(), self.operator_writes.get(uid).copied().unwrap_or_default()))
        };
        let mut objects: BTreeMap<_, _> = kept.map(with_writes).collect();
        for change in self.changes.iter().filter(|change| self.authors.get(&change.revision) == Some(&Author::Step)) {
            objects.entry(change.uid.clone()).and_modify(|(object, _)| object.is_of_step = true);
        }
        Snapshot(objects)
    }
}

#[cfg(test)]
impl Recording {
    /// A run in which the operator has created these objects.
    pub fn of_created(objects: impl Iterator<Item = Value>) -> Self {
        let mut recording = Self::new(Vec::new(), crate::secrets::Secrets::default());
        recording.followed = 1;
        for (object, revision) in objects.zip(2..) {
            let uid = format!("uid-{revision}");
            let writes = OperatorWrites { wrote: true, created: true, ..OperatorWrites::default() };
            recording.operator_writes.insert(uid.clone(), writes);
            recording.take_in(Delta { uid, revision, json: object.to_string().into(), source: 0 });
        }
        recording
    }
}
