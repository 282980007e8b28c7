//! The events of a Pod's life, in the words that tools and people know from a kubelet.

use std::borrow::Cow;

use muster_controller::{Defect, Event, Kind, Lack, Waiting};

use super::{
    defects::ProbeKind,
    obstacles::Obstacle,
    status::State,
    supplies::Assumption,
    view::{Container, Pod, Role},
};

/// Collects events while a status is worked out.
pub struct Story<'a> {
    pod: &'a Pod,
    /// What happened in this step. It is told if the status is written.
    pub news: Vec<Event>,
    /// What is wrong for as long as nothing changes.
    pub complaints: Vec<Event>,
    pub waiting: Option<Waiting>,
}

impl<'a> Story<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        Self { pod, news: Vec::new(), complaints: Vec::new(), waiting: None }
    }

    /// The first fault stays. It takes the place of a wait that time would end.
    pub fn waits(&mut self, waiting: Waiting) {
        if matches!(self.waiting, None | Some(Waiting::Starting)) {
            self.waiting = Some(waiting);
        }
    }

    pub fn warning(&self, reason: &str, message: impl Into<Cow<'static, str>>) -> Event {
        Event::warning(&Kind::POD, &self.pod.metadata, reason, message).on_host(&self.pod.node)
    }

    fn warning_of(&self, container: &Container, reason: &str, message: impl Into<Cow<'static, str>>) -> Event {
        let list = match container.role {
            Role::Init | Role::Sidecar => "spec.initContainers{",
            Role::App => "spec.containers{",
            Role::Ephemeral => "spec.ephemeralContainers{",
        };
        self.warning(reason, message).in_field([list, &container.name, "}"].concat())
    }

    fn note_of(&self, container: &Container, reason: &str, message: String) -> Event {
        Event { is_warning: false, ..self.warning_of(container, reason, message) }
    }

    pub fn tell(&mut self, container: &Container, reason: &str, message: String) {
        self.news.push(self.note_of(container, reason, message));
    }

    pub fn complain(&mut self, reason: &str, message: String) {
        self.complaints.push(self.warning(reason, message));
    }

    pub fn complain_of(&mut self, container: &Container, reason: &str, message: String) {
        self.complaints.push(self.warning_of(container, reason, message));
    }

    pub fn started(&mut self, container: &Container) {
        let Container { name, image, .. } = container;
        if container.always_pulls {
            self.tell(container, "Pulling", format!("Pulling image \"{image}\""));
            self.tell(container, "Pulled", format!("Successfully pulled image \"{image}\""));
        } else {
            self.tell(container, "Pulled", format!("Container image \"{image}\" already present on machine"));
        }
        self.tell(container, "Created", format!("Created container: {name}"));
        self.tell(container, "Started", format!("Started container {name}"));
    }

    pub fn crashed(&mut self, container: &Container) {
        self.waits(Waiting::CrashLoop { container: container.name.clone() });
        let message =
            format!("Back-off restarting failed container {} in pod {}", container.name, self.pod.full_name());
        self.news.push(self.warning_of(container, "BackOff", message));
    }

    pub fn assumed(&mut self, assumptions: Vec<Assumption>) {
        for assumption in assumptions {
            let event = Event { is_warning: false, ..self.warning("AssumedConfiguration", assumption) };
            if !self.news.contains(&event) {
                self.news.push(event);
            }
        }
    }

    /// Complains of what keeps a container from starting, and returns the state in which it waits.
    pub fn held_up(&mut self, container: &Container, obstacle: Obstacle) -> State {
        let state = match &obstacle {
            Obstacle::ImagePull => State::waiting("ImagePullBackOff", self.cannot_pull(container)),
            Obstacle::InvalidImageName(Defect { message, .. }) => {
                self.complain_of(container, "InspectFailed", message.clone());
                self.complain_of(container, "Failed", "Error: InvalidImageName".into());
                State::waiting("InvalidImageName", message.clone())
            }
            Obstacle::Lack(Lack { message, .. }) | Obstacle::Configuration(Defect { message, .. }) => {
                self.complain_of(container, "Failed", format!("Error: {message}"));
                State::waiting("CreateContainerConfigError", message.clone())
            }
            Obstacle::Start(Defect { message, .. }) => {
                self.complain_of(container, "Failed", format!("Error: {message}"));
                State::waiting("RunContainerError", message.clone())
            }
        };
        self.waits(obstacle.into_waiting(container));
        state
    }

    /// Complains of the probes that cannot run. The other probes begin only once a startup probe has passed.
    pub fn cannot_probe(&mut self, container: &Container) {
        for (kind, defect) in container.probe_defects() {
            self.complain_of(container, "Unhealthy", defect.message.clone());
            // A kubelet throws away the result of a probe that could not run, so a container is never killed for it.
            if kind != ProbeKind::Liveness {
                self.waits(Waiting::Defect(defect.into()));
            }
            if kind == ProbeKind::Startup {
                break;
            }
        }
    }

    /// Returns the message for the container's state.
    fn cannot_pull(&mut self, container: &Container) -> String {
        let image = &container.image;
        let cause = format!("failed to resolve reference \"{image}\": not found");
        self.complaints.extend([
            self.note_of(container, "Pulling", format!("Pulling image \"{image}\"")),
            self.warning_of(container, "Failed", format!("Failed to pull image \"{image}\": {cause}")),
            self.warning_of(container, "Failed", "Error: ErrImagePull"),
            self.note_of(container, "BackOff", format!("Back-off pulling image \"{image}\"")),
            self.warning_of(container, "Failed", "Error: ImagePullBackOff"),
        ]);
        format!("Back-off pulling image \"{image}\": ErrImagePull: {cause}")
    }

    pub fn unready(&mut self, container: &Container, pod_ip: &str) {
        self.waits(Waiting::Unready { container: container.name.clone() });
        let Some(probe) = &container.readiness_probe else { return };
        let failure = match (&probe.http_get, &probe.tcp_socket) {
            (Some(_), _) => "HTTP probe failed with statuscode: 503".to_owned(),
            (_, Some(socket)) => format!("dial tcp {pod_ip}:{}: connect: connection refused", port(&socket.port)),
            _ => "command exited with code 1".to_owned(),
        };
        self.complain_of(container, "Unhealthy", format!("Readiness probe failed: {failure}"));
    }

    /// Tells of each container that has something to stop.
    pub fn stopping(&mut self) {
        let containers = &self.pod.spec.containers;
        let status = &self.pod.status;
        let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
        for (container, _) in containers.iter().zip(statuses).filter(|(_, status)| status.state.running.is_some()) {
            self.tell(container, "Killing", format!("Stopping container {}", container.name));
        }
    }
}

fn port(port: &muster_model::IntOrString) -> String {
    serde_json::json!(port).to_string().replace('"', "")
}
