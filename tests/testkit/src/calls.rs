//! The store's calls, in terms of JSON. Those without `try_` panic on a refusal.

use muster_grpc::from_grpc;
use muster_model::Status;
use muster_proto::{
    BatchRequest, CreateRequest, DeleteRequest, Encoding, GetRequest, ListRequest, PatchRequest, PatchType,
    Propagation, UpdateRequest, Write, write::Request, write_result::Outcome,
};
use serde_json::Value;

use crate::TestStore;

const BYTES: i32 = Encoding::Bytes as i32;

pub(crate) fn split(name: &str) -> (String, String) {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    (namespace.to_owned(), name.to_owned())
}

impl TestStore {
    /// Any one write. Gives the object if the request asks for bytes.
    pub async fn write(&self, request: Request) -> Result<Value, Status> {
        let writes = vec![Write { request: Some(request), after_previous: false }];
        let response = self.client().store().batch(BatchRequest { writes, ..Default::default() }).await;
        match response.map_err(|error| from_grpc(&error))?.into_inner().results.remove(0).outcome.unwrap() {
            Outcome::Done(done) => Ok(serde_json::from_slice(&done.json).unwrap_or_default()),
            Outcome::Failed(failure) => Err(failure.into()),
        }
    }

    pub async fn try_create(&self, object: Value) -> Result<Value, Status> {
        let json = object.to_string().into();
        self.write(Request::Create(CreateRequest { json, encoding: BYTES, ..Default::default() })).await
    }

    pub async fn create(&self, object: Value) -> Value {
        self.try_create(object).await.unwrap()
    }

    pub async fn try_update(&self, object: Value) -> Result<Value, Status> {
        let json = object.to_string().into();
        self.write(Request::Update(UpdateRequest { json, encoding: BYTES, ..Default::default() })).await
    }

    /// A create on a subresource, as in `try_post("pods/eviction", ..)`.
    pub async fn try_post(&self, resource: &str, name: &str, body: Value) -> Result<Value, Status> {
        let (namespace, name) = split(name);
        let (resource, subresource) = split(resource);
        let json = body.to_string().into();
        let request =
            CreateRequest { resource, namespace, name, subresource, json, encoding: BYTES, ..Default::default() };
        self.write(Request::Create(request)).await
    }

    /// A strategic merge patch, or a plain merge patch for a custom resource. `resource` may be as `pods/status`.
    pub async fn try_patch(&self, resource: &str, name: &str, patch: Value) -> Result<Value, Status> {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let resource = resource.to_owned();
        let subresource = subresource.to_owned();
        let (namespace, name) = split(name);
        let json = patch.to_string().into();
        let request =
            PatchRequest { resource, namespace, name, subresource, json, encoding: BYTES, ..Default::default() };
        match self.write(Request::Patch(request.clone())).await {
            Err(status) if status.code == 415 => {
                self.write(Request::Patch(PatchRequest { r#type: PatchType::Merge.into(), ..request })).await
            }
            result => result,
        }
    }

    pub async fn patch(&self, resource: &str, name: &str, patch: Value) -> Value {
        self.try_patch(resource, name, patch).await.unwrap()
    }

    pub async fn try_delete(&self, resource: &str, name: &str, propagation: Propagation) -> Result<Value, Status> {
        let (namespace, name) = split(name);
        let resource = resource.to_owned();
        let propagation = propagation.into();
        let request = DeleteRequest { resource, namespace, name, propagation, encoding: BYTES, ..Default::default() };
        self.write(Request::Delete(request)).await
    }

    pub async fn delete(&self, resource: &str, name: &str) -> Value {
        self.try_delete(resource, name, Propagation::Background).await.unwrap()
    }

    pub async fn get(&self, resource: &str, name: &str) -> Option<Value> {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let resource = resource.to_owned();
        let subresource = subresource.to_owned();
        let (namespace, name) = split(name);
        let request = GetRequest { resource, namespace, name, subresource, encoding: BYTES, ..Default::default() };
        match self.client().store().get(request).await {
            Ok(response) => Some(serde_json::from_slice(&response.into_inner().json).unwrap()),
            Err(error) if from_grpc(&error).code == 404 => None,
            Err(error) => panic!("{error}"),
        }
    }

    /// In all namespaces. The label selector may be empty.
    pub async fn list(&self, resource: &str, labels: &str) -> Vec<Value> {
        let resource = resource.to_owned();
        let label_selector = labels.to_owned();
        let request = ListRequest { resource, label_selector, encoding: BYTES, ..Default::default() };
        let items = self.client().store().list(request).await.unwrap().into_inner().items;
        items.iter().map(|item| serde_json::from_slice(&item.json).unwrap()).collect()
    }
}
