//! The five conditions that a node keeps on a Pod.

use muster_model::{Name, Time};
use muster_runtime::{Condition, Conditions};
use muster_workload::Phase;

use super::{
    status::{ContainerStatus, Status},
    view::{Pod, Role},
};

/// Why a condition is false.
#[derive(Clone, Default)]
struct Doubt {
    reason: &'static str,
    message: String,
}

pub struct Surroundings {
    pub has_sandbox: bool,
    pub is_node_ready: bool,
}

/// Conditions that others set come first, and stay as they are.
pub fn of(pod: &Pod, status: &Status, around: &Surroundings, now: Time) -> Conditions {
    let containers = unready_containers(pod, status);
    let node = (!around.is_node_ready).then(Doubt::default);
    let own = [
        ("PodReadyToStartContainers", (!around.has_sandbox || status.is_finished()).then(Doubt::default)),
        ("Initialized", incomplete_init_containers(pod, status)),
        ("Ready", containers.clone().or_else(|| closed_gates(pod)).or(node)),
        ("ContainersReady", containers),
        ("PodScheduled", None),
    ];
    let old = &pod.status.conditions;
    let is_foreign = |condition: &&Condition| own.iter().all(|(kind, _)| condition.kind != *kind);
    let mut conditions: Vec<_> = old.0.iter().filter(is_foreign).cloned().collect();
    conditions.extend(own.into_iter().map(|(kind, doubt)| {
        let mut condition = Condition::new(kind, doubt.is_none(), now);
        if let Some(Doubt { reason, message }) = doubt {
            condition = condition.because(reason, message);
        } else if kind == "Initialized" && status.phase == Phase::Succeeded {
            condition = condition.because("PodCompleted", "");
        }
        if let Some(before) = old.get(kind).filter(|before| before.status == condition.status) {
            condition.last_transition_time = before.last_transition_time;
        }
        Condition { observed_generation: Some(pod.metadata.generation).filter(|&number| number > 0), ..condition }
    }));
    Conditions(conditions)
}

fn roles<'a>(pod: &'a Pod, status: &'a Status) -> impl Iterator<Item = (Role, &'a ContainerStatus)> {
    let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
    pod.containers.iter().map(|container| container.role).zip(statuses)
}

fn listing<'a>(
    reason: &'static str,
    state: &str,
    containers: impl Iterator<Item = (Role, &'a ContainerStatus)>,
) -> Option<Doubt> {
    let names: Vec<_> = containers.map(|(_, it)| it.name.as_str()).collect();
    (!names.is_empty())
        .then(|| Doubt { reason, message: format!("containers with {state} status: [{}]", names.join(" ")) })
}

fn incomplete_init_containers(pod: &Pod, status: &Status) -> Option<Doubt> {
    let is_incomplete = |(role, it): &(Role, &ContainerStatus)| match role {
        Role::Init => it.state.exit_code() != Some(0),
        Role::Sidecar => !it.started && it.state.exit_code() != Some(0),
        Role::App | Role::Ephemeral => false,
    };
    // A sidecar that restarts does not undo the Pod's initialisation.
    listing("ContainersNotInitialized", "incomplete", roles(pod, status).filter(is_incomplete))
        .filter(|_| !pod.status.conditions.is_true("Initialized"))
}

fn unready_containers(pod: &Pod, status: &Status) -> Option<Doubt> {
    let ended = |reason| Some(Doubt { reason, message: String::new() });
    match status.phase {
        Phase::Succeeded => ended("PodCompleted"),
        Phase::Failed => ended("PodFailed"),
        _ => listing(
            "ContainersNotReady",
            "unready",
            roles(pod, status).filter(|(role, it)| *role != Role::Init && !it.ready),
        ),
    }
}

fn closed_gates(pod: &Pod) -> Option<Doubt> {
    let complaint = |gate: &Name| match pod.status.conditions.get(gate) {
        None => Some(format!("corresponding condition of pod readiness gate \"{gate}\" does not exist.")),
        Some(condition) if condition.is_true() => None,
        Some(condition) => {
            Some(format!("the status of pod readiness gate \"{gate}\" is not \"True\", but {}", condition.status))
        }
    };
    let complaints: Vec<_> = pod.readiness_gates.iter().filter_map(complaint).collect();
    (!complaints.is_empty()).then(|| Doubt { reason: "ReadinessGatesNotReady", message: complaints.join(", ") })
}
