//! Get and list.

use http::StatusCode;
use muster_model::Status;
use muster_proto::{Encoding, Form, GetRequest, ListRequest, ObjectResponse};

use super::{Target, envelope};
use crate::{
    reply::{self, JSON, Outcome, errors::from_store_read},
    request::{Call, View, options::ListOptions},
    router::Gateway,
};

pub async fn get(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::Metadata))?;
    let form = envelope::form(view, call)?;
    let found = fetch(gateway, target, target.subresource, form, call.query.text("resourceVersion")).await?;
    let View::Table { api_version } = view else { return Ok(reply::json(StatusCode::OK, &found.json)) };
    let mut table = Vec::new();
    envelope::one_row(api_version, found.revision, Some(&found.columns), &found.json, &mut table);
    Ok(reply::json(StatusCode::OK, &table))
}

pub async fn fetch(
    gateway: &Gateway,
    target: &Target<'_>,
    subresource: &str,
    form: Form,
    resource_version: &str,
) -> Result<ObjectResponse, Status> {
    let request = GetRequest {
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        subresource: subresource.into(),
        resource_version: resource_version.into(),
        encoding: Encoding::Bytes.into(),
        form: form.into(),
    };
    Ok(gateway.client.store().get(request).await.map_err(from_store_read)?.into_inner())
}

pub async fn list(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::MetadataList))?;
    let options = ListOptions::read(&call.query, false)?;
    let request = ListRequest {
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        label_selector: options.label_selector,
        field_selector: options.field_selector,
        limit: options.limit,
        r#continue: options.r#continue,
        resource_version: options.resource_version,
        resource_version_match: options.resource_version_match,
        encoding: Encoding::Bytes.into(),
        form: envelope::form(view, call)?.into(),
    };
    let list = gateway.client.store().list(request).await.map_err(from_store_read)?.into_inner();
    Ok(reply::new(StatusCode::OK, JSON, reply::whole(envelope::whole_list(view, &list))))
}
