//! The answers to [questions](Question), such as those behind `kubectl auth` and `kubectl create token`.

use muster_model::{Json, Status, Time, schema::encode};
use muster_proto::{Encoding, ObjectResponse};
use muster_rbac::{Action, User};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Question, Signing};
use crate::{Published, reads::carry};

impl Published {
    /// `is_admin_token` says whether some text is the cluster's own token, which the rules never hold.
    pub fn answer(
        &self,
        mut question: Question,
        user: &User,
        signing: &Signing,
        is_admin_token: impl Fn(&str) -> bool,
        encoding: Encoding,
        now: Time,
    ) -> Result<ObjectResponse, Status> {
        // There is nothing to connect to, so that a connection was admitted is all the answer.
        let Some(message) = question.topic.message() else { return Ok(ObjectResponse::default()) };
        question.check(self.objects(), signing, now)?;
        let spec = &question.object["spec"];
        let status = match question.topic.kind {
            "TokenRequest" => self.issue_token(&question, signing, now)?,
            "TokenReview" => self.review_token(spec, signing, is_admin_token, now),
            "SelfSubjectReview" => {
                question.object.set("metadata", json!({"creationTimestamp": Value::from(now)}));
                json!({"userInfo": user})
            }
            "SelfSubjectRulesReview" => self.review_rules(user, spec["namespace"].str()),
            _ => self.review_access(&question.object, user),
        };
        question.object.set("status", status);
        let mut text = Vec::new();
        encode(&question.object, message, &mut text);
        let (object, json) = carry(text.into(), encoding)?;
        Ok(ObjectResponse { object, json, ..ObjectResponse::default() })
    }

    fn review_token(&self, spec: &Value, signing: &Signing, is_admin_token: impl Fn(&str) -> bool, now: Time) -> Value {
        let token = spec["token"].str();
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
        match found {
            Ok((user, audiences)) => json!({"authenticated": true, "user": user, "audiences": audiences}),
            Err(error) => json!({"user": {}, "error": error}),
        }
    }

    fn review_rules(&self, user: &User, namespace: &str) -> Value {
        let rights = self.policy().rights(user, namespace);
        let on_resources: Vec<_> = rights.rules.iter().filter(|rule| !rule.resources.is_empty()).collect();
        let on_paths: Vec<_> = rights.rules.iter().filter(|rule| !rule.non_resource_urls.is_empty()).collect();
        let mut status = json!({"resourceRules": on_resources, "nonResourceRules": on_paths, "incomplete": false});
        status.set("evaluationError", rights.error());
        status
    }

    /// Answers a SubjectAccessReview, or its local form or its form for oneself.
    fn review_access(&self, review: &Value, asker: &User) -> Value {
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
        status
    }
}
