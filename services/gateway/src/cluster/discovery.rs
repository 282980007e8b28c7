//! The documents under `/api` and `/apis` that list what is served, plain and aggregated.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_TYPE, VARY},
};
use muster_model::Json;
use muster_proto::Resource;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    catalog::{Catalog, api_path, api_version, built_in_type},
    reply::{self, Outcome, errors},
    request::{Call, View},
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub struct Discovery {
    may_aggregate: bool,
    /// The aggregated documents of `/api` and `/apis`, and the catalog that they were made from. They are large, and
    /// every new client asks for both.
    rendered: Mutex<(Weak<Catalog>, [Bytes; 2])>,
}

impl Discovery {
    pub fn new(may_aggregate: bool) -> Self {
        Self { may_aggregate, rendered: Mutex::default() }
    }

    pub fn serve(&self, catalog: &Arc<Catalog>, call: &Call, path: &[&str]) -> Outcome {
        let can_aggregate = self.may_aggregate && matches!(path, ["api" | "apis"]);
        let view = call.accept.choose(|view| view == View::AggregatedDiscovery && can_aggregate)?;
        let mut reply = if view == View::AggregatedDiscovery {
            let [core, others] = self.aggregated_documents(catalog);
            let mut reply = reply::json(StatusCode::OK, if path == ["api"] { &core } else { &others });
            reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(AGGREGATED));
            reply
        } else {
            reply::object(StatusCode::OK, &plain(catalog, call, path).ok_or_else(errors::no_such_path)?)
        };
        reply.headers_mut().insert(VARY, HeaderValue::from_static("Accept"));
        Ok(reply)
    }

    fn aggregated_documents(&self, catalog: &Arc<Catalog>) -> [Bytes; 2] {
        let mut rendered = self.rendered.lock();
        if rendered.0.as_ptr() != Arc::as_ptr(catalog) {
            let documents = [true, false].map(|core| reply::in_field_order(&aggregated(catalog, core)).into());
            *rendered = (Arc::downgrade(catalog), documents);
        }
        rendered.1.clone()
    }
}

fn plain(catalog: &Catalog, call: &Call, path: &[&str]) -> Option<Value> {
    match path {
        [""] => Some(paths(catalog)),
        ["api"] => Some(core_versions(call)),
        ["apis"] => Some(group_list(catalog)),
        ["apis", name] => catalog.groups().find(|(group, _)| group == name).map(|(name, versions)| {
            let mut group = group(name, &versions);
            group.set("kind", "APIGroup");
            group.set("apiVersion", "v1");
            group
        }),
        ["api", version] => resource_list(catalog, "", version),
        ["apis", group, version] if !group.is_empty() => resource_list(catalog, group, version),
        _ => None,
    }
}

fn paths(catalog: &Catalog) -> Value {
    let fixed =
        ["/api", "/apis", "/healthz", "/livez", "/metrics", "/openapi/v2", "/openapi/v3", "/readyz", "/version"];
    let mut paths = Vec::from(fixed.map(String::from));
    for (group, versions) in catalog.groups() {
        paths.extend((!group.is_empty()).then(|| format!("/apis/{group}")));
        paths.extend(versions.iter().map(|version| format!("/{}", api_path(group, version))));
    }
    paths.sort();
    json!({"paths": paths})
}

fn core_versions(call: &Call) -> Value {
    let addresses = [json!({"clientCIDR": "0.0.0.0/0", "serverAddress": call.authority()})];
    json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses})
}

fn group_list(catalog: &Catalog) -> Value {
    let named = catalog.groups().filter(|(name, _)| !name.is_empty());
    let groups: Vec<_> = named.map(|(name, versions)| group(name, &versions)).collect();
    json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
}

fn group(name: &str, versions: &[&str]) -> Value {
    let entry = |version: &&str| json!({"groupVersion": api_version(name, version), "version": version});
    let versions: Vec<_> = versions.iter().map(entry).collect();
    json!({"name": name, "preferredVersion": versions.first(), "versions": versions})
}

fn resource_list(catalog: &Catalog, group: &str, version: &str) -> Option<Value> {
    let mut entries = Vec::new();
    for resource in catalog.resources(group, version) {
        let Resource { plural, singular, namespaced, kind, verbs, storage_version_hash: hash, .. } = resource;
        let entry =
            json!({"name": plural, "singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs});
        let mut entry = with_aliases(entry, resource);
        entry.set("storageVersionHash", Some(hash.as_str()).filter(|hash| !hash.is_empty()));
        entries.push(entry);

        for part in &resource.subresources {
            let name = format!("{plural}/{}", part.name);
            let mut entry = json!({"name": name, "singularName": "", "namespaced": namespaced, "kind": part.kind, "verbs": part.verbs});
            if (part.group.as_str(), part.version.as_str()) != (group, version) {
                entry.set("group", part.group.as_str());
                entry.set("version", part.version.as_str());
            }
            entries.push(entry);
        }
    }
    let name = api_version(group, version);
    (!entries.is_empty())
        .then(|| json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": name, "resources": entries}))
}

fn with_aliases(mut entry: Value, resource: &Resource) -> Value {
    for (key, names) in [("shortNames", &resource.short_names), ("categories", &resource.categories)] {
        entry.set(key, (!names.is_empty()).then(|| names.clone()));
    }
    entry
}

fn aggregated(catalog: &Catalog, core: bool) -> Value {
    let group = |(name, versions): (&str, Vec<&str>)| {
        let version = |version| {
            let resources: Vec<_> = catalog.resources(name, version).into_iter().map(aggregated_resource).collect();
            json!({"version": version, "resources": resources, "freshness": "Current"})
        };
        let metadata = if core { json!({}) } else { json!({"name": name}) };
        json!({"metadata": metadata, "versions": versions.into_iter().map(version).collect::<Vec<_>>()})
    };
    let items: Vec<_> = catalog.groups().filter(|(name, _)| name.is_empty() == core).map(group).collect();
    json!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items})
}

fn aggregated_resource(resource: &Resource) -> Value {
    // Built-in resources leave out a group and version that are their own.
    let implied = built_in_type(resource).map(|_| (&resource.group, &resource.version));
    let response_kind = |group, version, kind| match implied == Some((group, version)) {
        true => json!({"group": "", "version": "", "kind": kind}),
        false => json!({"group": group, "version": version, "kind": kind}),
    };
    let mut entry = json!({
        "resource": resource.plural,
        "responseKind": response_kind(&resource.group, &resource.version, &resource.kind),
        "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": resource.singular,
        "verbs": resource.verbs,
    });
    for part in &resource.subresources {
        let kind = response_kind(&part.group, &part.version, &part.kind);
        entry.list("subresources").push(json!({"subresource": part.name, "responseKind": kind, "verbs": part.verbs}));
    }
    with_aliases(entry, resource)
}
