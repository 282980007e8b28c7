//! A cursor for validation: a value, its path, and the list that its errors go to.
//!
//! Stepping into a field moves the value and the path together, so an error always names the field that was checked. A
//! `need` method reports a missing value, and an `allow` method checks a value only if it is there.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref};

use muster_model::{
    Json,
    field::{Errors, Path, Shown, Verbatim},
};
use serde_json::Value;

/// Says what is wrong with a text; nothing if it is right.
pub type Syntax = fn(&str) -> Vec<String>;

pub const IMMUTABLE: &str = "field is immutable";
pub const NOT_NEGATIVE: &str = "must be greater than or equal to 0";

#[derive(Clone, Copy)]
pub struct Field<'v, 'p> {
    pub value: &'v Value,
    path: Path<'p>,
    errors: &'p RefCell<Errors>,
}

/// Runs `validate` on the root of an object.
pub fn run(object: &Value, errors: &mut Errors, validate: impl FnOnce(Field)) {
    run_at(object, Path::ROOT, errors, validate);
}

/// Runs `validate` on a value that stands at `path`.
pub fn run_at(value: &Value, path: Path, errors: &mut Errors, validate: impl FnOnce(Field)) {
    let found = RefCell::new(std::mem::take(errors));
    validate(Field { value, path, errors: &found });
    *errors = found.into_inner();
}

/// The value at a dotted path, or `null`.
pub fn dig<'v>(value: &'v Value, path: &str) -> &'v Value {
    path.split('.').fold(value, |value, name| &value[name])
}

/// Whether a value is missing, or an empty text or list.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Whether a list holds this text.
pub fn holds(list: &Value, text: &str) -> bool {
    list.items().iter().any(|item| item == text)
}

impl Deref for Field<'_, '_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

/// Moving about.
impl<'v, 'p> Field<'v, 'p> {
    /// The field at a dotted path, whether or not it is there.
    pub fn at<'c>(&'c self, path: &'c str) -> Field<'v, 'c> {
        Field { value: dig(self.value, path), path: self.path.child(path), errors: self.errors }
    }

    /// The field at a dotted path, if it is there.
    pub fn some<'c>(&'c self, path: &'c str) -> Option<Field<'v, 'c>> {
        Some(self.at(path)).filter(|field| field.is_set())
    }

    pub fn key<'c>(&'c self, key: &'c str) -> Field<'v, 'c> {
        Field { value: &self.value[key], path: self.path.key(key), errors: self.errors }
    }

    pub fn item(&self, index: usize) -> Field<'v, '_> {
        Field { value: &self.value[index], path: self.path.index(index), errors: self.errors }
    }

    pub fn each(&self) -> impl Iterator<Item = Field<'v, '_>> {
        (0..self.len()).map(|index| self.item(index))
    }

    /// Another value under this path, for where Kubernetes reports a field by a name that is not its own.
    pub fn holding<'w>(&self, value: &'w Value) -> Field<'w, 'p> {
        Field { value, path: self.path, errors: self.errors }
    }

    /// This value under a path from the root.
    pub fn renamed(&self, path: &'p str) -> Self {
        Self { path: Path::new(path), ..*self }
    }

    pub fn str(&self) -> &'v str {
        self.value.str()
    }

    /// The length of a list.
    pub fn len(&self) -> usize {
        self.value.items().len()
    }

    pub fn is_empty(&self) -> bool {
        is_blank(self.value)
    }

    /// How many errors the whole object has so far.
    pub fn error_count(&self) -> usize {
        self.errors.borrow().len()
    }
}

/// Reporting.
impl Field<'_, '_> {
    pub fn required(&self, detail: &str) {
        self.errors.borrow_mut().required(self.path, detail);
    }

    pub fn forbidden(&self, detail: &str) {
        self.errors.borrow_mut().forbidden(self.path, detail);
    }

    pub fn invalid(&self, detail: &str) {
        self.invalid_as(self.shown(), detail);
    }

    pub fn invalid_as(&self, value: impl Shown, detail: &str) {
        self.errors.borrow_mut().invalid(self.path, value, detail);
    }

    /// Reports the field as invalid without showing its value.
    pub fn invalid_unshown(&self, detail: &str) {
        self.invalid_as(Verbatim(""), detail);
    }

    /// Reports why the CEL in this field does not compile. Kubernetes calls it an internal error if the types are
    /// right and a constant part fails, as `uint(-1)` does.
    pub fn not_compiled(&self, source: &str, why: &str) {
        if why.starts_with("program instantiation failed") {
            self.errors.borrow_mut().add("InternalError", self.path, "Internal error", None, why);
        } else {
            self.invalid_as(source, why);
        }
    }

    pub fn duplicate(&self) {
        self.duplicate_as(self.shown());
    }

    pub fn duplicate_as(&self, value: impl Shown) {
        self.errors.borrow_mut().duplicate(self.path, value);
    }

    pub fn not_found(&self, detail: &str) {
        self.errors.borrow_mut().add("FieldValueNotFound", self.path, "Not found", Some(self.shown()), detail);
    }

    pub fn unsupported(&self, supported: &[&str]) {
        self.errors.borrow_mut().unsupported(self.path, self.shown(), supported);
    }

    pub fn too_long(&self, max_bytes: usize) {
        self.errors.borrow_mut().too_long(self.path, max_bytes);
    }

    /// A missing value reads as empty text, as most missing values do in Go.
    fn shown(&self) -> &Value {
        static EMPTY: Value = Value::String(String::new());
        if self.is_null() { &EMPTY } else { self.value }
    }
}

/// The checks that most kinds need. Those named `allow` pass a missing value; those named `need` report one.
impl<'v> Field<'v, '_> {
    /// Whether the value is there.
    pub fn need(&self) -> bool {
        self.need_because("")
    }

    pub fn need_because(&self, detail: &str) -> bool {
        if self.is_empty() {
            self.required(detail);
        }
        !self.is_empty()
    }

    pub fn need_all(&self, names: &[&str]) {
        for name in names {
            self.at(name).need();
        }
    }

    pub fn forbid(&self, detail: &str) {
        if self.is_set() {
            self.forbidden(detail);
        }
    }

    pub fn syntax(&self, syntax: Syntax) {
        self.syntax_of(self.str(), syntax);
    }

    /// Checks a text that belongs to this field, such as a key of a map.
    pub fn syntax_of(&self, text: &str, syntax: Syntax) {
        for problem in syntax(text) {
            self.invalid_as(text, &problem);
        }
    }

    pub fn need_syntax(&self, syntax: Syntax) {
        if self.need() {
            self.syntax(syntax);
        }
    }

    pub fn allow_syntax(&self, syntax: Syntax) {
        if self.is_set() {
            self.syntax(syntax);
        }
    }

    pub fn one_of(&self, supported: &[&str]) {
        if !supported.contains(&self.str()) {
            self.unsupported(supported);
        }
    }

    pub fn need_one_of(&self, supported: &[&str]) {
        if self.need() {
            self.one_of(supported);
        }
    }

    pub fn allow_one_of(&self, supported: &[&str]) {
        if self.is_set() {
            self.one_of(supported);
        }
    }

    pub fn not_negative(&self) {
        self.allow_at_least(0, NOT_NEGATIVE);
    }

    pub fn at_least(&self, least: i64, detail: &str) {
        if self.int() < least {
            self.invalid_as(self.int(), detail);
        }
    }

    pub fn allow_at_least(&self, least: i64, detail: &str) {
        if self.is_set() {
            self.at_least(least, detail);
        }
    }

    pub fn between(&self, least: i64, most: i64) {
        if !(least..=most).contains(&self.int()) {
            self.invalid_as(self.int(), &format!("must be between {least} and {most}, inclusive"));
        }
    }

    pub fn allow_between(&self, least: i64, most: i64) {
        if self.is_set() {
            self.between(least, most);
        }
    }

    pub fn port(&self) {
        self.between(1, 65535);
    }

    pub fn max_bytes(&self, most: usize) {
        if self.str().len() > most {
            self.too_long(most);
        }
    }

    /// Whether the list is short enough.
    pub fn max_items(&self, most: usize) -> bool {
        if self.len() > most {
            self.errors.borrow_mut().too_many(self.path, self.len(), most);
        }
        self.len() <= most
    }

    /// Reports a text that is in `seen` already, and adds it.
    pub fn unique(&self, seen: &mut BTreeSet<&'v str>) {
        if !seen.insert(self.str()) {
            self.duplicate();
        }
    }

    pub fn immutable(&self, old: &Value) {
        match self.value {
            value if value == old => {}
            Value::Null if !old.is_string() => self.invalid_as(self.value, IMMUTABLE),
            _ => self.invalid(IMMUTABLE),
        }
    }

    /// The same for a field that is a pointer in Go, which shows as `null` when it is missing.
    pub fn immutable_pointer(&self, old: &Value) {
        if self.value != old {
            self.invalid_as(self.value, IMMUTABLE);
        }
    }

    /// Holds the fields at these dotted paths to what they are in `old`.
    pub fn immutable_fields(&self, paths: &[&str], old: &Value) {
        for path in paths {
            self.at(path).immutable(dig(old, path));
        }
    }
}
