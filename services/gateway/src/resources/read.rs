//! Get and list.

use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use muster_model::Status;
use muster_proto::{Encoding, Form, GetRequest, ListRequest, ObjectResponse};

use super::{
    Target,
    envelope::{self, ListWriter},
};
use crate::{
    reply::{
        self, JSON, Outcome,
        errors::{from_store, from_store_read},
        escape,
    },
    request::{Call, View, options::ListOptions},
    state::Gateway,
};

pub async fn get(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::Metadata))?;
    let form = envelope::form(view, call)?;
    let found =
        fetch(gateway.store(call), target, target.subresource, form, call.query.text("resourceVersion")).await?;
    let View::Table { api_version } = view else { return Ok(reply::json(StatusCode::OK, &found.json)) };
    let mut table = Vec::new();
    envelope::one_row(api_version, found.revision, Some(&found.columns), &found.json, &mut table);
    Ok(reply::json(StatusCode::OK, &table))
}

pub async fn fetch(
    mut store: muster_client::StoreClient,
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
    Ok(store.get(request).await.map_err(from_store_read)?.into_inner())
}

pub async fn list(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::MetadataList))?;
    let options = ListOptions::read(&call.query, false)?;
    if let Some(lag) = &gateway.watch_cache_lag
        && options.resource_version.is_empty()
        && options.r#continue.is_empty()
    {
        lag.catch_up(target.resource).await;
    }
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
    let mut parts = gateway.store_for_streams(call).stream_list(request).await.map_err(from_store_read)?.into_inner();
    let first =
        parts.message().await.map_err(from_store_read)?.ok_or_else(|| Status::internal("the list is missing"))?;
    let list_kind = &target.resource.list_kind;
    let Some(second) = parts.message().await.map_err(from_store_read)? else {
        return Ok(reply::new(StatusCode::OK, JSON, reply::whole(envelope::whole_list(view, list_kind, &first))));
    };

    let place = gateway.long_lists.take()?;
    let mut opening = Vec::new();
    let mut writer = ListWriter::begin(view, list_kind, &first, &mut opening);
    let items = stream::iter([Ok(first), Ok(second)]).chain(parts).map_err(from_store).map_ok(move |part| {
        // The closure owns the place, and so holds it until the list has been sent.
        let _held = &place;
        let mut out = Vec::new();
        writer.items(&part.items, &mut out);
        escape::as_go_does(out).into()
    });
    let chunks = stream::iter([Ok(opening.into())]).chain(items).chain(stream::iter([Ok(ListWriter::END.into())]));
    Ok(reply::new(StatusCode::OK, JSON, gateway.streamer.body(chunks)))
}
