//! Whether a webhook wants to be asked about a write: its rules, its selectors and its match conditions.
//!
//! Admission policies have the same rules and selectors, and use the free functions here.

use std::sync::Arc;

use muster_cel::AdmissionInput;
use muster_model::{Json, Labels, Name, Status, selector::Selector};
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
        resource_named_by(self.rules.iter(), &self.match_policy, request)
    }

    /// Whether it may be asked, as far as can be told without the object.
    pub fn may_handle(&self, request: &Admission) -> bool {
        let is_namespace = request.resource.table == "namespaces";
        self.resource_for(request).is_some()
            && (is_namespace || selects_namespace(&self.namespace_selector, request, &Value::Null, None))
    }

    /// The review to send, if the webhook is to be asked.
    pub fn review<'a>(
        &'a self,
        request: &'a Admission,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<Option<Review<'a>>, Halt> {
        let Some(resource) = self.resource_for(request) else { return Ok(None) };
        if !selects_namespace(&self.namespace_selector, request, object, old)
            || !selects_object(&self.object_selector, object, old)
        {
            return Ok(None);
        }
        let review = Review::new(self, request, resource, object, old)?;
        Ok(self.meets_conditions(request, &review)?.then_some(review))
    }

    fn meets_conditions(&self, request: &Admission, review: &Review) -> Result<bool, Halt> {
        if self.conditions.is_empty() {
            return Ok(true);
        }
        let what = format!("the match conditions of {} in {}", self.name, self.configuration.1);
        let verdict = request.calls.compute(&what, &review.request, || {
            let conditions = self.conditions.clone();
            let input = input_of(request, &review.request);
            move || muster_cel::all_match(&conditions, &input)
        })?;
        match verdict {
            Ok(is_met) => Ok(is_met),
            Err(_) if self.fails_open() => Ok(false),
            Err(why) => Err(self.blame(Status::forbidden(request.resource.name(), &request.name, why), false).into()),
        }
    }
}

/// What expressions are given of an AdmissionRequest.
pub fn input_of(admission: &Admission, request: &Value) -> AdmissionInput {
    let mut attributes = request.clone();
    AdmissionInput {
        object: attributes.unset("object"),
        old_object: attributes.unset("oldObject"),
        request: attributes,
        authorizer: admission.authorizer(),
    }
}

/// The request's own version of the resource if a rule names that, or else an equivalent one.
pub fn resource_named_by<'a, 'r>(
    rules: impl Iterator<Item = &'r Rule> + Clone,
    match_policy: &str,
    request: &Admission<'a>,
) -> Option<&'a Arc<Resource>> {
    let own = &request.attributes.resource;
    if rules.clone().any(|rule| rule.matches(request, own)) {
        return Some(own);
    }
    if match_policy != "Equivalent" {
        return None;
    }
    let has_subresource = |resource: &Resource| {
        request.subresource == Subresource::None || resource.has_subresource(request.subresource.as_str())
    };
    // Few rules even name the resource and the operation, so that is looked at before the registry is searched.
    let may_match =
        |rule: &&Rule| rule.names_resource(request, own) && lists(&rule.operations, request.operation.as_str());
    rules.filter(may_match).find_map(|rule| {
        let mut equivalents = request.cluster.registry.equivalents(own);
        equivalents.find(|other| has_subresource(other) && rule.matches(request, other))
    })
}

pub fn selects_namespace(selector: &Selector, request: &Admission, object: &Value, old: Option<&Value>) -> bool {
    if request.resource.table == "namespaces" {
        let is_written = request.operation != Operation::Delete && request.subresource == Subresource::None;
        return selector.matches(&labels_of(if is_written { object } else { old.unwrap_or(object) }));
    }
    let namespace = request.cluster.objects.get("namespaces", "", &request.namespace);
    namespace.is_none_or(|namespace| selector.matches(&namespace.meta.labels))
}

pub fn selects_object(selector: &Selector, object: &Value, old: Option<&Value>) -> bool {
    let is_selected = |state: &Value| state.is_set() && selector.matches(&labels_of(state));
    is_selected(object) || old.is_some_and(is_selected)
}

impl Rule {
    /// The resources that it names, without their subresources.
    pub fn plurals(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().filter_map(|entry| entry.split('/').next())
    }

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
