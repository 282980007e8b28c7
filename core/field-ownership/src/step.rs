//! One step of a path to a field, as `fieldsV1` spells it: `f:image`, `k:{"name":"web"}` or `v:"a/b"`.

use std::borrow::Cow;

use muster_model::{Json, Name, quote, schema::encode_untyped};
use serde_json::{Map, Value};

use crate::schema::{Form, Schema, item_of};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(Name);

impl Step {
    pub fn field(name: &str) -> Self {
        Self(["f:", name].into_iter().collect())
    }

    fn with_json(prefix: &str, value: &Value) -> Self {
        let mut text = prefix.as_bytes().to_vec();
        encode_untyped(&with_plain_numbers(value), &mut text);
        Self(String::from_utf8_lossy(&text).into())
    }

    /// Makes steps for the items of a keyed list or a set.
    pub fn for_items(list: &dyn Schema) -> impl Fn(&Value) -> Self {
        let default = |key| item_of(list).declared(key).and_then(Schema::default_value);
        let keys: Vec<_> = list.keys().into_iter().map(|key| (key, default(key))).collect();
        move |item| match list.form() {
            Form::KeyedList => {
                let given = keys.iter().filter_map(|(key, default)| {
                    item.get(key).or(default.as_ref()).map(|value| ((*key).to_owned(), value.clone()))
                });
                Self::with_json("k:", &given.collect::<Map<_, _>>().into())
            }
            _ => Self::with_json("v:", item),
        }
    }

    /// A client may spell a step's JSON in its own way.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_at_checked(2)? {
            ("f:", _) => Some(Self(text.into())),
            (prefix @ ("k:" | "v:" | "i:"), json) => Some(Self::with_json(prefix, &serde_json::from_str(json).ok()?)),
            _ => None,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn field_name(&self) -> Option<&str> {
        self.0.strip_prefix("f:")
    }

    /// Whether this is a keyed item that has none of its keys.
    pub fn is_keyless(&self) -> bool {
        self.0 == "k:{}"
    }

    fn value(&self) -> Value {
        self.0.get(2..).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// As messages show it: `.image`, `[name="web"]` or `[="a/b"]`.
    pub fn shown(&self) -> String {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), quote);
        match self.0.split_at_checked(2) {
            Some(("f:", name)) => format!(".{name}"),
            Some(("k:", _)) => {
                let keys: Vec<_> =
                    self.value().entries().map(|(key, value)| format!("{key}={}", shown(value))).collect();
                format!("[{}]", keys.join(","))
            }
            Some(("v:", _)) => format!("[={}]", shown(&self.value())),
            _ => format!("[{}]", self.value()),
        }
    }

    /// For the order of messages, in which port 80 comes before port 443.
    pub fn first_number(&self) -> Option<i64> {
        self.value().entries().next().and_then(|(_, value)| value.as_i64())
    }
}

/// A key of `2.0` names the same item as one of `2`.
fn with_plain_numbers(key: &Value) -> Cow<'_, Value> {
    match key {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok());
            whole.map_or(Cow::Borrowed(key), |whole| Cow::Owned(whole.into()))
        }
        Value::Object(fields) if fields.values().any(Value::is_f64) => {
            Cow::Owned(fields.iter().map(|(name, field)| (name, with_plain_numbers(field).into_owned())).collect())
        }
        _ => Cow::Borrowed(key),
    }
}
