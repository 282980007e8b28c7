//! Replaces what is known to be a matter of chance. Clean runs could agree on it by luck, so it cannot be left to them.

use std::collections::BTreeMap;

use muster_model::keys::{REVISION, TOKEN_VOLUME_PREFIX};
use serde_json::Value;

use super::Names;
use crate::{
    Ignore,
    fields::{Fields, ORDER, ObjectId},
    ignore::ignores_field,
    record::{OperatorWrites, Snapshot, Tracked},
    times::without_times,
};

/// The fields whose values Kubernetes hands out, each with what stands for such a value wherever it turns up.
const HANDED_OUT: [(&str, &str); 4] = [
    ("spec.clusterIP", "<address>"),
    ("status.podIP", "<address>"),
    ("status.hostIP", "<address>"),
    ("spec.nodeName", "<node>"),
];

/// What stands for each UID, generated name and address of one run.
pub struct Aliases<'a> {
    names: &'a Names,
    words: BTreeMap<&'a str, String>,
}

impl<'a> Aliases<'a> {
    pub fn of(snapshot: &'a Snapshot, names: &'a Names) -> Self {
        let mut words = BTreeMap::new();
        for (uid, (object, _)) in &snapshot.0 {
            let id = names.generalize(object.general_id());
            // A reference to an object that is gone differs from one to its successor.
            let state = if object.is_gone { "deleted " } else { "" };
            words.insert(uid.as_str(), format!("<uid of {state}{} {}>", id.kind, id.name));
            if id.name != object.id.name {
                words.insert(&object.id.name, id.name);
            }
        }
        // These come last, since an address is also the name of its IPAddress.
        for (object, _) in snapshot.0.values().filter(|(object, _)| object.is_built_in) {
            words.extend(HANDED_OUT.map(|(field, alias)| (object.text(field), alias.into())));
        }
        words.retain(|word, _| !["", "None"].contains(word));
        Self { names, words }
    }

    pub fn id_of(&self, object: &Tracked) -> ObjectId {
        ObjectId { namespace: self.in_text(&object.id.namespace), ..self.names.generalize(object.general_id()) }
    }

    /// The fields as they would be in any run.
    pub fn generalize(&self, object: &Tracked, writes: &OperatorWrites, fields: &Fields, ignore: &[Ignore]) -> Fields {
        let is_left_out = |field: &str| {
            // Kubernetes' own statuses follow from the specs.
            let is_kubernetes_status = object.is_built_in && !writes.wrote_status && field.starts_with("status");
            // These count rollouts, as the outcome does itself.
            let is_counter = field.contains(REVISION) || field.contains("deprecated.daemonset.template.generation");
            let is_chance = is_kubernetes_status || is_counter || field.ends_with(ORDER) || is_time_taken(field);
            is_chance || ignores_field(ignore, &object.id, field)
        };
        let kept = fields.iter().filter(|(field, _)| !is_left_out(field));
        kept.map(|(field, value)| (self.in_text(field), self.in_field(object, field, value))).collect()
    }

    fn in_field(&self, object: &Tracked, field: &str, value: &Value) -> Value {
        let lower_case = field.to_ascii_lowercase();
        match value {
            Value::Number(_) if lower_case.ends_with("nodeport") => "<port>".into(),
            Value::Number(seen) if field.ends_with("observedGeneration") => {
                if seen.as_i64() == Some(object.generation) { "<current>" } else { "<outdated>" }.into()
            }
            Value::String(text) => self.in_text(text).into(),
            Value::Array(items) => {
                let mut items: Vec<_> = items.iter().map(|item| self.in_field(object, field, item)).collect();
                if !field.ends_with(".args") && !field.ends_with(".command") {
                    items.sort_by_cached_key(Value::to_string);
                }
                items.into()
            }
            other => other.clone(),
        }
    }

    fn in_text(&self, text: &str) -> String {
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '-';
        // A name can have dots, and can also be one part of a longer one, as in a host's name.
        let part_by_part = |word: &str| replace_words(word, is_in_name, |part| self.alias(part).unwrap_or(part.into()));
        let with_dots = |word: &str| self.alias(word).unwrap_or_else(|| part_by_part(word));
        replace_words(&without_times(text), |character| is_in_name(character) || character == '.', with_dots)
    }

    fn alias(&self, word: &str) -> Option<String> {
        match self.words.get(word) {
            Some(alias) => Some(alias.clone()),
            None if word.starts_with(TOKEN_VOLUME_PREFIX) => Some(format!("{TOKEN_VOLUME_PREFIX}*")),
            None => None,
        }
    }
}

/// Whether a status says how long something took. That is short in every clean run, and longer after any fault.
fn is_time_taken(field: &str) -> bool {
    let name = field.to_ascii_lowercase();
    name.starts_with("status.") && ["seconds", "millis", "duration", "elapsed"].iter().any(|unit| name.ends_with(unit))
}

fn replace_words(text: &str, is_in_word: impl Fn(char) -> bool, replace: impl Fn(&str) -> String) -> String {
    let mut replaced = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_in_word(character)) {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        replaced.push_str(&replace(word));
        replaced.push_str(&piece[word.len()..]);
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_says_how_long_something_took() {
        let fields = ["status.runTimeSeconds", "status.steps[a].duration", "spec.timeoutSeconds", "status.replicas"];
        assert_eq!(fields.map(is_time_taken), [true, true, false, false]);
    }
}
