//! The rules of one version of a custom resource.

use std::{collections::BTreeSet, sync::Arc};

use muster_kinds::{Column, Rules, check, syntax};
use muster_model::{
    FOREGROUND_FINALIZER, Json, ORPHAN_FINALIZER, Time,
    field::{Errors, Path},
    names, quote,
    schema::{Mismatch, Unknown},
};
use serde_json::Value;

use crate::{
    PrinterColumn, Schema, compare_versions,
    scale::ScaleFields,
    schema::{Malformed, conform_metadata, write_whole_floats_as_integers},
};

/// When the object of a write loses what its schema does not allow.
#[derive(Clone, Copy, PartialEq)]
pub enum Pruning {
    AsItIsRead,
    /// As with server-side apply. Validation then sees, and refuses, a null that any other write would lose.
    AsItIsStored,
}

#[derive(Debug)]
pub struct CustomKind {
    pub schema: Arc<Schema>,
    /// The columns after the name.
    pub printer_columns: Vec<PrinterColumn>,
    /// As a field selector names them, without the leading dot.
    pub selectable: Vec<String>,
    /// What every request for a deprecated version is told.
    pub deprecation: Option<String>,
    has_status: bool,
    scale: ScaleFields,
    /// Whether the schema has CEL rules.
    pub has_rules: bool,
}

impl CustomKind {
    /// One for each of `spec.versions` in a valid definition. Versions often have the same schema, and then share it.
    pub fn of_each_version(spec: &Value) -> Vec<Self> {
        let versions = spec["versions"].items();
        let mut kinds: Vec<Self> = Vec::new();
        for version in versions {
            let twin = versions.iter().zip(&kinds).find(|(earlier, _)| earlier["schema"] == version["schema"]);
            let schema = match twin {
                Some((_, kind)) => kind.schema.clone(),
                None => Arc::new(Schema::of_version(version).unwrap_or_default()),
            };
            kinds.push(Self::new(spec, version, schema));
        }
        kinds
    }

    fn new(spec: &Value, version: &Value, schema: Arc<Schema>) -> Self {
        Self {
            printer_columns: PrinterColumn::of_version(version),
            selectable: (version["selectableFields"].items().iter())
                .map(|field| field["jsonPath"].str().trim_start_matches('.').into())
                .collect(),
            deprecation: deprecation(spec, version),
            has_status: version["subresources"]["status"].is_set(),
            scale: ScaleFields::of_version(version),
            has_rules: !schema.all_rules().is_empty(),
            schema,
        }
    }

    /// Checks the types in the metadata of a request's object, and names the fields that it loses.
    pub fn conform(&self, object: &mut Value, pruning: Pruning) -> Result<Unknown, Mismatch> {
        let mut metadata = object.unset("metadata");
        let conformed = conform_metadata(&mut metadata);
        object.set("metadata", metadata);
        let mut unknown: Unknown = conformed?.iter().map(|path| format!("metadata.{path}")).collect();
        if pruning == Pruning::AsItIsRead {
            unknown.extend(self.prune(object, Malformed::Refused)?);
        } else {
            // An applied object is read as YAML, which does not tell 1.0 from 1.
            write_whole_floats_as_integers(object);
        }
        Ok(unknown)
    }

    /// Makes of an object what Kubernetes would store and read back, and names the fields that it loses.
    pub fn prune_stored(&self, object: &mut Value) -> Unknown {
        write_whole_floats_as_integers(object);
        self.prune(object, Malformed::Dropped).unwrap_or_default()
    }

    fn prune(&self, object: &mut Value, malformed: Malformed) -> Result<Unknown, Mismatch> {
        let mut unknown = Unknown::new();
        self.schema.prune(object, &mut unknown);
        unknown.sort();
        self.schema.drop_nulls(object);
        self.schema.conform_embedded(object, Path::ROOT, malformed, &mut unknown)?;
        Ok(unknown)
    }

    /// Whether the object has a value at its `specReplicasPath`. Without one it has no Scale.
    pub fn has_replicas(&self, object: &Value) -> bool {
        self.scale.has_wanted(object)
    }

    /// What [`Rules::validate`] finds, or for a status [`Rules::validate_status`], unless CEL rules make that slow.
    pub fn validate_briefly(&self, object: &Value, old: Option<&Value>, is_status: bool) -> Option<Errors> {
        let mut errors = Errors::default();
        match old {
            Some(old) if is_status => self.check_status(object, old, &mut errors),
            _ => self.check_object(object, old, &mut errors),
        }
        let is_finished = !self.has_rules || self.schema.run_rules_briefly(object, old, &mut errors);
        is_finished.then_some(errors)
    }

    fn check_object(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        let name_syntax = if old.is_some() { syntax::path_segment } else { names::dns_subdomain };
        check::run(object, errors, |object| {
            muster_kinds::validate_object_meta(object.at("metadata"), old.map(|old| &old["metadata"]), name_syntax)
        });
        self.schema.validate(object, old, Path::ROOT, errors);
        self.scale.validate_spec(object, errors);
        self.scale.validate_status(object, errors);
        self.schema.validate_embedded(object, Path::ROOT, errors);
        self.schema.validate_list_types(object, old, errors);
    }

    fn check_status(&self, object: &Value, old: &Value, errors: &mut Errors) {
        if let Some((schema, status)) = self.schema.property("status").zip(object.get("status")) {
            schema.validate(status, old.get("status"), Path::new("status"), errors);
        }
        self.scale.validate_status(object, errors);
        self.schema.validate_list_types(object, Some(old), errors);
    }

    fn run_rules(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        if self.has_rules {
            self.schema.run_rules(object, old, errors);
        }
    }
}

/// Unless the definition has its own words, the warning points to the newest version that is not deprecated.
fn deprecation(spec: &Value, version: &Value) -> Option<String> {
    if !version["deprecated"].is_true() {
        return None;
    }
    if let Some(own) = version["deprecationWarning"].as_str() {
        return Some(own.to_owned());
    }
    let name = version["name"].str();
    let described = |version: &str| format!("{}/{version} {}", spec["group"].str(), spec["names"]["kind"].str());
    let current = spec["versions"].items().iter().filter(|it| it["served"].is_true() && !it["deprecated"].is_true());
    let newest = current.map(|it| it["name"].str()).min_by(|left, right| compare_versions(left, right));
    Some(match newest {
        Some(newest) if compare_versions(newest, name).is_lt() => {
            format!("{} is deprecated; use {}", described(name), described(newest))
        }
        _ => format!("{} is deprecated", described(name)),
    })
}

/// A built-in kind refuses a finalizer without a domain. A custom one only warns, when it is added.
fn finalizer_warnings(object: &Value, old: Option<&Value>) -> Vec<String> {
    fn finalizers(object: &Value) -> BTreeSet<&str> {
        object["metadata"]["finalizers"].items().iter().map(Json::str).collect()
    }
    let known = old.map(finalizers).unwrap_or_default();
    let mut warnings = Vec::new();
    for name in finalizers(object).difference(&known) {
        if !name.contains('/') && !["kubernetes", ORPHAN_FINALIZER, FOREGROUND_FINALIZER].contains(name) {
            let path = if name.contains('.') { " including a path (/)" } else { "" };
            warnings.push(format!(
                "metadata.finalizers: {}: prefer a domain-qualified finalizer name{path} \
                 to avoid accidental conflicts with other finalizer writers",
                quote(name)
            ));
        }
    }
    warnings
}

impl Rules for CustomKind {
    fn set_defaults(&self, object: &mut Value) {
        self.schema.set_defaults(object);
    }

    fn prepare_create(&self, object: &mut Value) {
        if self.has_status {
            object.unset("status");
        }
    }

    fn prepare_status_update(&self, object: &mut Value, old: &Value) {
        let managers = object.field("metadata").unset("managedFields");
        object.set("metadata", old["metadata"].clone());
        object.field("metadata").set("managedFields", managers);
    }

    fn validate(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        self.check_object(object, old, errors);
        self.run_rules(object, old, errors);
    }

    fn validate_status(&self, object: &Value, old: &Value, errors: &mut Errors) {
        self.check_status(object, old, errors);
        self.run_rules(object, Some(old), errors);
    }

    fn warnings(&self, object: &Value, old: Option<&Value>) -> Vec<String> {
        finalizer_warnings(object, old)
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
