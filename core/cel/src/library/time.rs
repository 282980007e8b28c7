//! Timestamps and durations: their range, their text, and the methods that give their parts.
//!
//! A timestamp keeps the zone that it was written in, which only `string()` shows. The methods work in UTC unless they
//! are given a zone.

use jiff::{
    SignedDuration,
    civil::{self, DateTime},
    tz::TimeZoneDatabase,
};
use muster_model::{quote, time::ParsedTime};

use super::{Arguments, Code, Library};
use crate::{
    Fault,
    types::Type::{self, Duration, Int, Timestamp},
    value::{Outcome, Val},
};

const NANOS: i64 = 1_000_000_000;
/// From the start of the year 1 to the end of 9999.
const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// The calendar repeats after 400 years, weekdays included.
const CYCLE_SECONDS: i64 = 146_097 * 24 * 3600;

pub(super) fn declare(library: &mut Library) {
    let parts: [(&str, Code); 10] = [
        ("getFullYear", |call| part(call, |time| time.year)),
        ("getMonth", |call| part(call, |time| i64::from(time.rest.month()) - 1)),
        ("getDayOfYear", |call| part(call, |time| i64::from(time.rest.day_of_year()) - 1)),
        ("getDayOfMonth", |call| part(call, |time| i64::from(time.rest.day()) - 1)),
        ("getDate", |call| part(call, |time| time.rest.day().into())),
        ("getDayOfWeek", |call| part(call, |time| time.rest.weekday().to_sunday_zero_offset().into())),
        ("getHours", |call| part(call, |time| time.rest.hour().into())),
        ("getMinutes", |call| part(call, |time| time.rest.minute().into())),
        ("getSeconds", |call| part(call, |time| time.rest.second().into())),
        ("getMilliseconds", |call| part(call, |time| time.rest.millisecond().into())),
    ];
    for (name, code) in parts {
        library.method(name, &[Timestamp], Int, code);
        library.method(name, &[Timestamp, Type::String], Int, code);
    }
    library.method("getHours", &[Duration], Int, |call| whole_units(call, 3600 * NANOS));
    library.method("getMinutes", &[Duration], Int, |call| whole_units(call, 60 * NANOS));
    library.method("getSeconds", &[Duration], Int, |call| whole_units(call, NANOS));
    library.method("getMilliseconds", &[Duration], Int, |call| whole_units(call, NANOS / 1000));
}

/// A date and a time of day. The year is kept apart, because a zone can carry it beyond what `DateTime` holds.
struct Civil {
    year: i64,
    rest: DateTime,
}

impl Civil {
    fn of(time: ParsedTime) -> Self {
        let local = time.seconds + i64::from(time.offset);
        let in_cycle = SignedDuration::new(local.rem_euclid(CYCLE_SECONDS), time.nanos as i32);
        let rest = civil::date(1970, 1, 1).at(0, 0, 0, 0).saturating_add(in_cycle);
        Self { year: i64::from(rest.year()) + 400 * local.div_euclid(CYCLE_SECONDS), rest }
    }
}

fn part<'a>(call: &Arguments, pick: fn(Civil) -> i64) -> Outcome<'a> {
    let Val::Timestamp(time) = call.value(0)? else { return Err(Fault::no_overload()) };
    let offset = if call.values.len() > 1 { offset_in(call.text(1)?, time.seconds)? } else { 0 };
    Ok(Val::Int(pick(Civil::of(ParsedTime { offset, ..*time }))))
}

/// How many seconds a zone is ahead of UTC at an instant. It is named, or written as `-08:00`.
fn offset_in(zone: &str, seconds: i64) -> Result<i32, Fault> {
    if let Some((hours, minutes)) = zone.split_once(':') {
        let number = |text: &str| {
            text.parse::<i32>()
                .map_err(|_| Fault::new(format!("strconv.Atoi: parsing {}: invalid syntax", quote(text))))
        };
        let hours = number(hours)?;
        let minutes = number(minutes)?.saturating_mul(if zone.starts_with('-') { -1 } else { 1 });
        return Ok(hours.saturating_mul(60).saturating_add(minutes).saturating_mul(60));
    }
    // A control plane's local zone is UTC as good as always, and a verdict should not depend on the machine.
    if zone.is_empty() || zone == "Local" {
        return Ok(0);
    }
    // The database ignores case, and Kubernetes does not.
    let known = TimeZoneDatabase::bundled().get(zone).ok().filter(|known| known.iana_name() == Some(zone));
    let known = known.ok_or_else(|| Fault::new(format!("unknown time zone {zone}")))?;
    Ok(known.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX)).seconds())
}

fn whole_units<'a>(call: &Arguments, unit: i64) -> Outcome<'a> {
    if let Val::Duration(nanos) = call.value(0)? { Ok(Val::Int(nanos / unit)) } else { Err(Fault::no_overload()) }
}

pub(super) fn timestamp<'a>(time: ParsedTime) -> Outcome<'a> {
    if SECONDS.contains(&time.seconds) { Ok(Val::Timestamp(time)) } else { Err(Fault::new("timestamp overflow")) }
}

pub(super) fn shifted<'a>(start: ParsedTime, by_nanos: i64) -> Outcome<'a> {
    let nanos = i64::from(start.nanos) + by_nanos % NANOS;
    let seconds = start.seconds.saturating_add(by_nanos / NANOS + nanos.div_euclid(NANOS));
    timestamp(ParsedTime { seconds, nanos: nanos.rem_euclid(NANOS) as u32, ..start })
}

/// The nanoseconds from one instant to another, unless they are too many.
pub(super) fn between(start: ParsedTime, end: ParsedTime) -> Option<i64> {
    (end.seconds - start.seconds).checked_mul(NANOS)?.checked_add(i64::from(end.nanos) - i64::from(start.nanos))
}

pub fn duration_text(nanos: i64) -> String {
    format!("{}s", (nanos / NANOS) as f64 + (nanos % NANOS) as f64 / 1e9)
}

/// In RFC 3339, with no more digits after the second than it needs.
pub fn timestamp_text(time: ParsedTime) -> String {
    let Civil { year, rest } = Civil::of(time);
    let fraction = format!(".{:09}", time.nanos);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    let minutes = time.offset.abs() / 60;
    let zone = match time.offset {
        0 => "Z".to_owned(),
        offset => format!("{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60),
    };
    let date = format!("{year:04}-{:02}-{:02}", rest.month(), rest.day());
    format!("{date}T{:02}:{:02}:{:02}{fraction}{zone}", rest.hour(), rest.minute(), rest.second())
}
