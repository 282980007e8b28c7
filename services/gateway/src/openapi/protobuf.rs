//! A v2 document as protobuf, which is how kubectl and Helm ask for it.
//!
//! The messages and their field numbers are those of the package `openapi.v2` of Google's gnostic. Each function here
//! writes the message that it is named after. JSON's objects of named entries become lists of name and value.

use muster_model::{Json, schema::table};
use serde_json::Value;

use super::document::Document;

const OPERATIONS: [(usize, &str); 5] = [(2, "get"), (3, "put"), (4, "post"), (5, "delete"), (8, "patch")];
const SCHEMA_TEXTS: [(usize, &str); 5] =
    [(1, "$ref"), (2, "format"), (3, "title"), (4, "description"), (13, "pattern")];
const SCHEMA_NUMBERS: [(usize, &str); 3] = [(6, "multipleOf"), (7, "maximum"), (9, "minimum")];
const SCHEMA_FLAGS: [(usize, &str); 3] = [(8, "exclusiveMaximum"), (10, "exclusiveMinimum"), (16, "uniqueItems")];
const SCHEMA_COUNTS: [(usize, &str); 6] = [
    (11, "maxLength"),
    (12, "minLength"),
    (14, "maxItems"),
    (15, "minItems"),
    (17, "maxProperties"),
    (18, "minProperties"),
];

pub fn encode(document: &Document) -> Vec<u8> {
    let info = Message::default().text(1, Document::TITLE).text(2, table().kubernetes);
    let paths = document.paths.entries().map(|(path, item)| named(path, path_item(&item)));
    let definitions = document.schemas.entries().map(|(name, definition)| named(name, schema(&definition)));
    let mut message = Message::default().text(1, "2.0").message(2, info);
    message = message.message(8, Message::default().messages(2, paths));
    message.message(9, Message::default().messages(1, definitions)).0
}

fn path_item(item: &Value) -> Message {
    let mut message = Message::default();
    for (number, method) in OPERATIONS {
        message = message.messages(number, item.get(method).map(operation));
    }
    message.messages(9, item["parameters"].items().iter().map(parameters_item))
}

fn operation(operation: &Value) -> Message {
    let responses = operation["responses"].entries().map(|(code, entry)| named(code, wrapped(1, response(entry))));
    Message::default()
        .texts(7, &operation["consumes"])
        .messages(8, operation["parameters"].items().iter().map(parameters_item))
        .message(9, Message::default().messages(1, responses))
        .messages(13, extensions(operation))
}

fn response(response: &Value) -> Message {
    Message::default().text(1, response["description"].str()).message(2, wrapped(1, schema(&response["schema"])))
}

fn parameters_item(parameter: &Value) -> Message {
    let name = parameter["name"].str();
    let place = parameter["in"].str();
    let of = parameter["type"].str();
    let is_required = parameter["required"].is_true();
    let outside_body = || Message::default().flag(1, is_required).text(2, place).text(4, name);
    let parameter = match place {
        "body" => {
            let body = Message::default().text(2, name).text(3, place).flag(4, is_required);
            wrapped(1, body.message(5, schema(&parameter["schema"])))
        }
        "query" => wrapped(2, wrapped(3, outside_body().text(6, of).flag(20, true))),
        _ => wrapped(2, wrapped(4, outside_body().text(5, of).flag(19, true))),
    };
    wrapped(1, parameter)
}

fn schema(of: &Value) -> Message {
    let mut message = Message::default();
    for (number, key) in SCHEMA_TEXTS {
        message = message.text(number, of[key].str());
    }
    for (number, key) in SCHEMA_NUMBERS {
        message = message.double(number, of[key].as_f64().unwrap_or_default());
    }
    for (number, key) in SCHEMA_FLAGS {
        message = message.flag(number, of[key].is_true());
    }
    for (number, key) in SCHEMA_COUNTS {
        message = message.integer(number, of[key].int());
    }
    let properties = |all: &Value| {
        Message::default().messages(1, all.entries().map(|(name, property)| named(name, schema(property))))
    };
    message
        .texts(19, &of["required"])
        .messages(20, of["enum"].items().iter().map(any))
        .messages(21, of.get("additionalProperties").map(additional_properties_item))
        .messages(22, of["type"].as_str().map(|name| Message::default().text(1, name)))
        .messages(23, of.get("items").map(|items| wrapped(1, schema(items))))
        .messages(25, of.get("properties").map(properties))
        .messages(31, extensions(of))
}

fn additional_properties_item(item: &Value) -> Message {
    match item {
        // One of a choice of fields is written even when it is zero.
        Value::Bool(is_allowed) => Message::default().key(2, VARINT).varint(u64::from(*is_allowed)),
        _ => wrapped(1, schema(item)),
    }
}

fn extensions(of: &Value) -> impl Iterator<Item = Message> {
    of.entries().filter(|(name, _)| name.starts_with("x-")).map(|(name, value)| named(name, any(value)))
}

/// It holds its value as YAML, which JSON is.
fn any(value: &Value) -> Message {
    Message::default().text(2, &value.to_string())
}

fn named(name: &str, value: Message) -> Message {
    Message::default().text(1, name).message(2, value)
}

/// A message with just one field.
fn wrapped(number: usize, inner: Message) -> Message {
    Message::default().message(number, inner)
}

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;

/// Fields as they go on the wire. As in proto3, a scalar that is zero is left out.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn message(self, number: usize, inner: Self) -> Self {
        self.bytes(number, &inner.0)
    }

    fn messages(self, number: usize, all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(self, |message, inner| message.message(number, inner))
    }

    fn text(self, number: usize, text: &str) -> Self {
        if text.is_empty() { self } else { self.bytes(number, text.as_bytes()) }
    }

    fn texts(self, number: usize, list: &Value) -> Self {
        list.items().iter().fold(self, |message, text| message.bytes(number, text.str().as_bytes()))
    }

    fn flag(self, number: usize, flag: bool) -> Self {
        self.integer(number, flag.into())
    }

    fn integer(self, number: usize, integer: i64) -> Self {
        if integer == 0 { self } else { self.key(number, VARINT).varint(integer.cast_unsigned()) }
    }

    fn double(self, number: usize, double: f64) -> Self {
        if double == 0.0 { self } else { self.key(number, FIXED_64).raw(&double.to_le_bytes()) }
    }

    fn bytes(self, number: usize, bytes: &[u8]) -> Self {
        self.key(number, LENGTH_DELIMITED).varint(bytes.len() as u64).raw(bytes)
    }

    fn key(self, number: usize, wire_type: u64) -> Self {
        self.varint(((number as u64) << 3) | wire_type)
    }

    fn varint(mut self, value: u64) -> Self {
        prost::encoding::encode_varint(value, &mut self.0);
        self
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }
}
