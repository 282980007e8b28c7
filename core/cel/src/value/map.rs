//! Maps, and objects with fixed fields.
//!
//! Go visits a map's entries in no fixed order. Here they come in the order of their keys, so that a verdict never
//! changes from one run to the next.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{Outcome, Text, Val, compare::Verdict, equal};
use crate::{Fault, Shape, cost::Budget, shape};

type Fields = serde_json::Map<String, Value>;

#[derive(Clone)]
pub enum Map<'a> {
    /// With a schema, the fields that it does not declare are hidden. They still count in the size and in `==`.
    Json(&'a Fields, Option<&'a dyn Shape>),
    /// Each key with its value.
    Made(Arc<BTreeMap<Key<'a>, (Val<'a>, Val<'a>)>>),
}

/// What tells keys apart. As in a Go map, `1` and `1u` are different keys.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Bool(bool),
    Int(i64),
    Uint(u64),
    /// The bits of the number.
    Double(u64),
    Text(Text<'a>),
    /// The name of the type, and the value as text.
    Other(&'static str, String),
    /// A key that equals no other, such as a list.
    Unique(usize),
}

impl<'a> Key<'a> {
    /// There is none for a value that no look-up can find.
    pub fn of(value: &Val<'a>) -> Result<Option<Self>, Fault> {
        Ok(Some(match value {
            Val::Bool(flag) => Self::Bool(*flag),
            Val::Int(number) => Self::Int(*number),
            Val::Uint(number) => Self::Uint(*number),
            // Adding zero turns -0.0 into 0.0.
            Val::Double(number) if !number.is_nan() => Self::Double((number + 0.0).to_bits()),
            Val::Text(text) => Self::Text(text.clone()),
            Val::Null | Val::Type(_) | Val::Duration(_) | Val::Timestamp(_) | Val::Ip(_) | Val::Cidr(_) => {
                Self::Other(value.type_name(), value.to_string())
            }
            Val::Bytes(_) => return Err(Fault::unhashable(value.go_type())),
            _ => return Ok(None),
        }))
    }
}

/// The integer keys that a number also finds, if the map lacks the number itself.
fn equal_integers(number: &Val) -> Vec<Key<'static>> {
    let whole = match number {
        Val::Int(number) => i128::from(*number),
        Val::Uint(number) => i128::from(*number),
        Val::Double(number) if number.fract() == 0.0 => *number as i128,
        _ => return Vec::new(),
    };
    [whole.try_into().map(Key::Int), whole.try_into().map(Key::Uint)].into_iter().flatten().collect()
}

impl<'a> Map<'a> {
    pub fn new() -> Self {
        Self::Made(Arc::default())
    }

    pub fn without_schema(&self) -> Self {
        match self {
            Self::Json(fields, _) => Self::Json(fields, None),
            Self::Made(_) => self.clone(),
        }
    }

    pub fn has_schema(&self) -> bool {
        matches!(self, Self::Json(_, Some(_)))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Json(fields, _) => fields.len(),
            Self::Made(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &Val) -> Option<Outcome<'a>> {
        match (self, key) {
            (Self::Json(fields, None), Val::Text(name)) => Some(Ok(Val::plain(fields.get(&**name)?))),
            (Self::Json(_, None), _) => None,
            (Self::Json(fields, Some(schema)), Val::Text(name)) => typed_field(fields, *schema, name),
            (Self::Json(_, Some(_)), _) => Some(Err(Fault::no_overload())),
            (Self::Made(entries), _) if entries.is_empty() => None,
            // The key may not live as long as the map, and the map's own search would ask for that.
            (Self::Made(entries), _) => match Key::of(key) {
                Ok(exact) => {
                    let mut candidates = exact.into_iter().chain(equal_integers(key));
                    candidates.find_map(|key| entries.get(&key.into_owned())).map(|(_, value)| Ok(value.clone()))
                }
                Err(fault) => Some(Err(fault)),
            },
        }
    }

    /// Each key with its value. An object's keys are the names that an expression would write.
    pub fn iter(&self) -> Box<dyn Iterator<Item = (Val<'a>, Outcome<'a>)> + '_> {
        let borrowed = |name: &'a String| Val::Text(Text::Borrowed(name));
        match *self {
            Self::Json(fields, None) => {
                Box::new(fields.iter().map(move |(name, value)| (borrowed(name), Ok(Val::plain(value)))))
            }
            Self::Json(fields, Some(schema)) => Box::new(fields.iter().filter_map(move |(name, value)| {
                Some(match schema.values() {
                    Some(values) => (borrowed(name), Val::typed(value, values)),
                    None => {
                        let value = Val::typed(value, schema.field(name)?);
                        (shape::escape(name).map_or_else(|| borrowed(name), Val::text), value)
                    }
                })
            })),
            Self::Made(ref entries) => Box::new(entries.values().map(|(key, value)| (key.clone(), Ok(value.clone())))),
        }
    }

    /// Sets or removes an entry of a map that is being made.
    pub fn set(&mut self, key: Val<'a>, value: Option<Val<'a>>, budget: &Budget) -> Result<(), Fault> {
        let Self::Made(entries) = self else { return Err(Fault::no_overload()) };
        // An entry holds its key twice, and its value.
        budget.allocate_values(3)?;
        budget.read(&key)?;
        let entries = Arc::make_mut(entries);
        let identity = Key::of(&key)?.unwrap_or(Key::Unique(entries.len()));
        match value {
            Some(value) => entries.insert(identity, (key, value)),
            None => entries.remove(&identity),
        };
        Ok(())
    }

    pub fn equals(&self, other: &Self, budget: &Budget) -> Verdict {
        if self.len() != other.len() {
            return Ok(false);
        }
        if let Self::Json(fields, Some(schema)) = self {
            return equals_by_schema(fields, *schema, other, budget);
        }
        for (key, left) in self.iter() {
            let Some(right) = other.get(&key) else { return Ok(false) };
            // CEL's own maps differ only where two values clearly do.
            if !left.and_then(|left| equal(&left, &right?, budget)).or_else(|fault| fault.ignored(true))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Key<'_> {
    fn into_owned(self) -> Key<'static> {
        match self {
            Self::Bool(flag) => Key::Bool(flag),
            Self::Int(number) => Key::Int(number),
            Self::Uint(number) => Key::Uint(number),
            Self::Double(bits) => Key::Double(bits),
            Self::Text(Text::Borrowed(text)) => Key::Text(Text::Made(text.into())),
            Self::Text(Text::Made(text)) => Key::Text(Text::Made(text)),
            Self::Other(name, text) => Key::Other(name, text),
            Self::Unique(number) => Key::Unique(number),
        }
    }
}

fn typed_field<'a>(fields: &'a Fields, schema: &'a dyn Shape, written: &str) -> Option<Outcome<'a>> {
    if let Some(values) = schema.values() {
        return Some(Val::typed(fields.get(written)?, values));
    }
    let name = shape::unescape(written)?;
    // In an object, a field that is null counts as absent.
    let value = fields.get(&*name).filter(|value| !value.is_null())?;
    Some(Val::typed(value, schema.field(&name)?))
}

fn equals_by_schema<'a>(fields: &'a Fields, schema: &'a dyn Shape, other: &Map<'a>, budget: &Budget) -> Verdict {
    for (name, value) in fields {
        budget.visit_values(1)?;
        let is_equal = if schema.values().is_some() || schema.field(name).is_some() {
            match (typed_field(fields, schema, name), other.get(&Val::Text(Text::Borrowed(name)))) {
                (Some(left), Some(right)) => equal(&left?, &right?, budget)?,
                (left, right) => left.is_none() && right.is_none(),
            }
        } else {
            let Map::Json(others, Some(_)) = other else { return Err(Fault::no_overload()) };
            // Kubernetes passes over an undeclared field that only this side has.
            match others.get(name) {
                Some(other) => equal(&Val::plain(value), &Val::plain(other), budget)?,
                None => true,
            }
        };
        if !is_equal {
            return Ok(false);
        }
    }
    Ok(true)
}
