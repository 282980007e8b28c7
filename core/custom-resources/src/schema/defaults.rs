//! Defaulting: a field that is missing, or null where that is not allowed, gets its schema's `default`.

use muster_model::Json;
use serde_json::Value;

use super::Schema;

/// Each item of a long list can draw a large default, so defaulting stops here. The object is too large by then.
const MAX_DEFAULTED_VALUES: usize = 1 << 20;

impl Schema {
    pub(crate) fn set_defaults(&self, value: &mut Value) {
        self.default_within(value, &mut { MAX_DEFAULTED_VALUES });
    }

    fn default_within(&self, value: &mut Value, room: &mut usize) {
        if let Some(default) = self.default.as_ref().filter(|_| value.is_null() && !self.nullable) {
            *value = take_copy(default, room);
        }
        if let Some(item) = self.item() {
            value.items_mut().iter_mut().for_each(|value| item.default_within(value, room));
        }
        let Value::Object(fields) = value else { return };
        for (name, default) in
            self.properties.iter().filter_map(|(name, schema)| Some((name, schema.default.as_ref()?)))
        {
            if !fields.contains_key(name) && *room > 0 {
                fields.insert(name.clone(), take_copy(default, room));
            }
        }
        for (name, field) in fields {
            if let Some(schema) = self.declared_field(name) {
                schema.default_within(field, room);
            }
        }
    }
}

fn take_copy(default: &Value, room: &mut usize) -> Value {
    fn size(value: &Value) -> usize {
        let parts = value.items().iter().chain(value.entries().map(|(_, entry)| entry));
        1 + value.str().len() / 8 + parts.map(size).sum::<usize>()
    }
    if *room == 0 {
        return Value::Null;
    }
    *room = room.saturating_sub(size(default));
    default.clone()
}
