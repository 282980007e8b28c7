//! The operators, and `size`.
//!
//! Each operator has one piece of code for all its overloads. Integers never wrap around: an overflow is an error.

use std::cmp::Ordering;

use super::{A, Arguments, B, Code, Library, Price, Run, time};
use crate::{
    Fault,
    cost::Budget,
    syntax::Prepared,
    types::Type::{self, Bool, Bytes, Double, Duration, Int, String, Timestamp, Uint},
    value::{self, Outcome, Val},
};

pub(super) fn declare(library: &mut Library) {
    declare_logic(library);
    declare_order(library);
    declare_arithmetic(library);
    declare_containers(library);
}

fn declare_logic(library: &mut Library) {
    library.special("_&&_", &[Bool, Bool], Bool, Run::And).priced(Price::Fixed(0));
    library.special("_||_", &[Bool, Bool], Bool, Run::Or).priced(Price::Fixed(0));
    library.special("_?_:_", &[Bool, A, A], A, Run::Conditional);
    library.special("@not_strictly_false", &[Bool], Bool, Run::NotStrictlyFalse);
    library.function("!_", &[Bool], Bool, |call| Ok(Val::Bool(!call.value(0)?.as_bool()?))).unguarded();
    library.function("_==_", &[A, A], Bool, |call| are_equal(call).map(Val::Bool)).priced(Price::Equals);
    // Two values that cannot be compared are unequal.
    let differ: Code = |call| Ok(Val::Bool(!are_equal(call).or_else(|fault| fault.ignored(false))?));
    library.function("_!=_", &[A, A], Bool, differ).priced(Price::Compare);
}

fn are_equal(call: &Arguments) -> Result<bool, Fault> {
    value::equal(call.value(0)?, call.value(1)?, call.budget)
}

fn declare_order(library: &mut Library) {
    let operators: [(&str, Code); 4] = [
        ("_<_", |call| Ok(order(call)?.is_lt().into())),
        ("_<=_", |call| Ok(order(call)?.is_le().into())),
        ("_>_", |call| Ok(order(call)?.is_gt().into())),
        ("_>=_", |call| Ok(order(call)?.is_ge().into())),
    ];
    for (name, code) in operators {
        library.function(name, &[Bool, Bool], Bool, code).unguarded();
        for left in [Int, Uint, Double] {
            for right in [Int, Uint, Double] {
                library.function(name, &[left.clone(), right], Bool, code).unguarded();
            }
        }
        library.function(name, &[String, String], Bool, code).unguarded().priced(Price::Compare);
        library.function(name, &[Bytes, Bytes], Bool, code).unguarded().priced(Price::Compare);
        library.function(name, &[Timestamp, Timestamp], Bool, code).unguarded();
        library.function(name, &[Duration, Duration], Bool, code).unguarded();
    }
}

fn order(call: &Arguments) -> Result<Ordering, Fault> {
    let left = call.value(0)?;
    if left.is_ordered() { value::compare(left, call.value(1)?) } else { Err(call.unsupported(left)) }
}

fn declare_arithmetic(library: &mut Library) {
    let plus: Code = |call| match call.take(0)? {
        left @ (Val::Null | Val::Bool(_) | Val::Map(_) | Val::Optional(_) | Val::Type(_)) => {
            Err(call.unsupported(&left))
        }
        left => add(left, call.value(1)?, call.budget),
    };
    let mut declare = |name, left, right, result, code: Code, price| {
        library.function(name, &[left, right], result, code).unguarded().priced(price);
    };
    for number in [Double, Int, Uint] {
        for (name, code) in [("_+_", plus), ("_-_", subtract), ("_*_", multiply), ("_/_", divide)] {
            declare(name, number.clone(), number.clone(), number.clone(), code, Price::Unit);
        }
    }
    declare("_%_", Int, Int, Int, remainder, Price::Unit);
    declare("_%_", Uint, Uint, Uint, remainder, Price::Unit);
    declare("_+_", Bytes, Bytes, Bytes, plus, Price::Concatenate);
    declare("_+_", Duration, Duration, Duration, plus, Price::Unit);
    declare("_+_", Duration, Timestamp, Timestamp, plus, Price::Unit);
    declare("_+_", Timestamp, Duration, Timestamp, plus, Price::Unit);
    declare("_+_", Type::list(A), Type::list(A), Type::list(A), plus, Price::ConcatenateLists);
    declare("_+_", String, String, String, plus, Price::Concatenate);
    declare("_-_", Duration, Duration, Duration, subtract, Price::Unit);
    declare("_-_", Timestamp, Duration, Timestamp, subtract, Price::Unit);
    declare("_-_", Timestamp, Timestamp, Duration, subtract, Price::Unit);
    library.function("-_", &[Double], Double, negate).unguarded();
    library.function("-_", &[Int], Int, negate).unguarded();
}

fn int<'a>(result: Option<i64>) -> Outcome<'a> {
    result.map(Val::Int).ok_or_else(Fault::overflow)
}

fn uint<'a>(result: Option<u64>) -> Outcome<'a> {
    result.map(Val::Uint).ok_or_else(Fault::unsigned_overflow)
}

fn duration<'a>(result: Option<i64>) -> Outcome<'a> {
    result.map(Val::Duration).ok_or_else(Fault::overflow)
}

pub(super) fn add<'a>(left: Val<'a>, right: &Val<'a>, budget: &Budget) -> Outcome<'a> {
    match (left, right) {
        (Val::Int(left), Val::Int(right)) => int(left.checked_add(*right)),
        (Val::Uint(left), Val::Uint(right)) => uint(left.checked_add(*right)),
        (Val::Double(left), Val::Double(right)) => Ok(Val::Double(left + right)),
        (Val::Duration(left), Val::Duration(right)) => duration(left.checked_add(*right)),
        (Val::Duration(nanos), Val::Timestamp(start)) => time::shifted(*start, nanos),
        (Val::Timestamp(start), Val::Duration(nanos)) => time::shifted(start, *nanos),
        (Val::Text(left), Val::Text(right)) => {
            budget.allocate_bytes(left.len() + right.len())?;
            Ok(Val::text([&*left, &**right].concat()))
        }
        (Val::Bytes(left), Val::Bytes(right)) => {
            budget.allocate_bytes(left.len() + right.len())?;
            Ok(Val::Bytes([&*left, &**right].concat().into()))
        }
        (Val::List(left), Val::List(right)) => left.concatenate(right, budget).map(Val::List),
        _ => Err(Fault::no_overload()),
    }
}

fn subtract<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match (call.value(0)?, call.value(1)?) {
        (Val::Int(left), Val::Int(right)) => int(left.checked_sub(*right)),
        (Val::Uint(left), Val::Uint(right)) => uint(left.checked_sub(*right)),
        (Val::Double(left), Val::Double(right)) => Ok(Val::Double(left - right)),
        (Val::Duration(left), Val::Duration(right)) => duration(left.checked_sub(*right)),
        (Val::Timestamp(start), Val::Duration(nanos)) => {
            time::shifted(*start, nanos.checked_neg().ok_or_else(Fault::overflow)?)
        }
        (Val::Timestamp(later), Val::Timestamp(earlier)) => duration(time::between(*earlier, *later)),
        (left, _) => Err(mismatch(call, left)),
    }
}

fn multiply<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match (call.value(0)?, call.value(1)?) {
        (Val::Int(left), Val::Int(right)) => int(left.checked_mul(*right)),
        (Val::Uint(left), Val::Uint(right)) => uint(left.checked_mul(*right)),
        (Val::Double(left), Val::Double(right)) => Ok(Val::Double(left * right)),
        (left, _) => Err(mismatch(call, left)),
    }
}

fn divide<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match (call.value(0)?, call.value(1)?) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => Err(Fault::new("division by zero")),
        (Val::Int(left), Val::Int(right)) => int(left.checked_div(*right)),
        (Val::Uint(left), Val::Uint(right)) => uint(left.checked_div(*right)),
        (Val::Double(left), Val::Double(right)) => Ok(Val::Double(left / right)),
        (left, _) => Err(mismatch(call, left)),
    }
}

fn remainder<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match (call.value(0)?, call.value(1)?) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => Err(Fault::new("modulus by zero")),
        (Val::Int(left), Val::Int(right)) => int(left.checked_rem(*right)),
        (Val::Uint(left), Val::Uint(right)) => uint(left.checked_rem(*right)),
        (left @ Val::Double(_), _) => Err(call.unsupported(left)),
        (left, _) => Err(mismatch(call, left)),
    }
}

fn negate<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match call.value(0)? {
        Val::Int(number) => int(number.checked_neg()),
        Val::Double(number) => Ok(Val::Double(-number)),
        Val::Duration(nanos) => duration(nanos.checked_neg()),
        Val::Bool(_) => Err(Fault::no_overload()),
        other => Err(call.unsupported(other)),
    }
}

/// The error for operands that do not go together.
fn mismatch(call: &Arguments, left: &Val) -> Fault {
    match left {
        Val::Int(_) | Val::Uint(_) | Val::Double(_) => Fault::no_overload(),
        _ => call.unsupported(left),
    }
}

fn declare_containers(library: &mut Library) {
    let list = || Type::list(A);
    let map = || Type::map(A, B);
    library.special("_[_]", &[list(), Int], A, Run::Index).priced(Price::ListIndex);
    library.special("_[_]", &[map(), A], B, Run::Index).priced(Price::MapIndex);
    library.function("@in", &[A, list()], Bool, is_in).unguarded().priced(Price::InList);
    library.function("@in", &[A, map()], Bool, is_in).unguarded();
    for sized in [Bytes, list(), map(), String] {
        library.function("size", std::slice::from_ref(&sized), Int, size).unguarded();
        library.method("size", &[sized], Int, size).unguarded();
    }
    // These are the steps of `transformMap` and `transformMapEntry`.
    library.function("cel.@mapInsert", &[map(), A, B], map(), insert);
    library.function("cel.@mapInsert", &[map(), map()], map(), insert);
}

fn is_in<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    match (call.value(0)?, call.value(1)?) {
        (bytes @ Val::Bytes(_), _) if matches!(call.call.prepared, Prepared::ConstantSet) => {
            Err(Fault::unhashable(bytes.go_type()))
        }
        (item, Val::List(list)) => list.contains(item, call.budget).map(Val::Bool),
        (key, Val::Map(map)) => Ok(map.get(key).transpose()?.is_some().into()),
        _ => Err(Fault::no_overload()),
    }
}

fn size<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let value = call.value(0)?;
    value.size().map(Val::count).ok_or_else(|| call.unsupported(value))
}

/// Adds to a map one entry, or all those of another map.
fn insert<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let Val::Map(mut map) = call.take(0)? else { return Err(Fault::no_overload()) };
    let added: Vec<_> = match &call.values[1..] {
        [key, value] => vec![(key.clone(), Ok(value.clone()))],
        [Val::Map(entries)] => entries.iter().collect(),
        _ => return Err(Fault::no_overload()),
    };
    for (key, value) in added {
        if map.get(&key).transpose()?.is_some() {
            return Err(Fault::new(format!("insert failed: key {key} already exists")));
        }
        map.set(key, Some(value?), call.budget)?;
    }
    Ok(Val::Map(map))
}
