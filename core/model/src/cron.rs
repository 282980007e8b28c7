//! CronJob schedules: five fields, a descriptor such as `@daily`, or `@every 1h`.

use jiff::{
    Timestamp,
    civil::DateTime,
    tz::{TimeZone, TimeZoneDatabase},
};

use crate::{Time, quote, time::parse_signed_duration};

/// How far ahead Kubernetes looks before it takes a schedule to have no next time.
const YEARS_AHEAD: i16 = 5;

const DESCRIPTORS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

const MINUTE: Unit = Unit { first: 0, last: 59, names: &[] };
const HOUR: Unit = Unit { first: 0, last: 23, names: &[] };
const DAY: Unit = Unit { first: 1, last: 31, names: &[] };
const MONTH: Unit = Unit {
    first: 1,
    last: 12,
    names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
const WEEKDAY: Unit = Unit { first: 0, last: 6, names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] };

/// What is wrong with a schedule or a time zone, in Kubernetes' words.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CronError(String);

/// A time zone from the bundled database, so that no file of the machine is read.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub fn named(name: &str) -> Result<Self, CronError> {
        // The database ignores case, and Kubernetes does not.
        let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name() == Some(name));
        zone.map(Self).ok_or_else(|| CronError(format!("unknown time zone {name}")))
    }
}

#[derive(Clone, Debug)]
pub struct Schedule {
    times: Times,
    zone: Zone,
}

#[derive(Clone, Debug)]
enum Times {
    Every { seconds: i64 },
    Calendar(Calendar),
}

#[derive(Clone, Debug)]
struct Calendar {
    minutes: Set,
    hours: Set,
    days: Set,
    months: Set,
    weekdays: Set,
}

#[derive(Clone, Copy, Debug, Default)]
struct Set {
    bits: u64,
    is_wildcard: bool,
}

struct Unit {
    first: u64,
    last: u64,
    names: &'static [&'static str],
}

impl Schedule {
    /// Reads a CronJob's `schedule` and `timeZone`. A `TZ=` prefix in the schedule wins; with neither, it is in UTC.
    pub fn parse(text: &str, zone: Option<&str>) -> Result<Self, CronError> {
        if text.is_empty() {
            return Err(CronError("empty spec string".into()));
        }
        let Some(rest) = text.strip_prefix("TZ=").or_else(|| text.strip_prefix("CRON_TZ=")) else {
            return Ok(Self { times: parse_times(text)?, zone: zone.map_or(Ok(Zone::UTC), Zone::named)? });
        };
        let (name, text) = rest.split_once(' ').unwrap_or((rest, ""));
        let zone = Zone::named(name).map_err(|why| CronError(format!("provided bad location {name}: {why}")))?;
        Ok(Self { times: parse_times(text.trim())?, zone })
    }

    /// The first time strictly after `after`, or `None` if there is none in five years, as for 30 February.
    ///
    /// A local time that a change of clocks skips does not happen, and one that it repeats happens twice.
    pub fn next(&self, after: Time) -> Option<Time> {
        match &self.times {
            Times::Every { seconds } => Some(after.whole_seconds().plus_seconds(*seconds)),
            Times::Calendar(calendar) => calendar.next(after.seconds(), &self.zone.0).map(Time::from_seconds),
        }
    }

    /// The time in RFC 3339, with the offset of the schedule's zone.
    pub fn local_text(&self, time: Time) -> String {
        let instant = Timestamp::from_second(time.seconds()).unwrap_or_default();
        match self.zone.0.to_offset(instant) {
            offset if offset.is_zero() => instant.to_string(),
            offset => instant.display_with_offset(offset).to_string(),
        }
    }
}

fn parse_times(text: &str) -> Result<Times, CronError> {
    if let Some(interval) = text.strip_prefix("@every ") {
        let nanos = parse_signed_duration(interval).ok_or_else(|| {
            CronError(format!("failed to parse duration {text}: time: invalid duration {}", quote(interval)))
        })?;
        return Ok(Times::Every { seconds: (nanos / 1_000_000_000).max(1) });
    }
    if text.starts_with('@') {
        let known = DESCRIPTORS.iter().find(|(name, _)| *name == text);
        return parse_times(known.ok_or_else(|| CronError(format!("unrecognized descriptor: {text}")))?.1);
    }
    let fields: Vec<_> = text.split_whitespace().collect();
    let [minutes, hours, days, months, weekdays] = fields[..] else {
        return Err(CronError(format!("expected exactly 5 fields, found {}: [{}]", fields.len(), fields.join(" "))));
    };
    Ok(Times::Calendar(Calendar {
        minutes: MINUTE.set(minutes)?,
        hours: HOUR.set(hours)?,
        days: DAY.set(days)?,
        months: MONTH.set(months)?,
        weekdays: WEEKDAY.set(weekdays)?,
    }))
}

impl Unit {
    fn set(&self, field: &str) -> Result<Set, CronError> {
        field.split(',').filter(|range| !range.is_empty()).try_fold(Set::default(), |all, range| {
            let one = self.range(range).map_err(CronError)?;
            Ok(Set { bits: all.bits | one.bits, is_wildcard: all.is_wildcard || one.is_wildcard })
        })
    }

    fn range(&self, text: &str) -> Result<Set, String> {
        let (span, steps) = text.split_once('/').map_or((text, None), |(span, step)| (span, Some(step)));
        let ends: Vec<_> = span.split('-').collect();
        let is_wildcard = matches!(ends[..], ["*" | "?", ..]);
        let (first, last) = match ends[..] {
            _ if is_wildcard => (self.first, self.last),
            [only] if steps.is_some() => (self.value(only)?, self.last),
            [only] => (self.value(only)?, self.value(only)?),
            [first, last] => (self.value(first)?, self.value(last)?),
            _ => return Err(format!("too many hyphens: {text}")),
        };
        let step = match steps {
            Some(steps) if steps.contains('/') => return Err(format!("too many slashes: {text}")),
            Some(step) => number(step)?,
            None => 1,
        };
        let problem = if first < self.first {
            format!("beginning of range ({first}) below minimum ({})", self.first)
        } else if last > self.last {
            format!("end of range ({last}) above maximum ({})", self.last)
        } else if first > last {
            format!("beginning of range ({first}) beyond end of range ({last})")
        } else if step == 0 {
            "step of range should be a positive number".into()
        } else {
            let members = (first..=last).filter(|value| (value - first) % step == 0);
            return Ok(Set { bits: members.map(|value| 1 << value).sum(), is_wildcard: is_wildcard && step == 1 });
        };
        Err(format!("{problem}: {text}"))
    }

    fn value(&self, text: &str) -> Result<u64, String> {
        let named = (self.first..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(value, _)| Ok(value))
    }
}

fn number(text: &str) -> Result<u64, String> {
    let number: i64 = text.parse().map_err(|_| {
        format!("failed to parse int from {text}: strconv.Atoi: parsing {}: invalid syntax", quote(text))
    })?;
    number.try_into().map_err(|_| format!("negative number ({number}) not allowed: {text}"))
}

impl Set {
    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }
}

impl Calendar {
    fn next(&self, after: i64, zone: &TimeZone) -> Option<i64> {
        let local = |second| Timestamp::from_second(second).ok().map(|instant| zone.to_datetime(instant));
        let last_year = local(after)?.year() + YEARS_AHEAD;
        let mut second = after + 60 - i64::from(local(after)?.second());
        loop {
            let time = local(second).filter(|time| time.year() <= last_year)?;
            second = if !self.has_day(time) {
                let midnight = zone.to_timestamp(time.date().tomorrow().ok()?.into()).ok()?;
                midnight.as_second().max(second + 60)
            } else if !self.hours.has(time.hour()) {
                second + 60 * (60 - i64::from(time.minute()))
            } else if !self.minutes.has(time.minute()) {
                second + 60
            } else {
                return Some(second);
            };
        }
    }

    /// With both a day of the month and a day of the week, either one will do.
    fn has_day(&self, time: DateTime) -> bool {
        let day = self.days.has(time.day());
        let weekday = self.weekdays.has(time.weekday().to_sunday_zero_offset());
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        self.months.has(time.month()) && if needs_both { day && weekday } else { day || weekday }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_time_follows_the_calendar_of_the_zone() {
        let paris = Some("Europe/Paris");
        for (schedule, zone, after, next) in [
            ("* * * * *", None, "2026-01-01T00:00:00Z", "2026-01-01T00:01:00Z"),
            ("10/20 9-17 * * MON-fri", None, "2026-01-02T17:50:30Z", "2026-01-05T09:10:00Z"),
            ("30 4 29 2 *", None, "2026-01-01T00:00:00Z", "2028-02-29T04:30:00Z"),
            ("0 0 13 * 5", None, "2026-01-09T00:00:00Z", "2026-01-13T00:00:00Z"),
            ("@weekly", None, "2026-01-01T00:00:00Z", "2026-01-04T00:00:00Z"),
            ("@every 90s", None, "2026-01-01T00:00:07Z", "2026-01-01T00:01:37Z"),
            ("0 9 * * *", Some("Asia/Kathmandu"), "2026-01-01T00:00:00Z", "2026-01-01T03:15:00Z"),
            ("TZ=Asia/Tokyo @daily", paris, "2026-01-01T00:00:00Z", "2026-01-01T15:00:00Z"),
            // Paris skips 02:30 on 29 March, and has it twice on 25 October.
            ("30 2 * * *", paris, "2026-03-28T12:00:00Z", "2026-03-30T00:30:00Z"),
            ("30 2 * * *", paris, "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"),
        ] {
            let found = Schedule::parse(schedule, zone).unwrap().next(after.parse().unwrap());
            assert_eq!(found.unwrap().to_string(), next, "{schedule}");
        }
    }

    #[test]
    fn a_day_that_never_comes_has_no_next_time() {
        assert_eq!(Schedule::parse("0 0 30 2 *", None).unwrap().next(Time::default()), None);
    }

    #[test]
    fn errors_are_worded_as_kubernetes_words_them() {
        for (schedule, message) in [
            ("* * * *", "expected exactly 5 fields, found 4: [* * * *]"),
            ("61 * * * *", "end of range (61) above maximum (59): 61"),
            ("* * 0 * *", "beginning of range (0) below minimum (1): 0"),
            ("5-1 * * * *", "beginning of range (5) beyond end of range (1): 5-1"),
            ("*/0 * * * *", "step of range should be a positive number: */0"),
            ("x * * * *", "failed to parse int from x: strconv.Atoi: parsing \"x\": invalid syntax"),
            ("@often", "unrecognized descriptor: @often"),
            ("TZ=Mars/Olympus @daily", "provided bad location Mars/Olympus: unknown time zone Mars/Olympus"),
        ] {
            assert_eq!(Schedule::parse(schedule, None).unwrap_err().to_string(), message);
        }
    }
}
