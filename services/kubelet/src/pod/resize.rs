//! Resizing a running Pod in place.
//!
//! A Pod's spec says what its containers are to have, and their statuses what they do have. While the two differ, the
//! Pod holds what its statuses say. The resize is made at once if the node has room, and otherwise waits under the
//! condition `PodResizePending`.

use std::ops::Deref;

use muster_controller::{Condition, Event};
use muster_model::{Name, Time};
use muster_placement::{Amounts, ContainerNeeds, Demand, Footprint, Requirements, Room};
use serde::{Deserialize, Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

use super::{
    containers::TERMINATED,
    ledger::Ledger,
    status::{ContainerStatus, Status},
    story::Story,
    view::{Container, Pod, Role, Spec},
};

pub const PENDING: &str = "PodResizePending";

/// A container's `resources` as the store spells them. Text is small, and shared with the spec until it is read back.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct ResourcesText(Name);

impl Default for ResourcesText {
    fn default() -> Self {
        Self(Name::new_static("{}"))
    }
}

impl From<Box<RawValue>> for ResourcesText {
    fn from(raw: Box<RawValue>) -> Self {
        Self(raw.get().into())
    }
}

impl Serialize for ResourcesText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl ResourcesText {
    fn amounts(&self) -> Requirements {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

/// The `resources` of a container in a spec, read and as written.
#[derive(Default, Deserialize)]
#[serde(from = "ResourcesText")]
pub struct Resources {
    pub text: ResourcesText,
    amounts: Requirements,
}

impl From<ResourcesText> for Resources {
    fn from(text: ResourcesText) -> Self {
        Self { amounts: text.amounts(), text }
    }
}

impl Deref for Resources {
    type Target = Requirements;

    fn deref(&self) -> &Requirements {
        &self.amounts
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResizePolicy {
    resource_name: Name,
    restart_policy: Name,
}

/// Each container with what its status says that it has, if it says.
fn applied<'a>(spec: &'a Spec, status: &'a Status) -> impl Iterator<Item = (&'a Container, Option<&'a ResourcesText>)> {
    let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
    spec.containers.iter().map(move |container| {
        let own = statuses.clone().find(|it| it.name == container.name);
        (container, own.and_then(|it| it.resources.as_ref()))
    })
}

/// What a Pod takes of its node while a resize has yet to be made. `None` if there is none to make.
pub fn demand_before(spec: &Spec, status: &Status) -> Option<Box<Demand>> {
    if applied(spec, status).all(|(container, text)| text.is_none_or(|text| *text == container.resources)) {
        return None;
    }
    let read = |(container, text): (&Container, Option<&ResourcesText>)| {
        (container.role != Role::Init, text.unwrap_or(&container.resources).amounts())
    };
    let containers: Vec<_> = applied(spec, status).map(read).collect();
    let containers = containers.iter().map(|(keeps_running, resources)| ContainerNeeds {
        resources,
        ports: &[],
        keeps_running: *keeps_running,
    });
    let requests = Footprint { containers, pod_level: &Requirements::default(), overhead: &spec.overhead }.requests();
    Some(Box::new(Demand { requests: Amounts::from(&requests), ..spec.demand.clone() }))
}

/// Makes the resize that the Pod asks for, if there is one and it fits. If it does not fit, returns why.
pub fn attempt(pod: &Pod, status: &mut Status, ledger: &mut Ledger, story: &mut Story, now: Time) -> Option<Condition> {
    let before = pod.demand_before_resize.as_deref()?;
    if let Some((reason, why)) = lack_of_room(ledger.room(&pod.node), before, &pod.spec.demand) {
        story.complain(&format!("Resize{reason}"), format!("Pod resize {reason}: {why}"));
        let condition = Condition::new(PENDING, true, now).because(reason, why);
        return Some(Condition { observed_generation: Some(pod.metadata.generation), ..condition });
    }
    ledger.grant_resize(pod);
    for it in status.containers_mut() {
        let Some(container) = pod.spec.containers.iter().find(|container| container.name == it.name) else { continue };
        if it.state.running.is_some() && needs_restart(container, it) {
            story.tell(container, "Killing", format!("Container {} resize requires restart", container.name));
            it.end(TERMINATED, now);
            it.last_state = std::mem::take(&mut it.state);
        }
        it.resources = Some(container.resources.clone());
    }
    story.news.push(Event { is_warning: false, ..story.warning("ResizeCompleted", "Pod resize completed") });
    None
}

/// The reason and message for a resize that the node cannot make: `Infeasible` if it never could, or else `Deferred`.
fn lack_of_room(room: &Room, before: &Demand, wanted: &Demand) -> Option<(&'static str, String)> {
    let mut without_pod = room.clone();
    without_pod.remove(before);
    // A node that is already overfull does not stand in the way of what does not grow.
    let grows = |resource: &str| match resource {
        "cpu" => wanted.requests.cpu > before.requests.cpu,
        "memory" => wanted.requests.memory > before.requests.memory,
        _ => false,
    };
    let shortages: Vec<_> = without_pod.shortages(wanted).filter(|short| grows(short.resource)).collect();
    if let Some(short) = shortages.iter().rfind(|short| short.requested > short.capacity) {
        let amounts = format!("requested: {}, capacity: {}", short.requested, short.capacity);
        return Some(("Infeasible", format!("Node didn't have enough capacity: {}, {amounts}", short.resource)));
    }
    let short = shortages.first()?;
    let amounts = format!("requested: {}, used: {}, capacity: {}", short.requested, short.used, short.capacity);
    Some(("Deferred", format!("Node didn't have enough resource: {}, {amounts}", short.resource)))
}

fn needs_restart(container: &Container, it: &ContainerStatus) -> bool {
    let Some(before) = it.resources.as_ref().map(ResourcesText::amounts) else { return false };
    let wanted = container.resources.amounts();
    let changes = |name: &Name| {
        before.requests.get(name) != wanted.requests.get(name) || before.limits.get(name) != wanted.limits.get(name)
    };
    container
        .resize_policy
        .iter()
        .any(|policy| policy.restart_policy == "RestartContainer" && changes(&policy.resource_name))
}

/// Gives each new container status the resources of its spec. The store lets only such a Pod be resized.
pub fn report(pod: &Pod, status: &mut Status) {
    let statuses = status.init_container_statuses.iter_mut().chain(&mut status.container_statuses);
    for (container, it) in pod.spec.containers.iter().zip(statuses) {
        it.resources.get_or_insert_with(|| container.resources.clone());
    }
}
