//! Instants and durations as Kubernetes writes them.

mod duration;
mod layout;

use std::{fmt, ops::Add, str::FromStr, time::Duration};

pub use duration::parse_signed_duration;
use jiff::{SignedDuration, civil::DateTime};
pub use layout::{Layout, NotATime, ParsedTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MICROS: i64 = 1_000_000;
/// The years 0 to 9999, which is what RFC 3339 can write.
const RANGE: std::ops::RangeInclusive<i64> = -62_167_219_200 * MICROS..=253_402_300_800 * MICROS - 1;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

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
        format!("{:.6}Z", self.in_utc())
    }

    /// Reads a `metav1.MicroTime`, which has exactly six digits after the second.
    pub fn from_micro_str(text: &str) -> Result<Self, NotATime> {
        Layout::Rfc3339Micro.parse(text).map(Self::from)
    }

    /// A `jiff::Timestamp` would not do here, since its range ends a day before the year 9999 does.
    fn in_utc(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_micros(self.0))
    }
}

impl From<ParsedTime> for Time {
    fn from(time: ParsedTime) -> Self {
        Self::from_micros(time.seconds * MICROS + i64::from(time.nanos / 1000))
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
        write!(f, "{}Z", self.whole_seconds().in_utc())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Z", self.in_utc())
    }
}

impl FromStr for Time {
    type Err = NotATime;

    fn from_str(text: &str) -> Result<Self, NotATime> {
        Layout::Rfc3339.parse(text).map(Self::from)
    }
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

/// Reads a duration as Go writes one, such as `1m30s` or `250ms`, unless it is negative.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let nanos = parse_signed_duration(text)?;
    u64::try_from(nanos).ok().map(Duration::from_nanos)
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
    fn the_first_and_the_last_second_read_back() {
        for text in ["0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
        let last = "9999-12-31T23:59:59.999999Z";
        assert_eq!(Time::from_micro_str(last).unwrap().to_micro_string(), last);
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
