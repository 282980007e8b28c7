//! Which resources Muster serves.

use crate::{Rules, access, cluster, network, pod, policy, storage, workloads};

/// The rules of a served resource, or `None` if Muster does not serve it.
/// A resource with a [`conversion`](crate::conversion) has rules that work on its stored form.
pub fn rules(group: &str, version: &str, plural: &str) -> Option<&'static dyn Rules> {
    Some(match (group, version, plural) {
        ("", "v1", "configmaps") => &cluster::config::CONFIG_MAP,
        ("", "v1", "endpoints") => &network::endpoints::ENDPOINTS,
        ("", "v1", "events") => &cluster::event::EVENT,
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
        ("admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations") => {
            &access::admission::MUTATING_WEBHOOKS
        }
        ("admissionregistration.k8s.io", "v1", "validatingadmissionpolicies") => &access::admission_policy::POLICY,
        ("admissionregistration.k8s.io", "v1", "validatingadmissionpolicybindings") => {
            &access::admission_policy::POLICY_BINDING
        }
        ("admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations") => {
            &access::admission::VALIDATING_WEBHOOKS
        }
        ("apiregistration.k8s.io", "v1", "apiservices") => &access::api_service::API_SERVICE,
        ("apps", "v1", "controllerrevisions") => &workloads::stateful_set::CONTROLLER_REVISION,
        ("apps", "v1", "daemonsets") => &workloads::daemon_set::DAEMON_SET,
        ("apps", "v1", "deployments") => &workloads::deployment::DEPLOYMENT,
        ("apps", "v1", "replicasets") => &workloads::replica_set::REPLICA_SET,
        ("apps", "v1", "statefulsets") => &workloads::stateful_set::STATEFUL_SET,
        ("autoscaling", "v1" | "v2", "horizontalpodautoscalers") => &policy::autoscaler::AUTOSCALER,
        ("batch", "v1", "cronjobs") => &workloads::cron_job::CRON_JOB,
        ("batch", "v1", "jobs") => &workloads::job::JOB,
        ("certificates.k8s.io", "v1", "certificatesigningrequests") => &access::certificate::SIGNING_REQUEST,
        ("coordination.k8s.io", "v1", "leases") => &cluster::LEASE,
        ("discovery.k8s.io", "v1", "endpointslices") => &network::endpoints::ENDPOINT_SLICE,
        ("events.k8s.io", "v1", "events") => &cluster::event::NEW_EVENT,
        ("flowcontrol.apiserver.k8s.io", "v1", "flowschemas") => &access::flow_control::FLOW_SCHEMA,
        ("flowcontrol.apiserver.k8s.io", "v1", "prioritylevelconfigurations") => &access::flow_control::PRIORITY_LEVEL,
        ("muster.sim", "v1", "faultrules") => &cluster::fault_rule::FAULT_RULE,
        ("muster.sim", "v1", "simulationrules") => &cluster::simulation_rule::SIMULATION_RULE,
        ("networking.k8s.io", "v1", "ingressclasses") => &network::ingress::INGRESS_CLASS,
        ("networking.k8s.io", "v1", "ingresses") => &network::ingress::INGRESS,
        ("networking.k8s.io", "v1", "ipaddresses") => &network::addresses::IP_ADDRESS,
        ("networking.k8s.io", "v1", "networkpolicies") => &network::policy::NETWORK_POLICY,
        ("networking.k8s.io", "v1", "servicecidrs") => &network::addresses::SERVICE_CIDR,
        ("node.k8s.io", "v1", "runtimeclasses") => &cluster::RUNTIME_CLASS,
        ("policy", "v1", "poddisruptionbudgets") => &policy::DISRUPTION_BUDGET,
        ("rbac.authorization.k8s.io", "v1", "clusterrolebindings") => &access::rbac::CLUSTER_ROLE_BINDING,
        ("rbac.authorization.k8s.io", "v1", "clusterroles") => &access::rbac::CLUSTER_ROLE,
        ("rbac.authorization.k8s.io", "v1", "rolebindings") => &access::rbac::ROLE_BINDING,
        ("rbac.authorization.k8s.io", "v1", "roles") => &access::rbac::ROLE,
        ("resource.k8s.io", "v1", "deviceclasses") => &cluster::devices::DEVICE_CLASS,
        ("resource.k8s.io", "v1", "resourceclaims") => &cluster::devices::CLAIM,
        ("resource.k8s.io", "v1", "resourceclaimtemplates") => &cluster::devices::CLAIM_TEMPLATE,
        ("resource.k8s.io", "v1", "resourceslices") => &cluster::devices::SLICE,
        ("scheduling.k8s.io", "v1", "priorityclasses") => &policy::PRIORITY_CLASS,
        ("storage.k8s.io", "v1", "csidrivers") => &storage::csi::DRIVER,
        ("storage.k8s.io", "v1", "csinodes") => &storage::csi::NODE,
        ("storage.k8s.io", "v1", "csistoragecapacities") => &storage::csi::CAPACITY,
        ("storage.k8s.io", "v1", "storageclasses") => &storage::class::STORAGE_CLASS,
        ("storage.k8s.io", "v1", "volumeattachments") => &storage::csi::ATTACHMENT,
        ("storage.k8s.io", "v1", "volumeattributesclasses") => &storage::class::ATTRIBUTES_CLASS,
        _ => return None,
    })
}

/// The rules of a subresource that changes one part of its object's spec. They stand in for the kind's own.
pub fn subresource_rules(subresource: &str) -> Option<&'static dyn Rules> {
    match subresource {
        "ephemeralcontainers" => Some(&pod::ephemeral::EPHEMERAL_CONTAINERS),
        "resize" => Some(&pod::resize::RESIZE),
        _ => None,
    }
}
