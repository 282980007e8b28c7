//! The rules of one version of a custom resource.

use muster_kinds::{Column, Rules, check::dig};
use muster_model::{
    Json, Time,
    field::{Errors, Path},
    schema::{Mismatch, Unknown},
};
use serde_json::Value;

use crate::{Nulls, PrinterColumn, Schema, schema::Rule};

#[derive(Debug)]
pub struct CustomKind {
    pub schema: Schema,
    /// The columns after the name.
    pub printer_columns: Vec<PrinterColumn>,
    /// As a field selector names them, without the leading dot.
    pub selectable: Vec<String>,
    /// What every request for a deprecated version is told.
    pub deprecation: Option<String>,
    has_status: bool,
    replica_paths: Vec<String>,
    /// Whether the schema has CEL rules.
    pub has_rules: bool,
}

impl CustomKind {
    /// `version` is one of `spec.versions` in a valid definition.
    pub fn new(spec: &Value, version: &Value) -> Self {
        let schema = Schema::of_version(version).unwrap_or_default();
        let scale = &version["subresources"]["scale"];
        let deprecated = || {
            format!("{}/{} {} is deprecated", spec["group"].str(), version["name"].str(), spec["names"]["kind"].str())
        };
        Self {
            printer_columns: PrinterColumn::of_version(version),
            selectable: (version["selectableFields"].items().iter())
                .map(|field| field["jsonPath"].str().trim_start_matches('.').into())
                .collect(),
            deprecation: version["deprecated"]
                .is_true()
                .then(|| version["deprecationWarning"].as_str().map_or_else(deprecated, String::from)),
            has_status: version["subresources"]["status"].is_set(),
            replica_paths: ["specReplicasPath", "statusReplicasPath"]
                .iter()
                .filter_map(|name| Some(scale[name].as_str()?.into()))
                .collect(),
            has_rules: !schema.all_rules().is_empty(),
            schema,
        }
    }

    /// Drops the fields that the schema does not have, and names them.
    pub fn prune(&self, object: &mut Value) -> Result<Unknown, Mismatch> {
        self.prune_with(object, Nulls::Dropped)
    }

    pub fn prune_with(&self, object: &mut Value, nulls: Nulls) -> Result<Unknown, Mismatch> {
        let mut unknown = Unknown::new();
        object.set_default("metadata", serde_json::Map::new());
        self.schema.prune(object, Path::ROOT, nulls, &mut unknown)?;
        Ok(unknown)
    }

    fn finish_validation(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        for path in &self.replica_paths {
            let at = Path::new(path);
            let replicas = dig(object, path.trim_start_matches('.'));
            match replicas.as_i64() {
                Some(count) if count < 0 => errors.invalid(at, count, "should be a non-negative integer"),
                Some(count) if count > i32::MAX.into() => {
                    errors.invalid(at, count, &format!("should be less than or equal to {}", i32::MAX))
                }
                None if replicas.is_set() => {
                    let (shown, of) =
                        replicas.as_str().map_or((replicas.to_string(), "float64"), |text| (text.into(), "string"));
                    errors.invalid(
                        at,
                        0,
                        &format!("{path} accessor error: {shown} is of the type {of}, expected int64"),
                    );
                }
                _ => {}
            }
        }
        if self.has_rules {
            self.schema.run_rules(object, old, errors);
        }
    }
}

impl Rules for CustomKind {
    fn set_defaults(&self, object: &mut Value) {
        self.schema.set_defaults(object);
    }

    fn prepare_create(&self, object: &mut Value) {
        if self.has_status && object.unset("status").is_set() {
            self.set_defaults(object);
        }
    }

    fn prepare_status_update(&self, object: &mut Value, old: &Value) {
        let managers = object.field("metadata").unset("managedFields");
        object.set("metadata", old["metadata"].clone());
        object.field("metadata").set("managedFields", managers);
    }

    fn validate(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        muster_kinds::validate_metadata(object, old, errors);
        self.schema.validate(object, old, Path::ROOT, errors);
        self.finish_validation(object, old, errors);
    }

    fn validate_status(&self, object: &Value, old: &Value, errors: &mut Errors) {
        if let Some((schema, status)) = self.schema.properties.get("status").zip(object.get("status")) {
            schema.validate(status, old.get("status"), Path::new("status"), errors);
        }
        self.finish_validation(object, Some(old), errors);
    }

    fn warnings(&self, _: &Value, _: Option<&Value>) -> Vec<String> {
        let rules = if self.has_rules { self.schema.all_rules() } else { Vec::new() };
        self.deprecation.iter().cloned().chain(rules.into_iter().filter_map(Rule::warning)).collect()
    }

    fn has_generation(&self) -> bool {
        true
    }

    fn changes_generation(&self, object: &Value, old: &Value) -> bool {
        let differs = |(name, _): (&String, &Value)| name != "metadata" && object.get(name) != old.get(name);
        object.entries().chain(old.entries()).any(differs)
    }

    fn allows_unconditional_update(&self) -> bool {
        false
    }

    /// The rest are [`CustomKind::printer_columns`].
    fn columns(&self) -> &'static [Column] {
        &[muster_kinds::NAME]
    }

    fn cells(&self, object: &Value, now: Time) -> Vec<Value> {
        let cells = self.printer_columns.iter().map(|column| column.cell(object, now));
        [object["metadata"]["name"].clone()].into_iter().chain(cells).collect()
    }
}
