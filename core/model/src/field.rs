//! Field paths, and the validation errors that name them.

use std::fmt;

use crate::{Cause, quote};

/// A path such as `spec.containers[0].name`. It borrows its parent, so it costs nothing until printed.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    step: Step<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Step<'a> {
    Root,
    Field(&'a str),
    Index(usize),
    Key(&'a str),
}

impl<'a> Path<'a> {
    pub const ROOT: Path<'static> = Path { parent: None, step: Step::Root };

    pub const fn new(name: &'a str) -> Self {
        Self { parent: None, step: Step::Field(name) }
    }

    pub fn child(&'a self, name: &'a str) -> Self {
        Self { parent: Some(self).filter(|parent| !matches!(parent.step, Step::Root)), step: Step::Field(name) }
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self { parent: Some(self), step: Step::Index(index) }
    }

    pub fn key(&'a self, key: &'a str) -> Self {
        Self { parent: Some(self), step: Step::Key(key) }
    }

    /// The field names alone, as Go's decoder prints a path.
    pub fn field_names(&self) -> Vec<&'a str> {
        let mut names = self.parent.map(Path::field_names).unwrap_or_default();
        if let Step::Field(name) = self.step {
            names.push(name);
        }
        names
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent {
            parent.fmt(f)?;
        }
        match self.step {
            Step::Root => Ok(()),
            Step::Field(name) if self.parent.is_some() => write!(f, ".{name}"),
            Step::Field(name) => f.write_str(name),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) => write!(f, "[{key}]"),
        }
    }
}

/// A value as an error message shows it: text quoted as Go does, anything else as JSON.
pub trait Shown {
    fn shown(&self) -> String;
}

impl Shown for str {
    fn shown(&self) -> String {
        quote(self)
    }
}

impl Shown for String {
    fn shown(&self) -> String {
        quote(self)
    }
}

impl Shown for serde_json::Value {
    fn shown(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), quote)
    }
}

impl<T: Shown + ?Sized> Shown for &T {
    fn shown(&self) -> String {
        (**self).shown()
    }
}

macro_rules! shown_plainly {
    ($($kind:ty),*) => {$(
        impl Shown for $kind {
            fn shown(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
shown_plainly!(bool, i32, i64, u64, usize);

/// Text that is shown as it is.
pub struct Verbatim<T>(pub T);

impl<T: fmt::Display> Shown for Verbatim<T> {
    fn shown(&self) -> String {
        self.0.to_string()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// The `reason` of the Status cause, such as `FieldValueInvalid`.
    pub reason: &'static str,
    pub field: String,
    pub message: String,
}

impl Error {
    pub fn to_cause(&self) -> Cause {
        Cause { reason: self.reason.into(), message: self.message.clone(), field: self.field.clone() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// Everything that is wrong with one object, in the order it was found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Errors {
    found: Vec<Error>,
    /// What would be errors, had the stored object not had the same faults.
    spared: Vec<Error>,
    bytes: usize,
}

impl Errors {
    /// Later errors are dropped, so that a small request cannot draw a huge reply.
    const MAX_BYTES: usize = 256 << 10;
    const MAX_SPARED: usize = 256;

    /// Adds `FIELD: TITLE[: VALUE][: DETAIL]`.
    pub fn add(&mut self, reason: &'static str, at: Path, title: &str, value: Option<&dyn Shown>, detail: &str) {
        if self.bytes > Self::MAX_BYTES {
            return;
        }
        let mut message = title.to_owned();
        for part in [value.map(Shown::shown).as_deref().unwrap_or_default(), detail] {
            if !part.is_empty() {
                message.extend([": ", part]);
            }
        }
        let error = Error { reason, field: at.to_string(), message };
        self.bytes += error.field.len() + error.message.len();
        self.found.push(error);
    }

    pub fn required(&mut self, at: Path, detail: &str) {
        self.add("FieldValueRequired", at, "Required value", None, detail);
    }

    pub fn invalid(&mut self, at: Path, value: impl Shown, detail: &str) {
        self.add("FieldValueInvalid", at, "Invalid value", Some(&value), detail);
    }

    pub fn forbidden(&mut self, at: Path, detail: &str) {
        self.add("FieldValueForbidden", at, "Forbidden", None, detail);
    }

    pub fn duplicate(&mut self, at: Path, value: impl Shown) {
        self.add("FieldValueDuplicate", at, "Duplicate value", Some(&value), "");
    }

    pub fn not_found(&mut self, at: Path, value: impl Shown) {
        self.add("FieldValueNotFound", at, "Not found", Some(&value), "");
    }

    pub fn unsupported(&mut self, at: Path, value: impl Shown, supported: &[&str]) {
        let supported: Vec<_> = supported.iter().map(|value| quote(value)).collect();
        let detail = format!("supported values: {}", supported.join(", "));
        self.add("FieldValueNotSupported", at, "Unsupported value", Some(&value), &detail);
    }

    pub fn too_long(&mut self, at: Path, max_bytes: usize) {
        self.add("FieldValueTooLong", at, "Too long", None, &format!("may not be more than {max_bytes} bytes"));
    }

    pub fn too_many(&mut self, at: Path, count: usize, max: usize) {
        self.add("FieldValueTooMany", at, "Too many", Some(&count), &format!("must have at most {max} items"));
    }

    /// Turns the errors that `report` adds into warnings.
    pub fn spare(&mut self, report: impl FnOnce(&mut Self)) {
        let before = self.found.len();
        report(self);
        // Warnings have a limit of their own, so that they can never crowd out an error.
        for error in self.found.drain(before..) {
            self.bytes -= error.field.len() + error.message.len();
            if self.spared.len() < Self::MAX_SPARED {
                self.spared.push(error);
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.spared.iter().map(Error::to_string)
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Error> {
        self.found.iter()
    }
}

/// One error plainly, several in brackets, and repeats once.
impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut seen = std::collections::BTreeSet::new();
        let lines: Vec<_> = self.iter().map(Error::to_string).filter(|line| seen.insert(line.clone())).collect();
        match lines.as_slice() {
            [only] => f.write_str(only),
            _ => write!(f, "[{}]", lines.join(", ")),
        }
    }
}
