//! Merging lists by key, and the order that their items end in.

use std::{
    collections::{HashMap, HashSet},
    mem::{discriminant, take},
};

use serde_json::Value;

use super::{Fields, Of, PATCH, Steps, drop_directives, failure, merge_object};
use crate::Status;

/// What looking an item up costs, beyond the length of its key.
const STEPS_AN_ITEM: usize = 16;

/// Where each key first stands in a list.
type Positions = HashMap<Value, usize>;

struct List<'a> {
    merges: bool,
    /// Empty when the items are scalars, each its own key.
    merge_key: &'a str,
    items_of: Of<'a>,
}

pub(super) fn merge(
    items: &mut Vec<Value>,
    patch: Vec<Value>,
    name: &str,
    parent: Of,
    steps: &mut Steps,
) -> Result<(), Status> {
    let list = List::new(parent, name);
    if !list.merges {
        *items = patch;
        return Ok(());
    }
    let Merged { patch_order, kept } = list.merge_items(items, patch, steps)?;
    list.arrange(items, &patch_order, kept, steps)
}

/// Merges `patch`, if there is one, into the list `name`, and follows `order` instead of the patch's own.
pub(super) fn merge_in_order(
    target: &mut Fields,
    name: &str,
    patch: Option<Value>,
    order: &Value,
    parent: Of,
    steps: &mut Steps,
) -> Result<(), Status> {
    let list = List::new(parent, name);
    let order = order.as_array().ok_or_else(|| failure::not_a_list(order))?;
    let current = target.remove(name).map(into_items).transpose()?;
    let patch = patch.map(into_items).transpose()?;
    if let Of::Struct(message) = parent
        && message.field(name).is_none()
    {
        return Err(failure::unknown_field(message, name));
    }
    list.check_follows(patch.as_deref().unwrap_or_default(), order)?;
    // Kubernetes gives the places of deleted items to new ones, which then sort as if they had been there.
    let placed = current.as_ref().map_or(0, Vec::len);
    let mut items = match (current, patch) {
        (None, None) => return Ok(()),
        (Some(items), None) => items,
        (Some(mut items), Some(patch)) if list.merges => list.merge_items(&mut items, patch, steps).map(|_| items)?,
        (Some(_), Some(patch)) => patch,
        (None, Some(mut patch)) => {
            patch.retain_mut(drop_directives);
            patch
        }
    };
    list.arrange(&mut items, &list.positions(order, steps)?, placed, steps)?;
    target.insert(name.to_owned(), items.into());
    Ok(())
}

pub(super) fn delete_scalars(items: &mut Vec<Value>, unwanted: &[Value], steps: &mut Steps) -> Result<(), Status> {
    steps.take(items.iter().map(cost).sum())?;
    let unwanted: HashSet<_> = unwanted.iter().collect();
    items.retain(|item| !unwanted.contains(item));
    Ok(())
}

fn into_items(value: Value) -> Result<Vec<Value>, Status> {
    match value {
        Value::Array(items) => Ok(items),
        other => Err(failure::not_a_list(&other)),
    }
}

fn cost(key: &Value) -> usize {
    STEPS_AN_ITEM
        + match key {
            Value::String(text) => text.len(),
            Value::Array(_) | Value::Object(_) => key.to_string().len(),
            _ => 0,
        }
}

struct Merged {
    patch_order: Positions,
    /// How many items were there before. The new ones follow them.
    kept: usize,
}

impl<'a> List<'a> {
    fn new(parent: Of<'a>, name: &str) -> Self {
        let (strategy, merge_key) =
            parent.field(name).map_or(("", ""), |field| (field.patch_strategy, field.patch_merge_key));
        Self { merges: strategy.contains("merge"), merge_key, items_of: parent.child(name) }
    }

    fn key<'v>(&self, item: &'v Value) -> Result<&'v Value, Status> {
        match self.merge_key {
            "" => Ok(item),
            merge_key => item.get(merge_key).ok_or_else(|| failure::no_merge_key(item, merge_key)),
        }
    }

    fn positions(&self, items: &[Value], steps: &mut Steps) -> Result<Positions, Status> {
        let mut positions = Positions::with_capacity(items.len());
        for (at, item) in items.iter().enumerate() {
            let key = self.key(item)?;
            steps.take(cost(key))?;
            positions.entry(key.clone()).or_insert(at);
        }
        Ok(positions)
    }

    /// Merges the items that share a key, and appends the others.
    fn merge_items(&self, items: &mut Vec<Value>, mut patch: Vec<Value>, steps: &mut Steps) -> Result<Merged, Status> {
        check_same_sort(items, &patch)?;
        if self.merge_key.is_empty() {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(item.clone()));
        } else {
            self.obey_directives(items, &mut patch, steps)?;
        }
        let merged = Merged { patch_order: self.positions(&patch, steps)?, kept: items.len() };
        let mut positions = self.positions(items, steps)?;
        for change in patch {
            let at = *positions.entry(self.key(&change)?.clone()).or_insert(items.len());
            match (items.get_mut(at), change) {
                (Some(Value::Object(item)), Value::Object(change)) => merge_object(item, change, self.items_of, steps)?,
                (Some(_), _) => {}
                (None, change) => items.push(change),
            }
        }
        Ok(merged)
    }

    /// Carries out the patch's items that hold `$patch`, and takes them out of it.
    fn obey_directives(&self, items: &mut Vec<Value>, patch: &mut Vec<Value>, steps: &mut Steps) -> Result<(), Status> {
        let mut deleted = HashSet::new();
        let mut replaces = false;
        for (item, fields) in patch.iter().filter_map(|item| Some((item, item.as_object()?))) {
            match fields.get(PATCH).map(Value::as_str) {
                None => {}
                Some(Some("delete")) => drop(deleted.insert(self.key(item)?.clone())),
                Some(Some("replace")) => replaces = true,
                Some(Some("merge")) => return Err(failure::merge_directive()),
                Some(_) => return Err(failure::unknown_directive(fields)),
            }
        }
        patch.retain(|item| item.get(PATCH).is_none());
        if replaces {
            *items = take(patch);
        } else if !deleted.is_empty() {
            steps.take(items.iter().map(|item| cost(&item[self.merge_key])).sum())?;
            items.retain(|item| !deleted.contains(&item[self.merge_key]));
        }
        Ok(())
    }

    /// The patch's items must all be in `order`, and in the same sequence.
    fn check_follows(&self, patch: &[Value], order: &[Value]) -> Result<(), Status> {
        let mut expected = order.iter().map(|item| self.key(item)).collect::<Result<Vec<_>, _>>()?.into_iter();
        for item in patch.iter().filter(|item| !order.is_empty() && item.get(PATCH).is_none()) {
            let key = self.key(item)?;
            if !expected.any(|next| next == key) {
                return Err(failure::out_of_order(patch, order));
            }
        }
        Ok(())
    }

    /// Puts the items that `order` names in that order. Any other item stays ahead of those that it was ahead of.
    /// Only the first `placed` items had a place before.
    fn arrange(
        &self,
        items: &mut Vec<Value>,
        order: &Positions,
        placed: usize,
        steps: &mut Steps,
    ) -> Result<(), Status> {
        let before = self.positions(items, steps)?;
        let mut named = Vec::new();
        let mut others = Vec::new();
        for item in take(items) {
            let key = self.key(&item)?;
            let place = before.get(key).copied().filter(|&place| place < placed);
            match order.get(key) {
                Some(&rank) => named.push((rank, place, item)),
                None => others.push((place.unwrap_or(usize::MAX), item)),
            }
        }
        named.sort_by_key(|&(rank, ..)| rank);
        others.sort_by_key(|&(place, _)| place);
        // [A, B] patched with [B, C] gives A, B, C: A was ahead of B. Patched with [C] it gives C, A, B.
        let mut others = others.into_iter().peekable();
        for (_, place, item) in named {
            while let Some((_, ahead)) = others.next_if(|&(other, _)| Some(other) < place) {
                items.push(ahead);
            }
            items.push(item);
        }
        items.extend(others.map(|(_, item)| item));
        Ok(())
    }
}

fn check_same_sort(items: &[Value], patch: &[Value]) -> Result<(), Status> {
    let mut all = items.iter().chain(patch);
    match all.next() {
        Some(Value::Array(_)) => Err(Status::bad_request("lists of lists are not supported")),
        Some(first) if all.any(|item| discriminant(item) != discriminant(first)) => {
            Err(failure::mixed_list(items, patch))
        }
        _ => Ok(()),
    }
}
