//! Approves the request for a kubelet's client certificate, if RBAC lets its maker have one.

use std::{collections::BTreeSet, sync::Arc};

use muster_model::{Json, Time};
use muster_rbac::{Action, Policy, User};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    FollowUp, Reactor,
    certificate_signer::{ACCOUNT, KUBELET_SIGNER, check_is_for_a_node, usages_of},
};
use crate::{
    Cluster, Settings,
    access::Keys,
    object::{Change, Key},
    plugins::{SIGNING_REQUESTS, pem_of},
};

pub struct CertificateApprover {
    keys: Option<Arc<dyn Keys>>,
    unchecked: BTreeSet<Key>,
    /// The requests whose makers lack the right, which a change to a role or a binding may give them.
    unauthorized: BTreeSet<Key>,
}

impl CertificateApprover {
    pub fn new(settings: &Settings) -> Self {
        Self { keys: settings.signing.keys.clone(), unchecked: BTreeSet::new(), unauthorized: BTreeSet::new() }
    }

    fn check(&mut self, key: Key, cluster: &Cluster) -> Option<FollowUp> {
        let stored = cluster.objects.at(SIGNING_REQUESTS, &key)?;
        let mut request = stored.value_or_log().filter(is_due)?;
        let asked = self.keys.as_ref()?.read_request(&pem_of(&request)).ok()?;
        check_is_for_a_node(KUBELET_SIGNER, &asked, &usages_of(&request)).ok()?;
        let maker = User::deserialize(&request["spec"]).ok()?;
        let Some(what) = what_is_approved(&maker, &asked.common_name, &cluster.policy) else {
            self.unauthorized.insert(key);
            return None;
        };
        request.field("status").list("conditions").push(json!({
            "type": "Approved", "status": "True", "reason": "AutoApproved",
            "message": format!("Auto approving {what} after SubjectAccessReview."),
        }));
        let patch = json!({"status": request["status"]});
        Some(FollowUp::merge(SIGNING_REQUESTS, stored, "approval", &patch).by_controller(ACCOUNT))
    }
}

impl Reactor for CertificateApprover {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table == SIGNING_REQUESTS {
            self.unauthorized.remove(&change.key);
            self.unchecked.insert(change.key.clone());
        } else if !self.unauthorized.is_empty() && muster_rbac::TABLES.contains(&change.table.as_str()) {
            self.unchecked.append(&mut self.unauthorized);
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        std::mem::take(&mut self.unchecked).into_iter().filter_map(|key| self.check(key, cluster)).collect()
    }
}

fn is_due(request: &Value) -> bool {
    let status = &request["status"];
    let is_decision = |condition: &Value| matches!(condition["type"].str(), "Approved" | "Denied");
    request["spec"]["signerName"] == KUBELET_SIGNER
        && !status["conditions"].items().iter().any(is_decision)
        && !status["certificate"].is_set()
}

/// A node may have the right to renew its own certificate, and someone else the right to ask for any node's.
fn what_is_approved(maker: &User, node: &str, policy: &Policy) -> Option<&'static str> {
    let requests = Action::on("create", "certificates.k8s.io", "certificatesigningrequests");
    let may = |subresource| policy.allows(maker, &Action { subresource, ..requests });
    if maker.name == node && may("selfnodeclient") {
        return Some("self kubelet client certificate");
    }
    may("nodeclient").then_some("kubelet client certificate")
}
