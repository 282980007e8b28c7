//! Keeps the values of Secrets out of reports and traces, wherever they turn up.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{escape_html, quote};
use serde_json::Value;

use crate::fields::{Fields, ObjectId};

const HIDDEN: &str = "<secret>";
/// A shorter value, such as `true` or `5432`, is hidden only in its Secret. Elsewhere it would blank out common words.
const SHORTEST_HIDDEN_EVERYWHERE: usize = 5;
const LONGEST_SHOWN: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// The longest come first, so that no value is left half hidden by one that it contains.
    values: BTreeSet<(std::cmp::Reverse<usize>, String)>,
}

fn is_secret(object: &ObjectId, field: &str) -> bool {
    object.is("", "Secret") && (field.starts_with("data") || field.starts_with("stringData"))
}

/// The ways in which programs escape a text when they log it.
fn escaped_forms(value: &str) -> Vec<String> {
    let json = in_json(value);
    let python_json = in_ascii(&json);
    let go_json = escape_html(&json);
    let python_bytes = value.as_bytes().escape_ascii().to_string();
    let url = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let json_forms = [json, python_json, go_json];
    // An annotation such as kubectl's holds JSON, which is escaped again when the object is logged.
    let nested = json_forms.each_ref().map(|form| in_json(form));
    [json_forms.as_slice(), &nested, &[python_bytes, url]].concat()
}

fn in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn in_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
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
        // The operator's output is kept line by line.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_HIDDEN_EVERYWHERE);
        let forms = escaped_forms(value).into_iter().chain([value.trim().into(), BASE64_STANDARD.encode(value)]);
        for form in forms.chain(lines.map(String::from)) {
            self.values.insert((std::cmp::Reverse(form.len()), form));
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

    #[test]
    fn a_value_is_hidden_line_by_line_and_however_it_is_escaped() {
        let mut secrets = Secrets::default();
        secrets.learn("pä<ss>😀");
        secrets.learn("first-line\nsecond-line\n");
        let logged = [
            r"p\u00e4<ss>\ud83d\ude00",
            r"p\\u00e4<ss>\\ud83d\\ude00",
            r"pä\u003css\u003e😀",
            r"p\xc3\xa4<ss>\xf0\x9f\x98\x80",
            "p%C3%A4%3Css%3E%F0%9F%98%80",
            r"first-line\nsecond-line\n",
            "second-line",
        ];
        assert_eq!(logged.map(|text| secrets.hide_in(text)), [HIDDEN; 7]);
    }
}
