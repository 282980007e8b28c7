//! Every Pod runs as a ServiceAccount that exists. It gets that account's token and pull secrets, and mounts only the
//! Secrets that the account allows.

mod secrets;
pub mod token_volume;

use muster_model::{Json, Status, quote};
use serde_json::Value;

use super::{Admission, Operation, Plugin, Reads};
use crate::{Halt, Subresource};

const ACCOUNTS: &str = "serviceaccounts";
/// Marks a Pod that stands for one which a kubelet runs from a file. Its spec must stay as the kubelet has it.
const MIRROR: &str = "kubernetes.io/config.mirror";
/// An account whose text has none of these says nothing about its Pods.
const SETTINGS: [&str; 3] = ["imagePullSecrets", "automountServiceAccountToken", secrets::ENFORCE_MOUNTABLE];

pub struct ServiceAccounts;

impl Plugin for ServiceAccounts {
    fn name(&self) -> &'static str {
        "ServiceAccount"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.creates("pods") || request.subresource == Subresource::EphemeralContainers
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[ACCOUNTS])
    }

    fn mutate(&self, request: &Admission, pod: &mut Value, _: Option<&Value>) -> Result<(), Halt> {
        if request.operation != Operation::Create {
            return Ok(());
        }
        if is_mirror(pod) {
            return Ok(check_mirror(request, pod)?);
        }
        pod.field("spec").set_default("serviceAccountName", "default");
        let mut account = account_of(request, pod)?;
        let spec = pod.field("spec");
        let wishes = [&spec["automountServiceAccountToken"], &account["automountServiceAccountToken"]];
        if wishes.into_iter().find_map(Value::as_bool).unwrap_or(true) {
            token_volume::mount(spec, request.seed);
        }
        spec.set_default("imagePullSecrets", account.unset("imagePullSecrets"));
        Ok(check_secrets(request, pod)?)
    }

    /// A webhook may have changed the Pod since it was mutated here.
    fn validate(&self, request: &Admission, pod: &Value, _: Option<&Value>) -> Result<(), Halt> {
        if is_mirror(pod) {
            return Ok(check_mirror(request, pod)?);
        }
        if !pod["spec"]["serviceAccountName"].is_set() {
            let why =
                format!("no service account specified for pod {}/{}", request.namespace, pod["metadata"]["name"].str());
            return Err(request.forbid(pod, why).into());
        }
        Ok(check_secrets(request, pod)?)
    }
}

/// The Pod's account, or null if that has no settings. Few have any, and the rest need not be parsed for each Pod.
fn account_of(request: &Admission, pod: &Value) -> Result<Value, Status> {
    let namespace = &request.namespace;
    let name = pod["spec"]["serviceAccountName"].str();
    let Some(account) = request.cluster.objects.get(ACCOUNTS, namespace, name) else {
        let why =
            format!("error looking up service account {namespace}/{name}: serviceaccount {} not found", quote(name));
        return Err(request.forbid(pod, why).due_to("ServiceAccount", name));
    };
    let text = account.json.bytes();
    let has_settings = SETTINGS.iter().any(|setting| memchr::memmem::find(&text, setting.as_bytes()).is_some());
    if has_settings { account.value() } else { Ok(Value::Null) }
}

fn check_secrets(request: &Admission, pod: &Value) -> Result<(), Status> {
    let account = account_of(request, pod)?;
    let verdict = match request.operation {
        Operation::Create => secrets::check_pod(&pod["spec"], &account),
        _ => secrets::check_ephemeral_containers(&pod["spec"], &account),
    };
    verdict.map_err(|why| request.forbid(pod, why).due_to("ServiceAccount", account["metadata"]["name"].str()))
}

fn is_mirror(pod: &Value) -> bool {
    pod["metadata"]["annotations"][MIRROR].is_set()
}

fn check_mirror(request: &Admission, pod: &Value) -> Result<(), Status> {
    let spec = &pod["spec"];
    let mut projections = spec["volumes"].items().iter().flat_map(|volume| volume["projected"]["sources"].items());
    let what = if spec["serviceAccountName"].is_set() {
        "reference service accounts"
    } else if secrets::names_any(spec) {
        "reference secrets"
    } else if projections.any(|source| source["serviceAccountToken"].is_set()) {
        "use ServiceAccountToken volume projections"
    } else {
        return Ok(());
    };
    Err(request.forbid(pod, format!("a mirror pod may not {what}")))
}
