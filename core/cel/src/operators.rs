//! Equality, order and arithmetic.

use std::cmp::Ordering;

use super::{
    Fault,
    value::{List, Map, Val},
};

/// What an expression may still spend.
pub struct Meter<'b>(pub &'b mut u64);

impl Meter<'_> {
    pub fn charge(&mut self, cost: u64) -> Result<(), Fault> {
        let left = self.0.checked_sub(cost);
        *self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Fault::TooCostly)
    }

    pub fn equal<'a>(&mut self, left: &Val<'a>, right: &Val<'a>) -> Result<bool, Fault> {
        self.charge(1)?;
        Ok(match (left, right) {
            (Val::List(left), Val::List(right)) if left.len() != right.len() => false,
            (Val::List(left), Val::List(right)) => {
                let in_order =
                    self.all(left.iter().zip(right.iter()), |meter, (left, right)| meter.equal(&left, &right))?;
                in_order || (left.is_unordered() && self.includes(left, right)? && self.includes(right, left)?)
            }
            (Val::Map(left), Val::Map(right)) => {
                self.charge(left.len() as u64 / 10)?;
                let is_in_right = |meter: &mut Self, (key, value)| {
                    meter.look_up(right, &key)?.map_or(Ok(false), |found| meter.equal(&value, &found))
                };
                left.len() == right.len()
                    && self
                        .all(left.entries().into_iter().filter(|(_, value)| !matches!(value, Val::Null)), is_in_right)?
            }
            (Val::Optional(Some(left)), Val::Optional(Some(right))) => self.equal(left, right)?,
            (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
            (Val::Type(left), Val::Type(right)) => left == right,
            (Val::Quantity(left), Val::Quantity(right)) => left == right,
            (Val::Ip(left), Val::Ip(right)) => left == right,
            (Val::Cidr(left, left_bits), Val::Cidr(right, right_bits)) => (left, left_bits) == (right, right_bits),
            (Val::Url(left), Val::Url(right)) => **left == **right,
            _ => {
                self.charge(left.weight().min(right.weight()))?;
                order(left, right).is_ok_and(Ordering::is_eq)
            }
        })
    }

    pub fn position<'a>(
        &mut self,
        items: impl Iterator<Item = Val<'a>>,
        wanted: &Val<'a>,
    ) -> Result<Option<usize>, Fault> {
        for (position, item) in items.enumerate() {
            if self.equal(&item, wanted)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// Whether every item of `part` is in `whole`.
    pub fn includes<'a>(&mut self, whole: &List<'a>, part: &List<'a>) -> Result<bool, Fault> {
        self.all(part.iter(), |meter, item| Ok(meter.position(whole.iter(), &item)?.is_some()))
    }

    pub fn look_up<'a>(&mut self, map: &Map<'a>, key: &Val<'a>) -> Result<Option<Val<'a>>, Fault> {
        Ok(match (map, key) {
            (Map::Stored(value, schema), Val::Text(name)) => Map::stored_field(value, *schema, name),
            (Map::Stored(..), _) => None,
            (Map::Made(entries), _) => {
                self.position(entries.iter().map(|(key, _)| key.clone()), key)?.map(|found| entries[found].1.clone())
            }
        })
    }

    pub fn all<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        holds: impl Fn(&mut Self, T) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        for item in items {
            if !holds(self, item)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` if the name is no operator.
    pub fn operate<'a>(&mut self, sign: &str, operands: &[Val<'a>]) -> Result<Option<Val<'a>>, Fault> {
        let truth = match (sign, operands) {
            ("==", [left, right]) => self.equal(left, right)?,
            ("!=", [left, right]) => !self.equal(left, right)?,
            ("in", [item, Val::List(list)]) => self.position(list.iter(), item)?.is_some(),
            ("in", [key, Val::Map(map)]) => self.look_up(map, key)?.is_some(),
            ("!", [only]) => !only.truth()?,
            ("-", [only]) => return negate(only).map(Some),
            ("<" | "<=" | ">" | ">=", [left, right]) => {
                self.charge(left.weight().min(right.weight()))?;
                let order = order(left, right)?;
                if order.is_eq() { sign.ends_with('=') } else { order.is_lt() == sign.starts_with('<') }
            }
            ("+" | "-" | "*" | "/" | "%", [left, right]) => {
                self.charge(left.weight() + right.weight())?;
                return arithmetic(sign, left, right).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(Val::Bool(truth)))
    }
}

pub fn order(left: &Val, right: &Val) -> Result<Ordering, Fault> {
    let whole = |value: &Val| match value {
        Val::Int(number) => Some(i128::from(*number)),
        Val::Uint(number) => Some(i128::from(*number)),
        _ => None,
    };
    let real = |value: &Val| {
        if let Val::Double(number) = value { Some(*number) } else { whole(value).map(|number| number as f64) }
    };
    let order = match (left, right) {
        (Val::Bool(left), Val::Bool(right)) => Some(left.cmp(right)),
        (Val::Text(left), Val::Text(right)) => Some(str::cmp(left, right)),
        (Val::Bytes(left), Val::Bytes(right)) => Some(left.cmp(right)),
        (Val::Duration(left), Val::Duration(right)) => Some(left.cmp(right)),
        (Val::Timestamp(left), Val::Timestamp(right)) => Some(left.cmp(right)),
        (Val::Double(_), _) | (_, Val::Double(_)) => {
            real(left).zip(real(right)).and_then(|(left, right)| left.partial_cmp(&right))
        }
        _ => whole(left).zip(whole(right)).map(|(left, right)| left.cmp(&right)),
    };
    order.ok_or_else(Fault::no_overload)
}

fn negate<'a>(value: &Val) -> Result<Val<'a>, Fault> {
    match value {
        Val::Int(number) => number.checked_neg().map(Val::Int).ok_or_else(Fault::overflow),
        Val::Double(number) => Ok(Val::Double(-number)),
        Val::Duration(duration) => duration.checked_neg().map(Val::Duration).ok_or_else(Fault::overflow),
        _ => Err(Fault::no_overload()),
    }
}

pub fn arithmetic<'a>(sign: &str, left: &Val<'a>, right: &Val<'a>) -> Result<Val<'a>, Fault> {
    let result = match (sign, left, right) {
        (_, Val::Int(left), Val::Int(right)) => {
            whole(sign, (*left).into(), (*right).into())?.try_into().ok().map(Val::Int)
        }
        (_, Val::Uint(left), Val::Uint(right)) => {
            whole(sign, (*left).into(), (*right).into())?.try_into().ok().map(Val::Uint)
        }
        ("+", Val::Double(left), Val::Double(right)) => Some(Val::Double(left + right)),
        ("-", Val::Double(left), Val::Double(right)) => Some(Val::Double(left - right)),
        ("*", Val::Double(left), Val::Double(right)) => Some(Val::Double(left * right)),
        ("/", Val::Double(left), Val::Double(right)) => Some(Val::Double(left / right)),
        ("+", Val::Text(left), Val::Text(right)) => Some(Val::text([&**left, &**right].concat())),
        ("+", Val::Bytes(left), Val::Bytes(right)) => Some(Val::Bytes([&**left, &**right].concat().into())),
        ("+", Val::List(left), Val::List(right)) => Some(Val::list(left.iter().chain(right.iter()))),
        ("+", Val::Duration(left), Val::Duration(right)) => left.checked_add(*right).map(Val::Duration),
        ("-", Val::Duration(left), Val::Duration(right)) => left.checked_sub(*right).map(Val::Duration),
        ("+", Val::Timestamp(time), Val::Duration(wait)) | ("+", Val::Duration(wait), Val::Timestamp(time)) => {
            time.checked_add(*wait).ok().map(Val::Timestamp)
        }
        ("-", Val::Timestamp(time), Val::Duration(wait)) => time.checked_sub(*wait).ok().map(Val::Timestamp),
        ("-", Val::Timestamp(later), Val::Timestamp(earlier)) => Some(Val::Duration(later.duration_since(*earlier))),
        _ => return Err(Fault::no_overload()),
    };
    result.ok_or_else(Fault::overflow)
}

fn whole(sign: &str, left: i128, right: i128) -> Result<i128, Fault> {
    match sign {
        "+" => Ok(left + right),
        "-" => Ok(left - right),
        "*" => left.checked_mul(right).ok_or_else(Fault::overflow),
        "/" => left.checked_div(right).ok_or_else(|| Fault::new("division by zero")),
        _ => left.checked_rem(right).ok_or_else(|| Fault::new("modulus by zero")),
    }
}
