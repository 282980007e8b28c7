//! A structural schema: the subset of OpenAPI in which a definition describes its objects.
//!
//! This file holds the parsed form. An object is pruned (`prune`, `embedded`), defaulted (`defaults`), validated
//! (`validate`, `embedded`, `list_types`), and then put to the schema's CEL rules (`rules`).
//! Patterns and rules are compiled when they are first used, so that a large definition
//! is quick to load.

mod defaults;
mod embedded;
mod list_types;
mod numbers;
mod ownership;
mod prune;
mod ratcheting;
mod rules;
mod validate;

use std::{collections::BTreeMap, sync::LazyLock};

pub use embedded::{Malformed, conform_metadata, kind_syntax};
use muster_cel::Pattern;
use muster_model::Json;
pub use numbers::{shown_number, write_whole_floats_as_integers};
pub use rules::{MAX_OBJECT_COST, Rule};
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::Value;
pub use validate::check_for_objects;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) format: String,
    pub(crate) nullable: bool,
    pub(crate) default: Option<Value>,
    /// A schema is large, and each node of a `BTreeMap` reserves room for eleven values. Boxes keep that room small.
    pub(crate) properties: BTreeMap<String, Box<Schema>>,
    pub(crate) additional_properties: Option<Inner>,
    pub(crate) items: Option<Inner>,

    pub(crate) required: Vec<String>,
    #[serde(rename = "enum")]
    pub(crate) allowed: Vec<Value>,
    pub(crate) minimum: Option<f64>,
    pub(crate) maximum: Option<f64>,
    pub(crate) exclusive_minimum: bool,
    pub(crate) exclusive_maximum: bool,
    pub(crate) multiple_of: Option<f64>,
    pub(crate) min_length: Option<i64>,
    pub(crate) max_length: Option<i64>,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) min_items: Option<i64>,
    pub(crate) max_items: Option<i64>,
    pub(crate) min_properties: Option<i64>,
    pub(crate) max_properties: Option<i64>,
    pub(crate) all_of: Vec<Schema>,
    pub(crate) any_of: Vec<Schema>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) not: Option<Box<Schema>>,

    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub(crate) preserves_unknown: Option<bool>,
    /// Also set on the root, which is a resource too.
    #[serde(rename = "x-kubernetes-embedded-resource")]
    pub(crate) is_resource: bool,
    #[serde(rename = "x-kubernetes-int-or-string")]
    pub(crate) is_int_or_string: bool,
    #[serde(rename = "x-kubernetes-list-type")]
    pub(crate) list_type: Option<String>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub(crate) list_map_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-map-type")]
    pub(crate) map_type: Option<String>,
    #[serde(rename = "x-kubernetes-validations")]
    pub(crate) rules: Vec<Rule>,

    /// Whether it, or a schema above it, preserves unknown fields.
    #[serde(skip)]
    is_within_preserved: bool,
    /// Whether it, or a schema beneath it, is a resource. Most parts of an object need no search for one.
    #[serde(skip)]
    holds_resource: bool,
}

/// What `items` or `additionalProperties` can hold.
#[derive(Debug)]
pub enum Inner {
    Schema(Box<Schema>),
    Flag(bool),
    Tuple,
}

impl<'de> Deserialize<'de> for Inner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer};
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Inner;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a schema")
            }

            fn visit_bool<E>(self, flag: bool) -> Result<Inner, E> {
                Ok(Inner::Flag(flag))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Inner, A::Error> {
                IgnoredAny.visit_seq(list).map(|_| Inner::Tuple)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Inner, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(Inner::Schema)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

impl Inner {
    fn schema(&self) -> Option<&Schema> {
        if let Self::Schema(schema) = self { Some(schema) } else { None }
    }

    fn schema_mut(&mut self) -> Option<&mut Schema> {
        if let Self::Schema(schema) = self { Some(schema) } else { None }
    }
}

static ANYTHING: LazyLock<Schema> = LazyLock::new(|| Schema { preserves_unknown: Some(true), ..Schema::default() });

impl Schema {
    /// The schema of one of a definition's versions.
    pub(crate) fn of_version(version: &Value) -> serde_json::Result<Self> {
        let mut root = Self { is_resource: true, ..Self::deserialize(&version["schema"]["openAPIV3Schema"])? };
        root.note_surroundings(false);
        Ok(root)
    }

    fn note_surroundings(&mut self, is_beneath_preserved: bool) {
        self.is_within_preserved = is_beneath_preserved || self.preserves_unknown == Some(true);
        self.holds_resource = self.is_resource;
        let inner = [&mut self.additional_properties, &mut self.items].into_iter().flatten();
        for child in self.properties.values_mut().map(Box::as_mut).chain(inner.filter_map(Inner::schema_mut)) {
            child.note_surroundings(self.is_within_preserved);
            self.holds_resource |= child.holds_resource;
        }
    }

    pub(crate) fn anything() -> &'static Self {
        &ANYTHING
    }

    pub(crate) fn item(&self) -> Option<&Self> {
        self.items.as_ref()?.schema()
    }

    /// The schema of the fields that are allowed and not declared.
    pub(crate) fn entry(&self) -> Option<&Self> {
        match self.additional_properties.as_ref()? {
            Inner::Flag(true) => Some(Self::anything()),
            inner => inner.schema(),
        }
    }

    /// The schema under `additionalProperties`, if that is more than a flag.
    pub(crate) fn declared_entry(&self) -> Option<&Self> {
        self.additional_properties.as_ref()?.schema()
    }

    pub(crate) fn property(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).map(Box::as_ref)
    }

    /// The schema that the definition spells out for a field.
    pub(crate) fn declared_field(&self, name: &str) -> Option<&Self> {
        self.property(name).or_else(|| self.declared_entry())
    }

    pub(crate) fn is_list_of(&self, list_type: &str) -> bool {
        self.list_type.as_deref() == Some(list_type)
    }

    /// What tells an item of a set or a keyed list from the others.
    pub(crate) fn identity_of(&self, item: &Value) -> Option<String> {
        let keys = || self.list_map_keys.iter().filter_map(|key| Some((key.as_str(), item.get(key)?.clone())));
        let mut text = Vec::new();
        match self.list_type.as_deref()? {
            "set" => muster_model::schema::encode_untyped(item, &mut text),
            "map" => muster_model::schema::encode_untyped(&keys().collect(), &mut text),
            _ => return None,
        }
        String::from_utf8(text).ok()
    }

    /// Each item of a list, with its earlier self. Only the items of a keyed list have one.
    pub(crate) fn pair_items<'a>(
        &self,
        list: &'a Value,
        old: Option<&'a Value>,
    ) -> Vec<(&'a Value, Option<&'a Value>)> {
        let earlier = old.filter(|_| self.is_list_of("map")).map_or(&[][..], Json::items);
        // An item that lacks a key is nobody's earlier self. Of those that share their keys, the first is.
        let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        let keyed = earlier.iter().filter(|item| self.list_map_keys.iter().all(|key| is_scalar(&item[key])));
        let earlier: BTreeMap<_, _> = keyed.rev().map(|item| (self.identity_of(item), item)).collect();
        let find = |item| if earlier.is_empty() { None } else { earlier.get(&self.identity_of(item)).copied() };
        list.items().iter().map(|item| (item, find(item))).collect()
    }

    /// The schemas of fields, entries and items.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        let inner = [&self.additional_properties, &self.items].into_iter().flatten().filter_map(Inner::schema);
        self.properties.values().map(Box::as_ref).chain(inner)
    }

    pub(crate) fn all_rules(&self) -> Vec<&Rule> {
        self.rules.iter().chain(self.children().flat_map(Self::all_rules)).collect()
    }
}
