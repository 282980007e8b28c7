//! One stored object, and one change to it.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use memchr::memmem::Finder;
use muster_kinds::Rules;
use muster_model::{
    Labels, Meta, Name, Revision, Status,
    schema::{Paths, first_value},
};
use serde::Deserialize;
use serde_json::Value;

use crate::text::Text;

/// `NAMESPACE/NAME`, so that objects sort as they do in etcd. A cluster-wide object's namespace is empty.
pub type Key = Arc<str>;

pub fn key_of(namespace: &str, name: &str) -> Key {
    [namespace, "/", name].concat().into()
}

#[derive(Debug)]
pub struct Object {
    pub key: Key,
    /// Without the annotations, which can be large.
    pub meta: Meta,
    /// Canonical text that opens with `kind`, `apiVersion` and `metadata`.
    pub json: Text,
    /// The values of a built-in kind's selectable fields, in the order of [`Rules::selectable_fields`].
    pub fields: Box<[Name]>,
    /// Whether this is what a conversion webhook made of a stored object, which is shown just as it is.
    pub is_converted: bool,
}

impl Object {
    /// Whether a garbage collector would see no difference between two states of one object.
    pub fn has_same_ownership(&self, other: &Self) -> bool {
        self.meta.is_deleting() == other.meta.is_deleting()
            && self.meta.finalizers == other.meta.finalizers
            && self.meta.owner_references == other.meta.owner_references
    }

    /// `json` is the text of `value`, but for its revision. `rules` are those of a built-in kind.
    pub fn new(value: &Value, json: Bytes, revision: Revision, rules: Option<&dyn Rules>) -> serde_json::Result<Self> {
        Ok(Self::indexed(Meta { revision, ..Meta::deserialize(&value["metadata"])? }, value, json, rules))
    }

    /// An object from its stored, well-formed text. The values of its selectable fields must lie within `indexed`.
    pub fn load(json: Bytes, indexed: &Paths, rules: Option<&dyn Rules>) -> serde_json::Result<Self> {
        let value =
            if rules.is_some() { excerpt(&json, indexed).map_err(serde::de::Error::custom)? } else { Value::Null };
        Ok(Self::indexed(meta_of(&json)?, &value, json, rules))
    }

    fn indexed(meta: Meta, value: &Value, json: Bytes, rules: Option<&dyn Rules>) -> Self {
        let fields = rules
            .map(|rules| rules.selectable_fields().iter().map(|field| rules.selectable_value(value, field)).collect());
        let key = key_of(&meta.namespace, &meta.name);
        let meta = Meta { annotations: Labels::default(), ..meta };
        Self { key, meta, json: json.into(), fields: fields.unwrap_or_default(), is_converted: false }
    }

    /// The next state of a built-in object, in which only the `written` paths differ. `value` has those.
    pub fn revised(
        &self,
        (value, written): (&Value, &Paths),
        json: Bytes,
        revision: Revision,
        rules: &dyn Rules,
    ) -> serde_json::Result<Self> {
        let meta = if written.touch("metadata") { meta_of(&json)? } else { self.meta.clone() };
        let field = |(path, old): (&&str, &Name)| match written.touch(path) {
            true => rules.selectable_value(value, path),
            false => old.clone(),
        };
        let fields = rules.selectable_fields().iter().zip(&self.fields).map(field).collect();
        Ok(Self {
            key: self.key.clone(),
            meta: Meta { revision, annotations: Labels::default(), ..meta },
            json: json.into(),
            fields,
            is_converted: false,
        })
    }

    pub fn value(&self) -> Result<Value, Status> {
        parse_stored(&self.json.bytes())
    }

    /// For code that runs after a change is made, and so has no request to fail.
    pub fn value_or_log(&self) -> Option<Value> {
        self.value().inspect_err(|error| tracing::error!(key = %self.key, %error, "an object is passed over")).ok()
    }

    /// The `apiVersion` that it is stored in.
    pub fn api_version(&self) -> Bytes {
        static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""apiVersion":""#));
        let json = self.json.bytes();
        let rest = &json[position_after(&json, &MARK).unwrap_or(json.len())..];
        json.slice_ref(rest.split(|byte| *byte == b'"').next().unwrap_or_default())
    }

    /// Roughly what it takes in memory if it shares no text.
    pub fn weight(&self) -> usize {
        self.json.len() + 768
    }
}

pub fn parse_stored(json: &[u8]) -> Result<Value, Status> {
    let damaged =
        |error: &dyn std::error::Error| Status::internal(format!("a stored object is not valid JSON: {error}"));
    // Checking all the text at once is cheaper than checking each string.
    let text = str::from_utf8(json).map_err(|error| damaged(&error))?;
    serde_json::from_str(text).map_err(|error| damaged(&error))
}

/// Canonical text with another `resourceVersion`.
pub fn with_revision(json: &[u8], revision: Revision) -> Bytes {
    // Only names come before it, and a quotation mark in a name is escaped.
    static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""resourceVersion":""#));
    let Some(start) = position_after(json, &MARK) else { return Bytes::copy_from_slice(json) };
    let end = start + json[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    [&json[..start], revision.to_string().as_bytes(), &json[end..]].concat().into()
}

/// The value at some paths of canonical text.
pub fn excerpt(json: &[u8], paths: &Paths) -> Result<Value, Status> {
    let mut text = Vec::with_capacity(512);
    paths.excerpt(json, &mut text);
    parse_stored(&text)
}

fn meta_of(json: &[u8]) -> serde_json::Result<Meta> {
    serde_json::from_str(str::from_utf8(&json[metadata_range(json)]).map_err(serde::de::Error::custom)?)
}

/// Where canonical text has the value of `metadata`.
pub fn metadata_range(json: &[u8]) -> Range<usize> {
    static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""metadata":"#));
    let start = position_after(json, &MARK).unwrap_or(json.len());
    start..start + first_value(&json[start..]).len()
}

fn position_after(json: &[u8], mark: &Finder) -> Option<usize> {
    mark.find(json).map(|start| start + mark.needle().len())
}

/// One entry of the log.
#[derive(Clone, Debug)]
pub struct Change {
    pub revision: Revision,
    /// Where the object is kept: its resource and group, as in `deployments.apps`.
    pub table: Name,
    pub key: Key,
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &str = r#"{"kind":"A","metadata":{"name":"\"resourceVersion\":\"}\\","resourceVersion":"9","x":{}},"spec":{"resourceVersion":"1"}}"#;

    #[test]
    fn only_the_objects_own_revision_is_replaced() {
        assert_eq!(with_revision(JSON.as_bytes(), 10), JSON.replace(r#""9""#, r#""10""#));
    }

    #[test]
    fn the_metadata_ends_at_its_own_brace() {
        let metadata: Value = serde_json::from_str(&JSON[metadata_range(JSON.as_bytes())]).unwrap();
        assert_eq!(metadata, parse_stored(JSON.as_bytes()).unwrap()["metadata"]);
    }

    #[test]
    fn stored_text_that_does_not_parse_is_an_error() {
        assert!(parse_stored(br#"{"data":"\ud800"}"#).unwrap_err().message.contains("not valid JSON"));
    }
}
