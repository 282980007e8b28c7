//! Regular expressions as Go reads and runs them, for CEL's functions and for a schema's `pattern`.
//!
//! They are written here, and not taken from a crate, for two reasons. Rust's dialect differs from Go's in dozens of
//! small ways, each of which would accept a definition that Kubernetes refuses or the other way round. And Rust's engines
//! work on bytes, so that `\p{L}{1,253}` takes megabytes. This one works on characters, as Go's does, and takes 6 KB.
//!
//! `parse` makes a tree and reports Go's errors, `class` tests a character, and `search` compiles and runs the tree.
//! Everyone who holds the same text shares one [`Regex`], which is compiled at its first search.

mod class;
mod parse;
mod search;
#[cfg(test)]
mod tests;
mod unicode;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;
use search::{Instruction, Search};
use serde::Deserialize;

/// A schema's `pattern`. It is parsed when it is first used, so that a large definition is quick to load.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    pub text: String,
    parsed: OnceLock<Result<Arc<Regex>, String>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { text, parsed: OnceLock::new() }
    }
}

impl Pattern {
    /// The error is Go's, such as "error parsing regexp: missing closing ): `(`".
    pub fn regex(&self) -> Result<&Regex, &String> {
        self.parsed.get_or_init(|| Regex::shared(&self.text)).as_deref()
    }
}

/// A valid pattern.
pub struct Regex {
    text: Arc<str>,
    parsed: parse::Parsed,
    program: OnceLock<Vec<Instruction>>,
}

/// Every pattern that is in use, by its text. A pattern takes itself out when its last holder lets go.
static IN_USE: Mutex<BTreeMap<Arc<str>, Weak<Regex>>> = Mutex::new(BTreeMap::new());

impl Regex {
    pub(crate) fn shared(text: &str) -> Result<Arc<Self>, String> {
        let known = IN_USE.lock().get(text).and_then(Weak::upgrade);
        if let Some(known) = known {
            return Ok(known);
        }
        let regex = Arc::new(Self { parsed: parse::parse(text)?, text: text.into(), program: OnceLock::new() });
        IN_USE.lock().insert(regex.text.clone(), Arc::downgrade(&regex));
        Ok(regex)
    }

    /// About the most memory that parsing a text takes.
    pub(crate) fn bytes_to_parse(text: &str) -> usize {
        size_of::<Self>() + text.len() * 2 * size_of::<parse::Node>()
    }

    /// About the memory that the pattern takes once it is compiled.
    pub(crate) fn compiled_bytes(&self) -> usize {
        self.parsed.size * size_of::<Instruction>()
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        self.is_match_within(text, &mut { u64::MAX }) == Some(true)
    }

    /// Counts down `steps` as it goes, and gives no answer if they run out.
    pub(crate) fn is_match_within(&self, text: &str, steps: &mut u64) -> Option<bool> {
        Some(self.search(text, steps)?.find(0, true)?.is_some())
    }

    /// The first `most` matches that do not overlap. It gives no answer if the `steps` run out.
    pub(crate) fn find_within<'t>(&self, text: &'t str, most: usize, steps: &mut u64) -> Option<Vec<&'t str>> {
        let mut search = self.search(text, steps)?;
        let mut found = Vec::new();
        let mut from = 0;
        let mut last_end = None;
        while found.len() < most && from <= text.len() {
            let Some(range) = search.find(from, false)? else { break };
            // An empty match right after another match does not count.
            if !range.is_empty() || last_end != Some(range.start) {
                found.push(&text[range.clone()]);
            }
            last_end = Some(range.end);
            from =
                if range.end > from { range.end } else { from + text[from..].chars().next().map_or(1, char::len_utf8) };
        }
        Some(found)
    }

    fn search<'s>(&'s self, text: &'s str, steps: &'s mut u64) -> Option<Search<'s>> {
        let program = self.program.get_or_init(|| search::compile(&self.parsed.root));
        Search::new(program, &self.parsed.classes, text, steps)
    }
}

impl Drop for Regex {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        // Another thread may have parsed the same text meanwhile, and that entry must stay.
        if in_use.get(&self.text).is_some_and(|entry| entry.strong_count() == 0) {
            in_use.remove(&self.text);
        }
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
