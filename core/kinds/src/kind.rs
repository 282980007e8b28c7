//! A built-in kind as a table of functions, so that each kind states only what is special about it.

use muster_model::{Json, Name, Time, field::Errors, names};
use serde_json::Value;

use crate::{
    Column, Rules,
    check::{self, Field, Syntax},
    metadata, table,
};

pub struct Kind {
    pub name: Syntax,
    /// Whether a finalizer must be a standard one or have a domain.
    pub strict_finalizers: bool,
    /// Whether that also holds in a status update.
    pub strict_finalizers_in_status: bool,
    /// Whether an update must keep `generateName` a valid start of a name. Kubernetes checks that for most kinds.
    pub checks_prefix_on_update: bool,
    pub defaults: fn(&mut Value),
    pub prepare_create: fn(&mut Value),
    pub prepare_update: fn(&mut Value, &Value),
    pub prepare_status: fn(&mut Value, &Value),
    /// Checks all but the metadata. An update comes with the old object.
    pub validate: fn(Field, Option<&Value>),
    /// Checks the `status` field, given the whole new and old objects.
    pub validate_status: fn(Field, &Value, &Value),
    pub read_by_status_rules: Option<&'static [&'static str]>,
    pub warnings: fn(&Value, Option<&Value>) -> Vec<String>,
    /// The dotted paths whose change starts a new generation. With none, the kind has no generations.
    pub generation: &'static [&'static str],
    pub creates_on_update: bool,
    pub allows_unconditional_update: bool,
    pub returns_deleted_object: bool,
    pub selectable_fields: &'static [&'static str],
    pub selectable_value: fn(&Value, &str) -> Name,
    pub columns: &'static [Column],
    pub cells: fn(&Value, Time) -> Vec<Value>,
}

impl Kind {
    pub const PLAIN: Self = Self {
        name: names::dns_subdomain,
        strict_finalizers: true,
        strict_finalizers_in_status: true,
        checks_prefix_on_update: true,
        defaults: |_| {},
        prepare_create: |_| {},
        prepare_update: |_, _| {},
        prepare_status: |_, _| {},
        validate: |_, _| {},
        validate_status: |_, _, _| {},
        read_by_status_rules: None,
        warnings: |_, _| Vec::new(),
        generation: &[],
        creates_on_update: false,
        allows_unconditional_update: true,
        returns_deleted_object: false,
        selectable_fields: &[],
        selectable_value: text_at,
        columns: table::NAME_AND_AGE,
        cells: table::name_and_age,
    };
}

/// The value at a dotted path, as a field selector sees it.
pub fn text_at(object: &Value, path: &str) -> Name {
    match check::dig(object, path) {
        Value::Null => Name::default(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// The same for a count, which reads as zero when it is missing.
pub fn count_at(object: &Value, path: &str) -> Name {
    check::dig(object, path).int().to_string().into()
}

/// The same for a flag, which reads as false when it is missing.
pub fn flag_at(object: &Value, path: &str) -> Name {
    Name::new_static(if check::dig(object, path).is_true() { "true" } else { "false" })
}

pub fn clear_status(object: &mut Value) {
    object.set("status", serde_json::Map::new());
}

impl Rules for Kind {
    fn set_defaults(&self, object: &mut Value) {
        (self.defaults)(object);
    }

    fn prepare_create(&self, object: &mut Value) {
        (self.prepare_create)(object);
    }

    fn prepare_update(&self, object: &mut Value, old: &Value) {
        (self.prepare_update)(object, old);
    }

    fn prepare_status_update(&self, object: &mut Value, old: &Value) {
        (self.prepare_status)(object, old);
    }

    fn validate(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        check::run(object, errors, |object| {
            let meta = object.at("metadata");
            let name = if old.is_none() || self.checks_prefix_on_update { self.name } else { metadata::any_name };
            metadata::validate(meta, old.map(|old| &old["metadata"]), name);
            if self.strict_finalizers {
                meta.at("finalizers").each().for_each(metadata::standard_finalizer);
            }
            (self.validate)(object, old);
        });
    }

    fn validate_status(&self, object: &Value, old: &Value, errors: &mut Errors) {
        check::run(object, errors, |object| {
            if object["metadata"] != old["metadata"] {
                let meta = object.at("metadata");
                metadata::validate(meta, Some(&old["metadata"]), metadata::any_name);
                if self.strict_finalizers && self.strict_finalizers_in_status {
                    meta.at("finalizers").each().for_each(metadata::standard_finalizer);
                }
            }
            (self.validate_status)(object.at("status"), object.value, old);
        });
    }

    fn read_by_status_rules(&self) -> Option<&'static [&'static str]> {
        self.read_by_status_rules
    }

    fn warnings(&self, object: &Value, old: Option<&Value>) -> Vec<String> {
        (self.warnings)(object, old)
    }

    fn has_generation(&self) -> bool {
        !self.generation.is_empty()
    }

    fn changes_generation(&self, object: &Value, old: &Value) -> bool {
        self.generation.iter().any(|path| check::dig(object, path) != check::dig(old, path))
    }

    fn creates_on_update(&self) -> bool {
        self.creates_on_update
    }

    fn allows_unconditional_update(&self) -> bool {
        self.allows_unconditional_update
    }

    fn returns_deleted_object(&self) -> bool {
        self.returns_deleted_object
    }

    fn selectable_fields(&self) -> &'static [&'static str] {
        self.selectable_fields
    }

    fn selectable_value(&self, object: &Value, field: &str) -> Name {
        (self.selectable_value)(object, field)
    }

    fn columns(&self) -> &'static [Column] {
        self.columns
    }

    fn cells(&self, object: &Value, now: Time) -> Vec<Value> {
        (self.cells)(object, now)
    }
}
