//! Keeps the values of Secrets out of reports and traces, wherever they turn up.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::quote;
use serde_json::Value;

use crate::fields::{Fields, ObjectId};

const HIDDEN: &str = "<secret>";
/// A shorter value, such as `true` or `5432`, is hidden only in its Secret. Elsewhere it would blank out common words.
const SHORTEST_HIDDEN_EVERYWHERE: usize = 5;
/// A file's shorter lines, such as `server:`, give nothing away.
const SHORTEST_HIDDEN_LINE: usize = 16;
const LONGEST_SHOWN: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// The longest come first, so that no value is left half hidden by one that it contains.
    values: BTreeSet<(std::cmp::Reverse<usize>, String)>,
}

fn is_secret(object: &ObjectId, field: &str) -> bool {
    object.is("", "Secret") && (field.starts_with("data") || field.starts_with("stringData"))
}

impl Secrets {
    pub fn learn_from(&mut self, object: &ObjectId, fields: &Fields) {
        let values = fields.iter().filter(|(field, _)| is_secret(object, field));
        values.filter_map(|(_, value)| value.as_str()).for_each(|value| self.learn(value));
    }

    pub fn learn(&mut self, value: &str) {
        if value.trim().len() < SHORTEST_HIDDEN_EVERYWHERE {
            return;
        }
        let quoted = Value::from(value).to_string();
        let forms = [value.trim(), &BASE64_STANDARD.encode(value), &quoted[1..quoted.len() - 1]];
        // The operator's output is kept line by line.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_HIDDEN_LINE);
        for form in forms.into_iter().chain(lines) {
            self.values.insert((std::cmp::Reverse(form.len()), form.into()));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.values.extend(other.values.iter().cloned());
    }

    pub fn hide_in(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (_, value) in &self.values {
            if text.contains(value) {
                text = text.replace(value, HIDDEN);
            }
        }
        text
    }

    /// A field's value as people read it. A long one is cut short.
    pub fn show(&self, object: &ObjectId, field: &str, value: &Value) -> String {
        let text = match value {
            _ if is_secret(object, field) => return HIDDEN.into(),
            Value::String(text) => quote(&self.hide_in(text)),
            other => self.hide_in(&other.to_string()),
        };
        match text.char_indices().nth(LONGEST_SHOWN) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fields::flatten;

    #[test]
    fn a_value_is_hidden_in_its_secret_and_in_any_text() {
        let object = json!({"apiVersion": "v1", "kind": "Secret", "data": {"password": "aHVudGVyMg==", "pin": "MQ=="}});
        let id = ObjectId::of(&object);
        let mut secrets = Secrets::default();
        secrets.learn_from(&id, &flatten(object));
        assert_eq!(secrets.show(&id, "data.pin", &"1".into()), HIDDEN);
        assert_eq!(secrets.hide_in("1: db://me:hunter2@db, aHVudGVyMg=="), "1: db://me:<secret>@db, <secret>");
    }
}
