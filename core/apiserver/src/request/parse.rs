//! From one of the four gRPC requests to its attributes and its body.

use std::cell::RefCell;

use bytes::Bytes;
use muster_model::{
    Json, Name, Status, Time,
    schema::{self, Parsed},
};
use muster_proto::{Conditions, Encoding, PatchType, WriteOptions, from_struct, from_value, write::Request};
use serde_json::Value;

use super::{Attributes, Caller, DeleteOptions, Subresource, Verb};
use crate::{
    access::Topic,
    registry::{Registry, Resource},
};

pub enum Body {
    Create(Parsed),
    Update(Parsed),
    Patch(PatchType, Parsed),
    Apply { config: Parsed, force: bool },
    Delete,
}

/// What the four requests have in common.
struct Head<'a> {
    verb: Verb,
    resource: &'a str,
    namespace: &'a str,
    name: &'a str,
    subresource: &'a str,
    conditions: &'a Option<Conditions>,
    options: WriteOptions,
    delete_options: DeleteOptions,
    encoding: Encoding,
}

pub fn parse(request: &Request, caller: &Caller, registry: &Registry, now: Time) -> Result<(Attributes, Body), Status> {
    if caller.only_asks {
        return parse_question(request, caller, registry, now);
    }
    let head = head_of(request);
    let body = body_of(request)?;
    // A whole object can say itself what it is and where it goes.
    let object = match &body {
        Body::Create(parsed) | Body::Update(parsed) => &parsed.value,
        Body::Patch(..) | Body::Apply { .. } | Body::Delete => &Value::Null,
    };
    let resource = match head.resource {
        "" if object.is_set() => registry.of_kind(object["apiVersion"].str(), object["kind"].str())?,
        name => registry.named(name)?,
    };
    resource.allow(head.verb.as_str(), head.subresource)?;
    let subresource = Subresource::named(head.subresource).ok_or_else(Resource::method_not_allowed)?;

    let given_or_own =
        |given: &str, field| Name::from(if given.is_empty() { object["metadata"][field].str() } else { given });
    let name = given_or_own(head.name, "name");
    if name.is_empty() && (head.verb != Verb::Create || subresource != Subresource::None) {
        return Err(Status::bad_request("name must be provided"));
    }
    let attributes = Attributes {
        caller: caller.clone(),
        verb: head.verb,
        resource: resource.clone(),
        subresource,
        namespace: resource.namespace_for(&given_or_own(head.namespace, "namespace")).into(),
        name,
        dry_run: head.options.dry_run,
        field_validation: head.options.field_validation(),
        form: head.options.form(),
        field_manager: head.options.field_manager,
        delete_options: head.delete_options,
        now,
        conditions: head.conditions.clone().unwrap_or_default(),
        encoding: head.encoding,
        document: match request {
            Request::Create(create) => create.json.clone(),
            Request::Update(update) => update.json.clone(),
            Request::Patch(_) | Request::Delete(_) => Bytes::new(),
        },
        warnings: RefCell::default(),
    };
    if !resource.api.deprecation_warning.is_empty() {
        attributes.warn(resource.api.deprecation_warning.clone());
    }
    Ok((attributes, body))
}

/// A question comes as a create whose `resource` is the question's kind.
fn parse_question(
    request: &Request,
    caller: &Caller,
    registry: &Registry,
    now: Time,
) -> Result<(Attributes, Body), Status> {
    let head = head_of(request);
    let topic = Topic::of_kind(head.resource)?;
    let attributes = Attributes {
        caller: caller.clone(),
        verb: Verb::Create,
        resource: topic.resource_in(registry)?,
        subresource: topic.subresource,
        namespace: head.namespace.into(),
        name: head.name.into(),
        dry_run: false,
        field_validation: head.options.field_validation(),
        form: head.options.form(),
        field_manager: head.options.field_manager,
        delete_options: head.delete_options,
        now,
        conditions: Conditions::default(),
        encoding: head.encoding,
        document: Bytes::new(),
        warnings: RefCell::default(),
    };
    Ok((attributes, body_of(request)?))
}

fn head_of(request: &Request) -> Head<'_> {
    // The generated requests share these fields, but no trait.
    macro_rules! head {
        ($request:ident, $verb:expr, $subresource:expr, $options:expr) => {
            Head {
                verb: $verb,
                resource: &$request.resource,
                namespace: &$request.namespace,
                name: &$request.name,
                subresource: $subresource,
                conditions: &$request.conditions,
                options: $options.unwrap_or_default(),
                delete_options: DeleteOptions::default(),
                encoding: $request.encoding(),
            }
        };
    }
    match request {
        Request::Create(create) => head!(create, Verb::Create, &create.subresource, create.options.clone()),
        Request::Update(update) => head!(update, Verb::Update, &update.subresource, update.options.clone()),
        Request::Patch(patch) => head!(patch, Verb::Patch, &patch.subresource, patch.options.clone()),
        Request::Delete(delete) => Head {
            options: WriteOptions {
                dry_run: delete.dry_run,
                field_manager: delete.client.clone(),
                form: delete.form,
                ..Default::default()
            },
            delete_options: DeleteOptions {
                propagation: delete.propagation(),
                grace_seconds: delete.grace_period_seconds,
            },
            ..head!(delete, Verb::Delete, "", None::<WriteOptions>)
        },
    }
}

fn body_of(request: &Request) -> Result<Body, Status> {
    Ok(match request {
        Request::Create(create) => Body::Create(parse_body(&create.json, create.object.clone().map(from_struct))?),
        Request::Update(update) => Body::Update(parse_body(&update.json, update.object.clone().map(from_struct))?),
        Request::Patch(patch) => {
            let kind =
                PatchType::try_from(patch.r#type).map_err(|_| Status::bad_request("the type of patch is unknown"))?;
            let parsed = parse_body(&patch.json, patch.patch.clone().map(from_value))?;
            match (kind, patch.force) {
                (PatchType::Apply, force) => Body::Apply { config: parsed, force },
                (_, true) => return Err(Status::bad_request("force may not be specified for non-apply patch")),
                (kind, false) => Body::Patch(kind, parsed),
            }
        }
        Request::Delete(_) => Body::Delete,
    })
}

/// What Kubernetes allows a request's body.
const MAX_BODY_BYTES: usize = 3 << 20;

/// The body of a request, which came as text or as a protobuf value.
pub fn parse_body(json: &[u8], structured: Option<Value>) -> Result<Parsed, Status> {
    match structured {
        Some(_) if !json.is_empty() => Err(Status::bad_request("give the body in `json` or as plain JSON, not both")),
        Some(value) => parse_body(value.to_string().as_bytes(), None),
        None if json.len() > MAX_BODY_BYTES => Err(Status::new(
            muster_model::Reason::RequestEntityTooLarge,
            format!("Request entity too large: limit is {MAX_BODY_BYTES}"),
        )),
        None if json.is_empty() => Err(Status::bad_request("the request has no body")),
        None => {
            schema::check_values(json)?;
            schema::parse(json).map_err(|error| Status::bad_request(format!("the body is not valid JSON: {error}")))
        }
    }
}
