use muster_kinds::Rules;
use muster_model::{
    Json, Time,
    field::Errors,
    schema::{Mismatch, Resource, conform, table},
};
use serde_json::Value;

const FILES: [&str; 9] = [
    include_str!("../../../../tests/differential/objects/access.json"),
    include_str!("../../../../tests/differential/objects/cluster.json"),
    include_str!("../../../../tests/differential/objects/network.json"),
    include_str!("../../../../tests/differential/objects/pods.json"),
    include_str!("../../../../tests/differential/objects/storage.json"),
    include_str!("../../../../tests/differential/objects/workloads.json"),
    include_str!("../../../../tests/differential/objects/devices.json"),
    include_str!("../../../../tests/differential/objects/special.json"),
    include_str!("../../../../tests/differential/objects/volumes.json"),
];
const CREATED: &str = "2026-01-01T00:00:00Z";

/// Five minutes after every object's creation.
pub fn now() -> Time {
    CREATED.parse::<Time>().unwrap().plus_seconds(300)
}

pub fn samples() -> Vec<Value> {
    let mut all: Vec<Value> = FILES.iter().flat_map(|file| serde_json::from_str::<Vec<Value>>(file).unwrap()).collect();
    for object in &mut all {
        let namespace = resource(object).namespaced.then_some("differential");
        let meta = object.field("metadata");
        meta.set_default("name", "web");
        meta.set("namespace", namespace);
        meta.set("uid", "uid-1");
        meta.set("creationTimestamp", CREATED);
    }
    all
}

/// The first sample of a kind, with a merge patch.
pub fn sample(kind: &str, patch: &Value) -> Value {
    patched(samples().into_iter().find(|object| object["kind"] == kind).unwrap(), patch)
}

pub fn patched(mut object: Value, patch: &Value) -> Value {
    if !patch.is_object() {
        return patch.clone();
    }
    object.fields_mut();
    for (name, change) in patch.entries() {
        let merged = patched(object.unset(name), change);
        object.set(name, merged);
    }
    object
}

pub fn resource(object: &Value) -> &'static Resource {
    let api_version = object["apiVersion"].str();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let wanted = (group, version, object["kind"].str());
    table().resources.iter().find(|it| (it.group, it.version, it.kind) == wanted).unwrap()
}

pub fn rules(object: &Value) -> &'static dyn Rules {
    let resource = resource(object);
    muster_kinds::rules(resource.group, resource.version, resource.plural).unwrap()
}

pub fn conformed(mut object: Value) -> Result<Value, Mismatch> {
    let message = table().kind(object["apiVersion"].str(), object["kind"].str()).unwrap();
    conform(&mut object, message).map(|_| object)
}

pub fn decode(manifest: &Value) -> Result<Value, Mismatch> {
    let resource = resource(manifest);
    let mut object = conformed(manifest.clone())?;
    if let Some(conversion) = muster_kinds::conversion(resource.group, resource.version, resource.plural) {
        object = (conversion.to_stored)(object);
    }
    rules(manifest).set_defaults(&mut object);
    Ok(object)
}

pub struct Written {
    pub object: Value,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// Creates the object, or updates `old` to it.
pub fn write(manifest: &Value, old: Option<&Value>) -> Written {
    let (rules, mut object, mut errors) = (rules(manifest), decode(manifest).unwrap(), Errors::default());
    match old {
        Some(old) => rules.prepare_update(&mut object, old),
        None => rules.prepare_create(&mut object),
    }
    rules.validate(&object, old, &mut errors);
    Written { warnings: rules.warnings(&object, old), errors: errors.iter().map(ToString::to_string).collect(), object }
}

pub fn created(kind: &str, patch: &Value) -> Value {
    let written = write(&sample(kind, patch), None);
    assert_eq!(written.errors, [""; 0]);
    written.object
}

pub fn status_errors(manifest: &Value, old: &Value) -> Vec<String> {
    let (rules, mut object, mut errors) = (rules(manifest), decode(manifest).unwrap(), Errors::default());
    rules.prepare_status_update(&mut object, old);
    rules.validate_status(&object, old, &mut errors);
    errors.iter().map(ToString::to_string).collect()
}
