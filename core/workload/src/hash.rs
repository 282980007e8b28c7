//! The hash that names a template's ReplicaSet or ControllerRevision.
//!
//! It is in stored names and labels, by which orphans are adopted again, so no release may change it.

use serde_json::Value;

use crate::Template;

const ALPHABET: &[u8; 10] = b"456789bcdf";
const LENGTH: usize = 10;

/// Ten characters that depend on the template's content alone: not on the order of fields, nor on `null` ones.
pub fn template_hash(template: &Template, collision_count: i32) -> String {
    let mut hash = Fnv::START;
    hash.value(&template.to_value());
    hash.part(b'c', &collision_count.to_le_bytes());
    let digits = std::iter::successors(Some(hash.0), |rest| Some(rest / 10));
    digits.take(LENGTH).map(|rest| char::from(ALPHABET[(rest % 10) as usize])).collect()
}

/// 64-bit FNV-1a, written out because neither std nor a crate promises to keep its output.
struct Fnv(u64);

impl Fnv {
    const START: Self = Self(0xcbf2_9ce4_8422_2325);
    const PRIME: u64 = 0x0000_0100_0000_01b3;

    /// The tag and the length keep different documents from giving the same bytes.
    fn part(&mut self, tag: u8, bytes: &[u8]) {
        for byte in [tag].iter().chain(&(bytes.len() as u64).to_le_bytes()).chain(bytes) {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(Self::PRIME);
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().filter(|(_, value)| !value.is_null()).collect();
                fields.sort_by_key(|(name, _)| *name);
                self.part(b'{', &[]);
                for (name, value) in fields {
                    self.part(b'k', name.as_bytes());
                    self.value(value);
                }
                self.part(b'}', &[]);
            }
            Value::Array(items) => {
                self.part(b'[', &[]);
                items.iter().for_each(|item| self.value(item));
                self.part(b']', &[]);
            }
            Value::String(text) => self.part(b's', text.as_bytes()),
            literal => self.part(b'l', literal.to_string().as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEB: &str = r#"{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"image":"nginx","ports":[{"containerPort":80}],"tty":true}]}}"#;

    fn hash(text: &str, collision_count: i32) -> String {
        template_hash(&serde_json::from_str(text).unwrap(), collision_count)
    }

    #[test]
    fn the_hash_is_the_same_in_every_release() {
        assert_eq!([hash("{}", 0), hash(WEB, 0), hash(WEB, 1)], ["b657b9cdb9", "6c85f6c4b5", "ccc76465f9"]);
    }

    #[test]
    fn only_content_counts() {
        assert_eq!(hash(r#"{"a":1,"b":{"c":null}}"#, 0), hash(r#"{"b":{},"a":1}"#, 0));
        assert_ne!(hash(r#"{"a":["b","c"]}"#, 0), hash(r#"{"a":["bc"]}"#, 0));
        assert_ne!(hash(r#"{"a":1}"#, 0), hash(r#"{"a":"1"}"#, 0));
    }
}
