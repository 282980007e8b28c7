//! Signs each approved CertificateSigningRequest for a client certificate, or marks it as failed.

use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster, Settings,
    access::{CertificateRequest, Keys},
    object::{Change, Key},
    plugins::{CLIENT_SIGNER, SIGNING_REQUESTS, pem_of},
};

const KUBELET_SIGNER: &str = "kubernetes.io/kube-apiserver-client-kubelet";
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
            Some(FollowUp::status(SIGNING_REQUESTS, stored, &request["status"]))
        };
        std::mem::take(&mut self.unchecked).into_iter().filter_map(answer).collect()
    }
}

fn is_due(request: &Value) -> bool {
    let status = &request["status"];
    let has = |kind: &str| status["conditions"].items().iter().any(|condition| condition["type"] == kind);
    matches!(request["spec"]["signerName"].str(), CLIENT_SIGNER | KUBELET_SIGNER)
        && has("Approved")
        && !has("Denied")
        && !has("Failed")
        && !status["certificate"].is_set()
}

fn sign(keys: &dyn Keys, request: &Value, now: Time) -> Result<String, String> {
    let spec = &request["spec"];
    let pem = pem_of(request);
    let usages: Vec<_> = spec["usages"].items().iter().map(Json::str).collect();
    if spec["signerName"] == KUBELET_SIGNER {
        check_is_for_a_node(&keys.read_request(&pem)?, &usages)?;
    }
    if let Some(other) = usages.iter().find(|it| !["client auth", "digital signature", "key encipherment"].contains(it))
    {
        return Err(format!("invalid usage for client certificate: {other}"));
    }
    if !usages.contains(&"client auth") {
        return Err("missing required usage for client certificate: client auth".into());
    }
    let seconds = spec["expirationSeconds"].as_i64().unwrap_or(LONGEST_SECONDS).min(LONGEST_SECONDS);
    let start = now.plus_seconds(-BACKDATING_SECONDS);
    let end = if seconds < SHORT_SECONDS { now.plus_seconds(seconds) } else { start.plus_seconds(seconds) };
    keys.sign_request(&pem, &usages, start..=end)
}

fn check_is_for_a_node(request: &CertificateRequest, usages: &[&str]) -> Result<(), &'static str> {
    if request.organizations != ["system:nodes"] {
        return Err("subject organization is not system:nodes");
    }
    if request.has_alternative_names {
        return Err("subjectAltNames are not allowed");
    }
    if !request.common_name.starts_with("system:node:") {
        return Err("subject common name does not begin with system:node:");
    }
    if !usages.contains(&"digital signature") {
        return Err("usages did not match [client auth digital signature key encipherment]");
    }
    Ok(())
}
