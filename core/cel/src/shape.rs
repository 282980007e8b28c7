//! What expressions need to know of a schema: how it types values, how large they can be, and how its fields are named.

use std::borrow::Cow;

use serde_json::Value;

use crate::syntax::RESERVED_WORDS;

/// One node of a schema. By default it declares nothing.
pub trait Shape: Sync {
    /// The OpenAPI type, or `int-or-string`, or `dyn` for any JSON. It is empty where the schema leaves the type open,
    /// and an expression then cannot name the value.
    fn kind(&self) -> &str {
        ""
    }

    /// The OpenAPI format, which can make a string a timestamp, a duration or bytes.
    fn format(&self) -> &str {
        ""
    }

    fn is_nullable(&self) -> bool {
        false
    }

    /// The shape of a list's items.
    fn items(&self) -> Option<&dyn Shape> {
        None
    }

    /// The shape of a map's values. An object with fixed fields has none.
    fn values(&self) -> Option<&dyn Shape> {
        None
    }

    /// The shape of one of an object's fixed fields.
    fn field(&self, _name: &str) -> Option<&dyn Shape> {
        None
    }

    fn list_type(&self) -> ListType<'_> {
        ListType::Atomic
    }

    /// The `maxLength`, `maxItems` or `maxProperties`, whichever fits the type.
    fn limit(&self) -> Option<i64> {
        None
    }

    /// The values of the `enum`.
    fn allowed(&self) -> &[Value] {
        &[]
    }

    /// The fields that a request must spell out: those that are required and have no default.
    fn mandatory_fields(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// A list's `x-kubernetes-list-type`, which decides what `==` and `+` do with it.
#[derive(Clone, Copy)]
pub enum ListType<'a> {
    Atomic,
    Set,
    /// The items are told apart by these fields.
    Map(&'a [String]),
}

/// Kubernetes' limit on the bytes of a request. Where a schema sets no limit, estimates assume that one value fills it.
const MAX_REQUEST_BYTES: u64 = 3 << 20;

/// The most elements that a value can have, as the estimate of cost counts them. Objects and numbers count as empty.
pub fn max_size(shape: &dyn Shape) -> Option<u64> {
    // What remains between a value's quotes or brackets.
    const ROOM: u64 = MAX_REQUEST_BYTES - 2;
    let limit = shape.limit().map(|limit| limit.max(0).unsigned_abs());
    // `maxLength` counts characters, of up to four bytes each.
    let text_limit = limit.map(|limit| limit.saturating_mul(4));
    let longest_allowed = || shape.allowed().iter().map(|value| value.as_str().map_or(0, str::len) as u64).max();
    Some(match (shape.kind(), shape.format()) {
        ("int-or-string", _) => text_limit.unwrap_or(ROOM),
        ("string", "byte") => limit.unwrap_or(ROOM),
        ("string", "duration" | "date-time") => 32,
        ("string", "date") => 12,
        ("string", _) => text_limit.or_else(longest_allowed).unwrap_or(ROOM),
        // An item needs a comma. An entry also needs a colon, and a key of two characters in quotes.
        ("array", _) => limit.unwrap_or(ROOM / (min_json_bytes(shape.items()?)? + 1)),
        ("object", _) => match shape.values() {
            Some(values) => limit.unwrap_or(ROOM / (min_json_bytes(values)? + 6)),
            None => 0,
        },
        ("", _) => return None,
        _ => 0,
    })
}

/// How many values of a shape fit into one request.
pub fn max_occurrences(shape: &dyn Shape) -> u64 {
    MAX_REQUEST_BYTES / (min_json_bytes(shape).unwrap_or(1) + 1)
}

/// The length of the shortest JSON of a shape, if it has a type.
fn min_json_bytes(shape: &dyn Shape) -> Option<u64> {
    Some(match (shape.kind(), shape.format()) {
        ("boolean", _) => 4,
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        ("string", _) => 2,
        ("array", _) => min_json_bytes(shape.items()?).and(Some(2))?,
        ("object", _) => match shape.values() {
            Some(values) => min_json_bytes(values).and(Some(2))?,
            None => {
                // A field needs two quotes, a colon and a comma.
                let field_bytes = |name: &str| Some(name.len() as u64 + min_json_bytes(shape.field(name)?)? + 4);
                2 + shape.mandatory_fields().into_iter().filter_map(field_bytes).sum::<u64>()
            }
        },
        ("", _) => return None,
        _ => 1,
    })
}

/// The parts of a field's name that an expression cannot spell, and the words that stand for them between underscores.
const ESCAPES: [(&str, &str); 4] = [("__", "underscores"), (".", "dot"), ("-", "dash"), ("/", "slash")];

/// A field's name as an expression writes it, such as `max__dash__age`. Some names cannot be written at all.
pub fn escape(name: &str) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-/".contains(&byte);
    if name.is_empty() || name.starts_with(|first: char| first.is_ascii_digit()) || !name.bytes().all(is_allowed) {
        return None;
    }
    if RESERVED_WORDS.contains(&name) {
        return Some(format!("__{name}__"));
    }
    Some(ESCAPES.iter().fold(name.to_owned(), |name, (plain, word)| name.replace(plain, &format!("__{word}__"))))
}

/// The name of the field that an expression means. It means none if it has an escape that does not exist.
pub fn unescape(written: &str) -> Option<Cow<'_, str>> {
    if !written.contains("__") {
        return Some(written.into());
    }
    let mut name = String::new();
    let mut rest = written;
    while let Some(start) = rest.find("__") {
        let inner = &rest[start + 2..];
        let word = inner.split('_').next().unwrap_or_default();
        let Some(after) = inner[word.len()..].strip_prefix("__").filter(|_| !word.is_empty()) else {
            name.push_str(&rest[..=start]);
            rest = &rest[start + 1..];
            continue;
        };
        name.push_str(&rest[..start]);
        match ESCAPES.iter().find(|(_, known)| *known == word) {
            Some((plain, _)) => name.push_str(plain),
            None if RESERVED_WORDS.contains(&word) && written.len() == word.len() + 4 => name.push_str(word),
            None => return None,
        }
        rest = after;
    }
    Some((name + rest).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_and_read_back() {
        for (name, written) in
            [("a_b", "a_b"), ("if", "__if__"), ("a.b/c-d", "a__dot__b__slash__c__dash__d"), ("___", "__underscores___")]
        {
            assert_eq!(escape(name).as_deref(), Some(written));
            assert_eq!(unescape(written).as_deref(), Some(name));
        }
        assert_eq!([escape("1a"), escape("a b"), escape("")], [None, None, None]);
        assert_eq!([unescape("__other__"), unescape("a__if__")], [None, None]);
    }
}
