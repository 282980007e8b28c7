//! Ownership across API versions that name fields differently.
//!
//! A manager's fields are paths in the version that it wrote. Paths cannot be converted, but objects can. So to learn what
//! a write takes from a manager of another version, the object before and after is converted and compared there.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::Name;
use serde_json::Value;

use crate::{
    check::check,
    compare::Difference,
    managers::{Managers, Owned},
    schema::Schema,
    set::FieldSet,
    walk::{fields_of, remove},
    write::Write,
};

/// Converts objects between the versions of one kind.
pub trait Translator {
    /// `None` if the kind has no such version any more.
    fn schema(&self, api_version: &str) -> Option<&dyn Schema>;

    /// After a `None`, the result of the write that asked must be thrown away.
    fn convert(&self, object: &Value, api_version: &str) -> Option<Value>;

    /// Whether a write drops the managers that wrote this version, with all that they own.
    fn forgets(&self, _api_version: &str) -> bool {
        false
    }
}

/// What one write changes, in each version that has a manager.
pub(crate) struct Differences {
    pub own: Difference,
    translated: BTreeMap<Name, Difference>,
}

impl Differences {
    pub fn seen_by(&self, owned: &Owned) -> &Difference {
        self.translated.get(&owned.api_version).unwrap_or(&self.own)
    }
}

impl<'a> Write<'a> {
    /// The schema of a manager's version, if that is another than this write's and objects can be converted to it.
    pub(crate) fn other_schema(&self, api_version: &str) -> Option<&'a dyn Schema> {
        if api_version == self.api_version { None } else { self.translator?.schema(api_version) }
    }

    pub(crate) fn drop_forgotten(&self, managers: &mut Managers) {
        if let Some(translator) = self.translator {
            managers.0.retain(|_, owned| !translator.forgets(&owned.api_version));
        }
    }

    /// Checks that an object has the shape of each other version that one of the managers wrote.
    pub(crate) fn check_in_other_versions<'m>(
        &self,
        object: &Value,
        managers: impl Iterator<Item = &'m Owned>,
    ) -> Result<(), String> {
        for api_version in managers.map(|owned| &owned.api_version).collect::<BTreeSet<_>>() {
            if let Some(schema) = self.other_schema(api_version)
                && let Some(converted) = self.convert(object, api_version)
            {
                check(&converted, schema)?;
            }
        }
        Ok(())
    }

    pub(crate) fn differences(&self, old: &Value, new: &Value, managers: &Managers) -> Differences {
        let mut translated = BTreeMap::new();
        for Owned { api_version, .. } in managers.0.values() {
            if !translated.contains_key(api_version)
                && let Some(schema) = self.other_schema(api_version)
                && let Some(old) = self.convert(old, api_version)
                && let Some(new) = self.convert(new, api_version)
            {
                // Kubernetes knows what a write cannot change only in the write's own version.
                translated.insert(api_version.clone(), Write { schema, ignored: &[], ..*self }.difference(&old, &new));
            }
        }
        Differences { own: self.difference(old, new), translated }
    }

    /// Removes what the applier claimed `before` and nobody does now, where some of them wrote another version.
    ///
    /// All that it had is taken out. Then the object goes through each version, where it gets back what is owned there.
    pub(crate) fn pruned_across_versions(
        &self,
        merged: &Value,
        before: &Owned,
        claimed: &FieldSet,
        others: &Managers,
    ) -> Option<Value> {
        let mut owned_in = BTreeMap::from([(self.api_version, claimed.clone())]);
        for other in others.0.values() {
            owned_in.entry(self.version_of(other).0).or_default().add(&other.fields);
        }
        let (home, home_schema) = self.version_of(before);
        let had = before.fields.clone().with_declared_parents(home_schema).without(&FieldSet::of_paths(&["metadata"]));
        let mut whole = self.convert(merged, home)?;
        let mut rest = whole.clone();
        remove(&mut rest, &had, home_schema);

        for (api_version, owned) in owned_in {
            let schema = self.other_schema(api_version).unwrap_or(self.schema);
            let kept = present(&self.convert(&rest, api_version)?, schema).union(&owned.with_declared_parents(schema));
            rest = self.convert(merged, api_version)?;
            let unowned = present(&rest, schema).without(&kept);
            remove(&mut rest, &unowned, schema);
        }
        let gone = present(&whole, home_schema).without(&present(&self.convert(&rest, home)?, home_schema));
        remove(&mut whole, &gone.intersection(&had), home_schema);
        self.convert(&whole, self.api_version)
    }

    /// A version that has left the definition counts as this write's own.
    fn version_of<'b>(&'b self, owned: &'b Owned) -> (&'b str, &'b dyn Schema) {
        match self.other_schema(&owned.api_version) {
            Some(schema) => (&owned.api_version, schema),
            None => (self.api_version, self.schema),
        }
    }

    fn convert(&self, object: &Value, api_version: &str) -> Option<Value> {
        self.translator?.convert(object, api_version)
    }
}

fn present(object: &Value, schema: &dyn Schema) -> FieldSet {
    fields_of(object, schema).with_declared_parents(schema)
}
