//! `componentstatuses`. Kubernetes probes its components' ports. Here one is healthy while it follows the store.

use http::StatusCode;
use muster_model::{GroupName, Meta, Status};
use muster_proto::{Column, DescribeRequest, Form, Item, ListResponse};
use serde_json::{Value, json};

use super::{Target, Verb, envelope, filter::Filter};
use crate::{
    reply::{self, JSON, Outcome, errors::from_store},
    request::{Call, View},
    state::Gateway,
};

pub const PLURAL: &str = "componentstatuses";
const DEPRECATED: &str = "v1 ComponentStatus is deprecated in v1.19+";

/// Each component, with the controller that stands for it. The store itself stands for etcd.
const COMPONENTS: [(&str, Option<&str>); 3] = [
    ("controller-manager", Some("garbage-collector-controller")),
    ("etcd-0", None),
    ("scheduler", Some("default-scheduler")),
];

pub async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    call.warn([DEPRECATED.into()]);
    let is_list = target.verb == Verb::List;
    let metadata_view = if is_list { View::MetadataList } else { View::Metadata };
    let view = call.accept.choose(|view| view == metadata_view || matches!(view, View::Table { .. }))?;
    let form = envelope::form(view, call)?;
    let filter = Filter::read(call, target)?;
    let described = gateway.store_as_itself(&call.id).describe(DescribeRequest {}).await;
    let followers = described.map(|reply| reply.into_inner().followers).map_err(from_store);

    let mut items = Vec::new();
    for (name, controller) in COMPONENTS {
        if filter.admits(&Meta { name: name.into(), ..Meta::default() }) {
            let json = render(name, fault(controller, &followers), form).into();
            items.push(Item { json, ..Item::default() });
        }
    }
    if !is_list {
        let missing = || Status::not_found(GroupName { group: "", name: "componentstatus" }, target.name);
        let item = items.first().ok_or_else(missing)?;
        if !matches!(view, View::Table { .. }) {
            return Ok(reply::json(StatusCode::OK, &item.json));
        }
    }
    let api_version = "v1".into();
    let list = ListResponse { items, api_version, kind: target.kind.into(), columns: columns(), ..Default::default() };
    Ok(reply::new(StatusCode::OK, JSON, reply::whole(envelope::whole_list(view, &target.resource.list_kind, &list))))
}

/// Why a component is unhealthy, if it is.
fn fault(controller: Option<&str>, followers: &Result<Vec<String>, Status>) -> Option<String> {
    let followers = match followers {
        Ok(followers) => followers,
        Err(status) => return Some(status.message.clone()),
    };
    let controller = controller?;
    let is_running = followers.iter().any(|follower| follower.starts_with(controller));
    (!is_running).then(|| format!("{controller} is not running"))
}

fn render(name: &str, fault: Option<String>, form: Form) -> Vec<u8> {
    let (status, health) = if fault.is_none() { ("True", "Healthy") } else { ("False", "Unhealthy") };
    let message = fault.unwrap_or_else(|| "ok".into());
    let metadata = json!({"name": name});
    let conditions = json!([{"type": "Healthy", "status": status, "message": message}]);
    let whole = json!({"kind": "ComponentStatus", "apiVersion": "v1", "metadata": metadata, "conditions": conditions});
    let partial = json!({"kind": "PartialObjectMetadata", "apiVersion": envelope::META_VERSION, "metadata": metadata});
    let row = |object: Value| json!({"cells": [name, health, message, ""], "object": object});
    reply::in_field_order(&match form {
        Form::Object => whole,
        Form::Metadata => partial,
        Form::Row => row(partial),
        Form::RowWithObject => row(whole),
        Form::RowOnly => row(Value::Null),
    })
}

fn columns() -> Vec<Column> {
    let column = |(name, format, description): (&str, &str, &str)| Column {
        name: name.into(),
        r#type: "string".into(),
        format: format.into(),
        description: description.into(),
        priority: 0,
    };
    let columns = [
        ("Name", "name", "The component's name."),
        ("Status", "", "Whether it is healthy."),
        ("Message", "", "What was found."),
        ("Error", "", "Why it could not be checked."),
    ];
    columns.map(column).into()
}
