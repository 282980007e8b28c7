//! Random changes to an object that keep every value of its field's type.

use fastrand::Rng;
use muster_model::{
    Json,
    schema::{Field, Shape, Type, ValueType, Wrapper, table},
};
use serde_json::{Map, Value, json};

const TEXTS: [&str; 10] = ["", "a", "web", "True", "0-2", "50%", "10.0.0.1", "é\"\\\n", "Always", "example.com/a"];
const TIMES: [&str; 5] = [
    "2026-01-01T00:00:00Z",
    "0001-01-01T00:00:00Z",
    "0000-01-01T00:00:00+01:00",
    "1969-12-31T23:59:59.5Z",
    "9999-12-31T23:59:59-01:00",
];
const QUANTITIES: [&str; 6] = ["0", "1", "-1", "1n", "1e30", "8Ei"];
/// How many levels of nested fields a new value may have.
const DEPTH: usize = 3;

/// Sets one field anywhere in the object, whether it was there or not.
pub fn mutate(object: &mut Value, rng: &mut Rng) {
    let message = table().kind(object["apiVersion"].str(), object["kind"].str()).unwrap();
    let mut places = Vec::new();
    find_places(object, message, "", &mut places);
    // A Pod's spec has so many fields that it would crowd out the rest of a workload.
    if rng.bool() {
        places.retain(|(pointer, _)| !pointer.contains("/template/") && !pointer.starts_with("/metadata"));
    }
    let (pointer, field) = rng.choice(places).unwrap();
    object.pointer_mut(&pointer).unwrap().set(field.name, value_of(field, DEPTH, rng));
}

/// Lists each field that the structures in a value can have, with the JSON pointer to its structure.
fn find_places(value: &Value, message: &'static Type, pointer: &str, places: &mut Vec<(String, &'static Field)>) {
    if !value.is_object() {
        return;
    }
    for field in &message.fields {
        if !pointer.is_empty() || !["apiVersion", "kind"].contains(&field.name) {
            places.push((pointer.to_owned(), field));
        }
        let Some(inner) = field.struct_type() else { continue };
        let (value, pointer) = (&value[field.name], format!("{pointer}/{}", field.name));
        if field.shape == Shape::Single {
            find_places(value, inner, &pointer, places);
        }
        for (index, item) in value.items().iter().enumerate() {
            find_places(item, inner, &format!("{pointer}/{index}"), places);
        }
    }
}

fn value_of(field: &Field, depth: usize, rng: &mut Rng) -> Value {
    if rng.u8(..10) == 0 {
        return Value::Null;
    }
    match field.shape {
        Shape::Single => element_of(field, depth, rng),
        Shape::List => (0..rng.usize(..3)).map(|_| element_of(field, depth, rng)).collect(),
        Shape::Map => json!({rng.choice(["cpu", "storage", "app"]).unwrap(): element_of(field, depth, rng)}),
    }
}

fn element_of(field: &Field, depth: usize, rng: &mut Rng) -> Value {
    match field.value_type() {
        ValueType::String if !field.allowed.is_empty() && rng.u8(..4) > 0 => json!(rng.choice(&field.allowed)),
        ValueType::String => json!(rng.choice(TEXTS)),
        ValueType::Bytes => json!(rng.choice(["", "YQ=="])),
        ValueType::Bool => json!(rng.bool()),
        ValueType::Int32 | ValueType::Double => json!(rng.choice([i32::MIN, -1, 0, 1, 2, i32::MAX])),
        ValueType::Int64 => json!(rng.choice([i64::MIN, -1, 0, 1, i64::MAX])),
        ValueType::Message(message) => match message.wrapper {
            Some(Wrapper::Time | Wrapper::MicroTime) => json!(rng.choice(TIMES)),
            Some(Wrapper::Quantity) => json!(rng.choice(QUANTITIES)),
            Some(_) => any_json(rng),
            None => structure(message, depth, rng),
        },
    }
}

/// It is empty, or has its required fields and a few others.
fn structure(message: &Type, depth: usize, rng: &mut Rng) -> Value {
    let mut fields = Map::new();
    if depth > 0 && rng.u8(..4) > 0 {
        for field in &message.fields {
            if field.required || rng.usize(..message.fields.len() + 1) < 2 {
                fields.insert(field.name.into(), value_of(field, depth - 1, rng));
            }
        }
    }
    fields.into()
}

pub fn any_json(rng: &mut Rng) -> Value {
    let values =
        [json!(null), json!(-1), json!(1.5), json!(u64::MAX), json!("50%"), json!("web"), json!([1]), json!({})];
    let value = rng.choice(values).unwrap();
    let wrapped = [json!({"replicas": value}), json!({"spec": value}), json!({"spec": {"template": value}})];
    if rng.bool() { value } else { rng.choice(wrapped).unwrap() }
}
