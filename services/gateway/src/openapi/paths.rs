//! The `paths` of a document: one operation for each verb of each resource and subresource.

use muster_model::Json;
use muster_proto::Resource;
use serde_json::{Map, Value, json};

use super::Schemas;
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

pub fn add(resource: &Resource, schemas: &mut Schemas, paths: &mut Map<String, Value>) {
    let Resource { group, version, kind, plural, .. } = resource;
    let root = format!("/{}", api_path(group, version));
    let everywhere = format!("{root}/{plural}");
    let collection =
        if resource.namespaced { format!("{root}/namespaces/{{namespace}}/{plural}") } else { everywhere.clone() };
    let item = format!("{collection}/{{name}}");

    let mut add = |path: &str, verb: &str, subject: &Subject| {
        if let Some((method, operation)) = operation(verb, subject, schemas) {
            paths.entry(path).or_insert_with(|| path_item(path)).set(method, operation);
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
}

fn path_item(path: &str) -> Value {
    let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    json!({"parameters": names.map(parameter).collect::<Vec<_>>()})
}

/// The HTTP method of a verb, and its description. A watch is a parameter of the list.
fn operation(verb: &str, subject: &Subject, schemas: &mut Schemas) -> Option<(&'static str, Value)> {
    let Subject { group, version, kind, is_built_in } = *subject;
    let object = schemas.kind(group, version, kind);
    let mut list = || schemas.kind(group, version, &format!("{kind}List"));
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
    let parameter = |(name, of)| json!({"name": name, "in": "query", "schema": {"type": of}});
    let code = if verb == "create" { "201" } else { "200" };
    let mut operation = json!({
        "parameters": parameters.concat().into_iter().map(parameter).collect::<Vec<_>>(),
        "responses": {code: {"description": "OK", "content": {"application/json": {"schema": reply}}}},
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": {"group": group, "version": version, "kind": kind},
    });
    let content = match method {
        "post" | "put" => json!({"*/*": {"schema": object}}),
        "delete" => json!({"*/*": {"schema": schemas.meta("DeleteOptions")}}),
        "patch" => patch_types(is_built_in).map(|(name, _)| (name, json!({"schema": {"type": "object"}}))).collect(),
        _ => return Some((method, operation)),
    };
    operation.set("requestBody", json!({"content": content, "required": method != "delete"}));
    Some((method, operation))
}
