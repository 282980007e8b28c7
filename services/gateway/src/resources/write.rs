//! Create, update, patch and delete.

use bytes::Bytes;
use http::StatusCode;
use muster_model::{
    Reason, Status,
    field::{Errors, Path},
    schema::check_values,
};
use muster_proto::{
    BatchRequest, CreateRequest, DeleteCollectionRequest, DeleteRequest, Effect, Encoding, PatchRequest, PatchType,
    UpdateRequest, Write, WriteOptions, write::Request, write_result::Outcome as Written,
};

use super::{Target, envelope};
use crate::{
    catalog::built_in_type,
    reply::{self, JSON, Outcome, errors::from_store},
    request::{
        Call, Format, View,
        options::{self, DeleteOptions, ListOptions},
    },
    state::Gateway,
};

const PATCH_TYPES: [(&str, PatchType); 4] = [
    ("application/json-patch+json", PatchType::Json),
    ("application/merge-patch+json", PatchType::Merge),
    ("application/strategic-merge-patch+json", PatchType::Strategic),
    ("application/apply-patch+yaml", PatchType::Apply),
];

/// The media types of the patches that a resource takes. A custom resource has no merge keys to go by.
pub fn patch_types(is_built_in: bool) -> impl Iterator<Item = (&'static str, PatchType)> {
    PATCH_TYPES.into_iter().filter(move |&(_, of)| is_built_in || of != PatchType::Strategic)
}

pub async fn create(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let mut request = CreateRequest {
        json: gateway.bodies.to_json(call, body, target.kind).await?,
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        subresource: target.subresource.into(),
        options: Some(checked_options(call, "CreateOptions", Errors::default())?),
        encoding: Encoding::Bytes.into(),
        ..CreateRequest::default()
    };
    // `bindings` is the older way to a Pod's `binding`, with the Pod's name in the body.
    if request.resource == "bindings.v1." {
        check_values(&request.json)?;
        let binding: serde_json::Value = serde_json::from_slice(&request.json).unwrap_or_default();
        request.name = binding["metadata"]["name"].as_str().unwrap_or_default().into();
        (request.resource, request.subresource) = ("pods.v1.".into(), "binding".into());
    }
    commit(gateway, call, Request::Create(request), |_| StatusCode::CREATED).await
}

pub async fn update(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let request = UpdateRequest {
        json: gateway.bodies.to_json(call, body, target.kind).await?,
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        subresource: target.subresource.into(),
        options: Some(checked_options(call, "UpdateOptions", Errors::default())?),
        encoding: Encoding::Bytes.into(),
        ..UpdateRequest::default()
    };
    commit(gateway, call, Request::Update(request), created_or_ok).await
}

pub async fn patch(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let patch_type = patch_type(call, target)?;
    let mut errors = Errors::default();
    match (patch_type, call.query.text("fieldManager"), call.query.get("force")) {
        (PatchType::Apply, "", _) => errors.required(Path::new("fieldManager"), "is required for apply patch"),
        (PatchType::Apply, ..) | (.., None) => {}
        (.., Some(_)) => errors.forbidden(Path::new("force"), "may not be specified for non-apply patch"),
    }
    let request = PatchRequest {
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        subresource: target.subresource.into(),
        r#type: patch_type.into(),
        options: Some(checked_options(call, "PatchOptions", errors)?),
        json: match patch_type {
            PatchType::Apply => gateway.bodies.convert(call, body, Format::Yaml, "error decoding YAML").await?,
            _ => gateway.bodies.convert(call, body, Format::Json, "error decoding patch").await?,
        },
        force: call.query.is_on("force"),
        encoding: Encoding::Bytes.into(),
        ..PatchRequest::default()
    };
    commit(gateway, call, Request::Patch(request), created_or_ok).await
}

fn patch_type(call: &Call, target: &Target) -> Result<PatchType, Status> {
    let media_type = call.media_type();
    let taken = || patch_types(built_in_type(target.resource).is_some());
    taken().find(|(name, _)| *name == media_type).map(|(_, patch_type)| patch_type).ok_or_else(|| {
        let names = taken().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        let message =
            format!("the body of the request was in an unknown format - accepted media types include: {names}");
        Status::new(Reason::UnsupportedMediaType, message)
    })
}

pub async fn delete(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let options = delete_options(gateway, call, body).await?;
    // Only this old way of asking for a cascade is told that the deletion is still under way.
    let code = |effect| match (effect, options.orphan_dependents) {
        (Effect::Updated | Effect::Unchanged, Some(false)) => StatusCode::ACCEPTED,
        _ => StatusCode::OK,
    };
    commit(gateway, call, Request::Delete(delete_request(call, &options, target)?), code).await
}

pub async fn delete_collection(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let options = ListOptions::read(&call.query, false)?;
    let view = call.accept.choose(|view| matches!(view, View::Table { .. } | View::MetadataList))?;
    let each = delete_request(call, &delete_options(gateway, call, body).await?, target)?;
    let is_dry_run = each.dry_run;
    let request = DeleteCollectionRequest {
        each: Some(DeleteRequest { form: envelope::form(view, call)?.into(), ..each }),
        label_selector: options.label_selector,
        field_selector: options.field_selector,
        limit: options.limit,
        r#continue: options.r#continue,
    };
    let deleted = gateway.store(call).delete_collection(request).await.map_err(from_store)?.into_inner();
    let list = envelope::whole_list(view, &target.resource.list_kind, &deleted);
    let mut reply = reply::new(StatusCode::OK, JSON, reply::whole(list));
    reply.extensions_mut().insert(crate::Written::of_collection(&deleted, is_dry_run));
    Ok(reply)
}

/// As in Kubernetes, a body takes the place of the query.
async fn delete_options(gateway: &Gateway, call: &Call, body: &Bytes) -> Result<DeleteOptions, Status> {
    if body.is_empty() {
        return DeleteOptions::from_query(&call.query);
    }
    DeleteOptions::from_json(&gateway.bodies.to_json(call, body, "DeleteOptions").await?)
}

fn delete_request(call: &Call, options: &DeleteOptions, target: &Target) -> Result<DeleteRequest, Status> {
    Ok(DeleteRequest {
        resource: target.store_resource(),
        namespace: target.namespace.into(),
        name: target.name.into(),
        encoding: Encoding::Bytes.into(),
        client: options::client_of(call),
        ..options.to_request()?
    })
}

fn checked_options(call: &Call, kind: &str, mut errors: Errors) -> Result<WriteOptions, Status> {
    let options = options::write_options(call, &mut errors);
    options::check(kind, &errors).map(|()| options)
}

fn created_or_ok(effect: Effect) -> StatusCode {
    if effect == Effect::Created { StatusCode::CREATED } else { StatusCode::OK }
}

/// Makes one write. It goes as a batch, whose reply has room for the whole of a failure and its warnings.
async fn commit(gateway: &Gateway, call: &Call, mut request: Request, code: impl Fn(Effect) -> StatusCode) -> Outcome {
    let view = ask_for_view(call, &mut request)?;
    let is_dry_run = is_dry_run(&request);
    let writes = vec![Write { request: Some(request), ..Write::default() }];
    let batch = gateway.store(call).batch(BatchRequest { writes, ..BatchRequest::default() }).await;
    match batch.map_err(from_store)?.into_inner().results.pop().and_then(|result| result.outcome) {
        Some(Written::Done(done)) => {
            let written = crate::Written::of(&done, is_dry_run);
            let mut reply = match view {
                View::Table { api_version } if !done.columns.is_empty() => {
                    let mut table = Vec::new();
                    envelope::one_row(api_version, done.revision, Some(&done.columns), &done.json, &mut table);
                    reply::json(code(done.effect()), &table)
                }
                _ => reply::json(code(done.effect()), &done.json),
            };
            reply.extensions_mut().insert(written);
            call.warn(done.warnings);
            Ok(reply)
        }
        Some(Written::Failed(mut failure)) => {
            call.warn(std::mem::take(&mut failure.warnings));
            Ok(reply::refusal(failure))
        }
        None => Err(Status::internal("the store gave no result for the write")),
    }
}

fn is_dry_run(request: &Request) -> bool {
    match request {
        Request::Create(CreateRequest { options, .. })
        | Request::Update(UpdateRequest { options, .. })
        | Request::Patch(PatchRequest { options, .. }) => options.as_ref().is_some_and(|options| options.dry_run),
        Request::Delete(delete) => delete.dry_run,
    }
}

/// Has the store give its reply in the form that the client accepts.
fn ask_for_view(call: &Call, request: &mut Request) -> Result<View, Status> {
    // A binding and an eviction give only a Status, which has no table.
    let has_table = !matches!(request, Request::Create(create) if !create.subresource.is_empty());
    let view =
        call.accept.choose(|view| view == View::Metadata || (has_table && matches!(view, View::Table { .. })))?;
    let form = envelope::form(view, call)?.into();
    match request {
        Request::Create(CreateRequest { options, .. })
        | Request::Update(UpdateRequest { options, .. })
        | Request::Patch(PatchRequest { options, .. }) => options.get_or_insert_default().form = form,
        Request::Delete(delete) => delete.form = form,
    }
    Ok(view)
}
