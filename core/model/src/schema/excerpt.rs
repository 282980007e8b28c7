//! Reads and rewrites some fields of canonical JSON text, and only steps over the rest.

use serde_json::Value;

use super::{Type, encode::encode_field, scan::Scanner};
use crate::Name;

/// Dotted paths such as `status.phase`. A path through a list applies to each of its items.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paths(Vec<(Name, Paths)>);

impl<S: AsRef<str>> FromIterator<S> for Paths {
    fn from_iter<I: IntoIterator<Item = S>>(paths: I) -> Self {
        let mut all = Self::default();
        paths.into_iter().for_each(|path| all.add(path.as_ref()));
        all
    }
}

impl Paths {
    fn add(&mut self, path: &str) {
        let mut level = self;
        for name in path.split('.').take(super::MAX_DEPTH) {
            let known = level.0.iter().position(|(known, _)| known == name);
            if known.is_some_and(|at| level.0[at].1.is_whole()) {
                return;
            }
            let at = known.unwrap_or(level.0.len());
            level.0.extend(known.is_none().then(|| (name.into(), Self::default())));
            level = &mut level.0[at].1;
        }
        level.0.clear();
    }

    /// With no path at all, everything is meant.
    pub fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any of the field at this path is meant.
    pub fn touch(&self, path: &str) -> bool {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        self.is_whole() || self.inside(name.as_bytes()).is_some_and(|inner| rest.is_empty() || inner.touch(rest))
    }

    fn inside(&self, name: &[u8]) -> Option<&Self> {
        self.0.iter().find(|(known, _)| known.as_bytes() == name).map(|(_, inner)| inner)
    }

    /// Appends the text with only these paths.
    pub fn excerpt(&self, json: &[u8], out: &mut Vec<u8>) {
        self.copy(&mut Scanner::new(json), out);
    }

    fn copy(&self, scanner: &mut Scanner, out: &mut Vec<u8>) {
        if !self.is_whole() && scanner.enter(b'{') {
            out.push(b'{');
            let mut unseen = self.0.len();
            while let Some(name) = scanner.next_name() {
                let Some(inner) = self.inside(name) else {
                    scanner.value();
                    continue;
                };
                open_member(name, out);
                inner.copy(scanner, out);
                unseen -= 1;
                if unseen == 0 {
                    scanner.leave();
                    break;
                }
            }
            out.push(b'}');
        } else if !self.is_whole() && scanner.enter(b'[') {
            out.push(b'[');
            while scanner.next_item() {
                out.extend((out.last() != Some(&b'[')).then_some(b','));
                self.copy(scanner, out);
            }
            out.push(b']');
        } else {
            out.extend_from_slice(scanner.value());
        }
    }

    /// Appends the text with what `source` has at these paths in place of its own. No path may lead through a list.
    pub fn splice(&self, json: &[u8], message: &Type, source: &Value, out: &mut Vec<u8>) {
        self.replace(&mut Scanner::new(json), message, source, out);
    }

    fn replace(&self, scanner: &mut Scanner, message: &Type, source: &Value, out: &mut Vec<u8>) {
        if !scanner.enter(b'{') {
            scanner.value();
            return super::encode(source, message, out);
        }
        let position = |name: &str| message.position(name).unwrap_or(usize::MAX);
        let mut due: Vec<_> = self.0.iter().map(|(name, inner)| (position(name), name.as_str(), inner)).collect();
        due.sort_unstable_by_key(|&(position, ..)| std::cmp::Reverse(position));
        let put = |name: &str, out: &mut Vec<u8>| {
            if let Some(value) = source.get(name) {
                open_member(name.as_bytes(), out);
                encode_field(value, message.field(name), out);
            }
        };
        out.push(b'{');
        loop {
            // Once all is in place the rest is copied in one piece. It opens with a comma, so something must precede it.
            if due.is_empty() && out.last() != Some(&b'{') {
                return out.extend_from_slice(scanner.leave());
            }
            let Some(name) = scanner.next_name() else { break };
            let here = position(str::from_utf8(name).unwrap_or_default());
            while let Some((_, added, _)) = due.pop_if(|(position, ..)| *position < here) {
                put(added, out);
            }
            let Some((_, name, inner)) = due.pop_if(|(_, due, _)| due.as_bytes() == name) else {
                open_member(name, out);
                out.extend_from_slice(scanner.value());
                continue;
            };
            match message.field(name).and_then(|field| field.struct_type()).filter(|_| !inner.is_whole()) {
                Some(of) => {
                    open_member(name.as_bytes(), out);
                    inner.replace(scanner, of, &source[name], out);
                }
                None => {
                    scanner.value();
                    put(name, out);
                }
            }
        }
        due.into_iter().rev().for_each(|(_, added, _)| put(added, out));
        out.push(b'}');
    }
}

fn open_member(name: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(if out.last() == Some(&b'{') { b"\"" } else { b",\"" });
    out.extend_from_slice(name);
    out.extend_from_slice(b"\":");
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        Json,
        schema::{encode, table},
    };

    fn pod() -> Value {
        json!({
            "metadata": {"name": "a", "annotations": {"tricky": "\"}],\\", "": "\\"}, "finalizers": ["x"]},
            "spec": {"containers": [{"name": "one", "image": "i"}, {"name": "two"}], "priority": -1},
            "status": {},
        })
    }

    fn text(pod: &Value) -> Vec<u8> {
        let mut text = Vec::new();
        encode(pod, table().kind("v1", "Pod").unwrap(), &mut text);
        text
    }

    fn excerpt(paths: &[&str], json: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        Paths::from_iter(paths).excerpt(json, &mut out);
        out
    }

    #[test]
    fn an_excerpt_has_the_named_fields_and_no_others() {
        let paths = ["metadata.finalizers", "spec.containers.image", "spec.priority.deeper", "status.phase", "absent"];
        let wanted = json!({
            "metadata": {"finalizers": ["x"]},
            "spec": {"containers": [{"image": "i"}, {}], "priority": -1},
            "status": {},
        });
        assert_eq!(excerpt(&paths, &text(&pod())), text(&wanted));
    }

    #[test]
    fn a_path_takes_in_the_longer_ones_in_either_order() {
        assert_eq!(Paths::from_iter(["a.b", "a", "a.c"]), Paths::from_iter(["a"]));
        let paths = Paths::from_iter(["spec.nodeName", "status"]);
        assert_eq!(["spec", "status.phase", "spec.priority"].map(|path| paths.touch(path)), [true, true, false]);
    }

    #[test]
    fn a_splice_gives_the_text_that_encoding_the_whole_would() {
        let mut changed = pod();
        changed.field("metadata").unset("finalizers");
        changed.field("metadata").set("generation", 2);
        changed.field("spec").set("nodeName", "n");
        changed.field("spec").set("volumes", json!([{"emptyDir": {}, "name": "first"}]));
        changed.field("spec").set("hostnameOverride", "last");
        changed.set("status", json!({"qosClass": "BestEffort", "phase": "Pending"}));
        let paths = "metadata.finalizers metadata.generation metadata.uid spec.nodeName spec.volumes \
                     spec.hostnameOverride status";
        let mut spliced = Vec::new();
        let message = table().kind("v1", "Pod").unwrap();
        Paths::from_iter(paths.split(' ')).splice(&text(&pod()), message, &changed, &mut spliced);
        assert_eq!(String::from_utf8(spliced), String::from_utf8(text(&changed)));
    }

    #[test]
    fn text_that_is_cut_short_or_garbled_comes_to_an_end() {
        let whole = text(&pod());
        for at in 0..whole.len() {
            let garbled = b"{}[]\",:\\".map(|byte| [&whole[..at], &[byte], &whole[at + 1..]].concat());
            for json in garbled.iter().map(Vec::as_slice).chain([&whole[..at]]) {
                assert!(excerpt(&["spec.containers.image", "metadata.name"], json).len() <= whole.len());
            }
        }
    }
}
