//! The compiled regular expressions that expressions use.
//!
//! Compiling a pattern can cost thousands of times what a search does. So a pattern is compiled once and kept, and one
//! object may bring in only so much. An object is charged for each pattern whether or not it was kept, so that its
//! verdict never depends on earlier requests.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use super::Fault;
use crate::pattern::{self, Alphabet, MAX_COMPILED_BYTES, Regex};

/// What the patterns of one object may weigh together, and also those that are kept between objects.
pub const MAX_PATTERN_BYTES: usize = 64 << 20;

type Compiled = Result<Arc<Regex>, String>;

static KEPT: Mutex<Patterns> = Mutex::new(Patterns::new());

/// Compiled patterns by their text, and by the alphabet of the texts that they search.
#[derive(Default)]
pub struct Patterns {
    compiled: BTreeMap<(String, Alphabet), Compiled>,
    bytes: usize,
}

impl Patterns {
    const fn new() -> Self {
        Self { compiled: BTreeMap::new(), bytes: 0 }
    }

    pub fn is_over_limit(&self) -> bool {
        self.bytes > MAX_PATTERN_BYTES
    }

    pub(super) fn get(&mut self, text: &str, alphabet: Alphabet) -> Result<Arc<Regex>, Fault> {
        let key = (text.to_owned(), alphabet);
        if let Some(known) = self.compiled.get(&key) {
            return known.clone().map_err(Fault::Error);
        }
        self.charge(parsing_bytes(text))?;
        let compiled = compile_once(text, alphabet);
        self.charge(compiled_bytes(&compiled))?;
        self.compiled.insert(key, compiled.clone());
        compiled.map_err(Fault::Error)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.is_over_limit() { Err(Fault::TooCostly) } else { Ok(()) }
    }
}

fn compile_once(text: &str, alphabet: Alphabet) -> Compiled {
    let key = (text.to_owned(), alphabet);
    if let Some(kept) = KEPT.lock().compiled.get(&key) {
        return kept.clone();
    }
    let compiled = pattern::compile(text, alphabet).map(Arc::new);
    let bytes = parsing_bytes(text) + compiled.as_ref().map_or(0, |regex| regex.bytes());
    let mut kept = KEPT.lock();
    // The patterns that are still in use come back with the next write.
    if kept.bytes + bytes > MAX_PATTERN_BYTES {
        *kept = Patterns::new();
    }
    kept.bytes += bytes;
    kept.compiled.insert(key, compiled.clone());
    compiled
}

/// An estimate of the work before a pattern's size is known, as the compiled bytes that would take as long.
fn parsing_bytes(text: &str) -> usize {
    const EACH_PATTERN: usize = 4 << 10;
    const EACH_BYTE: usize = 256;
    /// To ignore case, the parser visits every character of a class, and a class may span all of Unicode.
    const EACH_CLASS_WITHOUT_CASE: usize = 1 << 20;
    let sets_flag = |group: &str| group.chars().take_while(|flag| "imsU".contains(*flag)).any(|flag| flag == 'i');
    let ignores_case = text.split("(?").skip(1).any(sets_flag);
    let leaves_ascii =
        !text.is_ascii() || [r"\p", r"\P", r"\x{", r"\u", r"\U"].iter().any(|escape| text.contains(escape));
    let wide_classes = if ignores_case && leaves_ascii { text.matches(['[', '\\']).count() } else { 0 };
    EACH_PATTERN + text.len() * EACH_BYTE + wide_classes * EACH_CLASS_WITHOUT_CASE
}

fn compiled_bytes(compiled: &Compiled) -> usize {
    match compiled {
        Ok(regex) => regex.bytes(),
        // The compiler gave up only at its limit.
        Err(why) if why == pattern::TOO_LARGE => MAX_COMPILED_BYTES,
        Err(_) => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_compiled_once_for_all_objects_and_charged_once_to_each() {
        let mut first = Patterns::new();
        let mut second = Patterns::new();
        let regex = first.get("^kept-[a-z]+$", Alphabet::Ascii).unwrap();
        for _ in 0..3 {
            assert!(Arc::ptr_eq(&regex, &second.get("^kept-[a-z]+$", Alphabet::Ascii).unwrap()));
        }
        assert!(first.bytes > regex.bytes());
        assert_eq!(first.bytes, second.bytes);
    }

    #[test]
    fn a_pattern_that_would_take_too_long_to_parse_is_never_parsed() {
        for text in ["a".repeat(300_000), format!("(?i){}", r"\p{Any}".repeat(100))] {
            assert_eq!(Patterns::new().get(&text, Alphabet::Ascii).unwrap_err(), Fault::TooCostly);
        }
    }
}
