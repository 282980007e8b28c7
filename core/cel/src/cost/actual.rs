//! What a call costs when it runs.

use super::{Budget, CHARACTER, NEW_LIST, Price, pass, scaled, search, selector};
use crate::{Fault, value::Val};

impl Price {
    /// The price of a call for which the checker left several overloads open. Kubernetes then knows only the function's
    /// name, which is enough for its own libraries. For the rest it charges 1.
    pub fn when_overload_is_open(self) -> Self {
        match self {
            Self::Fixed(_) | Self::Parse | Self::Traverse | Self::ContainsIp | Self::ContainsCidr => self,
            _ => Self::Unit,
        }
    }

    /// The part of the cost that is known before the call.
    pub fn of_arguments(self, arguments: &[Val], budget: &Budget) -> Result<u64, Fault> {
        let size = |index: usize| arguments.get(index).map_or(1, size_of);
        let text_size = |index: usize| if let Some(Val::Text(_)) = arguments.get(index) { size(index) } else { 0 };
        let int = |index: usize| if let Some(Val::Int(number)) = arguments.get(index) { *number } else { 1 };
        Ok(match self {
            Self::Unit | Self::ConcatenateLists | Self::ListIndex | Self::MapIndex => 1,
            Self::Fixed(cost) => cost,
            Self::Parse | Self::Copy | Self::Affix | Self::Format | Self::Quote | Self::ToBytes | Self::FromBytes => {
                pass(size(0))
            }
            Self::ParseTwice | Self::Replace | Self::Split => scaled(size(0), 2.0 * CHARACTER),
            Self::Join => 0,
            Self::Traverse => arguments.first().map_or(Ok(0), |holder| traversal(holder, budget))?,
            Self::Find | Self::Matches => search(size(0), size(1)),
            Self::Validate => match arguments.first() {
                Some(Val::Format(format)) => search(size(1), format.pattern_length),
                _ => 1,
            },
            Self::Selector => selector(size(1)),
            Self::ContainsIp => pass(2 * size(0)) + pass(text_size(1)),
            Self::ContainsCidr => pass(2 * size(0)) + pass(size(0)) + 1 + pass(text_size(1)),
            Self::Equals if matches!(arguments.first(), Some(Val::Ip(_) | Val::Cidr(_))) => 1,
            Self::Equals | Self::Compare => pass(size(0).min(size(1))),
            Self::Concatenate => pass(size(0) + size(1)),
            Self::Contains => pass(size(0)).saturating_mul(pass(size(1))),
            Self::InList => size(1),
            Self::Sets(times) => size(0).saturating_mul(size(1)).saturating_mul(times).saturating_add(1),
            Self::Slice => new_list(0, 1.0),
            Self::Range => new_list(int(0).max(0).unsigned_abs(), 1.0),
            Self::Reverse => new_list(size(0), 1.0),
            Self::Flatten => new_list(size(0), int(1) as f64),
            Self::Distinct | Self::Sort { .. } => {
                let Some(Val::List(keys)) = arguments.last() else { return Ok(1) };
                let is_text = matches!(keys.get(0), Some(Ok(Val::Text(_) | Val::Bytes(_))));
                let count = keys.len() as u64;
                new_list(count.saturating_mul(count), if is_text { 2.0 + CHARACTER } else { 2.0 })
            }
        })
    }

    /// The part of the cost that depends on what the call made.
    pub fn of_result(self, result: &Val) -> u64 {
        match self {
            Self::Join => scaled(size_of(result), 2.0 * CHARACTER),
            Self::Slice => size_of(result),
            _ => 0,
        }
    }
}

fn size_of(value: &Val) -> u64 {
    match value {
        Val::Optional(Some(inner)) => size_of(inner),
        Val::Ip(address) if address.is_ipv4() => 4,
        Val::Ip(_) => 16,
        Val::Cidr(range) => range.prefix_length.div_ceil(8).into(),
        _ => value.size().unwrap_or(1) as u64,
    }
}

/// A call that makes a list. Unlike others, this cost is rounded down.
fn new_list(size: u64, factor: f64) -> u64 {
    ((size as f64 * factor) as u64).saturating_add(1 + NEW_LIST)
}

fn traversal(value: &Val, budget: &Budget) -> Result<u64, Fault> {
    budget.visit_values(1)?;
    let of_part = |part: Result<Val, Fault>| part.map_or(Ok(1), |part| traversal(&part, budget));
    match value {
        Val::Text(text) => Ok((text.len() as f64 * CHARACTER) as u64),
        Val::Bytes(bytes) => Ok((bytes.len() as f64 * CHARACTER) as u64),
        Val::List(list) => list.iter().map(of_part).sum(),
        Val::Map(map) => map.iter().map(|(key, value)| Ok(of_part(Ok(key))? + of_part(value)?)).sum(),
        _ => Ok(1),
    }
}
