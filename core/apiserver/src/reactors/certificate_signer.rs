//! Signs each approved CertificateSigningRequest that names one of the built-in signers, or marks it as failed.

use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster, Settings,
    access::{AlternativeName, CertificateRequest, Keys},
    object::{Change, Key},
    plugins::{CLIENT_SIGNER, SIGNING_REQUESTS, pem_of},
};

/// The ServiceAccount of the controllers that sign, approve and remove requests in Kubernetes.
pub const ACCOUNT: &str = "certificate-controller";
pub const KUBELET_SIGNER: &str = "kubernetes.io/kube-apiserver-client-kubelet";
const SERVING_SIGNER: &str = "kubernetes.io/kubelet-serving";
const LONGEST_SECONDS: i64 = 365 * 24 * 3600;
/// A certificate starts this much earlier than it is signed, for clocks that differ.
const BACKDATING_SECONDS: i64 = 300;
/// Kubernetes takes the backdating out of the lifetime of a certificate that is to last this long or longer.
const SHORT_SECONDS: i64 = 8 * 3600;

pub struct CertificateSigner {
    keys: Option<Arc<dyn Keys>>,
    unchecked: BTreeSet<Key>,
}

impl CertificateSigner {
    pub fn new(settings: &Settings) -> Self {
        Self { keys: settings.signing.keys.clone(), unchecked: BTreeSet::new() }
    }
}

impl Reactor for CertificateSigner {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table == SIGNING_REQUESTS && self.keys.is_some() {
            self.unchecked.insert(change.key.clone());
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let answer = |key: Key| {
            let stored = cluster.objects.at(SIGNING_REQUESTS, &key)?;
            let mut request = stored.value_or_log().filter(is_due)?;
            match sign(self.keys.as_deref()?, &request, now) {
                Ok(pem) => request.field("status").set("certificate", BASE64_STANDARD.encode(pem)),
                Err(why) => request.field("status").list("conditions").push(json!({
                    "type": "Failed", "status": "True", "reason": "SignerValidationFailure", "message": why,
                })),
            }
            Some(FollowUp::status(SIGNING_REQUESTS, stored, &request["status"]).by_controller(ACCOUNT))
        };
        std::mem::take(&mut self.unchecked).into_iter().filter_map(answer).collect()
    }
}

fn is_due(request: &Value) -> bool {
    let status = &request["status"];
    let has = |kind: &str| status["conditions"].items().iter().any(|condition| condition["type"] == kind);
    matches!(request["spec"]["signerName"].str(), CLIENT_SIGNER | KUBELET_SIGNER | SERVING_SIGNER)
        && has("Approved")
        && !has("Denied")
        && !has("Failed")
        && !status["certificate"].is_set()
}

fn sign(keys: &dyn Keys, request: &Value, now: Time) -> Result<String, String> {
    let spec = &request["spec"];
    let pem = pem_of(request);
    let usages = usages_of(request);
    match spec["signerName"].str() {
        CLIENT_SIGNER => check_is_for_a_client(&usages)?,
        signer => check_is_for_a_node(signer, &keys.read_request(&pem)?, &usages)?,
    }
    let seconds = spec["expirationSeconds"].as_i64().unwrap_or(LONGEST_SECONDS).min(LONGEST_SECONDS);
    let start = now.plus_seconds(-BACKDATING_SECONDS);
    let end = if seconds < SHORT_SECONDS { now.plus_seconds(seconds) } else { start.plus_seconds(seconds) };
    keys.sign_request(&pem, &usages, start..=end)
}

pub fn usages_of(request: &Value) -> Vec<&str> {
    request["spec"]["usages"].items().iter().map(Json::str).collect()
}

fn check_is_for_a_client(usages: &[&str]) -> Result<(), String> {
    if let Some(other) = usages.iter().find(|it| !["client auth", "digital signature", "key encipherment"].contains(it))
    {
        return Err(format!("invalid usage for client certificate: {other}"));
    }
    if !usages.contains(&"client auth") {
        return Err("missing required usage for client certificate: client auth".into());
    }
    Ok(())
}

/// A kubelet's serving certificate names its hosts and nothing else, and its client certificate names none.
pub fn check_is_for_a_node(signer: &str, request: &CertificateRequest, usages: &[&str]) -> Result<(), String> {
    use AlternativeName::{Dns, Email, Ip, Uri};
    let serves = signer == SERVING_SIGNER;
    let has = |sort| request.alternative_names.contains(&sort);
    if request.organizations != ["system:nodes"] {
        return Err("subject organization is not system:nodes".into());
    }
    if serves && !has(Dns) && !has(Ip) {
        return Err("DNS or IP subjectAltName is required".into());
    }
    for (sort, title) in [(Dns, "DNS"), (Email, "Email"), (Ip, "IP"), (Uri, "URI")] {
        let is_allowed = serves && matches!(sort, Dns | Ip);
        if has(sort) && !is_allowed {
            return Err(format!("{title} subjectAltNames are not allowed"));
        }
    }
    if !request.common_name.starts_with("system:node:") {
        return Err("subject common name does not begin with system:node:".into());
    }
    let mut wanted = ["digital signature", "key encipherment", if serves { "server auth" } else { "client auth" }];
    wanted.sort_unstable();
    // Only an RSA key can encipher, so that usage may be left out.
    let given: BTreeSet<_> = usages.iter().copied().chain(["key encipherment"]).collect();
    if !given.into_iter().eq(wanted) {
        return Err(format!("usages did not match [{}]", wanted.join(" ")));
    }
    Ok(())
}
