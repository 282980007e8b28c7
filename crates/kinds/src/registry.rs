//! Which resources Muster serves.

use crate::{Rules, cluster, network, pod, workloads};

/// The rules of a served resource, or `None` if Muster does not serve it.
/// A resource with a [`conversion`](crate::conversion) has the rules of its stored form.
pub fn rules(group: &str, version: &str, plural: &str) -> Option<&'static dyn Rules> {
    Some(match (group, version, plural) {
        ("", "v1", "configmaps") => &cluster::config::CONFIG_MAP,
        ("" | "events.k8s.io", "v1", "events") => &cluster::event::EVENT,
        ("", "v1", "namespaces") => &cluster::namespace::NAMESPACE,
        ("", "v1", "nodes") => &cluster::node::NODE,
        ("", "v1", "pods") => &pod::POD,
        ("", "v1", "secrets") => &cluster::config::SECRET,
        ("", "v1", "serviceaccounts") => &cluster::SERVICE_ACCOUNT,
        ("", "v1", "services") => &network::service::SERVICE,
        ("apps", "v1", "deployments") => &workloads::deployment::DEPLOYMENT,
        ("apps", "v1", "replicasets") => &workloads::replica_set::REPLICA_SET,
        ("coordination.k8s.io", "v1", "leases") => &cluster::LEASE,
        _ => return None,
    })
}
