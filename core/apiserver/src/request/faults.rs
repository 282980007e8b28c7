//! A body's unknown and repeated fields, in the words and the order of Kubernetes.

use std::fmt;

use muster_model::quote;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

#[derive(Clone, Copy, PartialEq)]
enum Fault<'a> {
    Duplicate(&'a str),
    Unknown(&'a str),
}

impl<'a> Fault<'a> {
    fn all(duplicates: &'a [String], unknown: &'a [String]) -> impl Iterator<Item = Self> {
        duplicates.iter().map(|path| Self::Duplicate(path)).chain(unknown.iter().map(|path| Self::Unknown(path)))
    }

    fn path(self) -> &'a str {
        match self {
            Self::Duplicate(path) | Self::Unknown(path) => path,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Duplicate(path) => format!("duplicate field {}", quote(path)),
            Self::Unknown(path) => format!("unknown field {}", quote(path)),
        }
    }
}

pub fn duplicates_first(duplicates: &[String], unknown: &[String]) -> Vec<String> {
    Fault::all(duplicates, unknown).map(Fault::describe).collect()
}

/// Go passes over the value of an unknown field, so nothing in there counts as a duplicate, and nor does the field.
pub fn in_document_order(json: &[u8], duplicates: &[String], unknown: &[String]) -> Vec<String> {
    if duplicates.len() + unknown.len() < 2 {
        return duplicates_first(duplicates, unknown);
    }
    let mut met = Vec::new();
    let sought = Fault::all(duplicates, unknown).map(|fault| (fault, fault.path())).collect();
    // The text has been parsed before, so this cannot fail.
    drop(Search { sought, met: &mut met }.deserialize(&mut serde_json::Deserializer::from_slice(json)));
    let missed: Vec<_> = Fault::all(&[], unknown).filter(|fault| !met.contains(fault)).collect();
    met.into_iter().chain(missed).map(Fault::describe).collect()
}

/// Reads one value, and notes the faults in it as it meets them.
struct Search<'a, 'b> {
    /// The faults that lie in this value, each with the rest of its path.
    sought: Vec<(Fault<'a>, &'a str)>,
    met: &'b mut Vec<Fault<'a>>,
}

impl<'a> Search<'a, '_> {
    /// The faults at or beneath one step, such as `spec` or `[0]`.
    fn past(&self, step: &str) -> Vec<(Fault<'a>, &'a str)> {
        let past = |&(fault, path): &(Fault<'a>, &'a str)| {
            let rest = path.strip_prefix(step).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
            Some((fault, rest.strip_prefix('.').unwrap_or(rest)))
        };
        self.sought.iter().filter_map(past).collect()
    }

    fn meet(&mut self, fault: Fault<'a>) {
        if !self.met.contains(&fault) {
            self.met.push(fault);
        }
    }
}

impl<'de> DeserializeSeed<'de> for Search<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.sought.is_empty() {
            return deserializer.deserialize_ignored_any(self);
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, _: $kind) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Search<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    pass_over!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for index in 0_usize.. {
            let sought = self.past(&format!("[{index}]"));
            if list.next_element_seed(Search { sought, met: self.met })?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let mut seen_once = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            let (here, mut beneath): (Vec<_>, Vec<_>) =
                self.past(&name).into_iter().partition(|(_, rest)| rest.is_empty());
            // A field that is both has its unknown fault last.
            match here.last() {
                Some(&(unknown @ Fault::Unknown(_), _)) => {
                    self.meet(unknown);
                    beneath.clear();
                }
                Some(&(duplicate, _)) if seen_once.contains(&duplicate) => self.meet(duplicate),
                Some(&(duplicate, _)) => seen_once.push(duplicate),
                None => {}
            }
            map.next_value_seed(Search { sought: beneath, met: self.met })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use muster_model::schema::{conform, parse, table};

    use super::*;

    #[test]
    fn faults_come_as_the_text_has_them() {
        let json = br#"{"zeta": {"a": 1, "a": 2}, "metadata": {"name": "s", "yy": 1, "name": "s", "labels": {"a.b": "", "a.b": ""}},
            "zeta": 1, "spec": {"containers": [{"name": "a"}, {"nam": 1, "name": "b", "name": "b"}]}, "alpha": 1}"#;
        let mut parsed = parse(json).unwrap();
        let unknown = conform(&mut parsed.value, table().kind("v1", "Pod").unwrap()).unwrap();
        let expected = [
            r#"unknown field "zeta""#,
            r#"unknown field "metadata.yy""#,
            r#"duplicate field "metadata.name""#,
            r#"duplicate field "metadata.labels.a.b""#,
            r#"unknown field "spec.containers[1].nam""#,
            r#"duplicate field "spec.containers[1].name""#,
            r#"unknown field "alpha""#,
        ];
        assert_eq!(in_document_order(json, &parsed.duplicates, &unknown), expected);
    }
}
