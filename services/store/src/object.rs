//! One stored object, and one change to it.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use muster_kinds::Rules;
use muster_model::{Json, Meta, Name, Revision};
use serde::Deserialize;
use serde_json::Value;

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
    pub json: Bytes,
    /// The values of a built-in kind's selectable fields, in the order of [`Rules::selectable_fields`].
    pub fields: Box<[Name]>,
}

impl Object {
    /// `json` is the text of `value`, but for its revision. `rules` are those of a built-in kind.
    pub fn new(
        mut value: Value,
        json: Bytes,
        revision: Revision,
        rules: Option<&dyn Rules>,
    ) -> serde_json::Result<Self> {
        let fields = rules
            .map(|rules| rules.selectable_fields().iter().map(|field| rules.selectable_value(&value, field)).collect());
        let metadata = value.field("metadata");
        metadata.unset("annotations");
        let meta = Meta { revision, ..Meta::deserialize(&*metadata)? };
        Ok(Self { key: key_of(&meta.namespace, &meta.name), meta, json, fields: fields.unwrap_or_default() })
    }

    pub fn value(&self) -> Value {
        parse_stored(&self.json)
    }

    /// Roughly what it takes in memory.
    pub fn weight(&self) -> usize {
        self.json.len() + 768
    }
}

pub fn parse_stored(json: &[u8]) -> Value {
    // Checking all the text at once is cheaper than checking each string.
    std::str::from_utf8(json).ok().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Canonical text with another `resourceVersion`.
pub fn with_revision(json: &[u8], revision: Revision) -> Bytes {
    // Only names come before it, and a quotation mark in a name is escaped.
    let Some(start) = position_after(json, br#""resourceVersion":""#) else { return Bytes::copy_from_slice(json) };
    let end = start + json[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    [&json[..start], revision.to_string().as_bytes(), &json[end..]].concat().into()
}

/// Where canonical text has the value of `metadata`.
pub fn metadata_range(json: &[u8]) -> Range<usize> {
    let start = position_after(json, br#""metadata":"#).unwrap_or(json.len());
    let (mut depth, mut in_text, mut is_escaped) = (0, false, false);
    let length = json[start..].iter().position(|&byte| {
        match (in_text, byte) {
            (true, _) if is_escaped => is_escaped = false,
            (true, b'\\') => is_escaped = true,
            (_, b'"') => in_text = !in_text,
            (false, b'{') => depth += 1,
            (false, b'}') => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    start..length.map_or(start, |length| start + length + 1)
}

fn position_after(json: &[u8], mark: &[u8]) -> Option<usize> {
    memchr::memmem::find(json, mark).map(|start| start + mark.len())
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
        assert_eq!(metadata, parse_stored(JSON.as_bytes())["metadata"]);
    }
}
