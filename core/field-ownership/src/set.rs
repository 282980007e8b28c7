//! A set of fields, as a tree of the paths to them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    schema::{Form, Schema, field_of, item_of},
    step::Step,
};

/// No child is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldSet {
    /// Whether the path to this node is itself in the set.
    pub is_member: bool,
    children: BTreeMap<Step, FieldSet>,
}

impl FieldSet {
    pub const MEMBER: Self = Self { is_member: true, children: BTreeMap::new() };

    /// The set of one path of field names.
    pub fn of_path<'a>(names: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        names.rev().fold(Self::MEMBER, |inner, name| {
            let mut outer = Self::default();
            outer.put(Step::field(name), inner);
            outer
        })
    }

    /// The set of some paths such as `metadata.name`.
    pub fn of_paths(paths: &[&str]) -> Self {
        paths.iter().fold(Self::default(), |set, path| set.union(&Self::of_path(path.split('.'))))
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn child(&self, step: &Step) -> Option<&Self> {
        self.children.get(step)
    }

    pub fn put(&mut self, step: Step, child: Self) {
        if !child.is_empty() {
            self.children.insert(step, child);
        }
    }

    pub fn union(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (step, theirs) in &other.children {
            match self.children.get_mut(step) {
                Some(ours) => ours.add(theirs),
                None => self.put(step.clone(), theirs.clone()),
            }
        }
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.remove(other);
        self
    }

    pub fn remove(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        self.children.retain(|step, ours| {
            if let Some(theirs) = other.child(step) {
                ours.remove(theirs);
            }
            !ours.is_empty()
        });
    }

    /// Removes the field at a path such as `metadata.labels`, and all that is beneath it.
    pub fn cut(&mut self, path: &str) {
        let Some((name, rest)) = path.split_once('.') else {
            self.children.remove(&Step::field(path));
            return;
        };
        if let Some((step, mut child)) = self.children.remove_entry(&Step::field(name)) {
            child.cut(rest);
            self.put(step, child);
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.clone().without(&self.clone().without(other))
    }

    /// The part of this set at or beneath a member of `roots`.
    pub fn beneath(&self, roots: &Self) -> Self {
        if roots.is_member {
            return self.clone();
        }
        let mut found = Self::default();
        for (step, roots) in &roots.children {
            found.put(step.clone(), self.child(step).map(|child| child.beneath(roots)).unwrap_or_default());
        }
        found
    }

    /// Makes a member of each declared field that has members beneath it.
    pub fn with_declared_parents(mut self, schema: &dyn Schema) -> Self {
        self.visit(schema, false, &mut |set, _, is_declared| set.is_member |= is_declared);
        self
    }

    /// Whoever owned part of a value that its schema has since made atomic now owns all of it.
    pub fn fit_to(&mut self, schema: &dyn Schema) {
        self.visit(schema, false, &mut |set, form, _| {
            if matches!(form, Form::AtomicMap | Form::AtomicList) && !set.is_empty() {
                *set = Self::MEMBER;
            }
        });
    }

    fn visit(&mut self, schema: &dyn Schema, is_declared: bool, each: &mut impl FnMut(&mut Self, Form, bool)) {
        each(self, schema.form(), is_declared);
        for (step, child) in &mut self.children {
            match step.field_name() {
                Some(name) => child.visit(field_of(schema, name), schema.declared(name).is_some(), each),
                None => child.visit(item_of(schema), false, each),
            }
        }
    }

    /// Gives each member's path as messages show it, after `prefix`. Those of a level come before those beneath it.
    pub fn each_path(&self, prefix: &mut String, each: &mut impl FnMut(&str)) {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_cached_key(|(step, _)| step.first_number());
        let length = prefix.len();
        for (step, _) in children.iter().filter(|(_, child)| child.is_member) {
            prefix.push_str(&step.shown());
            each(prefix);
            prefix.truncate(length);
        }
        for (step, child) in children {
            prefix.push_str(&step.shown());
            child.each_path(prefix, each);
            prefix.truncate(length);
        }
    }

    pub fn from_fields_v1(fields: &Value) -> Option<Self> {
        let mut set = if fields.is_null() { Self::default() } else { Self::from_node(fields)? };
        set.is_member = false;
        Some(set)
    }

    fn from_node(node: &Value) -> Option<Self> {
        let fields = node.as_object()?;
        let mut set = Self { is_member: fields.is_empty() || fields.contains_key("."), ..Self::default() };
        for (key, child) in fields.iter().filter(|(key, _)| *key != ".") {
            set.put(Step::parse(key)?, Self::from_node(child)?);
        }
        Some(set)
    }

    pub fn to_fields_v1(&self) -> Value {
        let itself = (self.is_member && !self.children.is_empty()).then(|| (".".to_owned(), Map::new().into()));
        let children = self.children.iter().map(|(step, child)| (step.as_str().to_owned(), child.to_fields_v1()));
        itself.into_iter().chain(children).collect()
    }
}
