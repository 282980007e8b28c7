//! A client's write, and what an ordinary one does to ownership.

use std::sync::LazyLock;

use muster_model::{Json, Time};
use serde_json::Value;

use crate::{
    check::check_written,
    compare::Difference,
    managers::{Manager, Managers, Operation},
    schema::Schema,
    set::FieldSet,
    versions::Translator,
};

/// Fields that say which object this is, or that only the server writes.
static NEVER_OWNED: LazyLock<FieldSet> = LazyLock::new(|| {
    FieldSet::of_paths(&[
        "apiVersion",
        "kind",
        "metadata",
        "metadata.name",
        "metadata.namespace",
        "metadata.creationTimestamp",
        "metadata.selfLink",
        "metadata.uid",
        "metadata.generation",
        "metadata.managedFields",
        "metadata.resourceVersion",
    ])
});

/// Who writes to what. Paths are dotted, such as `metadata.labels`.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub manager: &'a str,
    pub subresource: &'a str,
    pub now: Time,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub schema: &'a dyn Schema,
    /// The object with nothing set. Nobody owns a field just because it is there.
    pub blank: &'a Value,
    /// What this write cannot change, and so cannot own: `status`, say, unless that is the subresource.
    pub ignored: &'a [&'a str],
    /// Where controllers write without recording it. A field there that has no owner is theirs.
    pub controlled: &'a [&'a str],
    /// The part of the cluster that made the object, and did not record it. All fields are then its own.
    pub maker: Option<&'a str>,
    /// With none, a path means the same in every version.
    pub translator: Option<&'a dyn Translator>,
}

/// Whether a client's object has `managedFields: []` or `[{}]`. Ask before the object is conformed.
pub fn asks_to_clear(object: &Value) -> bool {
    match object["metadata"]["managedFields"].as_array().map(Vec::as_slice) {
        Some([]) => true,
        Some([only]) => only.entries().next().is_none(),
        _ => false,
    }
}

impl Write<'_> {
    /// Gives the writer of a new object all its fields, beside any managers that the object brings.
    pub fn create(&self, object: &mut Value) {
        let mut managers = Managers::of(object);
        self.record(self.manager, self.blank, object, &mut managers);
        managers.store_in(object);
    }

    /// Gives the writer the fields in which `object` differs from `live`. Valid `managedFields` in `object` replace
    /// the live ones, except through a subresource. An object that has none stays without until it is applied.
    pub fn update(&self, live: &Value, object: &mut Value) {
        let given = Some(&*object).filter(|_| self.subresource.is_empty()).map(Managers::of);
        let mut managers =
            given.filter(|given| !given.is_empty()).unwrap_or_else(|| self.managers_of(live, self.maker));
        if !managers.is_empty() {
            self.record(self.manager, live, object, &mut managers);
        }
        managers.store_in(object);
    }

    /// The live object's managers. If it has none, `first` owns all of it.
    pub(crate) fn managers_of(&self, live: &Value, first: Option<&str>) -> Managers {
        let mut managers = Managers::of(live);
        for owned in managers.0.values_mut() {
            owned.fields.fit_to(self.other_schema(&owned.api_version).unwrap_or(self.schema));
        }
        if let Some(first) = first.filter(|_| managers.is_empty()) {
            self.record(first, self.blank, live, &mut managers);
        }
        managers
    }

    fn record(&self, name: &str, old: &Value, new: &Value, managers: &mut Managers) {
        self.drop_forgotten(managers);
        // Kubernetes lets such a write through, and forgets who owns what.
        let fits = |object| {
            check_written(object, self.schema).is_ok()
                && self.check_in_other_versions(object, managers.0.values()).is_ok()
        };
        if !fits(old) || !fits(new) {
            return managers.0.clear();
        }
        let differences = self.differences(old, new, managers);
        managers.give_up(&differences);
        let changed = differences.own.changed;
        if !changed.is_empty() {
            let operation = Operation::Update { api_version: self.api_version.into() };
            let manager = Manager { name: name.into(), operation, subresource: self.subresource.into() };
            let owned = managers.0.entry(manager).or_default();
            owned.fields.add(&changed);
            (owned.api_version, owned.time) = (self.api_version.into(), Some(self.now.whole_seconds()));
        }
        managers.merge_oldest_updaters();
    }

    pub(crate) fn difference(&self, old: &Value, new: &Value) -> Difference {
        let Difference { changed, removed } = Difference::between(old, new, self.schema);
        Difference { changed: self.ownable(changed), removed: self.ownable(removed) }
    }

    pub(crate) fn ownable(&self, mut fields: FieldSet) -> FieldSet {
        fields.is_member = false;
        self.ignored.iter().for_each(|path| fields.cut(path));
        fields.without(&NEVER_OWNED)
    }
}
