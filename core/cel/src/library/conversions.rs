//! The functions that are named after a type, and convert to it. Text is read and written as Go's `strconv` does.

use muster_model::time::{Layout, ParsedTime, parse_signed_duration};

use super::{A, Arguments, Library, Price, names, time};
use crate::{
    Fault,
    types::Type::{self, Bool, Bytes, Double, Duration, Int, Timestamp, Uint},
    value::{Outcome, Val},
};

pub(super) fn declare(library: &mut Library) {
    const TEXT: Type = Type::String;
    library.function("type", &[A], Type::type_of(A), |call| Ok(Val::Type(call.value(0)?.type_name())));
    library.function("dyn", &[A], Type::Dyn, |call| call.take(0));
    for from in [Bool, TEXT] {
        library.function("bool", &[from], Bool, to_bool);
    }
    library.function("bytes", &[Bytes], Bytes, to_bytes);
    library.function("bytes", &[TEXT], Bytes, to_bytes).priced(Price::ToBytes);
    for from in [Double, Int, TEXT, Uint] {
        library.function("double", &[from], Double, to_double);
    }
    for from in [Int, Double, Duration, TEXT, Timestamp, Uint] {
        library.function("int", &[from], Int, to_int);
    }
    for from in [Uint, Double, Int, TEXT] {
        library.function("uint", &[from], Uint, to_uint);
    }
    for from in [TEXT, Bool, Double, Duration, Int, Timestamp, Uint, Type::Opaque(names::IP), Type::Opaque(names::CIDR)]
    {
        library.function("string", &[from], TEXT, to_string);
    }
    library.function("string", &[Bytes], TEXT, to_string).priced(Price::FromBytes);
    for from in [Duration, Int, TEXT] {
        library.function("duration", &[from], Duration, to_duration);
    }
    for from in [Timestamp, Int, TEXT] {
        library.function("timestamp", &[from], Timestamp, to_timestamp);
    }
}

fn cannot_convert(from: &Val, to: &Type) -> Fault {
    Fault::new(format!("type conversion error from '{}' to '{}'", from.type_name(), to.name()))
}

fn to_bool<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match call.take(0)? {
        Val::Text(text) if ["1", "t", "T", "true", "TRUE", "True"].contains(&&*text) => Ok(Val::Bool(true)),
        Val::Text(text) if ["0", "f", "F", "false", "FALSE", "False"].contains(&&*text) => Ok(Val::Bool(false)),
        same @ Val::Bool(_) => Ok(same),
        other => Err(cannot_convert(&other, &Bool)),
    }
}

fn to_bytes<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match call.take(0)? {
        Val::Text(text) => call.budget.allocate_bytes(text.len()).map(|()| Val::Bytes(text.as_bytes().into())),
        same => Ok(same),
    }
}

fn to_double<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let from = call.value(0)?;
    let number = match from {
        Val::Double(number) => Some(*number),
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        Val::Text(text) => parse_double(text),
        _ => None,
    };
    number.map(Val::Double).ok_or_else(|| cannot_convert(from, &Double))
}

/// Unlike Rust, Go reads hexadecimal numbers, and refuses a number that is too large and a NaN with a sign.
fn parse_double(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let number = match unsigned.as_str() {
        "inf" | "infinity" => return Some(sign * f64::INFINITY),
        "nan" if text.len() == 3 => return Some(f64::NAN),
        _ => match unsigned.strip_prefix("0x") {
            Some(digits) => sign * parse_hexadecimal(digits)?,
            None => text.parse().ok()?,
        },
    };
    number.is_finite().then_some(number)
}

/// Reads `1.8p3`, which is 1.5 times 2 to the power of 3.
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits: Vec<_> =
        whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    let mantissa = digits.into_iter().map(f64::from).reduce(|high, digit| high * 16.0 + digit)?;
    Some(mantissa * (f64::from(power.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2())
}

fn to_int<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let from = call.value(0)?;
    Ok(Val::Int(match from {
        Val::Int(number) | Val::Duration(number) => *number,
        Val::Uint(number) => (*number).try_into().map_err(|_| Fault::overflow())?,
        Val::Double(number) if number.abs() < i64::MAX as f64 => *number as i64,
        Val::Double(_) => return Err(Fault::overflow()),
        Val::Text(text) => text.parse().map_err(|_| cannot_convert(from, &Int))?,
        Val::Timestamp(time) => time.seconds,
        _ => return Err(cannot_convert(from, &Int)),
    }))
}

fn to_uint<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let from = call.value(0)?;
    Ok(Val::Uint(match from {
        Val::Uint(number) => *number,
        Val::Int(number) => (*number).try_into().map_err(|_| Fault::unsigned_overflow())?,
        Val::Double(number) if (0.0..u64::MAX as f64).contains(number) => *number as u64,
        Val::Double(_) => return Err(Fault::unsigned_overflow()),
        Val::Text(text) if !text.starts_with('+') => text.parse().map_err(|_| cannot_convert(from, &Uint))?,
        _ => return Err(cannot_convert(from, &Uint)),
    }))
}

fn to_string<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match call.take(0)? {
        same @ Val::Text(_) => Ok(same),
        Val::Bytes(bytes) => call.new_text(utf8(&bytes)?),
        other => call.new_text(&other.to_string()),
    }
}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| Fault::new("invalid UTF-8 in bytes, cannot convert to string"))
}

/// As Go's `%g` writes a number: with the fewest digits that tell it apart, and an exponent from a million up.
pub fn double_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}

/// An integer passes the checker, and then fails, as in Kubernetes.
fn to_duration<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let from = call.value(0)?;
    let nanos = match from {
        Val::Duration(nanos) => Some(*nanos),
        Val::Text(text) => parse_signed_duration(text),
        _ => None,
    };
    nanos.map(Val::Duration).ok_or_else(|| cannot_convert(from, &Duration))
}

fn to_timestamp<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let from = call.value(0)?;
    match from {
        Val::Int(seconds) => time::timestamp(ParsedTime { seconds: *seconds, ..ParsedTime::default() }),
        Val::Text(text) => time::timestamp(Layout::Rfc3339.parse(text).map_err(|_| cannot_convert(from, &Timestamp))?),
        same => Ok(same.clone()),
    }
}
