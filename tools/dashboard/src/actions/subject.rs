//! The calls to the store about the object of an action.

use muster_client::Client;
use muster_grpc::from_grpc;
use muster_model::{Json, Status};
use muster_proto::{
    Conditions, DeleteRequest, Encoding, GetRequest, ListRequest, PatchRequest, PatchType, WriteOptions,
};
use serde_json::Value;

const FIELD_MANAGER: &str = "muster-dashboard";

pub struct Subject<'a> {
    pub client: &'a Client,
    pub resource: &'static str,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Subject<'_> {
    pub async fn get(&self) -> Result<Value, Status> {
        let request = GetRequest {
            resource: self.resource.into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            encoding: Encoding::Bytes.into(),
            ..GetRequest::default()
        };
        parse(&reply(self.client.store().get(request).await)?.json)
    }

    /// The objects of a resource that `owner` controls.
    pub async fn controlled(&self, resource: &str, owner: &Value) -> Result<Vec<Value>, Status> {
        let labels = owner["spec"]["selector"]["matchLabels"].entries();
        let request = ListRequest {
            resource: resource.into(),
            namespace: owner["metadata"]["namespace"].str().into(),
            label_selector: labels.map(|(key, value)| format!("{key}={}", value.str())).collect::<Vec<_>>().join(","),
            encoding: Encoding::Bytes.into(),
            ..ListRequest::default()
        };
        let items = reply(self.client.store().list(request).await)?.items;
        let mut objects = items.iter().map(|item| parse(&item.json)).collect::<Result<Vec<_>, _>>()?;
        let is_owner = |other: &Value| other["controller"].is_true() && other["uid"] == owner["metadata"]["uid"];
        objects.retain(|object| object["metadata"]["ownerReferences"].items().iter().any(is_owner));
        Ok(objects)
    }

    pub async fn patch(&self, subresource: &str, kind: PatchType, patch: &Value) -> Result<(), Status> {
        let request = PatchRequest {
            resource: self.resource.into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            subresource: subresource.into(),
            r#type: kind.into(),
            json: patch.to_string().into(),
            conditions: Some(self.conditions()),
            options: Some(WriteOptions { field_manager: FIELD_MANAGER.into(), ..WriteOptions::default() }),
            encoding: Encoding::None.into(),
            ..PatchRequest::default()
        };
        reply(self.client.store().patch(request).await).map(drop)
    }

    pub async fn delete(&self) -> Result<(), Status> {
        let request = DeleteRequest {
            resource: self.resource.into(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            conditions: Some(self.conditions()),
            encoding: Encoding::None.into(),
            client: "the dashboard".into(),
            ..DeleteRequest::default()
        };
        reply(self.client.store().delete(request).await).map(drop)
    }

    fn conditions(&self) -> Conditions {
        Conditions { uid: self.uid.clone(), ..Conditions::default() }
    }
}

fn reply<T>(answer: tonic::Result<tonic::Response<T>>) -> Result<T, Status> {
    answer.map(tonic::Response::into_inner).map_err(|error| from_grpc(&error))
}

fn parse(json: &[u8]) -> Result<Value, Status> {
    serde_json::from_slice(json).map_err(Status::internal)
}
