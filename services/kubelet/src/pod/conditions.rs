//! A Pod's conditions: the five that its node keeps, and those of others.

use muster_controller::{Condition, Conditions};
use muster_model::{Name, Time};
use muster_workload::Phase;
use serde::{Deserialize, Serialize};

use super::{
    status::{ContainerStatus, Status},
    view::{Pod, Role},
};

const OWN: [&str; 5] = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];

/// A quarter of the size of a plain list, which would be most of what a kubelet holds for each Pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Conditions", into = "Conditions")]
pub struct PodConditions {
    foreign: Box<[Condition]>,
    /// In the order of [`OWN`].
    own: [Option<Own>; 5],
}

#[derive(Clone, Debug, PartialEq)]
struct Own {
    holds: bool,
    since: Option<Time>,
    generation: i64,
    why: Option<Box<Why>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Why {
    reason: Name,
    message: Name,
}

impl Why {
    fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

impl From<Conditions> for PodConditions {
    fn from(Conditions(all): Conditions) -> Self {
        let mut foreign = Vec::new();
        let mut own = [const { None }; 5];
        for condition in all {
            let Some(place) = OWN.iter().position(|kind| condition.kind == *kind) else {
                foreign.push(condition);
                continue;
            };
            own[place] = Some(Own {
                holds: condition.is_true(),
                since: condition.last_transition_time,
                generation: condition.observed_generation.unwrap_or(0),
                why: Why { reason: condition.reason, message: condition.message }.boxed(),
            });
        }
        Self { foreign: foreign.into(), own }
    }
}

/// Conditions that others set come first.
impl From<PodConditions> for Conditions {
    fn from(PodConditions { foreign, own }: PodConditions) -> Self {
        let spelled_out = |(kind, own): (&'static str, Option<Own>)| {
            let Own { holds, since, generation, why } = own?;
            let Why { reason, message } = why.map(|why| *why).unwrap_or_default();
            Some(Condition {
                kind: Name::new_static(kind),
                status: Name::new_static(if holds { "True" } else { "False" }),
                reason,
                message,
                last_transition_time: since,
                observed_generation: (generation > 0).then_some(generation),
                ..Condition::default()
            })
        };
        Self(foreign.into_iter().chain(OWN.into_iter().zip(own).filter_map(spelled_out)).collect())
    }
}

impl PodConditions {
    fn own(&self, kind: &str) -> Option<&Own> {
        OWN.iter().zip(&self.own).find(|(name, _)| **name == kind)?.1.as_ref()
    }

    /// Sets, or takes out, a condition that comes and goes.
    pub fn set_passing(&mut self, kind: &str, condition: Option<Condition>) {
        let mut foreign = Conditions(std::mem::take(&mut self.foreign).into());
        match condition {
            Some(condition) => foreign.set(condition),
            None => foreign.remove(kind),
        }
        self.foreign = foreign.0.into();
    }

    fn status_of(&self, kind: &str) -> Option<&str> {
        let own = self.own(kind).map(|own| if own.holds { "True" } else { "False" });
        own.or_else(|| Some(&self.foreign.iter().find(|condition| condition.kind == kind)?.status))
    }
}

pub struct Surroundings {
    pub has_sandbox: bool,
    pub is_node_ready: bool,
}

/// The conditions that go with a Pod's new status.
pub fn of(pod: &Pod, status: &Status, around: &Surroundings, now: Time) -> PodConditions {
    let old = &pod.status.conditions;
    let next = |kind: &str, doubt: Option<Why>| {
        let holds = doubt.is_none();
        let unchanged = old.own(kind).filter(|before| before.holds == holds);
        let is_completed = kind == "Initialized" && status.phase == Phase::Succeeded;
        Some(Own {
            holds,
            since: unchanged.map_or(Some(now.whole_seconds()), |before| before.since),
            generation: pod.metadata.generation,
            why: doubt.or_else(|| is_completed.then(|| just("PodCompleted"))).and_then(Why::boxed),
        })
    };
    let unready = unready_containers(pod, status);
    let [sandbox, initialized, ready, containers_ready, scheduled] = OWN;
    let own = [
        next(sandbox, (!around.has_sandbox || status.is_finished()).then(Why::default)),
        next(initialized, incomplete_init_containers(pod, status)),
        next(ready, unready.clone().or_else(|| closed_gates(pod)).or((!around.is_node_ready).then(Why::default))),
        next(containers_ready, unready),
        next(scheduled, None),
    ];
    PodConditions { foreign: old.foreign.clone(), own }
}

fn just(reason: &str) -> Why {
    Why { reason: reason.into(), message: Name::default() }
}

fn roles<'a>(pod: &'a Pod, status: &'a Status) -> impl Iterator<Item = (Role, &'a ContainerStatus)> {
    let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
    pod.spec.containers.iter().map(|container| container.role).zip(statuses)
}

fn listing<'a>(
    reason: &str,
    state: &str,
    containers: impl Iterator<Item = (Role, &'a ContainerStatus)>,
) -> Option<Why> {
    let names: Vec<_> = containers.map(|(_, it)| it.name.as_str()).collect();
    let message = || format!("containers with {state} status: [{}]", names.join(" ")).into();
    (!names.is_empty()).then(|| Why { message: message(), ..just(reason) })
}

fn incomplete_init_containers(pod: &Pod, status: &Status) -> Option<Why> {
    let is_incomplete = |(role, it): &(Role, &ContainerStatus)| match role {
        Role::Init => it.state.exit_code() != Some(0),
        Role::Sidecar => !it.started && it.state.exit_code() != Some(0),
        Role::App | Role::Ephemeral => false,
    };
    // A sidecar that restarts does not undo the Pod's initialisation.
    listing("ContainersNotInitialized", "incomplete", roles(pod, status).filter(is_incomplete))
        .filter(|_| pod.status.conditions.status_of("Initialized") != Some("True"))
}

fn unready_containers(pod: &Pod, status: &Status) -> Option<Why> {
    let unready = roles(pod, status).filter(|(role, it)| *role != Role::Init && !it.ready);
    match status.phase {
        Phase::Succeeded => Some(just("PodCompleted")),
        Phase::Failed => Some(just("PodFailed")),
        _ => listing("ContainersNotReady", "unready", unready),
    }
}

fn closed_gates(pod: &Pod) -> Option<Why> {
    let complaint = |gate: &Name| match pod.status.conditions.status_of(gate) {
        None => Some(format!("corresponding condition of pod readiness gate \"{gate}\" does not exist.")),
        Some("True") => None,
        Some(status) => Some(format!("the status of pod readiness gate \"{gate}\" is not \"True\", but {status}")),
    };
    let complaints: Vec<_> = pod.spec.readiness_gates.iter().filter_map(complaint).collect();
    (!complaints.is_empty()).then(|| Why { message: complaints.join(", ").into(), ..just("ReadinessGatesNotReady") })
}
