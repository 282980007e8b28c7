//! What the tables of all kinds share: common columns, ages, and the placeholders for what is missing.

use muster_model::{Json, Time};
use serde_json::Value;

use crate::Column;

impl Column {
    pub const fn text(name: &'static str, description: &'static str) -> Self {
        Self { name, kind: "string", format: "", description, wide: false }
    }

    pub const fn integer(name: &'static str, description: &'static str) -> Self {
        Self { kind: "integer", ..Self::text(name, description) }
    }

    pub const fn boolean(name: &'static str, description: &'static str) -> Self {
        Self { kind: "boolean", ..Self::text(name, description) }
    }

    /// This column, shown only with `-o wide`.
    #[must_use]
    pub const fn wide(self) -> Self {
        Self { wide: true, ..self }
    }
}

pub const NAME: Column = Column { format: "name", ..Column::text("Name", "The object's name.") };
pub const AGE: Column = Column::text("Age", "How long ago the object was created.");
pub const NAME_AND_AGE: &[Column] = &[NAME, AGE];
pub const NAME_AND_CREATED_AT: &[Column] =
    &[NAME, Column { kind: "date", ..Column::text("Created At", "When the object was created.") }];

/// A row of cells: the object's name, then the given values.
macro_rules! row {
    ($object:expr $(, $cell:expr)* $(,)?) => {
        vec![$crate::table::text(&$object["metadata"]["name"]).into() $(, serde_json::Value::from($cell))*]
    };
}
pub(crate) use row;

pub fn name_and_age(object: &Value, now: Time) -> Vec<Value> {
    row![object, age(object, now)]
}

pub fn name_and_created_at(object: &Value, _now: Time) -> Vec<Value> {
    row![object, object["metadata"]["creationTimestamp"].str()]
}

/// A length of time as `kubectl get` shows an age: two or three significant digits.
pub fn human_duration(seconds: i64) -> String {
    let minutes = seconds / 60;
    let hours = seconds / 3600;
    let days = seconds / 86400;
    let pair = |large: i64, large_unit: char, small: i64, small_unit: char| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match seconds {
        ..-1 => "<invalid>".into(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => pair(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => pair(hours, 'h', minutes % 60, 'm'),
        _ if hours < 48 => format!("{hours}h"),
        _ if days < 8 => pair(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => pair(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}

pub fn time(timestamp: &Value) -> Option<Time> {
    timestamp.as_str()?.parse().ok()
}

/// How long ago a timestamp was.
pub fn since(timestamp: &Value, now: Time) -> String {
    time(timestamp)
        .map_or_else(|| "<unknown>".into(), |then| human_duration((now.micros() - then.micros()) / 1_000_000))
}

/// How long ago an object was created.
pub fn age(object: &Value, now: Time) -> String {
    since(&object["metadata"]["creationTimestamp"], now)
}

pub fn text(value: &Value) -> &str {
    value.str()
}

/// The text, or the placeholder if it is empty.
pub fn or<'a>(text: &'a str, placeholder: &'a str) -> &'a str {
    if text.is_empty() { placeholder } else { text }
}

pub fn or_none(text: &str) -> &str {
    or(text, "<none>")
}

/// A number or a text as it is written, or the placeholder.
pub fn scalar_or(value: &Value, placeholder: &str) -> String {
    match value {
        Value::Null => placeholder.into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn joined<T: AsRef<str>>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    let parts: Vec<T> = parts.into_iter().collect();
    parts.iter().map(T::as_ref).collect::<Vec<_>>().join(separator)
}

/// The first three of `total` parts, and how many more there are.
pub fn first_few<T: AsRef<str>>(parts: impl Iterator<Item = T>, total: usize) -> String {
    let shown = joined(parts.take(3), ",");
    if total > 3 { format!("{shown} + {} more...", total - 3) } else { shown }
}

pub fn texts(list: &Value) -> impl Iterator<Item = &str> + Clone {
    list.items().iter().map(Json::str)
}

/// One field of each item of a list.
pub fn plucked<'a>(list: &'a Value, name: &'a str) -> impl Iterator<Item = &'a str> {
    list.items().iter().map(move |item| item[name].str())
}

/// A map of labels as `a=b,c=d`.
pub fn labels(labels: &Value) -> String {
    or_none(&joined(labels.entries().map(|(key, value)| format!("{key}={}", value.str())), ",")).into()
}

/// The condition of this type, or `null`.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub fn condition_holds(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}

pub fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_set()
}
