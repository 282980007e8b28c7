//! Every Pod runs as a ServiceAccount that exists, and pulls images with that account's Secrets.

use muster_model::{Json, quote};
use serde_json::Value;

use super::{Admission, Plugin, Reads};
use crate::Halt;

pub struct ServiceAccounts;

impl Plugin for ServiceAccounts {
    fn name(&self) -> &'static str {
        "ServiceAccount"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("pods")
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&["serviceaccounts"])
    }

    fn mutate(&self, request: &Admission, pod: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        pod.field("spec").set_default("serviceAccountName", "default");
        let namespace = &request.namespace;
        let name = pod["spec"]["serviceAccountName"].str();
        let Some(account) = request.cluster.objects.get("serviceaccounts", namespace, name) else {
            let why = format!(
                "error looking up service account {namespace}/{name}: serviceaccount {} not found",
                quote(name)
            );
            return Err(request.forbid(pod, why).due_to("ServiceAccount", name).into());
        };
        // Few accounts have any, and the rest need not be parsed for each Pod.
        if memchr::memmem::find(&account.json, b"imagePullSecrets").is_some() {
            pod.field("spec").set_default("imagePullSecrets", account.value()?.unset("imagePullSecrets"));
        }
        Ok(())
    }
}
