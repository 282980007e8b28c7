//! A Service's Endpoints object. The store deletes it with the Service.

use std::collections::BTreeMap;

use muster_controller::{Event, Write};
use muster_model::{Labels, Time};
use serde_json::json;

use crate::{
    backends::{address_of, is_ready},
    slices::{replace, stamped},
    view::{ENDPOINTS, Endpoints, Pod, Port, SERVICE, Service, Subset, pairs},
};

const MANAGER: &str = "endpoint-controller";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
pub const MAX_ADDRESSES: usize = 1000;

pub fn plan(service: &Service, pods: &[&Pod], current: Option<&Endpoints>, now: Time) -> Option<Write> {
    let meta = &service.metadata;
    let labels = service.labels_with(&[("endpoints.kubernetes.io/managed-by", MANAGER)]);
    let (subsets, is_truncated) = subsets_of(service, pods);
    let is_current = |current: &Endpoints| {
        let says_truncated = current.metadata.annotations.get(OVER_CAPACITY).is_some();
        current.subsets == subsets && current.metadata.labels == labels && says_truncated == is_truncated
    };
    if current.map_or(meta.is_deleting(), is_current) {
        return None;
    }

    let stamped = stamped(current.map(|current| &current.metadata), now);
    let others = pairs(&stamped).filter(|(key, _)| *key != OVER_CAPACITY);
    let annotations: Labels = others.chain(is_truncated.then_some((OVER_CAPACITY, "truncated"))).collect();
    let (write, reason, what) = match current {
        Some(current) => {
            let write = replace(&ENDPOINTS, &current.metadata, &labels, &annotations, [("/subsets", json!(subsets))]);
            (write, "FailedToUpdateEndpoint", "update endpoint")
        }
        None => {
            let metadata = json!({"name": meta.name, "labels": labels, "annotations": annotations});
            let write = Write::create(&ENDPOINTS, &meta.namespace, &json!({"metadata": metadata, "subsets": subsets}));
            (write.if_alive(&SERVICE, meta), "FailedToCreateEndpoint", "create endpoint for service")
        }
    };
    let message = format!("Failed to {what} {}/{}: {}", meta.namespace, meta.name, Write::ERROR);
    Some(write.or_report(Event::warning(&SERVICE, meta, reason, message).reported_by(MANAGER)))
}

/// Ports that have the same Pods share a subset. Also says whether any addresses were left out for want of room.
fn subsets_of(service: &Service, pods: &[&Pod]) -> (Vec<Subset>, bool) {
    let is_listed = |pod: &&Pod| service.spec.publish_not_ready_addresses || !pod.metadata.is_deleting();
    let mut pods: Vec<_> = pods.iter().copied().filter(is_listed).collect();
    pods.sort_by_key(|pod| (!is_ready(service, pod), &pod.status.address));

    let mut members_by_port: BTreeMap<Port, Vec<usize>> = BTreeMap::new();
    for (member, pod) in pods.iter().enumerate() {
        for port in service.spec.ports.iter().filter_map(|port| pod.resolve(port)) {
            members_by_port.entry(port).or_default().push(member);
        }
    }
    let mut groups: BTreeMap<Vec<usize>, Vec<Port>> = BTreeMap::new();
    members_by_port.into_iter().for_each(|(port, members)| groups.entry(members).or_default().push(port));
    if service.spec.ports.is_empty() && !pods.is_empty() {
        groups.insert((0..pods.len()).collect(), Vec::new());
    }

    let total: usize = groups.keys().map(Vec::len).sum();
    let subset = |(members, ports): (Vec<usize>, Vec<Port>)| {
        // Each subset keeps its share of the room, and its ready Pods come first.
        let share = (members.len() * MAX_ADDRESSES / total).max(1);
        let mut subset = Subset { ports, ..Subset::default() };
        for pod in members.into_iter().take(share).map(|member| pods[member]) {
            let list = if is_ready(service, pod) { &mut subset.addresses } else { &mut subset.not_ready_addresses };
            list.push(address_of(service, pod));
        }
        subset
    };
    (groups.into_iter().map(subset).collect(), total > MAX_ADDRESSES)
}
