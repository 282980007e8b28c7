//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::{Called, Fault, Meter, Val, position};
use crate::operators::{arithmetic, order};

pub const NAMES: &str = "isSorted sum min max indexOf lastIndexOf first last slice flatten distinct reverse sort \
    lists.range sets.contains sets.equivalent sets.intersects";

pub fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &mut Meter) -> Called<'a> {
    let (list, rest) = match (name, arguments) {
        ("lists.range", [Val::Int(end)]) => {
            meter.charge((*end).try_into().unwrap_or(0))?;
            return Ok(Some(Val::list((0..*end).map(Val::Int))));
        }
        (_, [Val::List(list), rest @ ..]) => (list, rest),
        _ => return Ok(None),
    };
    Ok(Some(match (name, rest) {
        ("isSorted", []) => Val::Bool(
            meter.all(list.iter().zip(list.iter().skip(1)), |_, (left, right)| Ok(order(&left, &right)?.is_le()))?,
        ),
        ("sum", []) => {
            list.iter().skip(1).try_fold(list.get(0).unwrap_or(Val::Int(0)), |sum, item| add_numbers(&sum, &item))?
        }
        ("min" | "max", []) => {
            let first = list.get(0).ok_or_else(|| Fault::new(format!("{name} called on empty list")))?;
            let better = if name == "min" { Ordering::Less } else { Ordering::Greater };
            list.iter().try_fold(first, |best, item| Ok(if order(&item, &best)? == better { item } else { best }))?
        }
        ("indexOf", [item]) => position(meter.position(list.iter(), item)?),
        ("lastIndexOf", [item]) => {
            position(meter.position(list.iter().rev(), item)?.map(|from_end| list.len() - 1 - from_end))
        }
        ("first", []) => Val::optional(list.get(0)),
        ("last", []) => Val::optional(list.iter().next_back()),
        ("slice", [Val::Int(start), Val::Int(end)]) if 0 <= *start && start <= end && *end <= list.len() as i64 => {
            Val::list(list.iter().take(*end as usize).skip(*start as usize))
        }
        ("slice", [Val::Int(start), Val::Int(end)]) => return Err(Fault::new(format!("cannot slice({start}, {end})"))),
        ("flatten", []) => flatten(list.iter(), 1, meter).map(Val::list)?,
        ("flatten", [Val::Int(depth)]) => flatten(list.iter(), *depth, meter).map(Val::list)?,
        ("reverse", []) => Val::list(list.iter().rev()),
        ("sort", []) => Val::list(sorted(list.iter().map(|item| (item.clone(), item)).collect())?),
        ("distinct", []) => {
            let mut distinct = Vec::new();
            for item in list.iter() {
                if meter.position(distinct.iter().cloned(), &item)?.is_none() {
                    distinct.push(item);
                }
            }
            Val::list(distinct)
        }
        ("sets.contains", [Val::List(other)]) => Val::Bool(meter.includes(list, other)?),
        ("sets.equivalent", [Val::List(other)]) => {
            Val::Bool(meter.includes(list, other)? && meter.includes(other, list)?)
        }
        ("sets.intersects", [Val::List(other)]) => {
            Val::Bool(!meter.all(list.iter(), |meter, item| Ok(meter.position(other.iter(), &item)?.is_none()))?)
        }
        _ => return Ok(None),
    }))
}

fn add_numbers<'a>(sum: &Val<'a>, item: &Val<'a>) -> Result<Val<'a>, Fault> {
    match item {
        Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Duration(_) => arithmetic("+", sum, item),
        _ => Err(Fault::no_overload()),
    }
}

fn flatten<'a>(items: impl Iterator<Item = Val<'a>>, depth: i64, meter: &mut Meter) -> Result<Vec<Val<'a>>, Fault> {
    let mut flat = Vec::new();
    for item in items {
        meter.charge(1)?;
        match item {
            Val::List(inner) if depth > 0 => {
                flat.extend(flatten(inner.iter().collect::<Vec<_>>().into_iter(), depth - 1, meter)?)
            }
            other => flat.push(other),
        }
    }
    Ok(flat)
}

/// The values, in the order of their keys.
pub fn sorted<'a>(mut keyed: Vec<(Val<'a>, Val<'a>)>) -> Result<Vec<Val<'a>>, Fault> {
    // Keys of one type that each compare with the first are in a total order, which sorting needs.
    for (key, _) in &keyed {
        order(key, &keyed[0].0)?;
        if key.type_name() != keyed[0].0.type_name() {
            return Err(Fault::new("list elements must have the same type"));
        }
    }
    keyed.sort_by(|(left, _), (right, _)| order(left, right).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, value)| value).collect())
}
