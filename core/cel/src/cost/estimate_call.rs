//! The most that one call can cost, and how large its result can be.

use super::{CHARACTER, NEW_LIST, Price, estimate::Size, pass, scaled, search, selector};
use crate::{library::names, syntax::Expr, types::Type, value::Val};

/// The most bytes that an address has.
const ADDRESS_BYTES: u64 = 16;
/// The estimate prices the check of every named format as a pattern of this length.
const FORMAT_PATTERN_LENGTH: f64 = 128.0;
const MAX_FORMAT_NAME_LENGTH: u64 = 64;

/// What is known of one argument.
pub struct Argument<'e> {
    pub expr: &'e Expr,
    pub of: &'e Type<'e>,
    /// What it costs to evaluate.
    pub cost: u64,
    pub known_size: Option<Size>,
    /// The size of its items, if it is a list in the schema.
    pub item_size: Size,
}

impl Argument<'_> {
    pub fn size(&self) -> Size {
        self.known_size.unwrap_or(Size::UNKNOWN)
    }

    fn literal_int(&self) -> Option<i64> {
        if let Some(Val::Int(number)) = self.expr.as_constant() { Some(*number) } else { None }
    }
}

impl Price {
    /// The cost of the call itself, and the size of its result if the call tells. `parameters` are the overload's.
    pub(super) fn estimate(self, arguments: &[Argument], parameters: &[Type]) -> (u64, Option<Size>) {
        let size = |index: usize| arguments.get(index).map_or(Size::UNKNOWN, Argument::size);
        let literal = |index: usize| arguments.get(index)?.literal_int();
        let count = |index: usize| literal(index).map(|number| number.max(0).unsigned_abs());
        let first = size(0);
        let second = size(1);
        let parsing_second = if parameters.get(1) == Some(&Type::String) { pass(second.max) } else { 0 };
        match self {
            Self::Unit | Self::ListIndex | Self::MapIndex => (1, None),
            Self::Fixed(cost) => (cost, None),
            Self::Parse | Self::Format => (pass(first.max), None),
            Self::ParseTwice => (scaled(first.max, 2.0 * CHARACTER), None),
            Self::Copy => (pass(first.max), Some(first)),
            Self::Replace => (scaled(first.max, 2.0 * CHARACTER), Some(replaced(first, second, size(2)))),
            Self::Split => {
                let parts = literal(2).map_or(first.max, i64::cast_unsigned);
                (scaled(first.max, 2.0 * CHARACTER), Some(Size::up_to(parts)))
            }
            Self::Join => {
                let joined = joined(arguments);
                (pass(joined.max), Some(joined))
            }
            Self::Traverse => (arguments.first().map_or(1, traversal), None),
            Self::Find => (search(first.max, second.max), Some(Size::up_to(first.max))),
            Self::Matches => (search(first.max, second.max), None),
            Self::Validate => (scaled(pass(second.max), FORMAT_PATTERN_LENGTH / 4.0), None),
            Self::Selector => (selector(second.max), None),
            Self::ContainsIp => (pass(2 * ADDRESS_BYTES).saturating_add(parsing_second), None),
            Self::ContainsCidr => {
                ((pass(2 * ADDRESS_BYTES) + pass(ADDRESS_BYTES) + 1).saturating_add(parsing_second), None)
            }
            Self::Equals => (library_equality(arguments).unwrap_or(pass(first.max.min(second.max))), None),
            Self::Compare => (pass(first.max.min(second.max)), None),
            Self::Concatenate => (pass(first.plus(second).max), Some(first.plus(second))),
            Self::ConcatenateLists => (1, Some(first.plus(second))),
            Self::Affix => (pass(second.max), None),
            Self::Contains => (pass(first.max).saturating_mul(pass(second.max)), None),
            // Kubernetes lets these two sizes overflow.
            Self::Quote => {
                let quoted = Size { min: first.min.wrapping_add(2), max: first.max.wrapping_mul(2).wrapping_add(2) };
                (pass(first.max), Some(quoted))
            }
            Self::ToBytes => (pass(first.max), Some(Size { min: first.min, max: first.max.wrapping_mul(4) })),
            Self::FromBytes => (pass(first.max), Some(Size { min: first.min / 4, max: first.max })),
            Self::InList => (second.max, None),
            Self::Sets(times) => (scaled(first.times(second).max, times as f64).saturating_add(1), None),
            Self::Slice => {
                let length = count(2).unwrap_or(first.max).wrapping_sub(count(1).unwrap_or(0));
                new_list(Size::exactly(length), 1.0)
            }
            Self::Range => new_list(Size::exactly(count(0).unwrap_or(u64::MAX)), 1.0),
            Self::Reverse => new_list(first, 1.0),
            Self::Flatten if arguments.len() == 1 => new_list(first, 1.0),
            Self::Flatten => new_list(first, count(1).unwrap_or(u64::MAX) as f64),
            Self::Distinct => new_list(first.times(first), 2.0),
            Self::Sort { has_text_keys } => {
                let keys = arguments.last().map_or(Size::UNKNOWN, Argument::size);
                new_list(keys.times(keys), if has_text_keys { 2.0 + CHARACTER } else { 2.0 })
            }
        }
    }
}

fn new_list(size: Size, factor: f64) -> (u64, Option<Size>) {
    (scaled(size.max, factor).saturating_add(1 + NEW_LIST), Some(size))
}

fn traversal(holder: &Argument) -> u64 {
    let size = holder.size().max;
    match holder.of.parameters().first() {
        Some(Type::String | Type::Bytes) => size.saturating_mul(pass(holder.item_size.max).saturating_add(1)),
        Some(_) => size,
        None => pass(size),
    }
}

fn joined(arguments: &[Argument]) -> Size {
    let Some(list) = arguments.first() else { return Size::UNKNOWN };
    let count = list.size();
    // A receiver of dynamic type counts as having empty items.
    let items = if list.of.parameters().is_empty() { Size::exactly(0) } else { count.times(list.item_size) };
    let gaps = Size { min: count.min.saturating_sub(1), max: count.max.saturating_sub(1) };
    items.plus(arguments.get(1).map_or(Size::exactly(0), |separator| separator.size().times(gaps)))
}

/// The size of a text after `old` is replaced by `new` in it.
fn replaced(text: Size, old: Size, new: Size) -> Size {
    let bound = |text: u64, old: u64, new: u64, keeps_bound: bool| {
        if old == 0 {
            // An empty text is found before and after every character.
            text.saturating_add(1).saturating_mul(new).saturating_add(text)
        } else if keeps_bound {
            text
        } else {
            ((text as f64 / old as f64).ceil() as u64).saturating_mul(new)
        }
    };
    Size {
        min: bound(text.min, old.max, new.min, old.max <= new.min),
        max: bound(text.max, old.min, new.max, new.max <= old.min),
    }
}

/// The cost of `==` between two values of one of Kubernetes' own types. `!=` has no such price, and so is refused as too
/// costly where it compares two quantities.
fn library_equality(arguments: &[Argument]) -> Option<u64> {
    let [left, right] = arguments else { return None };
    match left.of {
        _ if left.of.name() != right.of.name() => None,
        Type::Library(names::FORMAT) => Some(pass(MAX_FORMAT_NAME_LENGTH)),
        Type::Library(names::URL) => Some(pass(right.known_size.map_or(1, |size| size.max))),
        Type::Library(_) | Type::Opaque(_) => Some(1),
        _ => None,
    }
}
