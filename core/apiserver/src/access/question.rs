//! The requests that are never stored: the reviews, TokenRequest, and the options of an exec, attach, port-forward or proxy.
//!
//! A reader authorizes and answers them. In between, if a webhook or a policy may have a say, the question goes through
//! the writer's queue as a write that changes nothing.

use std::sync::Arc;

use muster_kinds::{Column, Rules};
use muster_model::{
    Json, Status, Time,
    field::Errors,
    quote,
    schema::{Type, conform, table},
};
use muster_proto::{CreateRequest, Encoding, ReviewRequest, from_struct, write::Request};
use muster_rbac::{Action, Policy, User};
use serde_json::Value;

use super::{Signing, access_review, token_request};
use crate::{
    Published, Subresource,
    objects::Objects,
    plugins::has_webhooks_or_policies,
    registry::{Registry, Resource},
    request::parse_body,
};

const AUTHENTICATION: &str = "authentication.k8s.io";
pub(super) const AUTHORIZATION: &str = "authorization.k8s.io";
/// The groups of the reviews.
pub(crate) const REVIEW_GROUPS: [&str; 2] = [AUTHENTICATION, AUTHORIZATION];

/// A kind of question, and the resource that it is put to.
pub(crate) struct Topic {
    pub kind: &'static str,
    group: &'static str,
    resource: &'static str,
    pub subresource: Subresource,
}

static TOPICS: [Topic; 13] = [
    Topic::review("TokenReview", AUTHENTICATION, "tokenreviews"),
    Topic::review("SelfSubjectReview", AUTHENTICATION, "selfsubjectreviews"),
    Topic::review("SubjectAccessReview", AUTHORIZATION, "subjectaccessreviews"),
    Topic::review("SelfSubjectAccessReview", AUTHORIZATION, "selfsubjectaccessreviews"),
    Topic::review("SelfSubjectRulesReview", AUTHORIZATION, "selfsubjectrulesreviews"),
    Topic::review("LocalSubjectAccessReview", AUTHORIZATION, "localsubjectaccessreviews"),
    Topic::about("TokenRequest", "serviceaccounts", Subresource::Token),
    Topic::about("PodExecOptions", "pods", Subresource::Exec),
    Topic::about("PodAttachOptions", "pods", Subresource::Attach),
    Topic::about("PodPortForwardOptions", "pods", Subresource::PortForward),
    Topic::about("PodProxyOptions", "pods", Subresource::PodProxy),
    Topic::about("ServiceProxyOptions", "services", Subresource::ServiceProxy),
    Topic::about("NodeProxyOptions", "nodes", Subresource::NodeProxy),
];

impl Topic {
    const fn review(kind: &'static str, group: &'static str, resource: &'static str) -> Self {
        Self { kind, group, resource, subresource: Subresource::None }
    }

    const fn about(kind: &'static str, resource: &'static str, subresource: Subresource) -> Self {
        Self { kind, group: "", resource, subresource }
    }

    pub fn of_kind(kind: &str) -> Result<&'static Self, Status> {
        let unknown = || Status::bad_request(format!("{} is not a kind of review", quote(kind)));
        TOPICS.iter().find(|topic| topic.kind == kind).ok_or_else(unknown)
    }

    /// The resource as admission sees it.
    pub fn resource_in(&self, registry: &Registry) -> Result<Arc<Resource>, Status> {
        if self.subresource != Subresource::None {
            return registry.named(self.resource).cloned();
        }
        let entry = table().resources.iter().find(|entry| entry.group == self.group && entry.plural == self.resource);
        entry.and_then(|entry| Resource::with_rules(entry, &NeverStored)).map(Arc::new).ok_or_else(not_in_the_table)
    }

    fn api_version(&self) -> String {
        self.subresource.own_kind().map_or_else(|| format!("{}/v1", self.group), |(version, _)| version.to_owned())
    }

    /// The options of a connection have none, since they come in a URL.
    pub(super) fn message(&self) -> Option<&'static Type> {
        table().kind(&self.api_version(), self.kind)
    }

    fn is_namespaced(&self) -> bool {
        match self.subresource {
            Subresource::None => self.kind == "LocalSubjectAccessReview",
            other => other != Subresource::NodeProxy,
        }
    }
}

fn not_in_the_table() -> Status {
    Status::internal("the field table lacks a review")
}

/// The rules of a review as a kind. [`Question::check`] has those that matter.
struct NeverStored;

impl Rules for NeverStored {
    fn validate(&self, _: &Value, _: Option<&Value>, _: &mut Errors) {}

    fn columns(&self) -> &'static [Column] {
        &[]
    }

    fn cells(&self, _: &Value, _: Time) -> Vec<Value> {
        Vec::new()
    }
}

/// A question that its user may ask.
pub struct Question {
    pub(crate) topic: &'static Topic,
    /// Empty unless the resource is namespaced.
    pub(crate) namespace: String,
    /// The object that the question is about, if it is put to a subresource.
    pub(crate) name: String,
    pub(crate) object: Value,
}

impl Published {
    /// Reads a question, and checks that the user may ask it.
    pub fn question(&self, request: &ReviewRequest, user: &User) -> Result<Question, Status> {
        let object = parse_body(&request.json, request.object.clone().map(from_struct))?.value;
        let given_or = |given: &str, own: &Value| String::from(if given.is_empty() { own.str() } else { given });
        let topic = Topic::of_kind(&given_or(&request.kind, &object["kind"]))?;
        let mut question = Question { topic, namespace: String::new(), name: String::new(), object };
        let metadata = &question.object["metadata"];
        if topic.subresource != Subresource::None {
            question.name = given_or(&request.name, &metadata["name"]);
        }
        if topic.is_namespaced() {
            let named = given_or(&request.namespace, &metadata["namespace"]);
            question.namespace = if named.is_empty() { "default".into() } else { named };
        }
        question.authorize(user, self.policy())?;
        question.decode()?;
        Ok(question)
    }

    /// The write that takes a question through admission, if anything there may have a say. Its caller must have
    /// [`only_asks`](crate::Caller::only_asks), and its reply is for [`Question::admitted_as`].
    pub fn admission_of(&self, question: &Question) -> Option<Request> {
        // No token is made in a namespace that is being deleted.
        let needs_namespace = question.topic.subresource == Subresource::Token;
        (needs_namespace || has_webhooks_or_policies(self.objects())).then(|| {
            Request::Create(CreateRequest {
                resource: question.topic.kind.into(),
                namespace: question.namespace.clone(),
                name: question.name.clone(),
                json: question.object.to_string().into(),
                encoding: Encoding::Bytes.into(),
                ..CreateRequest::default()
            })
        })
    }
}

impl Question {
    /// Takes on what mutating webhooks have made of the question.
    pub fn admitted_as(&mut self, json: &[u8]) -> Result<(), Status> {
        self.object = serde_json::from_slice(json).map_err(Status::internal)?;
        Ok(())
    }

    fn authorize(&self, user: &User, policy: &Policy) -> Result<(), Status> {
        let Topic { group, resource, subresource, .. } = self.topic;
        let action = Action {
            subresource: subresource.as_str(),
            namespace: &self.namespace,
            name: &self.name,
            ..Action::on("create", group, resource)
        };
        // A connection's verb is that of its HTTP method, which only the gateway knows and has checked.
        let may = |verb| policy.allows(user, &Action { verb, ..action });
        if subresource.is_connection() && ["get", "update", "patch", "delete"].into_iter().any(may) {
            return Ok(());
        }
        policy.authorize(user, &action)
    }

    /// Gives the object its types and defaults.
    fn decode(&mut self) -> Result<(), Status> {
        let kind = self.topic.kind;
        let unusable =
            |why: String| Status::bad_request(format!("{kind} in version \"v1\" cannot be handled as a {kind}: {why}"));
        if let Some(message) = self.topic.message() {
            conform(&mut self.object, message).map_err(|why| unusable(why.message))?;
        }
        if self.object["kind"].is_set() && self.object["kind"] != kind {
            return Err(unusable(format!("its kind is {}", self.object["kind"])));
        }
        self.object.set("kind", kind);
        self.object.set("apiVersion", self.topic.api_version());
        match self.topic.subresource {
            Subresource::Token => token_request::set_defaults(self),
            Subresource::None if self.topic.is_namespaced() => {
                self.object.field("metadata").set_default("namespace", self.namespace.as_str());
            }
            Subresource::None => drop(self.object.field("metadata").unset("namespace")),
            _ => {}
        }
        Ok(())
    }

    /// The kind's own preparation and validation, which come between mutating and validating admission.
    pub(crate) fn check(&mut self, objects: &Objects, signing: &Signing, now: Time) -> Result<(), Status> {
        let lacks = |field: &str| self.object["spec"][field].str().is_empty();
        match self.topic.kind {
            "TokenRequest" => token_request::prepare(self, objects, signing, now),
            "TokenReview" if lacks("token") => {
                Err(Status::bad_request("token is required for TokenReview in authentication"))
            }
            "SelfSubjectRulesReview" if lacks("namespace") => Err(Status::bad_request("no namespace on request")),
            "SubjectAccessReview" | "SelfSubjectAccessReview" | "LocalSubjectAccessReview" => {
                access_review::validate(&self.object, &self.namespace)
            }
            _ => Ok(()),
        }
    }
}
