//! Quantities, such as `quantity('1.5Gi')`.
//!
//! `isInteger` does not ask whether an amount is whole, but how Go happens to hold it: as a 64-bit integer times a power
//! of ten that is not negative, or otherwise. `1536Mi` is an integer, and the equal `1.5Gi` is not. Nor is `1000m`. So an
//! [`Amount`] keeps Go's form beside the exact value.

use std::{cmp::Ordering, sync::Arc};

use muster_model::{Quantity, quantity::Format};

use super::{Arguments, Code, Library, Price, names};
use crate::{
    Fault,
    types::Type::{self, Bool, Int},
    value::{Outcome, Val},
};

const QUANTITY: Type = Type::Library(names::QUANTITY);

#[derive(Clone, Copy)]
pub struct Amount {
    exact: Quantity,
    /// Go's small form, if the amount is in it.
    compact: Option<Compact>,
    /// Whether `add` or `sub` made it. Kubernetes fails on such a value to the right of `==`.
    pub is_computed: bool,
}

/// `digits` times ten to the power of `scale`.
#[derive(Clone, Copy)]
struct Compact {
    digits: i64,
    scale: i64,
}

pub(super) fn declare(library: &mut Library) {
    let parse: Code = |call| Ok(Val::Quantity(Arc::new(Amount::parse(call.text(0)?).map_err(Fault::Error)?)));
    library.function("quantity", &[Type::String], QUANTITY, parse).priced(Price::Parse);
    let is_quantity: Code = |call| Ok(Amount::parse(call.text(0)?).is_ok().into());
    library.function("isQuantity", &[Type::String], Bool, is_quantity).priced(Price::Parse);
    // Kubernetes' documentation has this as a method, which it is not.
    library.function("sign", &[QUANTITY], Int, |call| Ok(Val::Int(amount(call, 0)?.exact.cmp(&Quantity::ZERO) as i64)));
    library.method("isInteger", &[QUANTITY], Bool, |call| Ok(amount(call, 0)?.as_integer().is_some().into()));
    library.method("asInteger", &[QUANTITY], Int, |call| {
        amount(call, 0)?.as_integer().map(Val::Int).ok_or_else(|| Fault::new("cannot convert value to integer"))
    });
    library
        .method("asApproximateFloat", &[QUANTITY], Type::Double, |call| Ok(Val::Double(amount(call, 0)?.as_double())));
    library.method("isLessThan", &[QUANTITY, QUANTITY], Bool, |call| Ok(order(call)?.is_lt().into()));
    library.method("isGreaterThan", &[QUANTITY, QUANTITY], Bool, |call| Ok(order(call)?.is_gt().into()));
    library.method("compareTo", &[QUANTITY, QUANTITY], Int, |call| Ok(Val::Int(order(call)? as i64)));
    for other in [QUANTITY, Int] {
        library.method("add", &[QUANTITY, other.clone()], QUANTITY, |call| sum(amount(call, 0)?, amount(call, 1)?));
        library.method("sub", &[QUANTITY, other], QUANTITY, |call| sum(amount(call, 0)?, amount(call, 1)?.negated()));
    }
}

/// An argument that is a quantity, or an integer for one.
fn amount(call: &Arguments, index: usize) -> Result<Amount, Fault> {
    if let Val::Quantity(amount) = call.value(index)? {
        return Ok(**amount);
    }
    let digits = call.int(index)?;
    let compact = Some(Compact { digits, scale: 0 });
    Ok(Amount { exact: Quantity::new(digits, Format::Decimal), compact, is_computed: false })
}

fn order(call: &Arguments) -> Result<Ordering, Fault> {
    Ok(amount(call, 0)?.compare(&amount(call, 1)?))
}

fn sum<'a>(left: Amount, right: Amount) -> Outcome<'a> {
    let compact = left.compact.zip(right.compact).and_then(|(left, right)| left.plus(right));
    Ok(Val::Quantity(Arc::new(Amount { exact: left.exact + right.exact, compact, is_computed: true })))
}

impl Amount {
    fn parse(text: &str) -> Result<Self, String> {
        let exact = text.parse::<Quantity>().map_err(|why| why.to_string())?;
        let unsigned = text.trim_start_matches(['+', '-']);
        let (number, suffix) = unsigned.split_at(unsigned.find(char::is_alphabetic).unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let compact = Compact::of_parts(whole, fraction, suffix);
        if compact.is_none() && whole.is_empty() && fraction.is_empty() {
            return Err("unable to parse numeric part of quantity".to_owned());
        }
        let compact = if text.starts_with('-') { compact.map(Compact::negated) } else { compact };
        Ok(Self { exact, compact, is_computed: false })
    }

    fn negated(self) -> Self {
        Self { exact: Quantity::ZERO - self.exact, compact: self.compact.map(Compact::negated), ..self }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        // An exact amount stops growing at 10^27, and beyond that the approximate ones decide.
        let beyond = |amount: &Self| Some(amount.as_double()).filter(|size| size.abs() > 1.1e27).unwrap_or(0.0);
        self.exact.cmp(&other.exact).then(beyond(self).total_cmp(&beyond(other)))
    }

    fn as_integer(&self) -> Option<i64> {
        self.compact?.digits_at(0)
    }

    fn as_double(&self) -> f64 {
        match self.compact {
            Some(Compact { digits, scale }) => digits as f64 * format!("1e{scale}").parse().unwrap_or(f64::NAN),
            None => self.exact.nanos() as f64 * 1e-9,
        }
    }
}

impl Compact {
    /// Go uses the small form only where a rough count of the digits shows that they fit.
    fn of_parts(whole: &str, fraction: &str, suffix: &str) -> Option<Self> {
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
        let position = |suffixes: &[&str]| Some(suffixes.iter().position(|known| *known == suffix)? as i64);
        if let Some(position) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            let power = position + 1;
            if !fraction.is_empty() || whole.len() as i64 + 3 * power > 14 {
                return None;
            }
            return Some(Self { digits: whole.parse::<i64>().ok()?.checked_mul(1 << (10 * power))?, scale: 0 });
        }
        let exponent = match position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            Some(position) => 3 * position - 9,
            None => suffix.get(1..)?.parse().ok()?,
        };
        let scale = exponent - fraction.len() as i64;
        if whole.len() + fraction.len() > 18 || scale < -9 {
            return None;
        }
        Some(Self { digits: [whole, fraction].concat().parse().ok()?, scale })
    }

    fn negated(self) -> Self {
        Self { digits: self.digits.wrapping_neg(), ..self }
    }

    /// The digits at a scale that is no larger, if they fit.
    fn digits_at(self, scale: i64) -> Option<i64> {
        let places = u32::try_from(self.scale - scale).ok()?;
        if self.digits == 0 { Some(0) } else { self.digits.checked_mul(10_i64.checked_pow(places)?) }
    }

    fn plus(self, other: Self) -> Option<Self> {
        match (self.digits, other.digits) {
            (_, 0) => Some(self),
            (0, _) => Some(other),
            _ => {
                let scale = self.scale.min(other.scale);
                Some(Self { digits: self.digits_at(scale)?.checked_add(other.digits_at(scale)?)?, scale })
            }
        }
    }
}
