//! Writes a value as block-style YAML.

use serde_json::Value;

/// Plain words that YAML 1.1 reads as something other than text.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// The value as one document, laid out as kubectl does.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    node(value, 0, &mut out);
    out
}

/// Writes whole lines. The first one is already indented.
fn node(value: &Value, indent: usize, out: &mut String) {
    let pad = |width: usize, out: &mut String| out.extend(std::iter::repeat_n(' ', width));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (position, (name, value)) in fields.iter().enumerate() {
                pad(if position == 0 { 0 } else { indent }, out);
                text(name, out);
                let (separator, inner) = match value {
                    Value::Object(fields) if !fields.is_empty() => (":\n", indent + 2),
                    Value::Array(items) if !items.is_empty() => (":\n", indent),
                    _ => (": ", 0),
                };
                out.push_str(separator);
                pad(inner, out);
                node(value, inner, out);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                pad(if position == 0 { 0 } else { indent }, out);
                out.push_str("- ");
                node(item, indent + 2, out);
            }
        }
        Value::String(string) => {
            text(string, out);
            out.push('\n');
        }
        other => out.extend([other.to_string().as_str(), "\n"]),
    }
}

fn text(text: &str, out: &mut String) {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "-_./".contains(character))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        out.push_str(text);
    } else {
        // Go's escapes are all YAML's too.
        out.push_str(&muster_model::quote(text));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_is_laid_out_as_kubectl_does() {
        let value = json!({"a": {"b": [{"c": 1, "d": {}}, "e"]}, "f": "yes"});
        assert_eq!(to_yaml(&value), "a:\n  b:\n  - c: 1\n    d: {}\n  - e\nf: \"yes\"\n");
    }

    #[test]
    fn it_reads_back_the_same() {
        let texts = ["", "No", "1e3", "0644", "a: b", "- a", "two\nlines\x1b\u{85}", "~", "ü", "<<"];
        let value = json!({"texts": texts, "": [[1, [2.5]], [], null], "on": {"a b": false}});
        assert_eq!(crate::yaml_to_json(to_yaml(&value).as_bytes()).unwrap(), value);
    }
}
