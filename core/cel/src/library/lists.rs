//! Functions on lists: Kubernetes' own, those that treat lists as sets, and CEL's extended ones.

use std::cmp::Ordering;

use super::{A, Arguments, Code, Library, ORDERED, Price, operators};
use crate::{
    Fault,
    cost::Budget,
    types::Type::{self, Bool, Dyn, Int},
    value::{List, Outcome, Val, compare, equal},
};

pub(super) fn declare(library: &mut Library) {
    for item in ORDERED {
        let list = [Type::list(item.clone())];
        library.method("isSorted", &list, Bool, is_sorted).priced(Price::Traverse);
        library.method("min", &list, item.clone(), |call| extreme(call, Ordering::Less)).priced(Price::Traverse);
        library.method("max", &list, item, |call| extreme(call, Ordering::Greater)).priced(Price::Traverse);
    }
    let sums: [(Type, Code); 4] = [
        (Int, |call| sum(call, Val::Int(0))),
        (Type::Uint, |call| sum(call, Val::Uint(0))),
        (Type::Double, |call| sum(call, Val::Double(0.0))),
        (Type::Duration, |call| sum(call, Val::Duration(0))),
    ];
    for (item, code) in sums {
        library.method("sum", &[Type::list(item.clone())], item, code).priced(Price::Traverse);
    }
    let list_and_item = [Type::list(A), A];
    library.method("indexOf", &list_and_item, Int, |call| find(call, 0..call.list(0)?.len())).priced(Price::Traverse);
    let last_index_of: Code = |call| find(call, (0..call.list(0)?.len()).rev());
    library.method("lastIndexOf", &list_and_item, Int, last_index_of).priced(Price::Traverse);

    let two_lists = [Type::list(A), Type::list(A)];
    let contains: Code = |call| contains_all(call.list(0)?, call.list(1)?, call.budget).map(Val::Bool);
    library.function("sets.contains", &two_lists, Bool, contains).priced(Price::Sets(1));
    library.function("sets.equivalent", &two_lists, Bool, are_equivalent).priced(Price::Sets(2));
    library.function("sets.intersects", &two_lists, Bool, intersect).priced(Price::Sets(1));
}

/// The items of the first argument, which must all have an order.
fn ordered_items<'a>(call: &Arguments<'_, 'a>) -> Result<Vec<Val<'a>>, Fault> {
    let items: Vec<_> = call.list(0)?.iter().collect::<Result<_, _>>()?;
    if items.iter().all(Val::is_ordered) { Ok(items) } else { Err(Fault::no_overload()) }
}

/// Here and in `min` and `max`, Kubernetes passes over a pair that cannot be compared.
fn is_sorted<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    Ok(ordered_items(call)?.is_sorted_by(|left, right| compare(left, right) != Ok(Ordering::Greater)).into())
}

fn extreme<'a>(call: &Arguments<'_, 'a>, wanted: Ordering) -> Outcome<'a> {
    let better = |best, next| if compare(&next, &best) == Ok(wanted) { next } else { best };
    let best = ordered_items(call)?.into_iter().reduce(better);
    best.ok_or_else(|| Fault::new(format!("{} called on empty list", call.call.function)))
}

fn sum<'a>(call: &Arguments<'_, 'a>, zero: Val<'a>) -> Outcome<'a> {
    call.list(0)?.iter().try_fold(zero, |total, item| operators::add(total, &item?, call.budget))
}

/// The first of these places at which the list has the second argument.
fn find<'a>(call: &Arguments<'_, 'a>, places: impl Iterator<Item = usize>) -> Outcome<'a> {
    let list = call.list(0)?;
    for place in places {
        if let Some(Ok(item)) = list.get(place)
            && equal(&item, call.value(1)?, call.budget).or_else(|fault| fault.ignored(false))?
        {
            return Ok(Val::count(place));
        }
    }
    Ok(Val::position(None))
}

fn contains_all<'a>(list: &List<'a>, wanted: &List<'a>, budget: &Budget) -> Result<bool, Fault> {
    for item in wanted.iter() {
        if !list.contains(&item?, budget)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn are_equivalent<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let (left, right) = (call.list(0)?, call.list(1)?);
    Ok(Val::Bool(contains_all(left, right, call.budget)? && contains_all(right, left, call.budget)?))
}

fn intersect<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let others = call.list(1)?;
    call.budget.visit_values(call.list(0)?.len())?;
    for item in call.list(0)?.iter().flatten() {
        if others.contains(&item, call.budget).or_else(|fault| fault.ignored(false))? {
            return Ok(Val::Bool(true));
        }
    }
    Ok(Val::Bool(false))
}

/// The functions that came with Kubernetes 1.34, which a new expression may therefore not use yet.
pub(super) fn declare_extended(library: &mut Library) {
    let list = || Type::list(A);
    library.method("slice", &[list(), Int, Int], list(), slice).priced(Price::Slice);
    library.method("flatten", &[Type::list(list())], list(), flatten).unguarded().priced(Price::Flatten);
    library.method("flatten", &[Type::list(Dyn), Int], Type::list(Dyn), flatten).unguarded().priced(Price::Flatten);
    library.method("distinct", &[list()], list(), distinct).priced(Price::Distinct);
    library.method("reverse", &[list()], list(), reverse).priced(Price::Reverse);
    library.function("lists.range", &[Int], Type::list(Int), range).priced(Price::Range);
    for key in ORDERED {
        let price = Price::Sort { has_text_keys: matches!(key, Type::String | Type::Bytes) };
        let keys = Type::list(key);
        library.method("sort", std::slice::from_ref(&keys), keys.clone(), sort).unguarded().priced(price);
        library.method("@sortByAssociatedKeys", &[list(), keys], list(), sort).unguarded().priced(price);
    }
}

fn slice<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let list = call.list(0)?;
    let (start, end) = (call.int(1)?, call.int(2)?);
    let why = if start < 0 || end < 0 {
        "negative indexes not supported".to_owned()
    } else if start > end {
        "start index must be less than or equal to end index".to_owned()
    } else if end as usize > list.len() {
        format!("list is length {}", list.len())
    } else {
        call.budget.allocate_values((end - start) as usize)?;
        let items = (start..end).filter_map(|place| list.get(place as usize));
        return items.collect::<Result<_, _>>().map(Val::list);
    };
    Err(Fault::new(format!("cannot slice({start}, {end}), {why}")))
}

fn flatten<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    fn gather<'a>(list: &List<'a>, depth: i64, flat: &mut Vec<Val<'a>>, budget: &Budget) -> Result<(), Fault> {
        for item in list.to_vec(budget)? {
            match item {
                Val::List(inner) if depth > 0 => gather(&inner, depth - 1, flat, budget)?,
                item => flat.push(item),
            }
        }
        Ok(())
    }
    let depth = call.optional_int(1)?.unwrap_or(1);
    if depth < 0 {
        return Err(Fault::new("level must be non-negative"));
    }
    let mut flat = Vec::new();
    gather(call.list(0)?, depth, &mut flat, call.budget)?;
    Ok(Val::list(flat))
}

fn distinct<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let mut kept = Vec::new();
    'items: for item in call.list(0)?.to_vec(call.budget)? {
        for earlier in &kept {
            if equal(&item, earlier, call.budget).or_else(|fault| fault.ignored(false))? {
                continue 'items;
            }
        }
        kept.push(item);
    }
    Ok(Val::list(kept))
}

fn reverse<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    Ok(Val::list(call.list(0)?.to_vec(call.budget)?.into_iter().rev().collect()))
}

fn range<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let count = call.int(0)?;
    call.budget.allocate_values(count.try_into().unwrap_or(0))?;
    Ok(Val::list((0..count).map(Val::Int).collect()))
}

/// Sorts the first argument by the keys in the last, which for `sort` is the same list.
fn sort<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let keys = call.list(call.values.len() - 1)?.to_vec(call.budget)?;
    if keys.first().is_some_and(|first| !first.is_ordered()) {
        return Err(Fault::new("list elements must be comparable"));
    }
    if keys.iter().any(|key| key.type_name() != keys[0].type_name()) {
        return Err(Fault::new("list elements must have the same type"));
    }
    keys.iter().try_for_each(|key| call.budget.read(key))?;
    let mut pairs: Vec<_> = keys.into_iter().zip(call.list(0)?.to_vec(call.budget)?).collect();
    pairs.sort_by(|(left, _), (right, _)| match (left, right) {
        // A sort needs a place for NaN too.
        (Val::Double(left), Val::Double(right)) => (left + 0.0).total_cmp(&(right + 0.0)),
        _ => compare(left, right).unwrap_or(Ordering::Equal),
    });
    Ok(Val::list(pairs.into_iter().map(|(_, item)| item).collect()))
}
