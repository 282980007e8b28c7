//! `metrics.k8s.io`, worked out for each request from what the store holds.

use std::collections::BTreeMap;

use http::StatusCode;
use muster_client::StoreClient;
use muster_controller::{Change, Conditions};
use muster_model::{GroupName, Json, Meta, Status, Time};
use muster_pod_behaviour::{Meter, MeteredPod, Rules, Usage};
use muster_proto::{Encoding, Form, ListRequest, Resource};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Target, Verb, filter::Filter};
use crate::{
    reply::{self, Outcome, errors::from_store_read},
    request::Call,
    state::Gateway,
};

pub const GROUP: &str = "metrics.k8s.io";
const VERSION: &str = "v1beta1";

pub fn resources() -> [Resource; 2] {
    [("nodes", "NodeMetrics", false), ("pods", "PodMetrics", true)].map(|(plural, kind, namespaced)| Resource {
        group: GROUP.into(),
        version: VERSION.into(),
        kind: kind.into(),
        plural: plural.into(),
        namespaced,
        verbs: vec!["get".into(), "list".into()],
        ..Resource::default()
    })
}

pub async fn serve(gateway: &Gateway, call: &Call, target: &Target<'_>) -> Outcome {
    call.accept.choose(|_| false)?;
    let filter = Filter::read(call, target)?;
    let now = Time::wall_clock();
    // The right to read metrics is all that the user needs, though they are worked out from other objects.
    let mut store = gateway.store_as_itself(&call.id);
    let meter = read_meter(&mut store, target.namespace).await?;
    let mut items = match target.resource.namespaced {
        true => {
            let wanted = meter.pods().iter().filter(|pod| filter.admits(&pod.metadata));
            wanted.filter_map(|pod| Some(of_pod(pod, meter.usage_of(pod)?, now))).collect()
        }
        false => of_nodes(&list(&mut store, "nodes", "", Form::Object).await?, &filter, &meter, now),
    };
    let (mut answer, kind) = match target.verb {
        Verb::List => (json!({"metadata": {}, "items": items}), format!("{}List", target.kind)),
        _ => {
            let name = GroupName { group: GROUP, name: &target.resource.plural };
            (items.pop().ok_or_else(|| Status::not_found(name, target.name))?, target.kind.to_owned())
        }
    };
    answer.set("kind", kind);
    answer.set("apiVersion", format!("{GROUP}/{VERSION}"));
    Ok(reply::object(StatusCode::OK, &answer))
}

/// Selectors cannot narrow what is read, since a Pod's share of a load depends on the others.
async fn read_meter(store: &mut StoreClient, namespace: &str) -> Result<Meter, Status> {
    let mut meter = Meter::default();
    for change in list(store, Rules::RESOURCE, "", Form::Object).await? {
        meter.rules.observe(&change);
    }
    for resource in Meter::OWNERS {
        for change in list(store, resource, namespace, Form::Metadata).await? {
            meter.observe_owner(&change);
        }
    }
    for change in list(store, "pods", namespace, Form::Object).await? {
        meter.observe_pod(&change);
    }
    Ok(meter)
}

async fn list(store: &mut StoreClient, resource: &str, namespace: &str, form: Form) -> Result<Vec<Change>, Status> {
    const PAGE: i64 = 500;
    #[derive(Deserialize)]
    struct Object {
        metadata: Meta,
    }

    let resource = resource.into();
    let namespace = namespace.into();
    let encoding = Encoding::Bytes.into();
    let mut request =
        ListRequest { resource, namespace, encoding, form: form.into(), limit: PAGE, ..ListRequest::default() };
    let mut changes = Vec::new();
    loop {
        let page = store.list(request.clone()).await.map_err(from_store_read)?.into_inner();
        for item in page.items {
            let Object { metadata } = serde_json::from_slice(&item.json).map_err(Status::internal)?;
            changes.push(Change::new(metadata.uid, Some(item.json)));
        }
        if page.r#continue.is_empty() {
            return Ok(changes);
        }
        request.r#continue = page.r#continue;
    }
}

fn sample(meta: &Meta, now: Time) -> Value {
    let mut metadata = json!({"name": meta.name, "creationTimestamp": now});
    metadata.set("namespace", Some(meta.namespace.as_str()).filter(|namespace| !namespace.is_empty()));
    metadata.set("labels", (!meta.labels.is_empty()).then(|| json!(meta.labels)));
    json!({"metadata": metadata, "timestamp": now, "window": "15s"})
}

fn amounts(usage: Usage) -> Value {
    json!({"cpu": usage.cpu, "memory": usage.memory})
}

fn of_pod(pod: &MeteredPod, usage: Usage, now: Time) -> Value {
    let usages = std::iter::once(usage).chain(std::iter::repeat(Usage::default()));
    let containers =
        pod.containers().zip(usages).map(|(container, usage)| json!({"name": container.name, "usage": amounts(usage)}));
    let mut metrics = sample(&pod.metadata, now);
    metrics.set("containers", Value::from_iter(containers));
    metrics
}

/// A node uses what its Pods do. One that is not ready reports nothing.
fn of_nodes(nodes: &[Change], filter: &Filter, meter: &Meter, now: Time) -> Vec<Value> {
    #[derive(Deserialize)]
    struct Node {
        metadata: Meta,
        #[serde(default)]
        status: NodeStatus,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct NodeStatus {
        conditions: Conditions,
    }

    let mut totals: BTreeMap<&str, Usage> = BTreeMap::new();
    for (pod, usage) in meter.pods().iter().filter_map(|pod| Some((pod, meter.usage_of(pod)?))) {
        let total = totals.entry(&pod.spec.node_name).or_default();
        *total = Usage { cpu: total.cpu + usage.cpu, memory: total.memory + usage.memory };
    }
    let report = |Node { metadata, .. }| {
        let mut metrics = sample(&metadata, now);
        metrics.set("usage", amounts(totals.get(metadata.name.as_str()).copied().unwrap_or_default()));
        metrics
    };
    let is_wanted = |node: &Node| node.status.conditions.is_true("Ready") && filter.admits(&node.metadata);
    nodes.iter().filter_map(|change| change.decode().ok()?).filter(is_wanted).map(report).collect()
}
