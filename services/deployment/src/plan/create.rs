//! Makes the ReplicaSet for a template that has none.

use muster_controller::{Clock, Event, Kind, Plan, Waiting, Write};
use muster_model::{Json, Labels, names::MAX_SUBDOMAIN_LENGTH};
use muster_workload::{Owner, template_hash};
use serde_json::{Value, json};

use super::{Surroundings, reporting_size, write_status};
use crate::{
    annotations,
    pattern::HASH_LABEL,
    sets::Sets,
    sizing::new_size,
    status::{CREATE_ERROR, Creation, status_of},
    view::{Deployment, Status},
};

pub fn new_set(deployment: &Deployment, sets: &Sets, around: &Surroundings, clock: Clock) -> Plan {
    let Identity { name, hash, collision_count } = free_identity(deployment, around.is_taken);
    let meta = &deployment.metadata;
    let failure = |why: &str| format!("Failed to create new replica set \"{name}\": {why}");
    let warning = |why: &str| Event::warning(&Kind::DEPLOYMENT, meta, CREATE_ERROR, failure(why));
    let report = |why: &str| {
        let status = status_of(deployment, sets, Creation::Failed { message: &failure(why) }, clock);
        Plan::from(write_status(deployment, &status, None)).and(Waiting::Refused { message: why.to_owned() })
    };

    let given = deployment.spec.template.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let labels = Labels::from_iter(given.chain([(HASH_LABEL, hash.as_str())]));
    if !deployment.selector().matches(&labels) {
        // Each set would be released as soon as it was made, and another made in its place.
        let why = format!("the selector must not depend on the label {HASH_LABEL}");
        let plan = report(&why);
        let is_news = !plan.writes.is_empty();
        return plan.and(is_news.then(|| warning(&why)));
    }

    let size = new_size(deployment, sets);
    let create = Write::create(&Kind::REPLICA_SET, &meta.namespace, &manifest(deployment, sets, &name, &labels, size))
        .if_alive(&Kind::DEPLOYMENT, meta)
        .or_report(warning(Write::ERROR));
    let status = Status { collision_count, ..status_of(deployment, sets, Creation::Made { name: &name }, clock) };
    Plan::from(around.refusal.map(report))
        .and(reporting_size(create, deployment, &name, 0, size))
        .and(write_status(deployment, &status, Some(sets.revision())).map(Write::after_previous))
}

struct Identity {
    name: String,
    hash: String,
    collision_count: Option<i32>,
}

/// Counts collisions until the name is free.
fn free_identity(deployment: &Deployment, is_taken: &dyn Fn(&str) -> bool) -> Identity {
    let own_name = &deployment.metadata.name;
    let mut collision_count = deployment.status.collision_count;
    loop {
        let count = collision_count.unwrap_or(0);
        let hash = template_hash(&deployment.spec.template, count);
        let prefix = &own_name[..own_name.floor_char_boundary(MAX_SUBDOMAIN_LENGTH - 1 - hash.len())];
        let name = format!("{}-{hash}", prefix.trim_end_matches('.'));
        match count.checked_add(1) {
            Some(next) if is_taken(&name) => collision_count = Some(next),
            _ => return Identity { name, hash, collision_count },
        }
    }
}

fn manifest(deployment: &Deployment, sets: &Sets, name: &str, labels: &Labels, replicas: i64) -> Value {
    let mut annotations = annotations::missing(deployment, None, sets.revision());
    annotations.extend(annotations::of_size(deployment));
    let mut selector = deployment.spec.selector.clone();
    let mut template = deployment.spec.template.to_value();
    selector.field("matchLabels").set(HASH_LABEL, labels.get(HASH_LABEL));
    template.field("metadata").set("labels", json!(labels));
    json!({
        "metadata": {
            "name": name,
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": [Kind::DEPLOYMENT.controller_ref(&deployment.metadata)],
        },
        "spec": {
            "replicas": replicas,
            "minReadySeconds": deployment.spec.min_ready_seconds,
            "selector": selector,
            "template": template,
        },
    })
}
