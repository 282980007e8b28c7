//! Ratcheting: a value that an update leaves as it was passes, so that a tightened schema spares what was stored before.

use muster_model::Json;
use serde_json::Value;

use super::Schema;

impl Schema {
    /// Whether an update leaves a value as it was, as far as Kubernetes can tell.
    ///
    /// It follows the schema to compare. So the order of a keyed list does not count, and an object with a field that the
    /// schema does not spell out, such as a preserved one, always counts as changed.
    pub(crate) fn is_unchanged(&self, value: &Value, old: &Value) -> bool {
        match (value, old) {
            (Value::Object(fields), Value::Object(old_fields)) => {
                let is_same = |(name, field): (&String, &Value)| match (self.declared_field(name), old_fields.get(name))
                {
                    (Some(schema), Some(old)) => schema.is_unchanged(field, old),
                    _ => false,
                };
                fields.len() == old_fields.len() && fields.iter().all(is_same)
            }
            (Value::Array(items), Value::Array(_)) if self.is_list_of("map") => {
                let is_same = |(item, old): (&Value, Option<&Value>)| match (self.item(), old) {
                    (Some(schema), Some(old)) => schema.is_unchanged(item, old),
                    _ => false,
                };
                items.len() == old.items().len() && self.pair_items(value, Some(old)).into_iter().all(is_same)
            }
            _ => value == old,
        }
    }
}
