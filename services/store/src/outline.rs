//! The part of a stored object that indexing reads, parsed without the rest, which is most of a Pod.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The object with `null` for each list outside its metadata. No selectable field lies in a list.
pub fn parse(json: &[u8]) -> serde_json::Result<Value> {
    let text = std::str::from_utf8(json).map_err(serde::de::Error::custom)?;
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let outline = WithoutLists.deserialize(&mut deserializer)?;
    deserializer.end().map(|()| outline)
}

struct WithoutLists;

impl<'de> DeserializeSeed<'de> for WithoutLists {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for WithoutLists {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    muster_model::visit_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            let value = if name == "metadata" { map.next_value()? } else { map.next_value_seed(Self)? };
            fields.insert(name, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_lists_outside_the_metadata_are_left_out() {
        let object = |containers| json!({"metadata": {"finalizers": ["a"]}, "spec": {"n": -1, "on": true, "containers": containers}});
        assert_eq!(super::parse(object(json!([{}])).to_string().as_bytes()).unwrap(), object(json!(null)));
    }
}
