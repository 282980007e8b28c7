//! The way through a schema as its definition has it, in JSON.

use muster_kinds::check::Field;
use muster_model::Json;

/// How one schema stands in another.
#[derive(Clone, Copy, PartialEq)]
pub enum Role<'a> {
    Property(&'a str),
    /// Under `additionalProperties`.
    Entry,
    Item,
    /// Under `allOf`, `anyOf`, `oneOf` or `not`, with its position there.
    Alternative(&'static str, usize),
}

/// Visits the schemas directly inside this one.
pub fn each_inner<'v>(schema: Field<'v, '_>, mut visit: impl FnMut(Field<'v, '_>, Role<'v>)) {
    if let Some(entry) = schema.some("additionalProperties").filter(|entry| entry.is_object()) {
        visit(entry, Role::Entry);
    }
    let properties = schema.at("properties");
    for (name, _) in properties.value.entries() {
        visit(properties.key(name), Role::Property(name));
    }
    if let Some(negated) = schema.some("not") {
        visit(negated, Role::Alternative("not", 0));
    }
    for junctor in ["allOf", "oneOf", "anyOf"] {
        for (index, alternative) in schema.at(junctor).each().enumerate() {
            visit(alternative, Role::Alternative(junctor, index));
        }
    }
    if let Some(item) = schema.some("items").filter(|item| item.is_object()) {
        visit(item, Role::Item);
    }
}

/// Visits this schema and all that are beneath it.
pub fn each_schema<'v>(schema: Field<'v, '_>, visit: &mut impl FnMut(Field<'v, '_>)) {
    visit(schema);
    each_inner(schema, |inner, _| each_schema(inner, visit));
}
