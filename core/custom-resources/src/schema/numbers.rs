//! Numbers as Kubernetes' validator sees them.
//!
//! To it `1` is an integer and `1.0` a float, until the object has been stored. An integer is compared with bounds that are
//! cut to integers first, so `minimum: 0.5` lets 0 pass.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// Go writes a whole float without its fraction, so it reads back as an integer.
pub fn write_whole_floats_as_integers(value: &mut Value) {
    match value {
        Value::Number(number) => {
            if let Some(float) = number.as_f64().filter(|float| number.is_f64() && float.fract() == 0.0)
                && let Ok(whole) = float.to_string().parse::<i64>()
            {
                *value = whole.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(write_whole_floats_as_integers),
        Value::Object(fields) => fields.values_mut().for_each(write_whole_floats_as_integers),
        _ => {}
    }
}

/// Whether a float passes for an integer: it is exact in JSON, and whole or within a billionth above that.
pub(super) fn is_nearly_whole(float: f64) -> bool {
    const MOST_EXACT: f64 = ((1_u64 << 53) - 1) as f64;
    let is_close = float >= 1.0 && float.fract() / (float + float.trunc()) < 1e-9;
    float.abs() <= MOST_EXACT && (float.fract() == 0.0 || is_close)
}

/// Go's `int64(float)` on x86-64, where a float that is out of range gives the least integer.
pub(super) fn truncate(float: f64) -> i64 {
    if float < i64::MAX as f64 { float as i64 } else { i64::MIN }
}

/// How a number stands to a bound.
pub(super) fn compare(number: &Number, bound: f64) -> Ordering {
    match number.as_i64() {
        Some(integer) => integer.cmp(&truncate(bound)),
        None => number.as_f64().and_then(|float| float.partial_cmp(&bound)).unwrap_or(Ordering::Equal),
    }
}

/// `None` if the factor is not positive.
pub(super) fn is_multiple(number: &Number, factor: f64) -> Option<bool> {
    if let Some(integer) = number.as_i64() {
        let factor = truncate(factor);
        return (factor > 0).then(|| integer % factor == 0);
    }
    let float = number.as_f64()?;
    let times = if factor < 1.0 { 1.0 / factor * float } else { float / factor };
    (factor > 0.0).then(|| is_nearly_whole(times))
}

/// A bound as the messages about this number show it.
pub(super) fn shown_bound(number: &Number, bound: f64) -> String {
    if number.is_i64() { truncate(bound).to_string() } else { shown_float(bound) }
}

pub fn shown_number(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if !number.is_i64() => shown_float(float),
        _ => number.to_string(),
    }
}

/// As Go's `%v` prints it, such as `0.5` or `1e+06`.
fn shown_float(float: f64) -> String {
    let scientific = format!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => float.to_string(),
    }
}
