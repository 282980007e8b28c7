//! Which buttons each kind has.

pub struct Kind {
    group: &'static str,
    name: &'static str,
    pub resource: &'static str,
    pub scales: bool,
    /// The JSON pointer to the containers whose images can be set.
    pub containers: Option<&'static str>,
    pub history: Option<History>,
}

/// Where a kind keeps its earlier templates.
#[derive(Clone, Copy)]
pub enum History {
    ReplicaSets,
    ControllerRevisions,
}

const TEMPLATE: Option<&str> = Some("/spec/template/spec/containers");
const JOB_TEMPLATE: Option<&str> = Some("/spec/jobTemplate/spec/template/spec/containers");

const KINDS: &[Kind] = &[
    kind("apps", "Deployment", "deployments.apps", true, TEMPLATE, Some(History::ReplicaSets)),
    kind("apps", "StatefulSet", "statefulsets.apps", true, TEMPLATE, Some(History::ControllerRevisions)),
    kind("apps", "DaemonSet", "daemonsets.apps", false, TEMPLATE, Some(History::ControllerRevisions)),
    kind("apps", "ReplicaSet", "replicasets.apps", true, TEMPLATE, None),
    kind("batch", "CronJob", "cronjobs.batch", false, JOB_TEMPLATE, None),
    kind("", "ReplicationController", "replicationcontrollers", true, TEMPLATE, None),
    kind("", "Pod", "pods", false, None, None),
    kind("", "Node", "nodes", false, None, None),
];

const fn kind(
    group: &'static str,
    name: &'static str,
    resource: &'static str,
    scales: bool,
    containers: Option<&'static str>,
    history: Option<History>,
) -> Kind {
    Kind { group, name, resource, scales, containers, history }
}

impl Kind {
    pub fn named(group: &str, name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.group == group && kind.name == name)
    }

    pub fn is_pod(&self) -> bool {
        self.name == "Pod"
    }

    pub fn is_node(&self) -> bool {
        self.name == "Node"
    }
}
