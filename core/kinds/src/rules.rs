//! What the store asks of a kind, whether it is built in or custom.

use muster_model::{Name, Time, field::Errors};
use serde_json::Value;

/// The rules of one kind. The store calls them in this order:
///
/// - create: `set_defaults`, admission, `prepare_create`, `validate`, `warnings`
/// - update: `set_defaults`, `prepare_update`, `changes_generation`, `validate`, `warnings`
/// - status update: `set_defaults`, `prepare_status_update`, `validate_status`
///
/// The store itself looks after names, UIDs, timestamps and generations, and keeps `status` out of a plain
/// update and everything but `status` and `metadata` out of a status update. What a rule writes must be in
/// conformed form already: no zero value in a field that omits it, and quantities canonical.
pub trait Rules: Send + Sync {
    fn set_defaults(&self, _object: &mut Value) {}

    /// Clears or computes what a client may not set in a new object, such as its status.
    fn prepare_create(&self, _object: &mut Value) {}

    fn prepare_update(&self, _object: &mut Value, _old: &Value) {}

    fn prepare_status_update(&self, _object: &mut Value, _old: &Value) {}

    /// Everything that is wrong with the object, its metadata included. `old` is given for an update.
    fn validate(&self, object: &Value, old: Option<&Value>, errors: &mut Errors);

    /// Everything that is wrong with a status update, its metadata included.
    fn validate_status(&self, _object: &Value, _old: &Value, _errors: &mut Errors) {}

    /// The paths outside `status` on which a status update depends, if it leaves the metadata alone. With them the
    /// store need not parse the rest.
    fn read_by_status_rules(&self) -> Option<&'static [&'static str]> {
        None
    }

    fn warnings(&self, _object: &Value, _old: Option<&Value>) -> Vec<String> {
        Vec::new()
    }

    /// Whether objects of this kind have a `metadata.generation`.
    fn has_generation(&self) -> bool {
        false
    }

    fn changes_generation(&self, object: &Value, old: &Value) -> bool {
        object["spec"] != old["spec"]
    }

    /// Whether an update of a missing object creates it.
    fn creates_on_update(&self) -> bool {
        false
    }

    /// Whether an update may leave out the `resourceVersion`.
    fn allows_unconditional_update(&self) -> bool {
        true
    }

    /// Whether a completed deletion answers with the object instead of a Status.
    fn returns_deleted_object(&self) -> bool {
        false
    }

    /// The fields that a selector can name, beside `metadata.name` and `metadata.namespace`.
    fn selectable_fields(&self) -> &'static [&'static str] {
        &[]
    }

    /// The value of one of the selectable fields.
    fn selectable_value(&self, object: &Value, field: &str) -> Name {
        crate::kind::text_at(object, field)
    }

    /// All table columns, from the name on.
    fn columns(&self) -> &'static [Column];

    /// One cell for each column.
    fn cells(&self, object: &Value, now: Time) -> Vec<Value>;
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub name: &'static str,
    /// An OpenAPI type, such as `string` or `integer`.
    pub kind: &'static str,
    /// `name` for the column that names the object.
    pub format: &'static str,
    pub description: &'static str,
    /// Shown only with `-o wide`.
    pub wide: bool,
}
