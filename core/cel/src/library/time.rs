use jiff::{SignedDuration, Timestamp, ZonedDateTime, tz::TimeZone};

use super::{Called, Fault, Val};

pub const NAMES: &str = "duration timestamp getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear \
    getHours getMinutes getSeconds getMilliseconds";

/// As Go writes one, with or without a sign.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let length =
        SignedDuration::try_from(muster_model::time::parse_duration(text.strip_prefix(['-', '+']).unwrap_or(text))?)
            .ok()?;
    if text.starts_with('-') { length.checked_neg() } else { Some(length) }
}

pub fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Called<'a> {
    let unreadable =
        |kind: &str| Fault::new(format!("type conversion error from 'string' to 'google.protobuf.{kind}'"));
    Ok(match (name, arguments) {
        ("duration", [Val::Text(text)]) => {
            Some(Val::Duration(parse_duration(text).ok_or_else(|| unreadable("Duration"))?))
        }
        ("timestamp", [Val::Text(text)]) => {
            // `Time` takes only the forms that Go does, but it drops the nanoseconds.
            text.parse::<muster_model::Time>().map_err(|_| unreadable("Timestamp"))?;
            Some(Val::Timestamp(text.parse().map_err(|_| unreadable("Timestamp"))?))
        }
        ("timestamp", [Val::Int(second)]) => {
            Some(Val::Timestamp(Timestamp::from_second(*second).map_err(|_| Fault::overflow())?))
        }
        ("duration", [same @ Val::Duration(_)]) | ("timestamp", [same @ Val::Timestamp(_)]) => Some(same.clone()),
        ("getHours", [Val::Duration(length)]) => Some(Val::Int(length.as_hours())),
        ("getMinutes", [Val::Duration(length)]) => Some(Val::Int(length.as_mins())),
        ("getSeconds", [Val::Duration(length)]) => Some(Val::Int(length.as_secs())),
        ("getMilliseconds", [Val::Duration(length)]) => {
            Some(Val::Int(length.as_millis().try_into().map_err(|_| Fault::overflow())?))
        }
        (_, [Val::Timestamp(time)]) => part_of(&time.to_zoned_datetime(TimeZone::UTC), name).map(Val::Int),
        (_, [Val::Timestamp(time), Val::Text(zone)]) => {
            let zone = jiff::fmt::temporal::DateTimeParser::new()
                .parse_time_zone(&**zone)
                .map_err(|why| Fault::new(why.to_string()))?;
            part_of(&time.to_zoned_datetime(zone), name).map(Val::Int)
        }
        _ => None,
    })
}

fn part_of(time: &ZonedDateTime, getter: &str) -> Option<i64> {
    Some(match getter {
        "getFullYear" => time.year().into(),
        "getMonth" => i64::from(time.month()) - 1,
        "getDate" => time.day().into(),
        "getDayOfMonth" => i64::from(time.day()) - 1,
        "getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        "getDayOfYear" => i64::from(time.day_of_year()) - 1,
        "getHours" => time.hour().into(),
        "getMinutes" => time.minute().into(),
        "getSeconds" => time.second().into(),
        "getMilliseconds" => time.millisecond().into(),
        _ => return None,
    })
}
