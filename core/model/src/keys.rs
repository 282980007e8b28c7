//! The annotations, finalizers and other names that more than one service reads.

/// `"true"` silences a node's kubelet.
pub const DOWN: &str = "muster.sim/down";
/// The number of a Deployment's rollout, on it and on its ReplicaSets.
pub const REVISION: &str = "deployment.kubernetes.io/revision";
/// Keeps a Job's Pod in being until it has been counted.
pub const TRACKING: &str = "batch.kubernetes.io/job-tracking";
/// Holds a deleted CustomResourceDefinition until its objects are gone.
pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";
/// The taint that every new Node has.
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
/// With five random characters after it, the name of the volume that holds a Pod's token.
pub const TOKEN_VOLUME_PREFIX: &str = "kube-api-access-";
