//! `metadata.managedFields`, read and written.

use std::collections::BTreeMap;

use muster_model::{Json, Name, Time};
use serde_json::{Value, json};

use crate::{set::FieldSet, versions::Differences};

/// Past this many, the oldest managers that did not apply are merged into [`ANCIENT_CHANGES`].
const MAX_UPDATERS: usize = 10;
const ANCIENT_CHANGES: &str = "ancient-changes";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Apply,
    /// One manager's updates through different API versions are kept apart.
    Update {
        api_version: Name,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Manager {
    pub name: Name,
    pub operation: Operation,
    pub subresource: Name,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Owned {
    pub api_version: Name,
    /// When the manager last changed a value.
    pub time: Option<Time>,
    pub fields: FieldSet,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managers(pub BTreeMap<Manager, Owned>);

pub fn entries(object: &Value) -> &[Value] {
    object["metadata"]["managedFields"].items()
}

impl Managers {
    /// The object's managers; none if any entry is malformed.
    pub fn of(object: &Value) -> Self {
        Self(entries(object).iter().map(decode).collect::<Option<_>>().unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes the managers that own anything into the object.
    pub fn store_in(&self, object: &mut Value) {
        let mut owners: Vec<_> = self.0.iter().filter(|(_, owned)| !owned.fields.is_empty()).collect();
        owners.sort_by_key(|(manager, owned)| (manager.operation != Operation::Apply, owned.time));
        let entries: Vec<_> = owners.into_iter().map(encode).collect();
        object.field("metadata").set("managedFields", if entries.is_empty() { Value::Null } else { entries.into() });
    }

    /// Each manager loses the fields that a write has changed or removed.
    pub(crate) fn give_up(&mut self, differences: &Differences) {
        self.0.retain(|_, owned| {
            let difference = differences.seen_by(owned);
            owned.fields.remove(&difference.changed);
            owned.fields.remove(&difference.removed);
            !owned.fields.is_empty()
        });
    }

    /// Keeps a stream of one-off managers from growing the object without end.
    pub fn merge_oldest_updaters(&mut self) {
        let updaters = self.0.iter().filter(|(manager, _)| manager.operation != Operation::Apply);
        let mut updaters: Vec<_> = updaters.map(|(manager, owned)| (owned.time, manager.clone())).collect();
        updaters.sort();
        let mut count = updaters.len();
        let mut oldest_by_version = BTreeMap::new();
        for (time, manager) in updaters {
            let oldest = oldest_by_version.entry(manager.operation.clone()).or_insert_with(|| manager.clone());
            if count <= MAX_UPDATERS || *oldest == manager {
                continue;
            }
            let ancient = Manager { name: ANCIENT_CHANGES.into(), subresource: Name::default(), ..manager.clone() };
            let next = self.0.remove(&manager).unwrap_or_default();
            let earlier = self.0.remove(&ancient).or_else(|| self.0.remove(oldest)).unwrap_or_default();
            self.0.insert(ancient, Owned { time, fields: earlier.fields.union(&next.fields), ..next });
            count -= 1;
        }
    }
}

fn decode(entry: &Value) -> Option<(Manager, Owned)> {
    let api_version = Name::from(entry["apiVersion"].str());
    let operation = match entry["operation"].str() {
        _ if api_version.is_empty() || entry["fieldsType"] != "FieldsV1" => return None,
        "Apply" => Operation::Apply,
        "Update" => Operation::Update { api_version: api_version.clone() },
        _ => return None,
    };
    let manager =
        Manager { name: entry["manager"].str().into(), operation, subresource: entry["subresource"].str().into() };
    let fields = FieldSet::from_fields_v1(&entry["fieldsV1"])?;
    Some((manager, Owned { api_version, time: entry["time"].str().parse().ok(), fields }))
}

fn encode((manager, owned): (&Manager, &Owned)) -> Value {
    let operation = if manager.operation == Operation::Apply { "Apply" } else { "Update" };
    let mut entry = json!({"operation": operation, "apiVersion": owned.api_version, "fieldsType": "FieldsV1"});
    entry.set("fieldsV1", owned.fields.to_fields_v1());
    entry.set("time", owned.time);
    for (name, text) in [("manager", &manager.name), ("subresource", &manager.subresource)] {
        entry.set(name, Some(text.as_str()).filter(|text| !text.is_empty()));
    }
    entry
}

/// Takes back the managers' new times if they are all that a write would change, so that it is no write at all.
/// That happens when a manifest says `cpu: 0.5` and the object `500m`.
pub fn keep_times_if_unchanged(object: &mut Value, old: &Value) {
    if entries(object).len() != entries(old).len() || entries(object) == entries(old) {
        return;
    }
    let untimed = |object| {
        let mut managers = Managers::of(object);
        managers.0.values_mut().for_each(|owned| owned.time = None);
        managers
    };
    if untimed(object) != untimed(old) {
        return;
    }
    let timed = object.field("metadata").unset("managedFields");
    object.field("metadata").set("managedFields", entries(old));
    if object != old {
        object.field("metadata").set("managedFields", timed);
    }
}
