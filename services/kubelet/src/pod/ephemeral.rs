//! Ephemeral containers, which `kubectl debug` adds to a Pod that exists.
//!
//! One starts as soon as the Pod has a sandbox, whatever the others are doing, and runs until the Pod ends. It is never
//! ready or restarted, and has no bearing on the Pod's phase or conditions.

use super::{
    containers::Runtime,
    status::{ContainerStatus, State, Status},
};

impl Runtime<'_, '_> {
    pub fn advance_ephemeral(&mut self, status: &mut Status, has_sandbox: bool) {
        let mut statuses = Vec::new();
        for container in &self.pod.spec.ephemeral_containers {
            let old = status.ephemeral_container_statuses.iter().find(|old| old.name == container.name);
            let mut it = old.cloned().unwrap_or_else(|| ContainerStatus {
                name: container.name.clone(),
                image: container.image.clone(),
                state: State::waiting("ContainerCreating", String::new()),
                ..ContainerStatus::default()
            });
            if has_sandbox && it.is_waiting() {
                it.started = self.start(container, &mut it);
            }
            statuses.push(it);
        }
        status.ephemeral_container_statuses = statuses.into();
    }
}
