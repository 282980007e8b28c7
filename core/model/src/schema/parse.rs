//! Reads a request's JSON, noting repeated fields and bounding its depth.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, map::Entry};

use crate::field::Path;

/// How deep objects and lists may nest. It leaves room under `serde_json`'s 128 for envelopes around an object.
pub const MAX_DEPTH: usize = 100;
const MAX_DUPLICATES: usize = 100;

#[derive(Debug)]
pub struct Parsed {
    pub value: Value,
    /// The paths of fields that were given more than once. The last value stays.
    pub duplicates: Vec<String>,
}

pub fn parse(json: &[u8]) -> serde_json::Result<Parsed> {
    // Checking all the text at once is cheaper than checking each string. Bad text gets the parser's own error.
    match str::from_utf8(json) {
        Ok(text) => read(serde_json::Deserializer::from_str(text)),
        Err(_) => read(serde_json::Deserializer::from_slice(json)),
    }
}

fn read<'de>(mut deserializer: serde_json::Deserializer<impl serde_json::de::Read<'de>>) -> serde_json::Result<Parsed> {
    let mut duplicates = Vec::new();
    let value = Reader { path: Path::ROOT, depth: 0, duplicates: &mut duplicates }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(Parsed { value, duplicates })
}

struct Reader<'a> {
    path: Path<'a>,
    depth: usize,
    duplicates: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn inner_depth<E: Error>(&self) -> Result<usize, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nesting is deeper than the limit of {MAX_DEPTH} levels")));
        }
        Ok(self.depth + 1)
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, scalar: $kind) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let depth = self.inner_depth()?;
        let mut items = Vec::new();
        while let Some(item) =
            list.next_element_seed(Reader { path: self.path.index(items.len()), depth, duplicates: self.duplicates })?
        {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let depth = self.inner_depth()?;
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            let value =
                map.next_value_seed(Reader { path: self.path.child(&name), depth, duplicates: self.duplicates })?;
            match fields.entry(name) {
                Entry::Vacant(slot) => drop(slot.insert(value)),
                Entry::Occupied(mut slot) => {
                    let path = self.path.child(slot.key()).to_string();
                    if self.duplicates.len() < MAX_DUPLICATES && !self.duplicates.contains(&path) {
                        self.duplicates.push(path);
                    }
                    slot.insert(value);
                }
            }
        }
        Ok(fields.into())
    }
}
