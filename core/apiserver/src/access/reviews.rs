//! The objects that are asked as questions and never stored: those behind `kubectl auth` and `kubectl create token`.

use muster_model::{
    GroupName, Json, Status, Time,
    field::{Errors, Path},
    quote,
    schema::{conform, encode, table},
};
use muster_proto::{ObjectResponse, ReviewRequest, from_struct};
use muster_rbac::{Action, User};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Signing;
use crate::{Published, reads::carry, request::parse_body};

const AUTHENTICATION: &str = "authentication.k8s.io";
const AUTHORIZATION: &str = "authorization.k8s.io";

impl Published {
    /// `is_admin_token` says whether some text is the cluster's own token, which the rules never hold.
    pub fn review(
        &self,
        request: &ReviewRequest,
        user: &User,
        signing: &Signing,
        is_admin_token: impl Fn(&str) -> bool,
        now: Time,
    ) -> Result<ObjectResponse, Status> {
        let mut review = parse_body(&request.json, request.object.clone().map(from_struct))?.value;
        let given_or = |given: &str, own: &Value| String::from(if given.is_empty() { own.str() } else { given });
        let kind = given_or(&request.kind, &review["kind"]);
        let name = given_or(&request.name, &review["metadata"]["name"]);
        let mut namespace = given_or(&request.namespace, &review["metadata"]["namespace"]);
        if namespace.is_empty() {
            namespace.push_str("default");
        }
        let (group, action) = action_for(&kind, &namespace, &name)?;
        self.policy().authorize(user, &action)?;

        let api_version = format!("{group}/v1");
        let of = table().kind(&api_version, &kind).ok_or_else(|| Status::internal("the field table lacks a review"))?;
        let unusable =
            |why: String| Status::bad_request(format!("{kind} in version \"v1\" cannot be handled as a {kind}: {why}"));
        conform(&mut review, of).map_err(|why| unusable(why.message))?;
        if review["kind"].is_set() && review["kind"] != kind {
            return Err(unusable(format!("its kind is {}", review["kind"])));
        }
        review.set("kind", kind.as_str());
        review.set("apiVersion", api_version);

        let status = match kind.as_str() {
            "TokenRequest" => {
                self.issue_token(&mut review, &namespace, &name, signing, now)?;
                review.unset("status")
            }
            "TokenReview" => self.review_token(&review["spec"], signing, is_admin_token, now)?,
            "SelfSubjectReview" => {
                review.set("metadata", json!({"creationTimestamp": Value::from(now)}));
                json!({"userInfo": user})
            }
            "SelfSubjectRulesReview" => self.review_rules(user, review["spec"]["namespace"].str())?,
            _ => self.review_access(&mut review, user, &namespace)?,
        };
        review.set("status", status);
        let mut text = Vec::new();
        encode(&review, of, &mut text);
        let (object, json) = carry(text.into(), request.encoding())?;
        Ok(ObjectResponse { object, json, ..ObjectResponse::default() })
    }

    fn review_token(
        &self,
        spec: &Value,
        signing: &Signing,
        is_admin_token: impl Fn(&str) -> bool,
        now: Time,
    ) -> Result<Value, Status> {
        let token = spec["token"].str();
        if token.is_empty() {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        let own = signing.audiences();
        let asked: Vec<_> = spec["audiences"].items().iter().map(Json::str).collect();
        let wanted = if asked.is_empty() { &own } else { &asked };
        let shared: Vec<_> = wanted.iter().copied().filter(|audience| own.contains(audience)).collect();
        let found = match signing.verify(token) {
            Some(signed) => self
                .authenticate_for(&signed, wanted, signing, now)
                .map_err(|why| format!("[invalid bearer token, {why}]")),
            None if is_admin_token(token) && !shared.is_empty() => Ok((User::admin(), shared)),
            None => Err("invalid bearer token".to_owned()),
        };
        Ok(match found {
            Ok((user, audiences)) => json!({"authenticated": true, "user": user, "audiences": audiences}),
            Err(error) => json!({"user": {}, "error": error}),
        })
    }

    fn review_rules(&self, user: &User, namespace: &str) -> Result<Value, Status> {
        if namespace.is_empty() {
            return Err(Status::bad_request("no namespace on request"));
        }
        let rights = self.policy().rights(user, namespace);
        let on_resources: Vec<_> = rights.rules.iter().filter(|rule| !rule.resources.is_empty()).collect();
        let on_paths: Vec<_> = rights.rules.iter().filter(|rule| !rule.non_resource_urls.is_empty()).collect();
        let mut status = json!({"resourceRules": on_resources, "nonResourceRules": on_paths, "incomplete": false});
        status.set("evaluationError", rights.error());
        Ok(status)
    }

    /// Answers a SubjectAccessReview, or its local form or its form for oneself.
    fn review_access(&self, review: &mut Value, asker: &User, namespace: &str) -> Result<Value, Status> {
        if review["kind"] == "LocalSubjectAccessReview" {
            review.field("metadata").set_default("namespace", namespace);
            if review["metadata"]["namespace"] != namespace {
                let message = "the namespace of the provided object does not match the namespace sent on the request";
                return Err(Status::bad_request(message));
            }
        } else {
            review.field("metadata").unset("namespace");
        }
        validate_access_review(review)?;
        let spec = &review["spec"];
        let user = match review["kind"].str() {
            "SelfSubjectAccessReview" => asker.clone(),
            _ => User { name: spec["user"].str().into(), ..User::deserialize(spec).unwrap_or_default() },
        };
        let asked = &spec["resourceAttributes"];
        let action = match &spec["nonResourceAttributes"] {
            Value::Null => Action {
                verb: asked["verb"].str(),
                group: asked["group"].str(),
                resource: asked["resource"].str(),
                subresource: asked["subresource"].str(),
                namespace: asked["namespace"].str(),
                name: asked["name"].str(),
                path: None,
            },
            asked => Action::on_path(asked["verb"].str(), asked["path"].str()),
        };
        let decision = self.policy().decide(&user, &action);
        let mut status = json!({"allowed": decision.is_allowed});
        if !decision.reason.is_empty() {
            status.set("reason", decision.reason);
        }
        Ok(status)
    }
}

/// The API group of a review, and the right that asking it needs.
fn action_for<'a>(kind: &str, namespace: &'a str, name: &'a str) -> Result<(&'static str, Action<'a>), Status> {
    let create = |group, resource| (group, Action::on("create", group, resource));
    Ok(match kind {
        "TokenRequest" => {
            let accounts = Action::on("create", "", "serviceaccounts");
            (AUTHENTICATION, Action { subresource: "token", namespace, name, ..accounts })
        }
        "TokenReview" => create(AUTHENTICATION, "tokenreviews"),
        "SelfSubjectReview" => create(AUTHENTICATION, "selfsubjectreviews"),
        "SubjectAccessReview" => create(AUTHORIZATION, "subjectaccessreviews"),
        "SelfSubjectAccessReview" => create(AUTHORIZATION, "selfsubjectaccessreviews"),
        "SelfSubjectRulesReview" => create(AUTHORIZATION, "selfsubjectrulesreviews"),
        "LocalSubjectAccessReview" => {
            (AUTHORIZATION, Action { namespace, ..Action::on("create", AUTHORIZATION, "localsubjectaccessreviews") })
        }
        other => return Err(Status::bad_request(format!("{} is not a kind of review", quote(other)))),
    })
}

fn validate_access_review(review: &Value) -> Result<(), Status> {
    let kind = review["kind"].str();
    let is_local = kind == "LocalSubjectAccessReview";
    let spec = &review["spec"];
    let on_resource = &spec["resourceAttributes"];
    let on_path = &spec["nonResourceAttributes"];
    let mut errors = Errors::default();
    let at = Path::new("spec");
    match (on_resource.is_set(), on_path.is_set()) {
        (true, true) => errors.invalid(
            at.child("nonResourceAttributes"),
            on_path,
            "cannot be specified in combination with resourceAttributes",
        ),
        (false, false) => errors.invalid(
            at.child("resourceAttributes"),
            Value::Null,
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        ),
        _ => {}
    }
    if kind != "SelfSubjectAccessReview" && !spec["user"].is_set() && !spec["groups"].is_set() {
        errors.invalid(at.child("user"), "", "at least one of user or group must be specified");
    }
    let metadata = &review["metadata"];
    let is_allowed = |field: &str| matches!(field, "namespace" | "managedFields" | "creationTimestamp");
    if metadata.entries().any(|(field, value)| value.is_set() && !is_allowed(field)) {
        let why = if is_local { "must be empty except for namespace" } else { "must be empty" };
        errors.invalid(Path::new("metadata"), metadata, why);
    }
    if is_local && on_resource.is_set() && on_resource["namespace"].str() != metadata["namespace"].str() {
        let at = Path::new("spec.resourceAttributes.namespace");
        errors.invalid(at, on_resource["namespace"].str(), "must match metadata.namespace");
    }
    if is_local && on_path.is_set() {
        errors.invalid(at.child("nonResourceAttributes"), on_path, "disallowed on this kind of request");
    }
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(GroupName { group: AUTHORIZATION, name: "" }, "", &errors))
}
