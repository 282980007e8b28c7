//! Packs endpoints into EndpointSlices, with few writes and without moving any from one slice to another.

use std::collections::BTreeMap;

use muster_controller::{Event, Kind, Plan, Write};
use muster_model::{Labels, Meta, Name, Time};
use serde_json::{Value, json};

use crate::view::{CHANGE_TIME, Endpoint, Port, SLICE, Slice, pairs};

pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
pub const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";

/// What all the endpoints of a slice share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub address_type: &'static str,
    pub ports: Vec<Port>,
}

/// An address and a target, since Pods on their node's network share addresses.
type Identity = (Option<Name>, Option<Name>);

fn identity(endpoint: &Endpoint) -> Identity {
    (endpoint.addresses.first().cloned(), endpoint.target_ref.as_ref().map(|target| target.name.clone()))
}

pub struct Wanted<'a> {
    pub owner: (Kind, &'a Meta),
    pub labels: Labels,
    /// `None` leaves them alone, but for the time of the last change.
    pub annotations: Option<Labels>,
    /// The most endpoints in one slice.
    pub capacity: usize,
    /// A shape without endpoints gets one empty slice.
    pub endpoints: BTreeMap<Shape, BTreeMap<Identity, Endpoint>>,
    pub on_refusal: Option<Event>,
}

impl Wanted<'_> {
    pub fn add(&mut self, shape: Shape, endpoint: Endpoint) {
        self.endpoints.entry(shape).or_default().insert(identity(&endpoint), endpoint);
    }
}

/// A slice as it is to be.
struct Draft<'a> {
    slice: Option<&'a Slice>,
    endpoints: Vec<Endpoint>,
    is_changed: bool,
}

pub fn plan<'a>(mut wanted: Wanted, existing: impl Iterator<Item = &'a Slice>, now: Time) -> Plan {
    let is_own = |slice: &&Slice| slice.metadata.controller().is_some_and(|owner| owner.uid == wanted.owner.1.uid);
    let (mut spare, foreign): (Vec<_>, Vec<_>) = existing.partition(is_own);

    let mut drafts = Vec::new();
    let shapes = std::mem::take(&mut wanted.endpoints);
    let (shapes, contents): (Vec<_>, Vec<_>) = shapes.into_iter().unzip();
    for (shape, endpoints) in shapes.iter().zip(contents) {
        drafts.extend(pack(&wanted, shape, endpoints, &mut spare).into_iter().map(|draft| (shape, draft)));
    }
    let mut writes = Vec::new();
    for (shape, mut draft) in drafts.into_iter().filter(|(_, draft)| draft.is_changed) {
        let reusable = spare.iter().position(|slice| slice.address_type == shape.address_type);
        draft.slice = draft.slice.or_else(|| reusable.map(|position| spare.remove(position)));
        writes.extend(write(&wanted, shape, &draft, now));
    }
    writes.extend(spare.into_iter().chain(foreign).map(delete));
    let reported = |write: Write| wanted.on_refusal.iter().cloned().fold(write, Write::or_report);
    writes.into_iter().map(reported).collect()
}

pub fn delete(slice: &Slice) -> Write {
    Write::delete(&SLICE, &slice.metadata).if_unchanged(&slice.metadata)
}

/// Takes from `spare` the slices that stay in use for this shape.
fn pack<'a>(
    wanted: &Wanted,
    shape: &Shape,
    mut unplaced: BTreeMap<Identity, Endpoint>,
    spare: &mut Vec<&'a Slice>,
) -> Vec<Draft<'a>> {
    let mut drafts: Vec<Draft> = Vec::new();
    let is_placeholder = unplaced.is_empty();
    spare.retain(|&slice| {
        if slice.address_type != shape.address_type || slice.ports.as_deref().unwrap_or_default() != shape.ports {
            return true;
        }
        let listed = slice.endpoints.as_deref().unwrap_or_default();
        let still_wanted = listed.iter().filter_map(|endpoint| unplaced.remove(&identity(endpoint)));
        let endpoints: Vec<_> = still_wanted.take(wanted.capacity).collect();
        let is_used = !endpoints.is_empty() || (is_placeholder && drafts.is_empty());
        if is_used {
            let is_changed = endpoints != listed
                || slice.metadata.labels != wanted.labels
                || wanted.annotations.as_ref().is_some_and(|annotations| *annotations != slice.metadata.annotations);
            drafts.push(Draft { slice: Some(slice), endpoints, is_changed });
        }
        !is_used
    });

    // Slices that must be written anyway are filled first. Another is touched only if that saves making one.
    drafts.sort_by_key(|draft| (!draft.is_changed, std::cmp::Reverse(draft.endpoints.len())));
    let mut unplaced = unplaced.into_values();
    for draft in &mut drafts {
        let room = wanted.capacity - draft.endpoints.len();
        if draft.is_changed || (1..=room).contains(&unplaced.len()) {
            draft.endpoints.extend(unplaced.by_ref().take(room));
            draft.is_changed = true;
        }
    }
    while unplaced.len() > 0 || drafts.is_empty() {
        drafts.push(Draft {
            slice: None,
            endpoints: unplaced.by_ref().take(wanted.capacity).collect(),
            is_changed: true,
        });
    }
    drafts
}

fn write(wanted: &Wanted, shape: &Shape, draft: &Draft, now: Time) -> Option<Write> {
    let (kind, owner) = &wanted.owner;
    let annotations =
        wanted.annotations.clone().unwrap_or_else(|| stamped(draft.slice.map(|slice| &slice.metadata), now));
    let endpoints = json!((!draft.endpoints.is_empty()).then_some(&draft.endpoints));
    let ports = json!((!shape.ports.is_empty()).then_some(&shape.ports));
    let Some(slice) = draft.slice else {
        let metadata = json!({
            "generateName": format!("{}-", owner.name),
            "labels": wanted.labels,
            "annotations": annotations,
            "ownerReferences": [kind.controller_ref(owner)],
        });
        let slice =
            json!({"metadata": metadata, "addressType": shape.address_type, "endpoints": endpoints, "ports": ports});
        return (!owner.is_deleting()).then(|| Write::create(&SLICE, &owner.namespace, &slice).if_alive(kind, owner));
    };
    let parts = [("/endpoints", endpoints), ("/ports", ports)];
    Some(replace(&SLICE, &slice.metadata, &wanted.labels, &annotations, parts))
}

/// The object's annotations, with this as the time of its last change.
pub fn stamped(object: Option<&Meta>, now: Time) -> Labels {
    let now = now.to_string();
    object.into_iter().flat_map(|meta| pairs(&meta.annotations)).chain([(CHANGE_TIME, now.as_str())]).collect()
}

/// Replaces the labels, the annotations and these parts, and keeps the rest.
pub fn replace(
    kind: &Kind,
    target: &Meta,
    labels: &Labels,
    annotations: &Labels,
    parts: impl IntoIterator<Item = (&'static str, Value)>,
) -> Write {
    let parts =
        [("/metadata/labels", json!(labels)), ("/metadata/annotations", json!(annotations))].into_iter().chain(parts);
    let operations: Vec<_> = parts.map(|(path, value)| json!({"op": "add", "path": path, "value": value})).collect();
    Write::json_patch(kind, target, &operations).if_unchanged(target)
}
