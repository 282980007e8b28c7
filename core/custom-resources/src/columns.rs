//! A definition's `additionalPrinterColumns`.

use muster_model::{Json, Time, escape_html};
use serde_json::Value;

use crate::{json_path::JsonPath, schema::shown_number};

#[derive(Debug)]
pub struct PrinterColumn {
    pub name: String,
    /// `string`, `integer`, `number`, `boolean` or `date`.
    pub kind: String,
    pub format: String,
    pub description: String,
    pub priority: i32,
    path: JsonPath,
}

impl PrinterColumn {
    /// The columns after the name. A version that gives none has an age.
    /// As in Kubernetes, a column whose path cannot be read is left out, with all that follow it.
    pub(crate) fn of_version(version: &Value) -> Vec<Self> {
        let age = [serde_json::json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})];
        let given = version["additionalPrinterColumns"].items();
        if given.is_empty() { &age } else { given }.iter().map_while(Self::new).collect()
    }

    fn new(column: &Value) -> Option<Self> {
        let path = column["jsonPath"].str();
        let described = || format!("Custom resource definition column (in JSONPath format): {path}");
        Some(Self {
            name: column["name"].str().into(),
            kind: column["type"].str().into(),
            format: column["format"].str().into(),
            description: column["description"].as_str().map_or_else(described, String::from),
            priority: column["priority"].int().try_into().unwrap_or(0),
            path: JsonPath::parse(path)?,
        })
    }

    /// `null` where the object has no value of the column's type.
    pub(crate) fn cell(&self, object: &Value, now: Time) -> Value {
        let Some(found) = self.path.first(object) else { return Value::Null };
        match (self.kind.as_str(), found) {
            ("string", Value::String(_)) | ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) => found.clone(),
            ("string", Value::Null) => "<no value>".into(),
            ("string", Value::Number(number)) => shown_number(number).into(),
            ("string", other) => escape_html(&other.to_string()).into(),
            ("integer", Value::Number(number)) => number.as_i64().or(number.as_f64().map(|real| real as i64)).into(),
            ("date", Value::String(text)) if text.parse::<Time>().is_ok() => muster_kinds::since(found, now).into(),
            ("date", Value::String(_)) => "<invalid>".into(),
            _ => Value::Null,
        }
    }
}
