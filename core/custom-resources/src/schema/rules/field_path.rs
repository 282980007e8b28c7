//! A rule's `fieldPath`, which moves its error to a field beneath the rule, such as `.ports['a.b']`.

use muster_model::field::Path;

use crate::Schema;

const DELIMITERS: [char; 3] = ['.', '[', ']'];

impl Schema {
    /// The path as an error shows it, if it is well formed and leads to a field. It cannot lead into a list.
    pub(crate) fn shown_field_path(&self, written: &str) -> Option<String> {
        let mut schema = self;
        let mut shown = String::new();
        let mut rest = written;
        while !rest.is_empty() {
            let (name, after) = first_step(rest)?;
            if schema.properties.is_empty() {
                schema = schema.entry()?;
                shown = format!("{shown}[{name}]");
            } else {
                schema = schema.properties.get(&name)?;
                shown = if shown.is_empty() { name } else { Path::new(&shown).child(&name).to_string() };
            }
            rest = after;
        }
        Some(shown)
    }
}

/// Reads `.name` or `['name']`, and gives the rest of the path too.
fn first_step(path: &str) -> Option<(String, &str)> {
    if let Some(plain) = path.strip_prefix('.') {
        // Kubernetes takes whatever comes next for the name, even another delimiter.
        let (name, rest) = plain.split_at(plain.find(DELIMITERS).unwrap_or(plain.len()).max(plain.len().min(1)));
        return (!name.is_empty()).then(|| (name.to_owned(), rest));
    }
    let mut name = String::new();
    let mut characters = path.strip_prefix("['")?.chars();
    loop {
        name.push(match characters.next()? {
            '\'' => return Some((name, characters.as_str().strip_prefix(']')?)),
            '\\' => match characters.next()? {
                itself @ ('\'' | '\\') => itself,
                // These letters stand for the characters from 7 on.
                letter => char::from(7 + "abtnvfr".find(letter)? as u8),
            },
            character => character,
        });
    }
}
