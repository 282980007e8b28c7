//! Lists.
//!
//! A list from a custom resource follows its `x-kubernetes-list-type`. A set equals the same items in any order, and `+`
//! gives a union. A keyed list does likewise by its items' keys. The left operand alone decides which rule applies.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use super::{Map, Outcome, Val, compare::Verdict, equal, map::Key};
use crate::{Fault, ListType, Shape, cost::Budget, shape};

#[derive(Clone)]
pub struct List<'a> {
    items: Items<'a>,
    /// The schema of the list itself.
    schema: Option<&'a dyn Shape>,
}

#[derive(Clone)]
enum Items<'a> {
    Json(&'a [Value]),
    Made(Arc<Vec<Val<'a>>>),
}

impl<'a> List<'a> {
    pub fn made(items: Vec<Val<'a>>) -> Self {
        Self { items: Items::Made(Arc::new(items)), schema: None }
    }

    pub fn of_json(items: &'a [Value], schema: Option<&'a dyn Shape>) -> Self {
        Self { items: Items::Json(items), schema }
    }

    pub fn without_schema(&self) -> Self {
        Self { items: self.items.clone(), schema: None }
    }

    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    pub fn len(&self) -> usize {
        match &self.items {
            Items::Json(items) => items.len(),
            Items::Made(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Outcome<'a>> {
        Some(match (&self.items, self.schema.and_then(|schema| schema.items())) {
            (Items::Json(items), Some(schema)) => Val::typed(items.get(index)?, schema),
            (Items::Json(items), None) => Ok(Val::plain(items.get(index)?)),
            (Items::Made(items), _) => Ok(items.get(index)?.clone()),
        })
    }

    /// The item at an index that an expression gives.
    pub fn at(&self, index: &Val) -> Option<Outcome<'a>> {
        let failed = |why: String| Some(Err(Fault::Error(why)));
        let position = match index {
            Val::Int(position) => *position,
            Val::Uint(number) if i64::try_from(*number).is_ok() => *number as i64,
            Val::Double(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => *number as i64,
            Val::Uint(_) | Val::Double(_) => return failed(format!("unsupported index value {index} in list")),
            _ => return failed(format!("unsupported index type '{}' in list", index.type_name())),
        };
        let item = self.get(position.try_into().ok()?)?;
        if self.has_schema() && !matches!(index, Val::Int(_)) {
            return failed(format!("unsupported index: {index}"));
        }
        Some(item)
    }

    pub fn iter(&self) -> impl Iterator<Item = Outcome<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    pub fn to_vec(&self, budget: &Budget) -> Result<Vec<Val<'a>>, Fault> {
        budget.allocate_values(self.len())?;
        self.iter().collect()
    }

    pub fn contains(&self, wanted: &Val<'a>, budget: &Budget) -> Verdict {
        let mut failure = None;
        for item in self.iter() {
            let verdict = match item {
                Ok(item) if self.has_schema() => equal(&item, wanted, budget),
                Ok(item) => equal(wanted, &item, budget).or_else(|fault| fault.ignored(false)),
                Err(fault) => Err(fault),
            };
            match verdict {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(fault @ Fault::Error(_)) => failure = failure.or(Some(fault)),
                Err(fatal) => return Err(fatal),
            }
        }
        failure.map_or(Ok(false), Err)
    }

    fn list_type(&self) -> ListType<'a> {
        self.schema.map_or(ListType::Atomic, |schema| schema.list_type())
    }

    pub fn equals(&self, other: &Self, budget: &Budget) -> Verdict {
        if self.len() != other.len() {
            return Ok(false);
        }
        match self.list_type() {
            ListType::Atomic => self.equals_in_order(other, budget),
            ListType::Set => {
                let members = self.members(budget)?;
                for item in other.iter() {
                    if !Key::of(&item?)?.is_some_and(|key| members.contains(&key)) {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            ListType::Map(keys) => {
                let items = self.to_vec(budget)?;
                let places = places_by_key(&items, keys, budget)?;
                for item in other.iter() {
                    let item = item?;
                    match identity_of(&item, keys, budget)?.and_then(|identity| places.get(&identity)) {
                        Some(place) if equal(&items[*place], &item, budget)? => {}
                        _ => return Ok(false),
                    }
                }
                Ok(true)
            }
        }
    }

    fn equals_in_order(&self, other: &Self, budget: &Budget) -> Verdict {
        for (left, right) in self.iter().zip(other.iter()) {
            let mut verdict = left.and_then(|left| equal(&left, &right?, budget));
            if !self.has_schema() {
                // CEL's own lists differ only where two items clearly do.
                verdict = verdict.or_else(|fault| fault.ignored(true));
            }
            if !verdict? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The items of a set. Kubernetes takes them as they are in JSON, and looks the other list's typed items up among
    /// them. So a set of durations is not even equal to itself, and one of objects cannot be compared.
    fn members(&self, budget: &Budget) -> Result<BTreeSet<Key<'a>>, Fault> {
        let mut members = BTreeSet::new();
        for item in self.without_schema().to_vec(budget)? {
            budget.read(&item)?;
            match item {
                Val::Map(_) => return Err(Fault::unhashable("map[string]interface {}")),
                Val::List(_) => return Err(Fault::unhashable("[]interface {}")),
                _ => members.extend(Key::of(&item)?),
            }
        }
        Ok(members)
    }

    pub fn concatenate(self, other: &Self, budget: &Budget) -> Result<Self, Fault> {
        if self.len() == 0 && !self.has_schema() {
            return Ok(other.clone());
        }
        let list_type = self.list_type();
        let mut members = if matches!(list_type, ListType::Set) { self.members(budget)? } else { BTreeSet::new() };
        let schema = self.schema;
        let mut items = self.into_vec(budget)?;
        let added = other.to_vec(budget)?;
        match list_type {
            ListType::Atomic => items.extend(added),
            ListType::Set => {
                for item in added {
                    if Key::of(&item)?.is_none_or(|key| members.insert(key)) {
                        items.push(item);
                    }
                }
            }
            ListType::Map(keys) => {
                let places = places_by_key(&items, keys, budget)?;
                for item in added {
                    match identity_of(&item, keys, budget)?.and_then(|identity| places.get(&identity)) {
                        Some(place) => items[*place] = item,
                        None => items.push(item),
                    }
                }
            }
        }
        Ok(Self { items: Items::Made(Arc::new(items)), schema })
    }

    /// The items, without a copy if nothing else holds them.
    fn into_vec(mut self, budget: &Budget) -> Result<Vec<Val<'a>>, Fault> {
        if let Items::Made(items) = &mut self.items
            && let Some(items) = Arc::get_mut(items)
        {
            return Ok(std::mem::take(items));
        }
        self.to_vec(budget)
    }
}

fn places_by_key(items: &[Val], keys: &[String], budget: &Budget) -> Result<BTreeMap<String, usize>, Fault> {
    let mut places = BTreeMap::new();
    for (place, item) in items.iter().enumerate() {
        places.extend(identity_of(item, keys, budget)?.map(|identity| (identity, place)));
    }
    Ok(places)
}

/// The key fields of a keyed list's item, as one text. Kubernetes looks for each under its escaped name, so a key such
/// as `namespace` is never found, and tells no items apart.
fn identity_of(item: &Val, keys: &[String], budget: &Budget) -> Result<Option<String>, Fault> {
    let Val::Map(Map::Json(fields, _)) = item else { return Ok(None) };
    let value_of = |key: &String| fields.get(shape::escape(key).as_ref().unwrap_or(key)).unwrap_or(&Value::Null);
    let identity: String = keys.iter().map(|key| format!("{},", value_of(key))).collect();
    budget.allocate_bytes(identity.len())?;
    Ok(Some(identity))
}
