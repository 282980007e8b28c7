//! Equality and order.
//!
//! Numbers of different types compare by their value. Between other types, CEL's own values are simply unequal, while
//! those that Kubernetes adds fail with "no such overload".

use std::cmp::Ordering;

use super::Val;
use crate::{Fault, cost::Budget};

pub type Verdict = Result<bool, Fault>;

pub fn equal<'a>(left: &Val<'a>, right: &Val<'a>, budget: &Budget) -> Verdict {
    budget.visit_values(1)?;
    budget.read(left)?;
    Ok(match (left, right) {
        (Val::Null, _) | (_, Val::Null) => matches!((left, right), (Val::Null, Val::Null)),
        (Val::List(left), Val::List(right)) => left.equals(right, budget)?,
        (Val::Map(left), Val::Map(right)) => left.equals(right, budget)?,
        (Val::Optional(Some(left)), Val::Optional(Some(right))) => equal(left, right, budget)?,
        (Val::Optional(None), Val::Optional(None)) | (Val::Empty, Val::Empty) => true,
        (Val::Type(left), Val::Type(right)) => left == right,
        (Val::Untyped(left), _) => equal(&Val::plain(left), &right.without_schema(), budget)?,

        (Val::Quantity(left), Val::Quantity(right)) if !right.is_computed => left.compare(right).is_eq(),
        (Val::Url(left), Val::Url(right)) => left == right,
        (Val::Ip(left), Val::Ip(right)) => left == right,
        (Val::Cidr(left), Val::Cidr(right)) => left == right,
        (Val::Format(left), Val::Format(right)) => left.function == right.function,
        (Val::Version(left), Val::Version(right)) => left.compare(right).is_eq(),

        (Val::List(list), _) if list.has_schema() => return Err(Fault::no_overload()),
        (Val::Map(map), _) if map.has_schema() => return Err(Fault::no_overload()),
        (Val::Quantity(_) | Val::Url(_) | Val::Ip(_) | Val::Cidr(_), _)
        | (Val::Format(_) | Val::Version(_) | Val::Authorization(_), _) => return Err(Fault::no_overload()),
        _ => order(left, right) == Some(Ordering::Equal),
    })
}

/// The order for `<` and its like.
pub fn compare(left: &Val, right: &Val) -> Result<Ordering, Fault> {
    let is_nan = |value: &Val| matches!(value, Val::Double(number) if number.is_nan());
    match order(left, right) {
        Some(order) => Ok(order),
        None if is_nan(left) || (is_nan(right) && as_double(left).is_some()) => {
            Err(Fault::new("NaN values cannot be ordered"))
        }
        None => Err(Fault::no_overload()),
    }
}

fn order(left: &Val, right: &Val) -> Option<Ordering> {
    Some(match (left, right) {
        (Val::Bool(left), Val::Bool(right)) => left.cmp(right),
        (Val::Int(left), Val::Int(right)) | (Val::Duration(left), Val::Duration(right)) => left.cmp(right),
        (Val::Uint(left), Val::Uint(right)) => left.cmp(right),
        (Val::Int(left), Val::Uint(right)) => i128::from(*left).cmp(&i128::from(*right)),
        (Val::Uint(left), Val::Int(right)) => i128::from(*left).cmp(&i128::from(*right)),
        (Val::Text(left), Val::Text(right)) => str::cmp(left, right),
        (Val::Bytes(left), Val::Bytes(right)) => left.cmp(right),
        (Val::Timestamp(left), Val::Timestamp(right)) => (left.seconds, left.nanos).cmp(&(right.seconds, right.nanos)),
        // Beside a double, an integer is rounded to one.
        _ => as_double(left)?.partial_cmp(&as_double(right)?)?,
    })
}

fn as_double(value: &Val) -> Option<f64> {
    match value {
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        Val::Double(number) => Some(*number),
        _ => None,
    }
}

impl Val<'_> {
    /// Whether values of this type have an order.
    pub fn is_ordered(&self) -> bool {
        self.is_plain_key() || matches!(self, Self::Bytes(_) | Self::Duration(_) | Self::Timestamp(_))
    }
}
