//! Fills in each Secret of the type `kubernetes.io/service-account-token`, and deletes one whose account is gone.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Caller, Cluster, Settings,
    access::{Signing, secret_token_claims},
    object::{Change, Key, Object},
};

const TYPE: &str = "kubernetes.io/service-account-token";
const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
/// What a cluster without keys gives, so that a Pod that needs the token can start in a rehearsal.
const UNSIGNED_TOKEN: &str = "simulated";

pub struct TokenSecrets {
    ca_pem: String,
    signing: Signing,
    unchecked: BTreeSet<Key>,
    has_started: bool,
}

impl TokenSecrets {
    pub fn new(settings: &Settings) -> Self {
        let ca_pem = settings.ca_pem.clone();
        Self { ca_pem, signing: settings.signing.clone(), unchecked: BTreeSet::new(), has_started: false }
    }

    fn check(&self, stored: &Object, cluster: &Cluster) -> Option<FollowUp> {
        let secret = stored.value_or_log()?;
        let annotations = &secret["metadata"]["annotations"];
        let uid = annotations[ACCOUNT_UID].str();
        let account = cluster.objects.get("serviceaccounts", &stored.meta.namespace, annotations[ACCOUNT_NAME].str());
        let Some(account) = account.filter(|account| uid.is_empty() || account.meta.uid == uid) else {
            // What a start finds may come from a cluster that had no such controller, and is not thrown away.
            return self.has_started.then(|| FollowUp::delete("secrets", stored));
        };

        let lacks = |key: &str| secret["data"][key].str().is_empty();
        let mut data = Value::Null;
        if !self.ca_pem.is_empty() && secret["data"]["ca.crt"] != BASE64_STANDARD.encode(&self.ca_pem) {
            data.set("ca.crt", BASE64_STANDARD.encode(&self.ca_pem));
        }
        if lacks("namespace") {
            data.set("namespace", BASE64_STANDARD.encode(stored.meta.namespace.as_str()));
        }
        if lacks("token") {
            let token = match &self.signing.keys {
                Some(keys) => keys.sign_token(&secret_token_claims(&account.meta, &stored.meta.name)),
                None => Ok(UNSIGNED_TOKEN.into()),
            };
            let token = token.inspect_err(|error| tracing::error!(error, "a token cannot be signed")).ok()?;
            data.set("token", BASE64_STANDARD.encode(token));
        }
        if !data.is_set() {
            return None;
        }
        let patch = json!({"metadata": {"annotations": {ACCOUNT_UID: account.meta.uid}}, "data": data});
        Some(FollowUp::merge("secrets", stored, "", &patch))
    }
}

/// The type is a Secret's one selectable field, so telling needs no parsing.
fn is_token(secret: &Object) -> bool {
    secret.fields.iter().any(|field| field == TYPE) && !secret.meta.is_deleting()
}

impl Reactor for TokenSecrets {
    fn observe(&mut self, change: &Change, cluster: &Cluster, _: Time) {
        match (change.table.as_str(), &change.old, &change.new) {
            ("secrets", _, Some(secret)) if is_token(secret) => drop(self.unchecked.insert(change.key.clone())),
            ("serviceaccounts", Some(gone), None) => {
                let name = gone.meta.name.as_str();
                let is_its = |secret: Value| secret["metadata"]["annotations"][ACCOUNT_NAME] == name;
                let secrets = cluster.objects.in_namespace("secrets", &gone.meta.namespace);
                let tokens = secrets.filter(|secret| is_token(secret) && secret.value().is_ok_and(is_its));
                self.unchecked.extend(tokens.map(|secret| secret.key.clone()));
            }
            _ => {}
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        let unchecked = std::mem::take(&mut self.unchecked);
        let secrets = unchecked.iter().filter_map(|key| cluster.objects.at("secrets", key));
        let owed = secrets.filter(|secret| is_token(secret)).filter_map(|secret| self.check(secret, cluster));
        let owed = owed.map(|write| write.by(Caller::controller_manager())).collect();
        self.has_started = true;
        owed
    }
}
