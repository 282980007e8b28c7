//! Works out which fields of an object a view reads, from the view's own `Deserialize`.
//!
//! A derived `Deserialize` tells the deserializer the names of its fields. So a deserializer that holds no data can walk
//! down to one path, note the names that it is told there, and give up. Whatever does not name its fields (a map, an
//! enum, a flattened struct) is asked for whole. The paths can therefore be wider than a view needs, but never narrower.

use std::fmt;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor,
};

/// The most names in a path, as in `status.conditions.type`. Longer ones would save little, and the store takes only so
/// many paths for a source.
const MAX_DEPTH: usize = 3;

/// The dotted paths that `V` reads. There are none if it needs the whole object.
pub(crate) fn paths_of<V: DeserializeOwned>() -> Vec<String> {
    let mut paths = Vec::new();
    collect::<V>(&[], &mut paths);
    paths
}

fn collect<V: DeserializeOwned>(path: &[&'static str], paths: &mut Vec<String>) {
    // Views read most of the metadata, and copying it whole is cheaper for the store than picking from it.
    let is_whole = path.len() == MAX_DEPTH || path == ["metadata"];
    let fields = if is_whole { &[] } else { fields_at::<V>(path) };
    if fields.is_empty() && !path.is_empty() {
        paths.push(path.join("."));
    }
    for field in fields {
        collect::<V>(&[path, &[*field]].concat(), paths);
    }
}

/// The fields of the struct that `V` has at this path, or none if it has something else there.
fn fields_at<V: DeserializeOwned>(path: &[&'static str]) -> &'static [&'static str] {
    V::deserialize(Probe { path }).err().map_or(&[], |Found(fields)| fields)
}

/// Plays an object that has only the one path.
#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [&'static str],
}

/// The fields at the end of a probe's path. They travel as an error, since a probe has no value to give.
#[derive(Debug)]
struct Found(&'static [&'static str]);

impl fmt::Display for Found {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "found the fields {:?}", self.0)
    }
}

impl std::error::Error for Found {}

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(&[])
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Found;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Found> {
        if self.path.is_empty() { Err(Found(fields)) } else { visitor.visit_map(self) }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_newtype_struct(self)
    }

    /// A path through a list applies to each of its items.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_seq(self)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(&[]))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Found;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Found> {
        let Some((name, rest)) = self.path.split_first() else { return Ok(None) };
        self.path = rest;
        seed.deserialize((*name).into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Found> {
        seed.deserialize(*self)?;
        Err(Found(&[]))
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = Found;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Found> {
        seed.deserialize(*self)?;
        Err(Found(&[]))
    }
}

#[cfg(test)]
#[allow(dead_code, reason = "only the fields' names are read")]
mod tests {
    use std::collections::BTreeMap;

    use muster_model::{Meta, Time};
    use serde::Deserialize;
    use serde_json::Value;

    use super::paths_of;

    #[derive(Deserialize)]
    struct Pod {
        metadata: Meta,
        spec: Option<Spec>,
        status: Flattened,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        node_selector: BTreeMap<String, Toleration>,
        #[serde(deserialize_with = "crate::null_as_default")]
        tolerations: Vec<Toleration>,
        #[serde(skip)]
        remembered: bool,
    }

    #[derive(Deserialize)]
    struct Toleration {
        key: String,
        #[serde(rename = "timeAdded")]
        added: Time,
    }

    #[derive(Deserialize)]
    struct Flattened {
        phase: String,
        #[serde(flatten)]
        rest: Value,
    }

    #[derive(Deserialize)]
    struct Endless {
        next: Option<Box<Endless>>,
    }

    #[test]
    fn paths_go_through_options_and_lists_and_take_the_rest_whole() {
        let expected =
            ["metadata", "spec.nodeSelector", "spec.tolerations.key", "spec.tolerations.timeAdded", "status"];
        assert_eq!(paths_of::<Pod>(), expected);
    }

    #[test]
    fn a_view_that_names_no_fields_gets_the_whole_object() {
        assert!(paths_of::<Value>().is_empty());
        assert!(paths_of::<Flattened>().is_empty());
    }

    #[test]
    fn a_recursive_view_has_an_end() {
        assert_eq!(paths_of::<Endless>(), ["next.next.next"]);
    }
}
