//! Pruning and defaulting.

use muster_model::{
    Json,
    field::Path,
    schema::{Mismatch, Unknown, conform, table},
};
use serde_json::Value;

use super::Schema;

const MAX_UNKNOWN: usize = 100;
/// Each item of a long list can draw a large default, so defaulting stops here. The object is too large by then.
const MAX_DEFAULTED_VALUES: usize = 1 << 20;

/// What becomes of a null in a field whose type does not allow it.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    Dropped,
    /// Validation then refuses it. Server-side apply leaves a null where it empties an object, and dropping that
    /// would remove an object that the applier asked for.
    Kept,
}

impl Schema {
    /// Drops unknown fields and the nulls that no field allows, and gives `metadata` its usual form.
    pub(crate) fn prune(
        &self,
        value: &mut Value,
        at: Path,
        nulls: Nulls,
        unknown: &mut Unknown,
    ) -> Result<(), Mismatch> {
        self.prune_within(value, at, false, nulls, unknown)
    }

    fn prune_within(
        &self,
        value: &mut Value,
        at: Path,
        is_preserved: bool,
        nulls: Nulls,
        unknown: &mut Unknown,
    ) -> Result<(), Mismatch> {
        let preserves = is_preserved || self.preserves_unknown == Some(true);
        match value {
            Value::Number(number) if number.is_f64() => {
                // Go writes a whole float without its fraction.
                if let Some(whole) = number.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < 9e15) {
                    *value = (whole as i64).into();
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.item().unwrap_or(Self::anything()).prune_within(
                        item,
                        at.index(index),
                        preserves,
                        nulls,
                        unknown,
                    )?;
                }
            }
            Value::Object(fields) => {
                let mut dropped = Vec::new();
                for (name, field) in fields.iter_mut() {
                    let at = at.child(name);
                    match (name.as_str(), self.field(name)) {
                        ("metadata", _) if self.is_resource => conform_metadata(field, at, unknown)?,
                        ("apiVersion" | "kind", _) if self.is_resource => {}
                        (_, Some(schema)) if field.is_null() && !schema.keeps_null(nulls) => dropped.push(name.clone()),
                        (_, Some(schema)) => schema.prune_within(field, at, false, nulls, unknown)?,
                        (_, None) if preserves => Self::anything().prune_within(field, at, true, nulls, unknown)?,
                        (_, None) => {
                            unknown.extend((unknown.len() < MAX_UNKNOWN).then(|| at.to_string()));
                            dropped.push(name.clone());
                        }
                    }
                }
                dropped.iter().for_each(|name| drop(fields.remove(name)));
            }
            _ => {}
        }
        Ok(())
    }

    /// A null that has a default stays until the default replaces it.
    fn keeps_null(&self, nulls: Nulls) -> bool {
        let has_type = !self.kind.is_empty() || self.is_int_or_string;
        (nulls == Nulls::Kept && has_type)
            || self.nullable
            || self.default.is_some()
            || std::ptr::eq(self, Self::anything())
    }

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
            if let Some(schema) = self.field(name) {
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

fn conform_metadata(metadata: &mut Value, at: Path, unknown: &mut Unknown) -> Result<(), Mismatch> {
    let Some(message) = table().named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta") else { return Ok(()) };
    if metadata.is_null() {
        metadata.fields_mut();
    }
    let found = conform(metadata, message)
        .map_err(|mismatch| Mismatch { path: format!("{at}.{}", mismatch.path), ..mismatch })?;
    unknown.extend(found.iter().map(|path| format!("{at}.{path}")).take(MAX_UNKNOWN.saturating_sub(unknown.len())));
    Ok(())
}
