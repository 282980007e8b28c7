//! Which buttons each kind has. Those of a workload follow from what the catalog says of it.

use muster_catalog::{History, Runs, WorkloadKind};

#[derive(Default)]
pub struct Kind {
    pub resource: &'static str,
    pub scales: bool,
    /// The JSON pointer to the containers whose images can be set.
    pub containers: Option<String>,
    pub history: Option<History>,
}

impl Kind {
    /// `None` for a kind that has no buttons.
    pub fn named(group: &str, name: &str) -> Option<Self> {
        match (group, name) {
            ("", "Pod") => Some(Self { resource: "pods", ..Self::default() }),
            ("", "Node") => Some(Self { resource: "nodes", ..Self::default() }),
            _ => WorkloadKind::named(name).filter(|workload| workload.group == group).and_then(Self::of_workload),
        }
    }

    fn of_workload(workload: &WorkloadKind) -> Option<Self> {
        if workload.runs == Runs::ToCompletion {
            return None;
        }
        Some(Self {
            resource: workload.resource,
            scales: workload.runs == Runs::Replicas,
            containers: Some(format!("{}/containers", workload.pod_spec)),
            history: workload.history,
        })
    }

    pub fn is_pod(&self) -> bool {
        self.resource == "pods"
    }

    pub fn is_node(&self) -> bool {
        self.resource == "nodes"
    }
}
