//! OpenAPI v3, one document a group version, made from the field table when first asked for.

mod paths;
mod schemas;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{StatusCode, header::ACCEPT};
use muster_client::StoreClient;
use muster_model::{Json, Status, schema::table};
use muster_proto::{Encoding, GetRequest, Resource};
use parking_lot::Mutex;
use schemas::Schemas;
use serde_json::{Map, Value, json};

use crate::{
    catalog::{Catalog, api_path, built_in_type},
    reply::{self, JSON, Outcome, Reply, errors},
    request::Call,
};

#[derive(Default)]
pub struct OpenApi {
    /// The documents of built-in group versions, by path. Those of custom resources can change, so are not kept.
    built: Mutex<BTreeMap<String, Bytes>>,
}

impl OpenApi {
    /// `path` is what follows `/openapi/v3`.
    pub async fn serve(&self, mut store: StoreClient, catalog: &Catalog, path: &[&str]) -> Outcome {
        let resources = match path {
            [] => return Ok(reply::object(StatusCode::OK, &index(catalog))),
            ["api", version] => catalog.resources("", version),
            ["apis", group, version] if !group.is_empty() => catalog.resources(group, version),
            _ => Vec::new(),
        };
        if resources.is_empty() {
            return Err(errors::no_such_path());
        }
        let mut schemas = Schemas::default();
        for resource in resources.iter().filter(|resource| built_in_type(resource).is_none()) {
            schemas.define(resource, declared_schema(&mut store, resource).await?);
        }
        let build = || Bytes::from(document(&resources, schemas).to_string());
        let text = match resources.iter().all(|resource| built_in_type(resource).is_some()) {
            true => self.built.lock().entry(path.join("/")).or_insert_with(build).clone(),
            false => build(),
        };
        Ok(reply::new(StatusCode::OK, JSON, reply::whole(text)))
    }
}

fn index(catalog: &Catalog) -> Value {
    let mut paths = Map::new();
    for (group, versions) in catalog.groups() {
        for path in versions.into_iter().map(|version| api_path(group, version)) {
            let entry = json!({"serverRelativeURL": format!("/openapi/v3/{path}")});
            paths.insert(path, entry);
        }
    }
    json!({"paths": paths})
}

/// The schema that a custom resource's definition gives this version.
async fn declared_schema(store: &mut StoreClient, resource: &Resource) -> Result<Value, Status> {
    let request = GetRequest {
        resource: "customresourcedefinitions".into(),
        name: format!("{}.{}", resource.plural, resource.group),
        encoding: Encoding::Bytes.into(),
        ..GetRequest::default()
    };
    let json = match store.get(request).await.map_err(errors::from_store) {
        Ok(response) => response.into_inner().json,
        // It has just been deleted, or the gateway serves this resource itself.
        Err(status) if status.code == 404 => return Ok(Value::Null),
        Err(status) => return Err(status),
    };
    let mut definition: Value = serde_json::from_slice(&json).map_err(Status::internal)?;
    let version =
        definition.field("spec").list("versions").iter_mut().find(|version| version["name"] == resource.version);
    Ok(version.map(|version| version.field("schema").unset("openAPIV3Schema")).unwrap_or_default())
}

fn document(resources: &[&Resource], mut schemas: Schemas) -> Value {
    let mut all_paths = Map::new();
    for resource in resources {
        paths::add(resource, &mut schemas, &mut all_paths);
    }
    let token = json!({"type": "apiKey", "name": "authorization", "in": "header"});
    let mut document =
        json!({"openapi": "3.0.0", "info": info(), "components": {"securitySchemes": {"BearerToken": token}}});
    document["paths"] = all_paths.into();
    document["components"]["schemas"] = schemas.finish();
    document
}

fn info() -> Value {
    json!({"title": "Kubernetes", "version": table().kubernetes})
}

/// A document with nothing in it. kubectl insists on v2 for a `kind: List`, and leaves the checking to the
/// server when it finds no schema there.
pub fn empty_v2(call: &Call) -> Reply {
    if call.header(ACCEPT).contains("protobuf") {
        return reply::new(StatusCode::OK, "application/octet-stream", reply::whole(""));
    }
    reply::object(StatusCode::OK, &json!({"swagger": "2.0", "info": info(), "paths": {}, "definitions": {}}))
}
