//! Reading and writing JSON objects the way Go treats structs: what is absent reads as zero.

use std::fmt::Write;

use serde_json::{Map, Value};

/// Total accessors for [`Value`]. Read with `value["a"]["b"].str()`; write with `value.field("a").set("b", 1)`,
/// because assigning through an index panics when the value is no object.
pub trait Json {
    fn str(&self) -> &str;
    fn int(&self) -> i64;
    fn is_true(&self) -> bool;
    fn items(&self) -> &[Value];
    fn items_mut(&mut self) -> &mut [Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// Whether this is not `null`, which is also what a missing field reads as.
    fn is_set(&self) -> bool;
    /// The fields of this value, which becomes an empty object if it was no object.
    fn fields_mut(&mut self) -> &mut Map<String, Value>;
    /// The named field, added as an empty object if it was missing.
    fn field(&mut self, name: &str) -> &mut Value;
    /// The named list, added empty if it was missing.
    fn list(&mut self, name: &str) -> &mut Vec<Value>;
    /// Sets a field; `null` removes it.
    fn set(&mut self, name: &str, value: impl Into<Value>);
    /// Sets a field that is missing or `null`.
    fn set_default(&mut self, name: &str, value: impl Into<Value>);
    /// Removes a field and returns it, or `null`.
    fn unset(&mut self, name: &str) -> Value;
}

impl Json for Value {
    fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn int(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self) -> &mut [Value] {
        self.as_array_mut().map_or(&mut [], Vec::as_mut_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn is_set(&self) -> bool {
        !self.is_null()
    }

    fn fields_mut(&mut self) -> &mut Map<String, Value> {
        match self {
            Value::Object(fields) => fields,
            other => {
                *other = Value::Object(Map::new());
                other.fields_mut()
            }
        }
    }

    fn field(&mut self, name: &str) -> &mut Value {
        let fields = self.fields_mut();
        if !fields.contains_key(name) {
            fields.insert(name.to_owned(), Value::Object(Map::new()));
        }
        &mut fields[name]
    }

    fn list(&mut self, name: &str) -> &mut Vec<Value> {
        fn as_list(value: &mut Value) -> &mut Vec<Value> {
            match value {
                Value::Array(items) => items,
                other => {
                    *other = Value::Array(Vec::new());
                    as_list(other)
                }
            }
        }
        as_list(self.field(name))
    }

    fn set(&mut self, name: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => drop(self.unset(name)),
            value => drop(self.fields_mut().insert(name.to_owned(), value)),
        }
    }

    fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        if self[name].is_null() {
            self.set(name, value);
        }
    }

    fn unset(&mut self, name: &str) -> Value {
        self.as_object_mut().and_then(|fields| fields.remove(name)).unwrap_or_default()
    }
}

/// Quotes text as Go's `%q` does, which leaves no control character in it.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])]),
            '\0'..='\x1f' | '\x7f' => drop(write!(quoted, "\\x{:02x}", u32::from(character))),
            _ if is_invisible(character) => drop(write!(quoted, "\\u{:04x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted.push('"');
    quoted
}

/// The same JSON as Go writes it, which also escapes the characters that have a meaning in HTML.
pub fn escape_html(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => drop(write!(escaped, "\\u{:04x}", u32::from(character))),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn is_invisible(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quoting_escapes_what_a_terminal_would_act_on() {
        assert_eq!(quote("a\"b\\\n\x1b[0m\u{202e}ü"), r#""a\"b\\\n\x1b[0m\u202eü""#);
    }

    #[test]
    fn writing_into_a_value_of_the_wrong_shape_replaces_it() {
        let mut value = json!({"a": 3, "b": "text"});
        value.field("a").set("x", 1);
        value.list("b").push(json!(2));
        assert_eq!(value, json!({"a": {"x": 1}, "b": [2]}));
    }
}
