//! Which of Kubernetes' controllers a cluster has.
//!
//! The store does the work of a few controllers itself, in [reactors](crate::reactors), and counts on a few others. A
//! bare cluster is a lone kube-apiserver, where none of that happens unless it is asked for by name.

/// The controllers whose work the store does itself, under kube-controller-manager's names for them.
pub const STORE_CONTROLLERS: &[&str] = &[
    ROLE_AGGREGATION,
    CERTIFICATE_APPROVER,
    CERTIFICATE_CLEANER,
    CERTIFICATE_SIGNER,
    QUOTA_STATUS,
    ROOT_CA_PUBLISHER,
    SERVICE_CIDR_STATUS,
    DEFAULT_ACCOUNTS,
    TOKEN_SECRETS,
    POLICY_STATUS,
];

pub(crate) const ROLE_AGGREGATION: &str = "clusterrole-aggregation";
pub(crate) const CERTIFICATE_APPROVER: &str = "csrapproving";
pub(crate) const CERTIFICATE_CLEANER: &str = "csrcleaner";
pub(crate) const CERTIFICATE_SIGNER: &str = "csrsigning";
pub(crate) const QUOTA_STATUS: &str = "resourcequota";
pub(crate) const ROOT_CA_PUBLISHER: &str = "root-ca-cert-publisher";
pub(crate) const SERVICE_CIDR_STATUS: &str = "service-cidr-controller";
pub(crate) const DEFAULT_ACCOUNTS: &str = "serviceaccount";
pub(crate) const TOKEN_SECRETS: &str = "serviceaccount-token";
pub(crate) const POLICY_STATUS: &str = "validatingadmissionpolicy-status";

// These two are services, whose presence changes what the store does.
pub(crate) const GARBAGE_COLLECTOR: &str = "garbage-collector";
pub(crate) const VOLUMES: &str = "volumes";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Controllers {
    /// A whole cluster.
    #[default]
    All,
    /// A bare cluster, with just these.
    Only(Vec<String>),
}

impl Controllers {
    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|given| given == name),
        }
    }
}
