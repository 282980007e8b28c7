//! OpenAPI, made from the field table and the definitions when it is asked for.
//!
//! v3 has one document for each group version, and kubectl reads one for every `apply`. v2 is a single document of
//! everything, which Terraform, Helm 3 and kubectl's own validation read.

mod custom;
mod descriptions;
mod document;
mod paths;
mod protobuf;
mod schemas;

use std::collections::BTreeMap;

use bytes::Bytes;
use document::Document;
use futures_util::{StreamExt, stream};
use http::{StatusCode, header::ACCEPT};
use muster_model::{Json, Reason, Status};
use muster_proto::{Encoding, GetRequest, Resource};
use parking_lot::Mutex;
use schemas::Schemas;
use serde_json::{Map, Value, json};
use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{
    catalog::{Catalog, api_path, built_in_type},
    reply::{self, JSON, Outcome, errors},
    request::Call,
    state::Gateway,
};

const PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/// Clients still ask by this name, which is no valid media type.
const OLD_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    V2,
    V3,
}

pub struct OpenApi {
    /// The v3 documents of built-in group versions, by path. Any other document can change, so is not kept.
    built: Mutex<BTreeMap<String, Bytes>>,
    /// Making a v2 document takes several times its size in memory, so requests for it take turns.
    v2_turn: Semaphore,
}

impl Default for OpenApi {
    fn default() -> Self {
        Self { built: Mutex::default(), v2_turn: Semaphore::new(1) }
    }
}

pub async fn v2(gateway: &Gateway, call: &Call, catalog: &Catalog) -> Outcome {
    let media_type = v2_media_type(call.header(ACCEPT))?;
    let _turn = gateway.openapi.v2_turn.acquire().await.map_err(Status::internal)?;
    let place = gateway.long_lists.take()?;
    let encode = if media_type == PROTOBUF { protobuf::encode } else { to_json };
    let document = build(gateway, call, catalog.all().to_vec(), Dialect::V2, encode).await?;
    // The end of the stream holds the place until the document has been sent.
    let chunks = stream::iter([Ok(document)]).inspect(move |_| {
        let _held = &place;
    });
    Ok(reply::new(StatusCode::OK, media_type, gateway.streamer.body(chunks)))
}

fn v2_media_type(accept: &str) -> Result<&'static str, Status> {
    let served = |clause: &str| match clause.split(';').next().unwrap_or_default().trim() {
        "" | JSON | "application/*" | "*/*" => Some(JSON),
        PROTOBUF | OLD_PROTOBUF => Some(PROTOBUF),
        _ => None,
    };
    accept.split(',').find_map(served).ok_or_else(|| {
        Status::new(Reason::NotAcceptable, format!("only the following media types are accepted: {JSON}, {PROTOBUF}"))
    })
}

/// `path` is what follows `/openapi/v3`.
pub async fn v3(gateway: &Gateway, call: &Call, catalog: &Catalog, path: &[&str]) -> Outcome {
    let resources = match path {
        [] => return Ok(reply::object(StatusCode::OK, &index(catalog))),
        ["api", version] => catalog.resources("", version),
        ["apis", group, version] if !group.is_empty() => catalog.resources(group, version),
        _ => Vec::new(),
    };
    if resources.is_empty() {
        return Err(errors::no_such_path());
    }
    let is_built_in = resources.iter().all(|resource| built_in_type(resource).is_some());
    let built = &gateway.openapi.built;
    let kept = built.lock().get(&path.join("/")).filter(|_| is_built_in).cloned();
    let text = match kept {
        Some(text) => text,
        None => build(gateway, call, resources.into_iter().cloned().collect(), Dialect::V3, to_json).await?,
    };
    if is_built_in {
        built.lock().insert(path.join("/"), text.clone());
    }
    Ok(reply::new(StatusCode::OK, JSON, reply::whole(text)))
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

fn to_json(document: &Document) -> Vec<u8> {
    document.to_json().into_bytes()
}

async fn build(
    gateway: &Gateway,
    call: &Call,
    resources: Vec<Resource>,
    dialect: Dialect,
    encode: fn(&Document) -> Vec<u8>,
) -> Result<Bytes, Status> {
    let mut schemas = Schemas::new(dialect);
    for resource in resources.iter().filter(|resource| built_in_type(resource).is_none()) {
        if let Some(spec) = spec_of_definition(gateway, call, resource).await? {
            custom::define(resource, spec, &mut schemas);
        }
    }
    let encoded = spawn_blocking(move || encode(&Document::new(&resources, schemas))).await;
    Ok(encoded.map_err(Status::internal)?.into_boxed_slice().into())
}

async fn spec_of_definition(gateway: &Gateway, call: &Call, resource: &Resource) -> Result<Option<Value>, Status> {
    let request = GetRequest {
        resource: "customresourcedefinitions".into(),
        name: format!("{}.{}", resource.plural, resource.group),
        encoding: Encoding::Bytes.into(),
        ..GetRequest::default()
    };
    let json = match gateway.store_as_itself(&call.id).get(request).await.map_err(errors::from_store) {
        Ok(response) => response.into_inner().json,
        // It has just been deleted, or the gateway serves this resource itself.
        Err(status) if status.code == 404 => return Ok(None),
        Err(status) => return Err(status),
    };
    let mut definition: Value = serde_json::from_slice(&json).map_err(Status::internal)?;
    Ok(Some(definition.unset("spec")))
}
