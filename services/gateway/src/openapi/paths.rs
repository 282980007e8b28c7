//! The `paths` of a document: one operation for each verb of each resource and subresource.

use muster_model::Json;
use muster_proto::Resource;
use serde_json::{Map, Value, json};

use super::{Dialect, document::Section, schemas::Schemas};
use crate::{
    catalog::{CONNECTIONS, api_path, built_in_type},
    resources::patch_types,
};

type Parameters = &'static [(&'static str, &'static str)];

const WRITE: Parameters = &[("dryRun", "string"), ("fieldManager", "string"), ("fieldValidation", "string")];
const FORCE: Parameters = &[("force", "boolean")];
const SELECT: Parameters = &[("fieldSelector", "string"), ("labelSelector", "string")];
const DELETE: Parameters = &[
    ("dryRun", "string"),
    ("gracePeriodSeconds", "integer"),
    ("orphanDependents", "boolean"),
    ("propagationPolicy", "string"),
];
const LIST: Parameters = &[
    ("allowWatchBookmarks", "boolean"),
    ("continue", "string"),
    ("limit", "integer"),
    ("resourceVersion", "string"),
    ("resourceVersionMatch", "string"),
    ("sendInitialEvents", "boolean"),
    ("timeoutSeconds", "integer"),
    ("watch", "boolean"),
];

/// What an operation reads and writes.
struct Subject<'a> {
    group: &'a str,
    version: &'a str,
    kind: &'a str,
    is_built_in: bool,
}

pub fn add(resource: &Resource, schemas: &mut Schemas, all_paths: &mut Section) {
    let Resource { group, version, kind, plural, .. } = resource;
    let root = format!("/{}", api_path(group, version));
    let everywhere = format!("{root}/{plural}");
    let collection =
        if resource.namespaced { format!("{root}/namespaces/{{namespace}}/{plural}") } else { everywhere.clone() };
    let item = format!("{collection}/{{name}}");

    let dialect = schemas.dialect;
    let mut paths = Map::new();
    let mut add = |path: &str, verb: &str, subject: &Subject| {
        if let Some((method, operation)) = operation(verb, subject, schemas) {
            paths.entry(path).or_insert_with(|| path_item(path, dialect)).set(method, operation);
        }
    };
    let is_built_in = built_in_type(resource).is_some();
    let subject = Subject { group, version, kind, is_built_in };
    for verb in &resource.verbs {
        let is_of_collection = matches!(verb.as_str(), "list" | "create" | "deletecollection");
        add(if is_of_collection { &collection } else { &item }, verb, &subject);
        if verb == "list" {
            add(&everywhere, verb, &subject);
        }
    }
    for part in resource.subresources.iter().filter(|part| !CONNECTIONS.contains(&part.name.as_str())) {
        let subject = Subject { group: &part.group, version: &part.version, kind: &part.kind, is_built_in };
        for verb in &part.verbs {
            add(&format!("{item}/{}", part.name), verb, &subject);
        }
    }
    for (path, item) in &paths {
        all_paths.insert(path, item);
    }
}

fn parameter(name: &str, place: &str, of: &str, dialect: Dialect) -> Value {
    let mut parameter = match dialect {
        Dialect::V2 => json!({"name": name, "in": place, "type": of, "uniqueItems": true}),
        Dialect::V3 => json!({"name": name, "in": place, "schema": {"type": of}}),
    };
    parameter.set("required", (place == "path").then_some(true));
    parameter
}

fn path_item(path: &str, dialect: Dialect) -> Value {
    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    json!({"parameters": names.map(|name| parameter(name, "path", "string", dialect)).collect::<Vec<_>>()})
}

/// The HTTP method of a verb, and its description. A watch is a parameter of the list.
fn operation(verb: &str, subject: &Subject, schemas: &mut Schemas) -> Option<(&'static str, Value)> {
    let Subject { group, version, kind, is_built_in } = *subject;
    let object = schemas.kind(group, version, kind);
    let mut list = || schemas.list(group, version, kind);
    let (method, action, parameters, reply): (_, _, &[Parameters], _) = match verb {
        "get" => ("get", "get", &[], object.clone()),
        "list" => ("get", "list", &[SELECT, LIST], list()),
        "create" => ("post", "post", &[WRITE], object.clone()),
        "update" => ("put", "put", &[WRITE], object.clone()),
        "patch" => ("patch", "patch", &[WRITE, FORCE], object.clone()),
        "delete" => ("delete", "delete", &[DELETE], schemas.meta("Status")),
        "deletecollection" => ("delete", "deletecollection", &[SELECT, DELETE], list()),
        _ => return None,
    };
    let dialect = schemas.dialect;
    let in_query = |(name, of)| parameter(name, "query", of, dialect);
    let code = if verb == "create" { "201" } else { "200" };
    let response = match dialect {
        Dialect::V2 => json!({"description": "OK", "schema": reply}),
        Dialect::V3 => json!({"description": "OK", "content": {"application/json": {"schema": reply}}}),
    };
    let mut operation = json!({
        "parameters": parameters.concat().into_iter().map(in_query).collect::<Vec<_>>(),
        "responses": {code: response},
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": {"group": group, "version": version, "kind": kind},
    });

    let (media_types, body) = match method {
        "post" | "put" => (vec!["*/*"], object),
        "delete" => (vec!["*/*"], schemas.meta("DeleteOptions")),
        "patch" => (patch_types(is_built_in).map(|(name, _)| name).collect(), json!({"type": "object"})),
        _ => return Some((method, operation)),
    };
    let required = method != "delete";
    match dialect {
        Dialect::V2 => {
            let body = json!({"name": "body", "in": "body", "required": required, "schema": body});
            operation.list("parameters").insert(0, body);
            operation.set("consumes", media_types);
        }
        Dialect::V3 => {
            let content: Value = media_types.into_iter().map(|name| (name, json!({"schema": body}))).collect();
            operation.set("requestBody", json!({"content": content, "required": required}));
        }
    }
    Some((method, operation))
}
