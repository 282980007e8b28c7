//! Pruning: an object loses the fields that its schema does not have, and the nulls that no field allows.

use muster_model::{field::Path, schema::Unknown};
use serde_json::Value;

use super::Schema;

/// Later unknown fields go unnamed, so that a small request cannot draw a huge reply.
pub(super) const MAX_UNKNOWN: usize = 100;

impl Schema {
    /// Drops unknown fields, and adds their paths to `unknown`.
    pub(crate) fn prune(&self, value: &mut Value, unknown: &mut Unknown) {
        prune(value, Some(self), false, Path::ROOT, unknown);
    }

    /// Drops the fields that are null and may not be. One that has a default stays until the default replaces it.
    pub(crate) fn drop_nulls(&self, value: &mut Value) {
        match (value, self.item()) {
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.drop_nulls(item)),
            (Value::Object(fields), _) => fields.retain(|name, field| {
                let Some(schema) = self.declared_field(name) else { return true };
                schema.drop_nulls(field);
                !field.is_null() || schema.nullable || schema.default.is_some()
            }),
            _ => {}
        }
    }
}

/// Where there is no schema, as beneath `additionalProperties: true`, every field is unknown. A list that preserves unknown
/// fields does so for its items, but a declared field starts afresh.
fn prune(value: &mut Value, schema: Option<&Schema>, is_preserved: bool, at: Path, unknown: &mut Unknown) {
    if is_preserved && schema.is_none() {
        return;
    }
    let preserves = is_preserved || schema.is_some_and(|schema| schema.preserves_unknown == Some(true));
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, schema.and_then(Schema::item), preserves, at.index(index), unknown);
            }
        }
        Value::Object(fields) => fields.retain(|name, field| match schema {
            Some(schema) if schema.is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata") => true,
            Some(schema) if schema.additional_properties.is_some() || schema.properties.contains_key(name) => {
                prune(field, schema.declared_field(name), false, at.child(name), unknown);
                true
            }
            _ => {
                if !preserves && unknown.len() < MAX_UNKNOWN {
                    unknown.push(at.child(name).to_string());
                }
                preserves
            }
        }),
        _ => {}
    }
}
