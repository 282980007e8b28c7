//! Unknown fields, values of the wrong type and the store's refusals, each told by its line.

use muster_model::{
    Json, Status,
    schema::{Type, conform, table},
};
use serde_json::Value;

use crate::{Manifest, Report, report::suggestion};

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

/// Checks a built-in object against the field table. The store checks a custom one.
pub fn check(manifest: &Manifest, report: &mut Report) {
    let Some(message) = table().kind(manifest.api_version(), manifest.kind()) else { return };
    match conform(&mut manifest.object.clone(), message) {
        Ok(unknown) => {
            unknown.iter().for_each(|path| unknown_field(manifest, path, &names_beside(path, message), report))
        }
        Err(mismatch) => manifest.problem(&mismatch.path, plainly(&mismatch.message), report),
    }
}

fn unknown_field(manifest: &Manifest, path: &str, known: &[&str], report: &mut Report) {
    let near = suggestion(path.rsplit('.').next().unwrap_or(path), known.iter().copied());
    manifest.problem(path, format!("unknown field{near}"), report);
}

/// The names of the fields that lead to the last one: `spec` and `containers` for `spec.containers[0].image`.
fn parents(path: &str) -> impl Iterator<Item = &str> {
    let parents = path.rsplit_once('.').map_or("", |(parents, _)| parents);
    parents.split_terminator('.').map(|part| part.split('[').next().unwrap_or(part))
}

fn names_beside(path: &str, root: &Type) -> Vec<&'static str> {
    let parent = parents(path).try_fold(root, |message, name| message.field(name)?.struct_type());
    parent.iter().flat_map(|message| &message.fields).map(|field| field.name).collect()
}

fn custom_names_beside<'a>(path: &str, manifest: &Manifest, definition: &'a Value) -> Vec<&'a str> {
    if let Some((path, metadata)) = path.strip_prefix("metadata.").zip(table().named(OBJECT_META)) {
        return names_beside(path, metadata);
    }
    let version = manifest.api_version().rsplit('/').next();
    let version = definition["spec"]["versions"].items().iter().find(|it| it["name"].as_str() == version);
    let parent = version.map(|version| {
        parents(path).fold(&version["schema"]["openAPIV3Schema"], |schema, name| {
            let field = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            field.get("items").unwrap_or(field)
        })
    });
    parent.iter().flat_map(|schema| schema["properties"].entries()).map(|(name, _)| name.as_str()).collect()
}

/// Go's "cannot unmarshal FOUND into ... of type WANTED", in the words of someone who writes YAML.
fn plainly(message: &str) -> String {
    let found = message.strip_prefix("json: cannot unmarshal ").and_then(|rest| rest.split_once(" into "));
    let Some(((found, _), (_, wanted))) = found.zip(message.rsplit_once(" of type ")) else {
        return message.to_owned();
    };
    let wanted = match wanted {
        "string" | "[]uint8" => "text",
        "bool" => "true or false",
        "int32" => "a whole number of 32 bits",
        "int64" => "a whole number",
        "float64" => "a number",
        _ if wanted.starts_with("[]") => "a list",
        _ => "a map",
    };
    let (found, hint) = match (found, wanted) {
        ("bool", "text") => ("a boolean", "; put it in quotes"),
        ("number", "text") => ("a number", "; put it in quotes"),
        ("bool", _) => ("a boolean", ""),
        ("number", _) => ("a number", ""),
        ("string", _) => ("text", ""),
        ("array", _) => ("a list", ""),
        ("object", _) => ("a map", ""),
        (number, _) => (number.trim_start_matches("number "), ""),
    };
    format!("expected {wanted}, found {found}{hint}")
}

impl Manifest {
    /// Reports why the store refused this object. `definition` is that of its kind, or `null`.
    pub fn refused(&self, status: &Status, definition: &Value, report: &mut Report) {
        let unknown = status.message.split_once("strict decoding error: ").map_or("", |(_, list)| list);
        let unknown: Vec<_> =
            unknown.split("unknown field \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let causes: Vec<_> = causes.filter(|cause| cause.reason.starts_with("FieldValue")).collect();
        if !unknown.is_empty() {
            for path in unknown {
                unknown_field(self, path, &custom_names_beside(path, self, definition), report);
            }
        } else if !causes.is_empty() {
            causes
                .iter()
                .for_each(|cause| self.problem(cause.field.trim_start_matches("<nil>"), &cause.message, report));
        } else if status.details.as_ref().is_some_and(|details| details.kind == "namespaces")
            && !self.is("", "Namespace")
        {
            self.problem("metadata.namespace", status, report);
        } else {
            self.problem("", status, report);
        }
    }
}
