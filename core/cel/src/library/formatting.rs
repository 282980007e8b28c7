//! `'%s has %d'.format([a, b])`.
//!
//! Kubernetes formats `%f` and `%e` for readers in the United States, so they give `1,234.500000` and
//! `1.234500×10⁰³`. The checker uses [`pieces`] too, to test a constant format against its arguments' types.

use muster_model::quote;

use super::{Arguments, Library, Price, conversions::utf8};
use crate::{
    Fault,
    cost::Budget,
    types::Type,
    value::{Map, Outcome, Val},
};

const DEFAULT_PRECISION: usize = 6;
/// No double has a digit beyond this many after the point.
const MAX_PRECISION: usize = 1100;

pub(super) fn declare(library: &mut Library) {
    library.method("format", &[Type::String, Type::list(Type::Dyn)], Type::String, format).priced(Price::Format);
}

pub enum Piece<'f> {
    Text(&'f str),
    /// A place for the next argument, or the reason why it is malformed.
    Clause(Result<Clause, String>),
}

/// A clause such as `%.2f`.
#[derive(Clone, Copy)]
pub struct Clause {
    letter: char,
    precision: usize,
}

pub fn pieces(format: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = format;
    std::iter::from_fn(move || {
        if let Some(after) = rest.strip_prefix("%%") {
            rest = after;
            return Some(Piece::Text("%"));
        }
        if let Some(after) = rest.strip_prefix('%') {
            let parsed = Clause::parse(after);
            rest = parsed.as_ref().map_or("", |(_, after)| after);
            return Some(Piece::Clause(parsed.map(|(clause, _)| clause)));
        }
        let (text, after) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
        rest = after;
        (!text.is_empty()).then_some(Piece::Text(text))
    })
}

impl Clause {
    /// Reads what follows a `%`, and gives the rest of the text too.
    fn parse(text: &str) -> Result<(Self, &str), String> {
        let malformed = |why: &str| format!("could not parse formatting clause: {why}");
        let bad_precision = |why: &str| malformed(&format!("error while parsing precision: {why}"));
        let mut precision = DEFAULT_PRECISION;
        let mut rest = text;
        if let Some(after) = text.strip_prefix('.') {
            let end = after.find(|digit: char| !digit.is_ascii_digit());
            let (digits, after) =
                after.split_at(end.ok_or_else(|| bad_precision("could not find end of precision specifier"))?);
            let given = digits.parse::<i64>().map_err(|_| {
                let why = if digits.is_empty() { "invalid syntax" } else { "value out of range" };
                bad_precision(&format!(
                    "error while converting precision to integer: strconv.Atoi: parsing \"{digits}\": {why}"
                ))
            })?;
            precision = (given as usize).min(MAX_PRECISION);
            rest = after;
        }
        match rest.bytes().next().map(char::from) {
            Some(letter) if "sdfebxXo".contains(letter) => Ok((Self { letter, precision }, &rest[1..])),
            Some(letter) => Err(malformed(&format!("unrecognized formatting clause \"{letter}\""))),
            None => Err("unexpected end of string".to_owned()),
        }
    }

    /// Whether the clause takes values of the type with this name.
    pub fn takes(self, type_name: &str) -> bool {
        let is_integer = matches!(type_name, "int" | "uint");
        match self.letter {
            'd' | 'o' => is_integer,
            'b' => is_integer || type_name == "bool",
            'x' | 'X' => is_integer || matches!(type_name, "string" | "bytes"),
            // The strings are for "NaN", "Infinity" and "-Infinity".
            'f' | 'e' => matches!(type_name, "double" | "string"),
            _ => {
                is_integer
                    || matches!(
                        type_name,
                        "bool" | "double" | "string" | "bytes" | "list" | "map" | "type" | "null_type"
                    )
                    || matches!(type_name, "google.protobuf.Duration" | "google.protobuf.Timestamp")
            }
        }
    }

    pub fn refusal(self, type_name: &str) -> String {
        let rule = match self.letter {
            'd' => "decimal clause can only be used on integers",
            'o' => "octal clause can only be used on integers",
            'b' => "only integers and bools can be formatted as binary",
            'x' | 'X' => "only integers, byte buffers, and strings can be formatted as hex",
            'f' => "fixed-point clause can only be used on doubles",
            'e' => "scientific clause can only be used on doubles",
            _ => {
                "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, \
                 and timestamps"
            }
        };
        format!("error during formatting: {rule}, was given {type_name}")
    }

    fn apply(self, value: &Val, budget: &Budget) -> Result<String, Fault> {
        let refused = || Fault::Error(self.refusal(value.type_name()));
        if !self.takes(value.type_name()) {
            return Err(refused());
        }
        Ok(match (self.letter, value) {
            ('s', Val::List(_) | Val::Map(_)) => literal(value, budget)?,
            ('s', Val::Bytes(bytes)) => utf8(bytes)?.to_owned(),
            ('s' | 'd', _) => value.to_string(),
            (_, Val::Double(number)) => self.double(*number),
            ('f' | 'e', Val::Text(text)) if ["NaN", "Infinity", "-Infinity"].contains(&&**text) => {
                self.double(text.parse().map_err(|_| refused())?)
            }
            ('x' | 'X', Val::Text(text)) => self.hexadecimal(text.as_bytes()),
            (_, Val::Bytes(bytes)) => self.hexadecimal(bytes),
            (_, Val::Bool(flag)) => u8::from(*flag).to_string(),
            (_, Val::Int(number)) if *number < 0 => format!("-{}", self.in_radix(number.unsigned_abs())),
            (_, Val::Int(number)) => self.in_radix(number.unsigned_abs()),
            (_, Val::Uint(number)) => self.in_radix(*number),
            _ => return Err(refused()),
        })
    }

    fn in_radix(self, number: u64) -> String {
        match self.letter {
            'b' => format!("{number:b}"),
            'o' => format!("{number:o}"),
            'x' => format!("{number:x}"),
            _ => format!("{number:X}"),
        }
    }

    fn hexadecimal(self, bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{:0>2}", self.in_radix((*byte).into()))).collect()
    }

    fn double(self, number: f64) -> String {
        let sign = if number < 0.0 { "-" } else { "" };
        let digits = match number.abs() {
            size if size.is_nan() => "NaN".to_owned(),
            f64::INFINITY => "∞".to_owned(),
            size if self.letter == 'f' => with_commas(&format!("{size:.*}", self.precision)),
            size => with_raised_exponent(&format!("{size:.DEFAULT_PRECISION$e}")),
        };
        // For `%e`, Kubernetes takes the precision for a width.
        let width = if self.letter == 'e' { self.precision } else { 0 };
        format!("{:>width$}", [sign, &digits].concat())
    }
}

fn with_commas(number: &str) -> String {
    let mut grouped = number.to_owned();
    let whole_digits = number.find('.').unwrap_or(number.len());
    for place in (1..=whole_digits.saturating_sub(3)).rev().step_by(3) {
        grouped.insert(place, ',');
    }
    grouped
}

/// Turns `1.5e-4` into `1.5×10⁻⁰⁴`.
fn with_raised_exponent(number: &str) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let sign = if exponent.starts_with('-') { "⁻" } else { "" };
    let digits = format!("{:0>2}", exponent.trim_start_matches('-'));
    let raised: String = digits.chars().filter_map(|digit| RAISED.get(digit.to_digit(10)? as usize)).collect();
    format!("{mantissa}×10{sign}{raised}")
}

/// A list, a map or a part of one, much as an expression would write it.
fn literal(value: &Val, budget: &Budget) -> Result<String, Fault> {
    let text = match value {
        Val::Text(text) => quote(text),
        Val::Bytes(bytes) => format!("b{}", quote(utf8(bytes)?)),
        Val::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Val::Double(_) => format!("\"{value}\""),
        Val::Duration(_) => format!("duration(\"{value}\")"),
        Val::Timestamp(_) => format!("timestamp(\"{value}\")"),
        Val::List(list) => {
            let items: Vec<_> = list.iter().map(|item| literal(&item?, budget)).collect::<Result<_, _>>()?;
            format!("[{}]", items.join(", "))
        }
        Val::Map(map) => map_literal(map, budget)?,
        Val::Null | Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Type(_) => value.to_string(),
        _ => return Err(cannot_format(value.type_name())),
    };
    budget.allocate_bytes(size_of::<String>() + text.len())?;
    Ok(text)
}

fn map_literal(map: &Map, budget: &Budget) -> Result<String, Fault> {
    let mut entries = Vec::new();
    for (key, value) in map.iter() {
        if !matches!(key, Val::Text(_) | Val::Bool(_) | Val::Int(_) | Val::Uint(_)) {
            return Err(cannot_format(&format!("map key of type {}", key.type_name())));
        }
        // Kubernetes looks each key up again, and so does not find an object's field that is null.
        let value = map.get(&key).map_or_else(|| Err(cannot_format("an absent field")), |_| value)?;
        entries.push((literal(&key, budget)?, literal(&value, budget)?));
    }
    if entries.len() < map.len() {
        return Err(cannot_format("a field that the schema does not declare"));
    }
    entries.sort();
    let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
    Ok(format!("{{{}}}", entries.join(", ")))
}

fn cannot_format(what: &str) -> Fault {
    Fault::new(format!("error during formatting: no formatting function for {what}"))
}

fn format<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let values = call.list(1)?;
    let mut used = 0;
    let mut formatted = String::new();
    for piece in pieces(call.text(0)?) {
        let text = match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Clause(clause) => {
                let value = values.get(used).ok_or_else(|| Fault::new(format!("index {used} out of range")))??;
                used += 1;
                clause.map_err(Fault::Error)?.apply(&value, call.budget)?
            }
        };
        call.budget.allocate_bytes(text.len())?;
        formatted.push_str(&text);
    }
    Ok(Val::text(formatted))
}
