//! Whom a ServiceAccount token stands for, and for how long.
//!
//! A token from a TokenRequest names its audiences and its expiry. One in a Secret has neither, and lasts as long as the
//! Secret holds it. Both end with their account, and with the object that they are bound to.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{GroupName, Json, Meta, Status, Time, quote};
use muster_rbac::User;
use serde_json::{Value, json};

use super::Signing;
use crate::{Published, object::Object};

/// The claim under which a requested token names its account and the objects that it is bound to.
pub(super) const PRIVATE_CLAIM: &str = "kubernetes.io";
/// What Kubernetes allows for clocks that differ. It also leaves that long to a Pod that is being deleted.
const LEEWAY_SECONDS: i64 = 60;

const SECRET_ISSUER: &str = "kubernetes/serviceaccount";
const SECRET_NAMESPACE: &str = "kubernetes.io/serviceaccount/namespace";
const SECRET_NAME: &str = "kubernetes.io/serviceaccount/secret.name";
const SECRET_ACCOUNT: &str = "kubernetes.io/serviceaccount/service-account.name";
const SECRET_ACCOUNT_UID: &str = "kubernetes.io/serviceaccount/service-account.uid";

/// A token that one of the cluster's keys has signed. It may still be expired, revoked, or meant for someone else.
#[derive(Clone)]
pub struct SignedToken {
    text: String,
    claims: Value,
}

impl Signing {
    pub fn verify(&self, token: &str) -> Option<SignedToken> {
        let claims = self.keys.as_ref()?.verify_token(token)?;
        let issuer = claims["iss"].str();
        let is_own = issuer == SECRET_ISSUER || self.issuers().contains(&issuer);
        is_own.then(|| SignedToken { text: token.to_owned(), claims })
    }
}

/// The claims of the token that fills a Secret.
pub fn secret_token_claims(account: &Meta, secret_name: &str) -> Value {
    json!({
        "iss": SECRET_ISSUER,
        "sub": User::service_account(&account.namespace, &account.name).name,
        SECRET_NAMESPACE: account.namespace,
        SECRET_NAME: secret_name,
        SECRET_ACCOUNT: account.name,
        SECRET_ACCOUNT_UID: account.uid,
    })
}

impl Published {
    /// The user that a token stands for before the API. The error says why it stands for nobody.
    pub fn authenticate(&self, token: &SignedToken, signing: &Signing, now: Time) -> Result<User, String> {
        self.authenticate_for(token, &signing.audiences(), signing, now).map(|(user, _)| user)
    }

    /// The same before any of some audiences. It also gives those that the token is good for.
    pub(super) fn authenticate_for<'a>(
        &self,
        token: &SignedToken,
        wanted: &[&'a str],
        signing: &Signing,
        now: Time,
    ) -> Result<(User, Vec<&'a str>), String> {
        let own = match &token.claims["aud"] {
            Value::String(only) => vec![only.as_str()],
            Value::Array(several) if !several.is_empty() => several.iter().map(Json::str).collect(),
            _ => signing.audiences(),
        };
        let shared: Vec<_> = wanted.iter().copied().filter(|audience| own.contains(audience)).collect();
        if shared.is_empty() {
            let shown = |list: &[&str]| list.iter().map(|audience| quote(audience)).collect::<Vec<_>>().join(" ");
            return Err(format!(
                "token audiences [{}] is invalid for the target audiences [{}]",
                shown(&own),
                shown(wanted)
            ));
        }
        let user = match token.claims["iss"].str() {
            SECRET_ISSUER => self.holder_of_secret(token)?,
            _ => self.holder_of_requested(&token.claims, now)?,
        };
        Ok((user, shared))
    }

    fn holder_of_requested(&self, claims: &Value, now: Time) -> Result<User, String> {
        if claims["exp"].as_i64().is_none_or(|expiry| expiry < now.seconds() - LEEWAY_SECONDS) {
            return Err("service account token has expired".into());
        }
        if claims["nbf"].int() > now.seconds() + LEEWAY_SECONDS {
            return Err("service account token is not valid yet".into());
        }
        let private = &claims[PRIVATE_CLAIM];
        let namespace = private["namespace"].str();
        let check = |claim: &str, table: &str, namespace: &str, what: &str| {
            let found = self.objects().get(table, namespace, private[claim]["name"].str());
            check_bound(found.map(AsRef::as_ref), &private[claim], what, now)
        };
        let account = private["serviceaccount"]["name"].str();
        if self.objects().get("serviceaccounts", namespace, account).is_none() {
            return Err(account_not_found(account));
        }
        check("serviceaccount", "serviceaccounts", namespace, "service account")?;
        if private["secret"].is_set() {
            check("secret", "secrets", namespace, "secret")?;
        }
        // A Pod's token names its node only for information.
        if private["pod"].is_set() {
            check("pod", "pods", namespace, "pod")?;
        } else if private["node"].is_set() {
            check("node", "nodes", "", "node")?;
        }

        let mut user = User::service_account(namespace, account);
        user.uid = private["serviceaccount"]["uid"].str().into();
        let credential_id = claims["jti"].as_str().map(|id| format!("JTI={id}")).unwrap_or_default();
        for (key, value) in [
            ("credential-id", credential_id.as_str()),
            ("pod-name", private["pod"]["name"].str()),
            ("pod-uid", private["pod"]["uid"].str()),
            ("node-name", private["node"]["name"].str()),
            ("node-uid", private["node"]["uid"].str()),
        ] {
            if !value.is_empty() {
                user.extra.insert(format!("authentication.kubernetes.io/{key}").into(), vec![value.into()]);
            }
        }
        Ok(user)
    }

    fn holder_of_secret(&self, token: &SignedToken) -> Result<User, String> {
        let claims = &token.claims;
        let namespace = claims[SECRET_NAMESPACE].str();
        let secret = self.objects().get("secrets", namespace, claims[SECRET_NAME].str());
        let secret = secret.filter(|secret| !secret.meta.is_deleting()).ok_or("Token has been invalidated")?;
        if secret.value().map_err(|error| error.message)?["data"]["token"] != BASE64_STANDARD.encode(&token.text) {
            return Err("Token does not match server's copy".into());
        }
        let name = claims[SECRET_ACCOUNT].str();
        let account = self.objects().get("serviceaccounts", namespace, name).ok_or_else(|| account_not_found(name))?;
        if account.meta.is_deleting() {
            return Err(format!("ServiceAccount {namespace}/{name} has been deleted"));
        }
        let uid = claims[SECRET_ACCOUNT_UID].str();
        if account.meta.uid != uid {
            return Err(format!("ServiceAccount UID ({}) does not match claim ({uid})", account.meta.uid));
        }
        Ok(User { uid: uid.into(), ..User::service_account(namespace, name) })
    }
}

fn account_not_found(name: &str) -> String {
    Status::not_found(GroupName { group: "", name: "serviceaccounts" }, name).message
}

/// Checks that the object which a claim names is still the same one, and has not been on its way out for long.
fn check_bound(found: Option<&Object>, claim: &Value, what: &str, now: Time) -> Result<(), String> {
    let invalidated = || "service account token has been invalidated".to_owned();
    let meta = &found.ok_or_else(invalidated)?.meta;
    let uid = claim["uid"].str();
    if meta.uid != uid {
        return Err(format!("{what} UID ({}) does not match claim ({uid})", meta.uid));
    }
    if meta.deletion_timestamp.is_some_and(|deleted| deleted < now.plus_seconds(-LEEWAY_SECONDS)) {
        return Err(invalidated());
    }
    Ok(())
}
