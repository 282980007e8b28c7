//! TokenRequest, which is behind `kubectl create token`.

use fastrand::Rng;
use muster_model::{
    GroupName, Json, Meta, Reason, Status, Time,
    field::{Errors, Path},
    names, quote,
};
use muster_rbac::User;
use serde_json::{Value, json};

use super::{Question, Signing, tokens::PRIVATE_CLAIM};
use crate::{Published, object::Object, objects::Objects};

const KIND: GroupName = GroupName { group: "authentication.k8s.io", name: "TokenRequest" };
const DEFAULT_SECONDS: i64 = 3600;
const LEAST_SECONDS: i64 = 600;
const MOST_SECONDS: i64 = 1 << 32;
/// What a Pod's token volume asks for. Such a token lasts a year all the same, for clients that never read it again.
const VOLUME_SECONDS: i64 = 3607;
const EXTENDED_SECONDS: i64 = 365 * 24 * 3600;

pub fn set_defaults(question: &mut Question) {
    question.object.field("spec").set_default("expirationSeconds", DEFAULT_SECONDS);
    question.object.field("metadata").set_default("namespace", question.namespace.as_str());
}

/// Validates a request, and fills in what follows from its account and the cluster.
pub fn prepare(question: &mut Question, objects: &Objects, signing: &Signing, now: Time) -> Result<(), Status> {
    // A webhook may have taken a default out.
    set_defaults(question);
    let account = &existing(objects, "serviceaccounts", &question.namespace, &question.name)?.meta;
    let request = &mut question.object;
    validate(request, account)?;
    if request["spec"]["audiences"].items().is_empty() {
        request.field("spec").set("audiences", signing.audiences());
    }
    let metadata = request.field("metadata");
    metadata.set("name", account.name.as_str());
    metadata.set("uid", account.uid.as_str());
    metadata.set("creationTimestamp", now);
    request.set("status", json!({"token": "", "expirationTimestamp": null}));
    Ok(())
}

impl Published {
    /// The status of a request that has been prepared.
    pub(super) fn issue_token(&self, question: &Question, signing: &Signing, now: Time) -> Result<Value, Status> {
        let Question { namespace, name, object, .. } = question;
        let account = &existing(self.objects(), "serviceaccounts", namespace, name)?.meta;
        let spec = &object["spec"];
        let mut private = json!({"namespace": namespace, "serviceaccount": reference_to(account)});
        if spec["boundObjectRef"].is_set() {
            self.bind(&mut private, &spec["boundObjectRef"], account)?;
        }
        let expiry = now.plus_seconds(spec["expirationSeconds"].int());
        let is_for_the_api = spec["audiences"].items().iter().all(|it| signing.audiences().contains(&it.str()));
        let mut real_expiry = expiry;
        if spec["expirationSeconds"] == VOLUME_SECONDS && private["pod"].is_set() && is_for_the_api {
            private.set("warnafter", expiry.seconds());
            real_expiry = now.plus_seconds(EXTENDED_SECONDS);
        }
        let claims = json!({
            "aud": spec["audiences"],
            "exp": real_expiry.seconds(),
            "iat": now.seconds(),
            "iss": signing.issuers().first(),
            "jti": names::new_uid(&mut Rng::new()),
            PRIVATE_CLAIM: private,
            "nbf": now.seconds(),
            "sub": User::service_account(namespace, name).name,
        });
        let no_keys = || Status::new(Reason::ServiceUnavailable, "this store has no key to sign tokens with");
        let token = signing.keys.as_ref().ok_or_else(no_keys)?.sign_token(&claims).map_err(Status::internal)?;
        Ok(json!({"token": token, "expirationTimestamp": Value::from(expiry)}))
    }

    /// Adds the claim that ties a token to a Pod, a Secret or a Node.
    fn bind(&self, private: &mut Value, reference: &Value, account: &Meta) -> Result<(), Status> {
        let kind = reference["kind"].str();
        let api_version = reference["apiVersion"].str();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let (claim, table, namespace) = match (group, kind) {
            ("", "Pod") => ("pod", "pods", account.namespace.as_str()),
            ("", "Secret") => ("secret", "secrets", account.namespace.as_str()),
            ("", "Node") => ("node", "nodes", ""),
            _ => {
                return Err(Status::bad_request(format!(
                    "cannot bind token to object of type {group}/{version}, Kind={kind}"
                )));
            }
        };
        let bound = existing(self.objects(), table, namespace, reference["name"].str())?;
        if kind == "Pod" {
            let pod = bound.value()?;
            if pod["spec"]["serviceAccountName"] != account.name.as_str() {
                return Err(Status::bad_request(format!(
                    "cannot bind token for serviceaccount {} to pod running with different serviceaccount name.",
                    quote(&account.name)
                )));
            }
            if let Some(name) = pod["spec"]["nodeName"].as_str() {
                let node = self.objects().get("nodes", "", name);
                private.set("node", node.map_or_else(|| json!({"name": name}), |node| reference_to(&node.meta)));
            }
        }
        let uid = reference["uid"].str();
        if !uid.is_empty() && bound.meta.uid != uid {
            let why = format!(
                "the UID in the bound object reference ({uid}) does not match the UID in record. \
                 The object might have been deleted and then recreated"
            );
            return Err(Status::conflict(GroupName { group, name: kind }, &bound.meta.name, why));
        }
        private.set(claim, reference_to(&bound.meta));
        Ok(())
    }
}

fn existing<'a>(objects: &'a Objects, table: &str, namespace: &str, name: &str) -> Result<&'a Object, Status> {
    let found = objects.get(table, namespace, name);
    found.map(AsRef::as_ref).ok_or_else(|| Status::not_found(GroupName { group: "", name: table }, name))
}

fn reference_to(meta: &Meta) -> Value {
    json!({"name": meta.name, "uid": meta.uid})
}

fn validate(request: &Value, account: &Meta) -> Result<(), Status> {
    for (field, wanted) in [("name", &account.name), ("namespace", &account.namespace)] {
        let given = request["metadata"][field].str();
        if !given.is_empty() && given != wanted {
            let mut errors = Errors::default();
            let why = format!("must match the service account {field} if specified");
            errors.invalid(Path::new("metadata").child(field), given, &why);
            return Err(Status::invalid(KIND, &account.name, &errors));
        }
    }
    let uid = request["metadata"]["uid"].str();
    if !uid.is_empty() && uid != account.uid {
        let why = format!(
            "the UID in the token request ({uid}) does not match the UID of the service account ({})",
            account.uid
        );
        return Err(Status::conflict(KIND, &account.name, why));
    }
    let seconds = request["spec"]["expirationSeconds"].int();
    let why = match seconds {
        ..LEAST_SECONDS => "may not specify a duration less than 10 minutes",
        LEAST_SECONDS..=MOST_SECONDS => return Ok(()),
        _ => "may not specify a duration larger than 2^32 seconds",
    };
    let mut errors = Errors::default();
    errors.invalid(Path::new("spec.expirationSeconds"), seconds, why);
    Err(Status::invalid(KIND, "", &errors))
}
