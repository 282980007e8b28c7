//! Sizes, types, conversions and optionals.

use super::{Called, Fault, Val, count};

pub const NAMES: &str = "size type dyn int uint double string bytes bool \
    optional.of optional.ofNonZeroValue optional.none hasValue value or orValue";

pub fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Called<'a> {
    let [only] = arguments else {
        return Ok((name == "optional.none" && arguments.is_empty()).then_some(Val::Optional(None)));
    };
    let converted = |value: Option<Val<'a>>| {
        value.ok_or_else(|| Fault::new(format!("type conversion error from '{}' to '{name}'", only.type_name())))
    };
    Ok(Some(match (name, only) {
        ("size", _) => return Ok(size(only).map(count)),
        ("type", _) => Val::Type(only.type_name()),
        ("dyn", _) => only.clone(),
        ("int", _) => converted(whole(only).and_then(|number| number.try_into().ok()).map(Val::Int))?,
        ("uint", _) => converted(whole(only).and_then(|number| number.try_into().ok()).map(Val::Uint))?,
        ("double", Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Text(_)) => {
            converted(only.to_string().parse().ok().map(Val::Double))?
        }
        ("string", Val::List(_) | Val::Map(_) | Val::Optional(_) | Val::Null) => return Ok(None),
        ("string", _) => Val::text(only.to_string()),
        ("bytes", Val::Text(text)) => Val::Bytes(text.as_bytes().into()),
        ("bytes", Val::Bytes(_)) | ("bool", Val::Bool(_)) => only.clone(),
        ("bool", Val::Text(text)) => converted(match &**text {
            "1" | "t" | "true" | "True" | "TRUE" => Some(Val::Bool(true)),
            "0" | "f" | "false" | "False" | "FALSE" => Some(Val::Bool(false)),
            _ => None,
        })?,
        ("optional.of", _) => Val::optional(Some(only.clone())),
        ("optional.ofNonZeroValue", _) => Val::optional((!is_zero(only)).then(|| only.clone())),
        ("hasValue", Val::Optional(inner)) => Val::Bool(inner.is_some()),
        ("value", Val::Optional(inner)) => {
            inner.as_deref().cloned().ok_or_else(|| Fault::new("optional.none() dereference"))?
        }
        _ => return Ok(None),
    }))
}

fn size(value: &Val) -> Option<usize> {
    match value {
        Val::Text(text) => Some(text.chars().count()),
        Val::Bytes(bytes) => Some(bytes.len()),
        Val::List(list) => Some(list.len()),
        Val::Map(map) => Some(map.len()),
        _ => None,
    }
}

fn whole(value: &Val) -> Option<i128> {
    match value {
        Val::Int(number) => Some((*number).into()),
        Val::Uint(number) => Some((*number).into()),
        Val::Double(number) => number.is_finite().then_some(*number as i128),
        Val::Text(text) => text.parse().ok(),
        Val::Timestamp(time) => Some(time.as_second().into()),
        Val::Duration(duration) => Some(duration.as_nanos()),
        _ => None,
    }
}

fn is_zero(value: &Val) -> bool {
    matches!(value, Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Double(0.0))
        || size(value) == Some(0)
}
