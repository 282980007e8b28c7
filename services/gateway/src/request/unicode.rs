//! JSON whose text is not valid Unicode. Go reads each bad byte, and each half of a surrogate pair that stands alone, as
//! U+FFFD, so Kubernetes stores such a body. Where it reads JSON as YAML, as in server-side apply, it is stricter.

use std::ops::RangeInclusive;

use bytes::Bytes;
use memchr::{memchr, memmem};

const HIGH_HALVES: RangeInclusive<u16> = 0xd800..=0xdbff;
const LOW_HALVES: RangeInclusive<u16> = 0xdc00..=0xdfff;
const ESCAPE_BYTES: usize = r"\ud800".len();

pub fn repair(json: Bytes) -> Bytes {
    let has_halves = [br"\ud", br"\uD"].into_iter().any(|start| memmem::find(&json, start).is_some());
    if !has_halves && str::from_utf8(&json).is_ok() {
        return json;
    }
    let mut text = Vec::with_capacity(json.len());
    for chunk in json.utf8_chunks() {
        text.extend_from_slice(chunk.valid().as_bytes());
        text.extend("\u{fffd}".repeat(chunk.invalid().len()).bytes());
    }
    replace_lone_halves(&mut text);
    text.into()
}

/// Fails on what Go's YAML parser refuses in well-formed JSON: the escape `\/`, and even whole surrogate pairs.
pub fn check_as_yaml(json: &[u8]) -> Result<(), &'static str> {
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr(b'\\', rest)) {
        at += skipped;
        if json.get(at + 1) == Some(&b'/') {
            return Err("found unknown escape character");
        }
        if escaped_unit(json, at).is_some_and(|unit| HIGH_HALVES.contains(&unit) || LOW_HALVES.contains(&unit)) {
            return Err("found invalid Unicode character escape code");
        }
        at += 2;
    }
    Ok(())
}

fn replace_lone_halves(json: &mut [u8]) {
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr(b'\\', rest)) {
        at += skipped;
        let is_in = |halves: RangeInclusive<u16>, at| escaped_unit(json, at).is_some_and(|unit| halves.contains(&unit));
        if is_in(HIGH_HALVES, at) && is_in(LOW_HALVES, at + ESCAPE_BYTES) {
            at += ESCAPE_BYTES;
        } else if is_in(HIGH_HALVES, at) || is_in(LOW_HALVES, at) {
            json[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
        }
        // Past the escaped character too, which may be another backslash.
        at += 2;
    }
}

/// The number in a `\uXXXX` at this position.
fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bad_byte_and_each_lone_half_is_replaced() {
        for (json, expected) in [
            (&b"\"x\xff\xe2\x80y\""[..], "x\u{fffd}\u{fffd}\u{fffd}y"),
            (br#""\ud800z\uDC00\ud83d\ude00\ud800\u0041\\ud800""#, "\u{fffd}z\u{fffd}\u{1f600}\u{fffd}A\\ud800"),
        ] {
            assert_eq!(serde_json::from_slice::<String>(&repair(json.into())).unwrap(), expected);
        }
        assert_eq!(repair(r"\ud8\".into()), r"\ud8\");
    }
}
