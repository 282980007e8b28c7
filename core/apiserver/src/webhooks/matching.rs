//! Whether a webhook wants to be asked about a write: its rules, its selectors and its match conditions.

use std::sync::Arc;

use muster_cel::AdmissionInput;
use muster_model::{Json, Labels, Name, Status};
use serde::Deserialize;
use serde_json::Value;

use super::{
    configuration::{Rule, Webhook},
    review::Review,
};
use crate::{
    Halt, Subresource,
    plugins::{Admission, Operation},
    registry::Resource,
};

/// No webhook is asked about these, so that a broken one can always be mended.
const EXEMPT_GROUP: &str = "admissionregistration.k8s.io";

impl Webhook {
    /// The version of the resource that one of its rules names. It is the request's own, or else an equivalent one.
    pub fn resource_for<'a>(&self, request: &Admission<'a>) -> Option<&'a Arc<Resource>> {
        let own = &request.attributes.resource;
        if request.caller.is_the_store() || own.api.group == EXEMPT_GROUP {
            return None;
        }
        if self.rules.iter().any(|rule| rule.matches(request, own)) {
            return Some(own);
        }
        if self.match_policy != "Equivalent" {
            return None;
        }
        let has_subresource = |resource: &Resource| {
            request.subresource == Subresource::None || resource.has_subresource(request.subresource.as_str())
        };
        // Few rules even name the resource, so that is looked at before the registry is searched.
        self.rules.iter().filter(|rule| rule.names_resource(request, own)).find_map(|rule| {
            let mut equivalents = request.cluster.registry.equivalents(own);
            equivalents.find(|other| has_subresource(other) && rule.matches(request, other))
        })
    }

    /// Whether it may be asked, as far as can be told without the object.
    pub fn may_handle(&self, request: &Admission) -> bool {
        let is_namespace = request.resource.table == "namespaces";
        self.resource_for(request).is_some() && (is_namespace || self.selects_namespace(request, &Value::Null, None))
    }

    /// The review to send, if the webhook is to be asked.
    pub fn review<'a>(
        &'a self,
        request: &'a Admission,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<Option<Review<'a>>, Halt> {
        let Some(resource) = self.resource_for(request) else { return Ok(None) };
        if !self.selects_namespace(request, object, old) || !self.selects_object(object, old) {
            return Ok(None);
        }
        let review = Review::new(self, request, resource, object, old)?;
        Ok(self.meets_conditions(request, &review)?.then_some(review))
    }

    fn selects_namespace(&self, request: &Admission, object: &Value, old: Option<&Value>) -> bool {
        if request.resource.table == "namespaces" {
            let is_written = request.operation != Operation::Delete && request.subresource == Subresource::None;
            return self.namespace_selector.matches(&labels_of(if is_written {
                object
            } else {
                old.unwrap_or(object)
            }));
        }
        let namespace = request.cluster.objects.get("namespaces", "", &request.namespace);
        namespace.is_none_or(|namespace| self.namespace_selector.matches(&namespace.meta.labels))
    }

    fn selects_object(&self, object: &Value, old: Option<&Value>) -> bool {
        let is_selected = |state: &Value| state.is_set() && self.object_selector.matches(&labels_of(state));
        is_selected(object) || old.is_some_and(is_selected)
    }

    fn meets_conditions(&self, request: &Admission, review: &Review) -> Result<bool, Halt> {
        if self.conditions.is_empty() {
            return Ok(true);
        }
        let what = format!("the match conditions of {} in {}", self.name, self.configuration.1);
        let verdict = request.calls.compute(&what, &review.request, || {
            let conditions = self.conditions.clone();
            let mut attributes = review.request.clone();
            let input = AdmissionInput {
                object: attributes.unset("object"),
                old_object: attributes.unset("oldObject"),
                request: attributes,
                authorizer: request.authorizer(),
            };
            move || muster_cel::all_match(&conditions, &input)
        })?;
        match verdict {
            Ok(is_met) => Ok(is_met),
            Err(_) if self.fails_open() => Ok(false),
            Err(why) => Err(self.blame(Status::forbidden(request.resource.name(), &request.name, why), false).into()),
        }
    }
}

impl Rule {
    fn matches(&self, request: &Admission, resource: &Resource) -> bool {
        let scope = if resource.api.namespaced { "Namespaced" } else { "Cluster" };
        self.names_resource(request, resource)
            && lists(&self.operations, request.operation.as_str())
            && lists(&self.api_groups, &resource.api.group)
            && lists(&self.api_versions, &resource.api.version)
            && (self.scope == "*" || self.scope == scope)
    }

    /// `*` stands for every resource but no subresource, and `pods/*` for Pods with all of theirs.
    fn names_resource(&self, request: &Admission, resource: &Resource) -> bool {
        self.resources.iter().any(|entry| {
            let (plural, subresource) = entry.split_once('/').unwrap_or((entry, ""));
            (plural == "*" || plural == resource.api.plural)
                && (subresource == "*" || subresource == request.subresource.as_str())
        })
    }
}

fn lists(entries: &[Name], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == "*" || entry == wanted)
}

fn labels_of(object: &Value) -> Labels {
    Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_default()
}
