//! Go's JSON escapes the characters that mean something in HTML or JavaScript, and so must a reply: kubectl compares the
//! bytes of a ControllerRevision's data with JSON that it has written itself.

use memchr::{memchr3, memmem};

/// How U+2028 and U+2029 begin in UTF-8.
const SEPARATOR_START: &[u8] = b"\xe2\x80";

/// These characters occur only inside strings, so the JSON need not be parsed. It must not end within a character.
pub fn as_go_does(json: Vec<u8>) -> Vec<u8> {
    let escaped = escape_html(json);
    if memmem::find(&escaped, SEPARATOR_START).is_none() {
        return escaped;
    }
    String::from_utf8_lossy(&escaped).replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029").into_bytes()
}

fn escape_html(json: Vec<u8>) -> Vec<u8> {
    let mut escaped = Vec::new();
    let mut rest = json.as_slice();
    while let Some(at) = memchr3(b'&', b'<', b'>', rest) {
        escaped.reserve(rest.len());
        escaped.extend_from_slice(&rest[..at]);
        escaped.extend_from_slice(match rest[at] {
            b'&' => br"\u0026",
            b'<' => br"\u003c",
            _ => br"\u003e",
        });
        rest = &rest[at + 1..];
    }
    if escaped.is_empty() {
        return json;
    }
    escaped.extend_from_slice(rest);
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_five_characters_are_escaped() {
        let escaped = as_go_does("[\"a && <b>\",\"\u{2028}\u{2029}\u{2026}\\\\<\"]".into());
        let expected = r#"["a \u0026\u0026 \u003cb\u003e","\u2028\u2029…\\\u003c"]"#;
        assert_eq!(String::from_utf8(escaped).unwrap(), expected);
    }
}
