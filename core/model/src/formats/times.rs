//! The formats `date-time` and `duration`, and the values that CEL sees in them.

use super::is_space;
use crate::time::{Layout, NotATime, ParsedTime, parse_signed_duration};

const SECOND: i64 = 1_000_000_000;
/// Each unit's abbreviations, what its longer names start with, and its nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs"], "micro", 1_000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3600 * SECOND),
    (&["d"], "day", 24 * 3600 * SECOND),
    (&["w", "wk"], "week", 7 * 24 * 3600 * SECOND),
];

/// The nanoseconds of a text in the format `duration`.
///
/// That is one of Go's durations, or else any text in which a number comes before a unit. Whatever else the text holds is
/// passed over, so `-1.5d` is five days. The sum wraps around, as it does in Go.
pub fn parse_duration(text: &str) -> Option<i64> {
    if let Some(nanos) = parse_signed_duration(text) {
        return Some(nanos);
    }
    let mut total = None;
    let mut rest = text;
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let (digits, after) = split_while(&rest[start..], |character| character.is_ascii_digit());
        let (word, after) =
            split_while(after.trim_start_matches(is_space), |letter| letter.is_ascii_alphabetic() || letter == 'µ');
        rest = after;
        if word.is_empty() {
            continue;
        }
        let count: i64 = digits.parse().ok()?;
        let word = word.to_ascii_lowercase();
        let unit = UNITS.iter().find(|(short, long, _)| short.contains(&word.as_str()) || word.starts_with(long));
        if let Some((_, _, nanos)) = unit {
            total = Some(count.wrapping_mul(*nanos).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !belongs(character)).unwrap_or(text.len()))
}

/// The instant that CEL sees in a `date-time`. This reads other texts than the format's check takes.
pub fn parse_date_time(text: &str) -> Result<ParsedTime, NotATime> {
    if text.is_empty() {
        return Ok(ParsedTime::default());
    }
    Layout::Rfc3339.parse(text).or_else(|_| Layout::Local.parse(text))
}

/// Kubernetes looks no further than a second `T`, and does not check the zone's range.
pub fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let (Some(date), Some(time)) = (parts.next(), parts.next()) else { return false };
    let Some((clock, rest)) = time.split_at_checked("00:00:00".len()) else { return false };
    let is_clock = fits(clock, "00:00:00") && &clock[..2] <= "23" && &clock[3..5] <= "59" && &clock[6..] <= "59";
    is_clock && Layout::Date.parse(date).is_ok() && without_zone(rest).is_some_and(is_fraction)
}

fn without_zone(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_suffix(['Z', 'z']) {
        return Some(rest);
    }
    let (rest, zone) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    (fits(zone, "+00:00") || fits(zone, "-00:00")).then_some(rest)
}

/// Nothing, or digits after any one character: the point is not escaped in Kubernetes' pattern.
fn is_fraction(text: &str) -> bool {
    let digits = text.strip_prefix(|point| point != '\n').unwrap_or_default();
    text.is_empty() || (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the text is the form, with any digit in place of each zero.
fn fits(text: &str, form: &str) -> bool {
    let fits_place = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits_place)
}
