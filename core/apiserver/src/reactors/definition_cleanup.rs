//! A deleted CustomResourceDefinition takes its objects along. As in Kubernetes, that needs no controller.
//!
//! The definition stays until its last object has gone. It then stays a little longer for their dependents, because the
//! garbage collector cannot tell that an owner is gone once its kind is unknown.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound::{self, Excluded, Unbounded},
    time::Duration,
};

use muster_model::{Json, Meta, Name, OwnerRef, Time, Uid, keys::CLEANUP_FINALIZER};
use muster_proto::{DeleteRequest, Encoding, write::Request};
use serde_json::json;

use super::{FollowUp, Reactor};
use crate::{
    Cluster, Settings,
    controllers::GARBAGE_COLLECTOR,
    object::{Change, Key, Object},
    registry::{DEFINITIONS, is_built_in},
};

/// The most objects that are deleted at once, and the pause in which other clients' writes then get a turn.
const BURST: usize = 500;
const PAUSE: Duration = Duration::from_millis(1);
/// If no dependent goes for this long, no garbage collector is running, and the definition goes without them.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct DefinitionCleanup {
    /// The definitions that are being deleted, by name.
    stages: BTreeMap<Name, Stage>,
    has_collector: bool,
}

impl DefinitionCleanup {
    pub fn new(settings: &Settings) -> Self {
        Self { stages: BTreeMap::new(), has_collector: settings.controllers.has(GARBAGE_COLLECTOR) }
    }
}

enum Stage {
    /// Nothing can be created any more, so one pass over the objects is enough.
    Deleting {
        from: Bound<Key>,
        due: Time,
    },
    /// Finalizers hold some objects.
    AwaitingObjects,
    AwaitingDependents {
        kind: GroupKind,
        dependents: BTreeSet<Uid>,
        until: Time,
    },
}

struct GroupKind {
    group: String,
    kind: String,
}

impl GroupKind {
    fn defined_by(definition: &Object) -> Self {
        let definition = definition.value_or_log().unwrap_or_default();
        Self {
            group: definition["spec"]["group"].str().into(),
            kind: definition["status"]["acceptedNames"]["kind"].str().into(),
        }
    }

    /// Whether the garbage collector has yet to deal with an object that one of this kind owned.
    fn left_behind(&self, object: &Meta) -> bool {
        let is_of_kind = |owner: &OwnerRef| {
            owner.kind == self.kind && owner.api_version.split_once('/').is_some_and(|(group, _)| group == self.group)
        };
        !object.is_deleting() && object.owner_references.iter().any(is_of_kind)
    }
}

impl Reactor for DefinitionCleanup {
    fn observe(&mut self, change: &Change, _: &Cluster, now: Time) {
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        for stage in self.stages.values_mut() {
            if let Stage::AwaitingDependents { kind, dependents, until } = stage
                && !change.new.as_ref().is_some_and(|new| kind.left_behind(&new.meta))
                && dependents.remove(&object.meta.uid)
            {
                *until = now + PATIENCE;
            }
        }
        if change.table != DEFINITIONS {
            return;
        }
        let meta = &object.meta;
        if change.new.is_some() && meta.is_deleting() && meta.has_finalizer(CLEANUP_FINALIZER) {
            // The change may have brought back a version through which objects can be deleted, so the pass starts again.
            self.stages.insert(meta.name.clone(), Stage::Deleting { from: Unbounded, due: Time::default() });
        } else {
            self.stages.remove(&meta.name);
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        self.stages.retain(|name, stage| {
            let Some(definition) = cluster.objects.get(DEFINITIONS, "", name) else { return false };
            let is_done = is_built_in(name)
                || stage.advance(definition, cluster, now, &mut owed)
                || (!self.has_collector && matches!(stage, Stage::AwaitingDependents { .. }));
            if is_done {
                owed.push(release(definition));
            }
            !is_done
        });
        owed
    }

    fn next_due(&self) -> Option<Time> {
        let due = |stage: &Stage| match stage {
            Stage::Deleting { due, .. } => Some(*due),
            Stage::AwaitingObjects => None,
            Stage::AwaitingDependents { until, .. } => Some(*until),
        };
        self.stages.values().filter_map(due).min()
    }
}

impl Stage {
    /// Goes as far as it can now, and returns whether the definition is free to go.
    fn advance(&mut self, definition: &Object, cluster: &Cluster, now: Time, owed: &mut Vec<FollowUp>) -> bool {
        let table = &definition.meta.name;
        if let Self::Deleting { from, due } = self
            && *due <= now
        {
            let burst: Vec<_> = cluster.objects.range(table, (from.clone(), Unbounded)).take(BURST).collect();
            owed.extend(burst.iter().filter_map(|object| deletion(table, object, cluster)));
            *self = match burst.get(BURST - 1) {
                Some(last) => Self::Deleting { from: Excluded(last.key.clone()), due: now + PAUSE },
                None => Self::AwaitingObjects,
            };
        }
        if matches!(self, Self::AwaitingObjects) && cluster.objects.count(table) == 0 {
            let kind = GroupKind::defined_by(definition);
            let everything = cluster.objects.all().map(|(_, object)| &object.meta);
            let dependents = everything.filter(|meta| kind.left_behind(meta)).map(|meta| meta.uid.clone()).collect();
            *self = Self::AwaitingDependents { kind, dependents, until: now + PATIENCE };
        }
        matches!(self, Self::AwaitingDependents { dependents, until, .. } if dependents.is_empty() || *until <= now)
    }
}

fn deletion(table: &Name, object: &Object, cluster: &Cluster) -> Option<FollowUp> {
    if object.meta.is_deleting() {
        return None;
    }
    let Some(resource) = cluster.registry.of_table(table) else {
        // With no version served nobody could remove a finalizer, so an object that has one waits for a version.
        let is_free = object.meta.finalizers.is_empty();
        return is_free.then(|| FollowUp::Remove { table: table.clone(), key: object.key.clone() });
    };
    Some(FollowUp::Write(Box::new(Request::Delete(DeleteRequest {
        resource: resource.full_name(),
        namespace: object.meta.namespace.to_string(),
        name: object.meta.name.to_string(),
        encoding: Encoding::None.into(),
        ..DeleteRequest::default()
    }))))
}

fn release(definition: &Object) -> FollowUp {
    let others: Vec<_> = definition.meta.finalizers.iter().filter(|name| *name != CLEANUP_FINALIZER).collect();
    FollowUp::merge(DEFINITIONS, definition, "", &json!({"metadata": {"finalizers": others}}))
}
