//! Which resources Muster serves.

use crate::{Rules, cluster, network, pod, policy, storage, workloads};

/// The rules of a served resource, or `None` if Muster does not serve it.
/// A resource with a [`conversion`](crate::conversion) has the rules of its stored form.
pub fn rules(group: &str, version: &str, plural: &str) -> Option<&'static dyn Rules> {
    Some(match (group, version, plural) {
        ("", "v1", "configmaps") => &cluster::config::CONFIG_MAP,
        ("", "v1", "endpoints") => &network::endpoints::ENDPOINTS,
        ("" | "events.k8s.io", "v1", "events") => &cluster::event::EVENT,
        ("", "v1", "limitranges") => &policy::limit_range::LIMIT_RANGE,
        ("", "v1", "namespaces") => &cluster::namespace::NAMESPACE,
        ("", "v1", "nodes") => &cluster::node::NODE,
        ("", "v1", "persistentvolumeclaims") => &storage::claim::CLAIM,
        ("", "v1", "persistentvolumes") => &storage::volume::VOLUME,
        ("", "v1", "pods") => &pod::POD,
        ("", "v1", "podtemplates") => &workloads::replica_set::POD_TEMPLATE,
        ("", "v1", "replicationcontrollers") => &workloads::replica_set::REPLICATION_CONTROLLER,
        ("", "v1", "resourcequotas") => &policy::quota::QUOTA,
        ("", "v1", "secrets") => &cluster::config::SECRET,
        ("", "v1", "serviceaccounts") => &cluster::SERVICE_ACCOUNT,
        ("", "v1", "services") => &network::service::SERVICE,
        ("apps", "v1", "controllerrevisions") => &workloads::stateful_set::CONTROLLER_REVISION,
        ("apps", "v1", "daemonsets") => &workloads::daemon_set::DAEMON_SET,
        ("apps", "v1", "deployments") => &workloads::deployment::DEPLOYMENT,
        ("apps", "v1", "replicasets") => &workloads::replica_set::REPLICA_SET,
        ("apps", "v1", "statefulsets") => &workloads::stateful_set::STATEFUL_SET,
        ("autoscaling", "v1" | "v2", "horizontalpodautoscalers") => &policy::autoscaler::AUTOSCALER,
        ("batch", "v1", "cronjobs") => &workloads::cron_job::CRON_JOB,
        ("batch", "v1", "jobs") => &workloads::job::JOB,
        ("coordination.k8s.io", "v1", "leases") => &cluster::LEASE,
        ("discovery.k8s.io", "v1", "endpointslices") => &network::endpoints::ENDPOINT_SLICE,
        ("policy", "v1", "poddisruptionbudgets") => &policy::DISRUPTION_BUDGET,
        ("scheduling.k8s.io", "v1", "priorityclasses") => &policy::PRIORITY_CLASS,
        ("storage.k8s.io", "v1", "storageclasses") => &storage::class::STORAGE_CLASS,
        ("storage.k8s.io", "v1", "volumeattributesclasses") => &storage::class::ATTRIBUTES_CLASS,
        _ => return None,
    })
}
