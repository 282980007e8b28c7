//! A custom kind whose definition comes, goes and changes, and whose objects own ConfigMaps.

use fastrand::Rng;
use muster_model::Json;
use muster_proto::write::Request;
use serde_json::{Value, json};

use super::{
    HOLD, POLICIES, any,
    manifests::{name_of, object},
    one_of,
    requests::{create, delete, merge},
};
use crate::mirror::{Mirror, Object};

pub const DEFINITION: &str = "CustomResourceDefinition";
pub const CUSTOM_KIND: &str = "Database";
const VERSIONS: [&str; 2] = ["v1", "v2"];

pub fn action(rng: &mut Rng, cluster: &Mirror) -> Option<Request> {
    let Some(definition) = cluster.of_kind(DEFINITION).next() else { return Some(create(&definition(rng))) };
    match rng.u32(..20) {
        0..5 => Some(create(&database(rng))),
        5..11 => {
            let owner = any(rng, cluster, &[CUSTOM_KIND])?;
            Some(create(&dependent_of(rng, owner)))
        }
        11..17 => Some(merge(definition, &json!({"spec": {"versions": random_versions(rng)}}))),
        17..19 => Some(delete(any(rng, cluster, &[CUSTOM_KIND])?, one_of(rng, &POLICIES), None)),
        _ => Some(delete(definition, one_of(rng, &POLICIES), None)),
    }
}

/// The patch that serves every version again, if one is not served.
pub fn serve_all(definition: &Value) -> Option<Value> {
    let is_withheld = definition["spec"]["versions"].items().iter().any(|version| !version["served"].is_true());
    is_withheld.then(|| json!({"spec": {"versions": VERSIONS.map(|name| version(name, true, name == VERSIONS[0]))}}))
}

fn definition(rng: &mut Rng) -> Value {
    let names = json!({"kind": CUSTOM_KIND, "plural": "databases"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": DEFINITION,
        "metadata": {"name": "databases.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": random_versions(rng)},
    })
}

fn random_versions(rng: &mut Rng) -> [Value; 2] {
    let stored = one_of(rng, &VERSIONS);
    let serves_any = rng.u32(..3) > 0;
    VERSIONS.map(|name| version(name, serves_any && rng.u32(..5) > 0, name == stored))
}

fn version(name: &str, is_served: bool, is_stored: bool) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({"name": name, "served": is_served, "storage": is_stored, "schema": {"openAPIV3Schema": schema}})
}

fn api_version(rng: &mut Rng) -> String {
    format!("example.com/{}", one_of(rng, &VERSIONS))
}

/// It is always in the default namespace. As in Kubernetes, a deleted namespace leaves unserved objects behind.
fn database(rng: &mut Rng) -> Value {
    let api_version = api_version(rng);
    let name = name_of(rng, CUSTOM_KIND);
    let mut database = object(rng, &api_version, CUSTOM_KIND, &name, json!({}));
    database.field("metadata").set("namespace", "default");
    database.field("metadata").set("finalizers", (rng.u32(..4) == 0).then(|| json!([HOLD])));
    database
}

fn dependent_of(rng: &mut Rng, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": api_version(rng),
        "kind": CUSTOM_KIND,
        "name": owner.name(),
        "uid": owner.uid(),
        "blockOwnerDeletion": rng.bool(),
    });
    let metadata = json!({"generateName": "settings-", "ownerReferences": [reference]});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}
