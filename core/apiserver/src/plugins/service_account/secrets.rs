//! The Secrets that a Pod names, and whether its ServiceAccount lets it.

use muster_model::Json;
use serde_json::Value;

/// On an account, this limits its Pods to the Secrets that it lists.
pub const ENFORCE_MOUNTABLE: &str = "kubernetes.io/enforce-mountable-secrets";
/// What Go's `ParseBool` reads as true.
const TRUE: [&str; 6] = ["1", "t", "T", "true", "TRUE", "True"];

/// Each list of containers, with what a refusal calls one of them.
const CONTAINERS: [(&str, &str); 3] =
    [("initContainers", "init container"), ("containers", "container"), ("ephemeralContainers", "ephemeral container")];

/// Gives the first Secret that the account does not allow, in Kubernetes' words.
pub fn check_pod(spec: &Value, account: &Value) -> Result<(), String> {
    if !is_enforced(account) {
        return Ok(());
    }
    for volume in spec["volumes"].items().iter().filter(|volume| volume["secret"].is_set()) {
        check(account, "volume with", &volume["secret"]["secretName"])?;
    }
    check_environments(spec, account, &CONTAINERS)?;
    for (index, secret) in spec["imagePullSecrets"].items().iter().enumerate() {
        if !lists(&account["imagePullSecrets"], &secret["name"]) {
            return Err(format!(
                "imagePullSecrets[{index}].name=\"{}\" is not allowed because service account {} does not reference \
                 that imagePullSecret",
                secret["name"].str(),
                account["metadata"]["name"].str()
            ));
        }
    }
    Ok(())
}

pub fn check_ephemeral_containers(spec: &Value, account: &Value) -> Result<(), String> {
    if is_enforced(account) { check_environments(spec, account, &CONTAINERS[2..]) } else { Ok(()) }
}

/// Whether the Pod names a Secret anywhere.
pub fn names_any(spec: &Value) -> bool {
    let is_in_volume = |volume: &Value| {
        let is_in_plugin = |(_, source): (&String, &Value)| {
            ["secretName", "secretRef", "nodePublishSecretRef"].iter().any(|field| source[field].is_set())
        };
        volume.entries().any(is_in_plugin)
            || volume["projected"]["sources"].items().iter().any(|source| source["secret"].is_set())
    };
    let mut containers = CONTAINERS.iter().flat_map(|(list, _)| spec[list].items());
    spec["imagePullSecrets"].is_set()
        || spec["volumes"].items().iter().any(is_in_volume)
        || containers.any(|container| in_environment(container).next().is_some())
}

fn is_enforced(account: &Value) -> bool {
    TRUE.contains(&account["metadata"]["annotations"][ENFORCE_MOUNTABLE].str())
}

fn check_environments(spec: &Value, account: &Value, lists: &[(&str, &str)]) -> Result<(), String> {
    for (list, noun) in lists {
        for container in spec[list].items() {
            for (place, secret) in in_environment(container) {
                check(account, &format!("{noun} {} with {place} referencing", container["name"].str()), secret)?;
            }
        }
    }
    Ok(())
}

/// The names of the Secrets that a container's environment comes from, each with its place there.
fn in_environment(container: &Value) -> impl Iterator<Item = (String, &Value)> {
    let single = container["env"].items().iter().filter_map(|variable| {
        let reference = variable["valueFrom"].get("secretKeyRef")?;
        Some((format!("envVar {}", variable["name"].str()), &reference["name"]))
    });
    let whole = container["envFrom"].items().iter().filter_map(|source| source.get("secretRef"));
    single.chain(whole.map(|reference| ("envFrom".to_owned(), &reference["name"])))
}

fn check(account: &Value, user: &str, secret: &Value) -> Result<(), String> {
    if lists(&account["secrets"], secret) {
        return Ok(());
    }
    Err(format!(
        "{user} secret.secretName=\"{}\" is not allowed because service account {} does not reference that secret",
        secret.str(),
        account["metadata"]["name"].str()
    ))
}

fn lists(references: &Value, name: &Value) -> bool {
    references.items().iter().any(|reference| reference["name"] == *name)
}
