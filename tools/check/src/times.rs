//! Finds times, such as `2026-01-02T03:04:05.678Z`, within any text.

use muster_model::Time;

const SHAPE: &[u8] = b"0000-00-00T00:00:00";

/// The text before the first time, that time up to its seconds, and the text after all of it.
fn split_at_time(text: &str) -> Option<(&str, &str, &str)> {
    let has_shape = |bytes: &[u8]| {
        SHAPE.iter().zip(bytes).all(|(shape, byte)| match shape {
            b'0' => byte.is_ascii_digit(),
            b'T' => b"T ".contains(byte),
            _ => shape == byte,
        })
    };
    let (before, rest) = text.split_at(text.as_bytes().windows(SHAPE.len()).position(has_shape)?);
    let (time, rest) = rest.split_at(SHAPE.len());
    Some((before, time, rest.trim_start_matches(|it: char| it.is_ascii_digit() || ".:+-Z".contains(it))))
}

/// The text with `<time>` in place of each time.
pub fn without_times(mut text: &str) -> String {
    let mut replaced = String::new();
    while let Some((before, _, after)) = split_at_time(text) {
        replaced.push_str(before);
        replaced.push_str("<time>");
        text = after;
    }
    replaced + text
}

/// Each time in whole seconds, taken to be in UTC.
pub fn times_in(mut text: &str) -> Vec<Time> {
    let mut times = Vec::new();
    while let Some((_, time, after)) = split_at_time(text) {
        times.extend(Time::from_micro_str(&format!("{}.000000Z", time.replace(' ', "T"))));
        text = after;
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_found_within_other_text() {
        let text = r#"{"started":"1970-01-01T00:00:01.5Z","delayed":"1970-01-01 00:01:01","é":"1970-13-01T00:00:00"}"#;
        assert_eq!(times_in(text), [1, 61].map(Time::from_seconds));
        assert_eq!(without_times(text), r#"{"started":"<time>","delayed":"<time>","é":"<time>"}"#);
    }
}
