//! Times as Go's `time.Parse` reads them, with its errors, for the layouts that Kubernetes uses.
//!
//! Go is both stricter and looser than RFC 3339. It has no leap second and no lower-case `t`, but it takes an hour of one
//! digit, a comma before the fraction, and a zone of up to 24 hours and 60 minutes.

use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::{EPOCH, duration::split_digits};
use crate::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A day, which is read as its start in UTC.
    Date,
    /// A time without a zone, which is read in UTC.
    Local,
    /// What `metav1.Time` and CEL's `timestamp()` take. The fraction of a second is optional, and of any length.
    Rfc3339,
    /// What `metav1.MicroTime` takes. The fraction has six digits.
    Rfc3339Micro,
}

/// An instant to the nanosecond, with the zone that it was written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParsedTime {
    /// Since the start of 1970 in UTC.
    pub seconds: i64,
    pub nanos: u32,
    /// How many seconds the zone is ahead of UTC.
    pub offset: i32,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotATime(String);

/// Why reading stopped.
enum Failure<'a> {
    /// The text from here on does not fit this part of the layout.
    Mismatch(&'a str, &'static str),
    OutOfRange(&'static str),
    ExtraText(&'a str),
}

impl Layout {
    pub fn parse(self, text: &str) -> Result<ParsedTime, NotATime> {
        Reader { rest: text }.time(self).map_err(|failure| {
            let text = quote(text);
            NotATime(match failure {
                Failure::Mismatch(rest, part) => {
                    format!("parsing time {text} as \"{}\": cannot parse {} as \"{part}\"", self.in_go(), quote(rest))
                }
                Failure::OutOfRange(part) => format!("parsing time {text}: {part} out of range"),
                Failure::ExtraText(rest) => format!("parsing time {text}: extra text: {}", quote(rest)),
            })
        })
    }

    fn in_go(self) -> &'static str {
        match self {
            Self::Date => "2006-01-02",
            Self::Local => "2006-01-02T15:04:05",
            Self::Rfc3339 => "2006-01-02T15:04:05Z07:00",
            Self::Rfc3339Micro => "2006-01-02T15:04:05.000000Z07:00",
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn time(&mut self, layout: Layout) -> Result<ParsedTime, Failure<'a>> {
        let year = self.number("2006", 4..=4)?;
        self.literal("-")?;
        let month = within(self.number("01", 2..=2)?, 1..=12, "month")?;
        self.literal("-")?;
        let day = self.number("02", 2..=2)?;

        let mut time = ParsedTime::default();
        if layout != Layout::Date {
            self.literal("T")?;
            time.seconds = self.clock()?.into();
            time.nanos = if layout == Layout::Rfc3339Micro { self.micro_fraction()? } else { self.fraction() };
        }
        if matches!(layout, Layout::Rfc3339 | Layout::Rfc3339Micro) {
            time.offset = self.zone()?;
        }
        if !self.rest.is_empty() {
            return Err(Failure::ExtraText(self.rest));
        }

        let date = Date::new(year as i16, month as i8, day as i8).map_err(|_| Failure::OutOfRange("day"))?;
        time.seconds += date.duration_since(EPOCH.date()).as_secs() - i64::from(time.offset);
        Ok(time)
    }

    /// The seconds since midnight.
    fn clock(&mut self) -> Result<i32, Failure<'a>> {
        let hour = within(self.number("15", 1..=2)?, 0..=23, "hour")?;
        self.literal(":")?;
        let minute = within(self.number("04", 2..=2)?, 0..=59, "minute")?;
        self.literal(":")?;
        let second = within(self.number("05", 2..=2)?, 0..=59, "second")?;
        Ok(hour * 3600 + minute * 60 + second)
    }

    /// The nanoseconds, if there is a fraction. Digits after the ninth are dropped.
    fn fraction(&mut self) -> u32 {
        let (digits, rest) = self.rest.strip_prefix(['.', ',']).map_or(("", ""), split_digits);
        if digits.is_empty() {
            return 0;
        }
        self.rest = rest;
        let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(9);
        padded.fold(0, |nanos, digit| nanos * 10 + u32::from(digit - b'0'))
    }

    fn micro_fraction(&mut self) -> Result<u32, Failure<'a>> {
        let mismatch = || Failure::Mismatch(self.rest, ".000000");
        let after_point = self.rest.strip_prefix(['.', ',']).ok_or_else(mismatch)?;
        let (digits, rest) = after_point.split_at_checked(6).ok_or_else(mismatch)?;
        let micros: u32 = digits.parse().map_err(|_| mismatch())?;
        self.rest = rest;
        Ok(micros * 1000)
    }

    fn zone(&mut self) -> Result<i32, Failure<'a>> {
        if let Some(rest) = self.rest.strip_prefix('Z') {
            self.rest = rest;
            return Ok(0);
        }
        let zone = self.rest;
        let mismatch = |_| Failure::Mismatch(zone, "Z07:00");
        let sign = if zone.starts_with('-') { -1 } else { 1 };
        self.literal(if sign < 0 { "-" } else { "+" }).map_err(mismatch)?;
        let hours = self.number("07", 2..=2).map_err(mismatch)?;
        self.literal(":").map_err(mismatch)?;
        let minutes = self.number("00", 2..=2).map_err(mismatch)?;
        let minutes = within(minutes, 0..=60, "time zone offset minute")?;
        let hours = within(hours, 0..=24, "time zone offset hour")?;
        Ok(sign * (hours * 3600 + minutes * 60))
    }

    fn number(&mut self, part: &'static str, width: RangeInclusive<usize>) -> Result<i32, Failure<'a>> {
        let length = self.rest.bytes().take(*width.end()).take_while(u8::is_ascii_digit).count();
        if !width.contains(&length) {
            return Err(Failure::Mismatch(self.rest, part));
        }
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        Ok(digits.bytes().fold(0, |number, digit| number * 10 + i32::from(digit - b'0')))
    }

    fn literal(&mut self, part: &'static str) -> Result<(), Failure<'a>> {
        self.rest = self.rest.strip_prefix(part).ok_or(Failure::Mismatch(self.rest, part))?;
        Ok(())
    }
}

fn within<'a>(number: i32, range: RangeInclusive<i32>, part: &'static str) -> Result<i32, Failure<'a>> {
    if range.contains(&number) { Ok(number) } else { Err(Failure::OutOfRange(part)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gos_liberties_are_taken() {
        let time = Layout::Rfc3339.parse("1970-01-02T1:00:00,5+24:60").unwrap();
        assert_eq!(time, ParsedTime { seconds: 0, nanos: 500_000_000, offset: 25 * 3600 });
    }

    #[test]
    fn errors_are_in_gos_words() {
        let error = |text| Layout::Rfc3339.parse(text).unwrap_err().to_string();
        assert_eq!(
            error("2020-01-01"),
            r#"parsing time "2020-01-01" as "2006-01-02T15:04:05Z07:00": cannot parse "" as "T""#
        );
        assert_eq!(error("2021-02-29T00:00:00Z"), r#"parsing time "2021-02-29T00:00:00Z": day out of range"#);
        assert_eq!(error("2020-01-01T00:00:00ZZ"), r#"parsing time "2020-01-01T00:00:00ZZ": extra text: "Z""#);
    }
}
