//! `x-kubernetes-list-type`: the items of a set, and the keys of a keyed list, are unique.

use std::collections::BTreeMap;

use muster_model::{
    Json,
    field::{Errors, Path, Verbatim},
};
use serde_json::Value;

use super::Schema;

impl Schema {
    /// While the stored object has a repeated item in any list, no list is held against its updates.
    pub(crate) fn validate_list_types(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        let has_repeats = |object| {
            let mut found = Errors::default();
            self.find_repeats(object, Path::ROOT, &mut found);
            !found.is_empty()
        };
        if has_repeats(object) && !old.is_some_and(has_repeats) {
            self.find_repeats(object, Path::ROOT, errors);
        }
    }

    fn find_repeats(&self, value: &Value, at: Path, errors: &mut Errors) {
        for (name, field) in value.entries() {
            if let Some(schema) = self.declared_field(name) {
                schema.find_repeats(field, self.path_of(&at, name), errors);
            }
        }
        self.find_repeated_items(value.items(), at, errors);
        if let Some(schema) = self.item() {
            for (index, item) in value.items().iter().enumerate() {
                schema.find_repeats(item, at.index(index), errors);
            }
        }
    }

    fn find_repeated_items(&self, items: &[Value], at: Path, errors: &mut Errors) {
        if self.is_list_of("map")
            && let Some(index) = items.iter().position(|item| item.is_set() && !item.is_object())
        {
            return errors.invalid(at.index(index), &items[index], "must be an object for an array of list-type map");
        }
        let mut counts = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            let Some(identity) = self.identity_of(item) else { return };
            let count = counts.entry(identity.clone()).or_insert(0_usize);
            *count += 1;
            // Each value is named once, however often it is repeated.
            if *count == 2 {
                errors.duplicate(at.index(index), Verbatim(identity));
            }
        }
    }
}
