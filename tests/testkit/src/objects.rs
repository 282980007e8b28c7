//! Small valid manifests. Each is labelled `app: NAME`.

use serde_json::{Value, json};

/// An object with nothing but metadata. `name` may be `NAMESPACE/NAME`.
pub fn bare(api_version: &str, kind: &str, name: &str) -> Value {
    let (namespace, name) = crate::calls::split(name);
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": {"app": name}}})
}

pub fn config_map(name: &str) -> Value {
    bare("v1", "ConfigMap", name)
}

pub fn namespace(name: &str) -> Value {
    bare("v1", "Namespace", name)
}

pub fn pod(name: &str) -> Value {
    with(bare("v1", "Pod", name), json!({"spec": template("")["spec"]}))
}

pub fn template(app: &str) -> Value {
    json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}})
}

/// A Deployment, ReplicaSet or StatefulSet whose Pods are labelled `app: NAME`.
pub fn workload(kind: &str, name: &str, replicas: i64) -> Value {
    let app = crate::calls::split(name).1;
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template(&app)});
    with(bare("apps/v1", kind, name), json!({"spec": spec}))
}

/// The object with a JSON merge patch applied.
pub fn with(mut object: Value, patch: Value) -> Value {
    muster_model::patch::merge(&mut object, patch).unwrap();
    object
}

/// The status that a kubelet gives a Pod that runs, as a patch.
pub fn running(is_ready: bool) -> Value {
    let status = if is_ready { "True" } else { "False" };
    let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": muster_model::Time::wall_clock()});
    json!({"status": {"phase": "Running", "conditions": [ready]}})
}

/// Defines the namespaced kind `App` of `example.com/v1`, with this schema and these subresources.
pub fn app_definition(schema: Value, subresources: Value) -> Value {
    let schema = json!({"openAPIV3Schema": with(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}), schema)});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": subresources});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "App", "plural": "apps"}, "versions": [version]});
    with(bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", "apps.example.com"), json!({"spec": spec}))
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(name_of).collect()
}
