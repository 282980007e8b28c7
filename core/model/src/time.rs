//! Instants and durations as Kubernetes writes them.

use std::{fmt, ops::Add, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MICROS: i64 = 1_000_000;
/// The years 0 to 9999, which is what RFC 3339 can write.
const RANGE: std::ops::RangeInclusive<i64> = -62_167_219_200 * MICROS..=253_402_207_200 * MICROS;

/// How Go's errors name the two forms of a time.
const LAYOUT: &str = "2006-01-02T15:04:05Z07:00";
const MICRO_LAYOUT: &str = "2006-01-02T15:04:05.000000Z07:00";
/// What every time starts with. Each digit here is the highest that its place may hold, so there is no second 60.
const DATE_AND_CLOCK: &str = "9999-19-39T29:59:59";

/// An instant, to the microsecond. It prints and serialises to the second, as `metav1.Time` does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The present. Only shells call this: cores are given the time.
    #[allow(clippy::disallowed_methods, reason = "the one reading of the wall clock")]
    pub fn wall_clock() -> Self {
        Self(jiff::Timestamp::now().as_microsecond())
    }

    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(*RANGE.start(), *RANGE.end()))
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_micros(seconds.saturating_mul(MICROS))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(MICROS)
    }

    /// This instant as it reads back from an object.
    #[must_use]
    pub fn whole_seconds(self) -> Self {
        Self::from_seconds(self.seconds())
    }

    #[must_use]
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self::from_micros(self.0.saturating_add(seconds.saturating_mul(MICROS)))
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).try_into().unwrap_or(0))
    }

    /// As `metav1.MicroTime`.
    pub fn to_micro_string(self) -> String {
        format!("{:.6}", self.timestamp())
    }

    /// Reads a `metav1.MicroTime`, which has exactly six digits after the second.
    pub fn from_micro_str(text: &str) -> Result<Self, NotATime> {
        let refusal = || NotATime { text: text.to_owned(), layout: MICRO_LAYOUT };
        let time = text.parse().map_err(|_| refusal())?;
        let fraction_digits = text.bytes().skip(DATE_AND_CLOCK.len() + 1).take_while(u8::is_ascii_digit).count();
        if fraction_digits == 6 { Ok(time) } else { Err(refusal()) }
    }

    fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(wait.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole_seconds().timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.timestamp())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("parsing time {} as \"{layout}\": not an RFC 3339 time of that form", crate::quote(.text))]
pub struct NotATime {
    text: String,
    layout: &'static str,
}

impl FromStr for Time {
    type Err = NotATime;

    fn from_str(text: &str) -> Result<Self, NotATime> {
        parse_as_go(text).ok_or_else(|| NotATime { text: text.to_owned(), layout: LAYOUT })
    }
}

/// jiff takes leap seconds and many ISO 8601 forms that Go does not, so the form is checked here first.
fn parse_as_go(text: &str) -> Option<Time> {
    /// jiff reads no more of a fraction, and Go ignores the rest.
    const NANOSECONDS: usize = ".123456789".len();
    let (date_and_clock, rest) = text.split_at_checked(DATE_AND_CLOCK.len())?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let is_fraction = match fraction.strip_prefix(['.', ',']) {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_digit()),
        None => fraction.is_empty(),
    };
    let is_zone = zone == "Z" || (!zone.starts_with('Z') && fits(&zone[1..], "29:59") && &zone[1..3] <= "24");
    if !(fits(date_and_clock, DATE_AND_CLOCK) && is_fraction && is_zone) {
        return None;
    }
    let time: jiff::Timestamp = match fraction.get(..NANOSECONDS) {
        Some(kept) => [date_and_clock, kept, zone].concat().parse().ok()?,
        None => text.parse().ok()?,
    };
    Some(Time::from_micros(time.as_microsecond()))
}

/// Whether the text has the form's punctuation, and in place of each digit one that is no higher.
fn fits(text: &str, form: &str) -> bool {
    let fits_place =
        |(byte, highest): (u8, u8)| byte == highest || (highest.is_ascii_digit() && (b'0'..highest).contains(&byte));
    text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits_place)
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::Name::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl From<Time> for serde_json::Value {
    fn from(time: Time) -> Self {
        time.to_string().into()
    }
}

/// A count of seconds from a manifest. Negative counts are no wait at all.
pub fn seconds(count: impl Into<i64>) -> Duration {
    Duration::from_secs(count.into().try_into().unwrap_or(0))
}

/// Reads a duration as Go writes one, such as `1m30s` or `250ms`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let is_go_syntax = text.chars().all(|character| character.is_ascii_digit() || ".hmsunµ".contains(character));
    text.parse::<jiff::SignedDuration>().ok().filter(|_| is_go_syntax)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_in_any_zone_and_print_in_utc() {
        let time: Time = "2020-01-01T01:00:00.25+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2020-01-01T00:00:00Z");
        assert_eq!(time.to_micro_string(), "2020-01-01T00:00:00.250000Z");
    }

    #[test]
    fn what_go_cannot_read_is_no_time() {
        for text in [
            "",
            "2020-01-01",
            "2020-01-01 00:00:00Z",
            "2020-01-01T00:00Z",
            "2020-01-01T00:00:00+01",
            "2016-12-31T23:59:60Z",
            "2016-12-31T23:59:60.5+01:00",
            "2020-02-30T00:00:00Z",
            "2020-01-01T24:00:00Z",
            "2020-01-01T00:00:00.Z",
            "2020-01-01T00:00:00+25:00",
            "2020-01-01T00:00:00+01:00:30",
            "2020-01-01T00:00:00Z[UTC]",
            "2020-01-01T00:00:0éZ",
        ] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_fraction_has_any_length_but_a_micro_time_has_six_digits() {
        let read = |fraction| {
            let text = format!("1970-01-01T00:00:00{fraction}Z");
            (text.parse::<Time>().unwrap().micros(), Time::from_micro_str(&text).is_ok())
        };
        assert_eq!(
            ["", ",5", ".000001", ".1234567891"].map(read),
            [(0, false), (500_000, false), (1, true), (123_456, false)]
        );
    }

    #[test]
    fn arithmetic_stops_at_the_last_printable_year() {
        assert!((Time::default() + Duration::MAX).to_string().starts_with("9999-"));
        assert!(Time::default().plus_seconds(i64::MIN).to_string().starts_with("0000-"));
    }

    #[test]
    fn durations_are_gos() {
        assert_eq!(parse_duration("1m30s"), Some(Duration::from_secs(90)));
        assert_eq!(parse_duration("1.5h"), Some(Duration::from_secs(5400)));
        assert_eq!(parse_duration("250ms"), Some(Duration::from_millis(250)));
        for text in ["", "5", "-1s", "1 hour", "PT1S"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
