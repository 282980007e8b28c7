//! The part of a Pod's status that its node writes.

use muster_model::{Name, Time};
use muster_workload::Phase;
use serde::{Deserialize, Serialize};

use super::{
    conditions::PodConditions,
    identity::{ContainerId, with_image_ids},
    resize::ResourcesText,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub phase: Phase,
    pub conditions: PodConditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Box<str>>,
    #[serde(rename = "hostIP", skip_serializing_if = "Name::is_empty")]
    pub host_ip: Name,
    #[serde(rename = "podIP", skip_serializing_if = "Name::is_empty")]
    pub pod_ip: Name,
    /// Set once the node has admitted the Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "with_image_ids")]
    pub init_container_statuses: Box<[ContainerStatus]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "with_image_ids")]
    pub container_statuses: Box<[ContainerStatus]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "with_image_ids")]
    pub ephemeral_container_statuses: Box<[ContainerStatus]>,
}

impl Status {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Whether any of the Pod's containers runs or has run.
    pub fn has_run(&self) -> bool {
        let has_ended = |state: &State| state.terminated.as_ref().is_some_and(|ended| ended.started_at.is_some());
        let mut containers = self.init_container_statuses.iter().chain(&self.container_statuses);
        containers.any(|it| it.state.running.is_some() || has_ended(&it.state) || has_ended(&it.last_state))
    }

    pub fn containers_mut(&mut self) -> impl Iterator<Item = &mut ContainerStatus> {
        self.init_container_statuses
            .iter_mut()
            .chain(&mut self.container_statuses)
            .chain(&mut self.ephemeral_container_statuses)
    }

    /// A merge patch, which leaves alone the fields that others own.
    pub fn as_patch(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Patch<'a> {
            status: WithLists<'a>,
        }
        #[derive(Serialize)]
        struct WithLists<'a> {
            #[serde(flatten)]
            status: &'a Status,
            #[serde(rename = "hostIPs", skip_serializing_if = "Option::is_none")]
            host_ips: Option<[Ip<'a>; 1]>,
            #[serde(rename = "podIPs", skip_serializing_if = "Option::is_none")]
            pod_ips: Option<[Ip<'a>; 1]>,
        }
        #[derive(Serialize)]
        struct Ip<'a> {
            ip: &'a str,
        }
        fn list(ip: &str) -> Option<[Ip<'_>; 1]> {
            (!ip.is_empty()).then_some([Ip { ip }])
        }
        Patch { status: WithLists { status: self, host_ips: list(&self.host_ip), pod_ips: list(&self.pod_ip) } }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Name,
    pub state: State,
    pub last_state: State,
    pub ready: bool,
    pub restart_count: i32,
    pub image: Name,
    pub started: bool,
    #[serde(rename = "containerID", skip_serializing_if = "ContainerId::is_none")]
    pub container_id: ContainerId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourcesText>,
}

/// At most one part is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Box<Waiting>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminated: Option<Box<Terminated>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: Name,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Running {
    pub started_at: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terminated {
    pub exit_code: i32,
    pub reason: Name,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    #[serde(rename = "containerID", skip_serializing_if = "ContainerId::is_none")]
    pub container_id: ContainerId,
}

impl State {
    pub fn waiting(reason: &str, message: String) -> Self {
        Self { waiting: Some(Box::new(Waiting { reason: reason.into(), message })), ..Self::default() }
    }

    pub fn running(now: Time) -> Self {
        Self { running: Some(Running { started_at: Some(now.whole_seconds()) }), ..Self::default() }
    }

    pub fn terminated(exit_code: i32, started_at: Time, now: Time) -> Self {
        let terminated = Terminated {
            exit_code,
            reason: Name::new_static(if exit_code == 0 { "Completed" } else { "Error" }),
            started_at: Some(started_at.whole_seconds()),
            finished_at: Some(now.whole_seconds()),
            ..Terminated::default()
        };
        Self { terminated: Some(Box::new(terminated)), ..Self::default() }
    }

    /// The end of a container whose process never began.
    pub fn failed_to_start(now: Time) -> Self {
        let finished_at = Some(now.whole_seconds());
        let terminated =
            Terminated { exit_code: 128, reason: "StartError".into(), finished_at, ..Terminated::default() };
        Self { terminated: Some(Box::new(terminated)), ..Self::default() }
    }

    pub fn running_since(&self) -> Option<Time> {
        self.running.map(|running| running.started_at.unwrap_or_default())
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.terminated.as_ref().map(|terminated| terminated.exit_code)
    }
}

impl ContainerStatus {
    pub fn has_run_before(&self) -> bool {
        self.last_state.terminated.is_some()
    }

    pub fn is_waiting(&self) -> bool {
        self.state.running.is_none() && self.state.terminated.is_none()
    }

    /// Ends the container for good. One that was waiting to restart goes back to how it last ended.
    pub fn end(&mut self, exit_code: i32, now: Time) {
        if let Some(started_at) = self.state.running_since() {
            self.state = State::terminated(exit_code, started_at, now);
        } else if self.state.terminated.is_some() {
            return;
        } else if self.has_run_before() {
            self.state = std::mem::take(&mut self.last_state);
        } else {
            let unknown =
                Terminated { exit_code: 137, reason: "ContainerStatusUnknown".into(), ..Terminated::default() };
            self.state = State { terminated: Some(Box::new(unknown)), ..State::default() };
        }
        (self.ready, self.started) = (false, false);
    }
}
