//! What the user is told about the input.

use std::fmt::{self, Display};

use muster_model::quote;

/// More problems than this are only counted.
const MAX_SHOWN: usize = 20;

/// Problems stop an apply, and notes do not. Each starts with its place, such as `web.yaml:12`.
#[derive(Debug, Default)]
pub struct Report {
    problems: Vec<String>,
    unshown: usize,
    notes: Vec<String>,
    faults: Vec<ObjectFault>,
}

/// A problem with one object, in parts, for a report that has a form of its own.
#[derive(Clone, Debug)]
pub struct ObjectFault {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub file: String,
    pub line: usize,
    /// Empty if it is about the whole object.
    pub field: String,
    pub message: String,
}

impl Report {
    pub fn problem(&mut self, place: impl Display, message: impl Display) {
        if self.problems.len() < MAX_SHOWN {
            self.problems.push(printable(&format!("{place}: {message}")));
        } else {
            self.unshown += 1;
        }
    }

    pub(crate) fn fault(&mut self, fault: ObjectFault) {
        let ObjectFault { kind, name, file, line, field, message, .. } = &fault;
        let colon = if field.is_empty() { "" } else { ": " };
        self.problem(format_args!("{file}:{line}"), format_args!("{kind} {}: {field}{colon}{message}", quote(name)));
        self.faults.push(fault);
    }

    /// All the problems that concern an object, however many there are.
    pub fn faults(&self) -> &[ObjectFault] {
        &self.faults
    }

    pub fn note(&mut self, place: impl Display, message: impl Display) {
        self.notes.push(printable(&format!("{place}: {message}")));
    }

    pub fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}

/// The problems, one a line.
impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("\n"))?;
        if self.unshown > 0 {
            write!(f, "\nand {} more", self.unshown)?;
        }
        Ok(())
    }
}

/// Escapes what a terminal would act on, and nothing else.
pub fn printable(text: &str) -> String {
    let escape = |character: char| match character {
        ' '..='~' => character.to_string(),
        _ => quote(&character.to_string()).trim_matches('"').to_owned(),
    };
    text.chars().map(escape).collect()
}

/// `; did you mean "NAME"?` with the nearest of `known`, or nothing if none is near.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let near = known.into_iter().filter(|name| given.len() <= 2 * name.len() + 2).filter_map(|name| {
        let distance = strsim::osa_distance(&given, &name.to_lowercase());
        (distance <= name.len().max(given.len()).div_ceil(4)).then_some((distance, name))
    });
    near.min().map(|(_, name)| format!("; did you mean {}?", quote(name))).unwrap_or_default()
}
