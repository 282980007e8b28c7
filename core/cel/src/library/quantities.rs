use muster_model::{Quantity, quantity::Format};

use super::{Called, Fault, Val};

pub const NAMES: &str =
    "quantity isQuantity sign isInteger asInteger asApproximateFloat add sub isLessThan isGreaterThan compareTo";

pub fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Called<'a> {
    let (quantity, other) = match (name, arguments) {
        ("isQuantity", [Val::Text(text)]) => return Ok(Some(Val::Bool(text.parse::<Quantity>().is_ok()))),
        ("quantity", [Val::Text(text)]) => {
            return text.parse().map(|parsed| Some(Val::Quantity(parsed))).map_err(|why| Fault::new(why.to_string()));
        }
        (_, [Val::Quantity(quantity)]) => (*quantity, None),
        (_, [Val::Quantity(quantity), Val::Quantity(other)]) => (*quantity, Some(*other)),
        ("add" | "sub", [Val::Quantity(quantity), Val::Int(other)]) => {
            (*quantity, Some(Quantity::new(*other, Format::Decimal)))
        }
        _ => return Ok(None),
    };
    let is_integer = Quantity::new(quantity.value(), Format::Decimal) == quantity;
    Ok(Some(match (name, other) {
        ("sign", None) => Val::Int(quantity.cmp(&Quantity::ZERO) as i64),
        ("isInteger", None) => Val::Bool(is_integer),
        ("asInteger", None) if is_integer => Val::Int(quantity.value()),
        ("asInteger", None) => return Err(Fault::new("cannot convert value to integer")),
        ("asApproximateFloat", None) if is_integer => Val::Double(quantity.value() as f64),
        ("asApproximateFloat", None) => Val::Double(quantity.millis() as f64 / 1000.0),
        ("add", Some(other)) => Val::Quantity(quantity + other),
        ("sub", Some(other)) => Val::Quantity(quantity - other),
        ("isLessThan", Some(other)) => Val::Bool(quantity < other),
        ("isGreaterThan", Some(other)) => Val::Bool(quantity > other),
        ("compareTo", Some(other)) => Val::Int(quantity.cmp(&other) as i64),
        _ => return Ok(None),
    }))
}
