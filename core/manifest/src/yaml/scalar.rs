//! What a scalar means to kubectl.

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::{ScalarStyle, Tag};
use serde_json::Value;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let Some(tag) = tag else {
        return if style == ScalarStyle::Plain { plain(text) } else { Ok(text.into()) };
    };
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    let fits: fn(&Value) -> bool = match &*name {
        "binary" => return binary(text),
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" => |value| value.is_i64() || value.is_u64(),
        "float" => Value::is_number,
        _ => return Ok(text.into()),
    };
    // The value may be a Secret's, so the error leaves it out.
    Some(plain(text)?).filter(fits).ok_or_else(|| format!("the value is not a !!{name}"))
}

fn binary(text: &str) -> Result<Value, String> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|_| "a !!binary value is not base64")?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN") || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => {
            return Err(format!("JSON has no number {text}; put it in quotes if it is text"));
        }
        _ if text.starts_with("._") => text.into(),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn integer(text: &str) -> Option<Value> {
    let (radix, digits) = match unsigned(text).split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned(text).starts_with('0') { 8 } else { 10 }, unsigned(text)),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(magnitude).map(Value::from) } else { Some(magnitude.into()) }
}

fn float(text: &str) -> Option<Value> {
    text.parse::<f64>().ok().filter(|float| float.is_finite()).map(number)
}

/// A whole number such as `1e3` reaches the server as an integer, because that is how Go prints it.
pub fn number(float: f64) -> Value {
    float.to_string().parse::<i64>().map_or_else(|_| float.into(), Value::from)
}
