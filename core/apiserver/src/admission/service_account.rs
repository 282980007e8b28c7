//! Every Pod runs as a ServiceAccount that exists.

use muster_model::{Json, Status, quote};
use serde_json::Value;

use super::Admission;
use crate::writes::{Attempt, Cluster};

pub struct ServiceAccounts;

impl Admission for ServiceAccounts {
    fn mutate(&self, attempt: &Attempt, pod: &mut Value, old: Option<&Value>, cluster: &Cluster) -> Result<(), Status> {
        if old.is_some() || !attempt.is_for("pods") {
            return Ok(());
        }
        pod.field("spec").set_default("serviceAccountName", "default");
        let (namespace, name) = (&attempt.namespace, pod["spec"]["serviceAccountName"].str());
        let Some(account) = cluster.objects.get("serviceaccounts", namespace, name) else {
            let why = format!(
                "error looking up service account {namespace}/{name}: serviceaccount {} not found",
                quote(name)
            );
            return Err(attempt.forbid(pod, why));
        };
        // Few accounts have any, and the rest need not be parsed for each Pod.
        if memchr::memmem::find(&account.json, b"imagePullSecrets").is_some() {
            pod.field("spec").set_default("imagePullSecrets", account.value().unset("imagePullSecrets"));
        }
        Ok(())
    }
}
