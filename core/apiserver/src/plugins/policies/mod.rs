//! ValidatingAdmissionPolicies: rules in CEL, put to work by bindings.
//!
//! The writer only finds the bindings that match a write, and their parameters. If there are any, the write is parked
//! while one computation runs all their expressions, so a costly policy holds up nobody else. Policies are indexed by the
//! resources that they name, so those about other resources cost a write nothing.

mod matching;
mod params;
mod policy;
mod verdict;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use muster_model::{Json, Name};
use policy::{Binding, Policy};
use rustc_hash::FxHashMap;
use serde_json::Value;
use verdict::{Case, Cases};

use super::{Admission, Plugin, Reads};
use crate::{
    Cluster, Halt,
    access::REVIEW_GROUPS,
    object::Change,
    registry::Resource,
    webhooks::{self, Rule},
};

pub const POLICIES: &str = "validatingadmissionpolicies.admissionregistration.k8s.io";
pub const BINDINGS: &str = "validatingadmissionpolicybindings.admissionregistration.k8s.io";
/// All that decides which bindings match a write.
const TABLES: [&str; 3] = [POLICIES, BINDINGS, "namespaces"];

#[derive(Default)]
pub struct AdmissionPolicies {
    policies: BTreeMap<Name, Arc<Policy>>,
    /// By the name of their policy, which need not exist, and then by their own.
    bindings: BTreeMap<Name, BTreeMap<Name, Arc<Binding>>>,
    /// The policies whose rules name each resource, or `*`.
    by_resource: FxHashMap<Name, BTreeMap<Name, Arc<Policy>>>,
}

/// A binding that matches a write, as far as can be told without the object.
struct Candidate<'a> {
    policy: &'a Arc<Policy>,
    binding: &'a Arc<Binding>,
    /// The version that the policy's rule names.
    resource: &'a Arc<Resource>,
}

impl AdmissionPolicies {
    /// `name` is the object's, if that is known.
    fn candidates<'a>(&'a self, request: &'a Admission, name: Option<&'a str>) -> impl Iterator<Item = Candidate<'a>> {
        let named = self.by_resource.get(request.resource.api.plural.as_str());
        let wildcard = self.by_resource.get("*");
        let namespace =
            named.or(wildcard).and_then(|_| request.cluster.objects.get("namespaces", "", &request.namespace));
        let namespace = namespace.map(|namespace| &namespace.meta.labels);
        let only_wildcard =
            wildcard.into_iter().flatten().filter(move |(name, _)| named.is_none_or(|it| !it.contains_key(*name)));

        let policies = named.into_iter().flatten().chain(only_wildcard).map(|(_, policy)| policy);
        let matching = policies
            .filter_map(move |policy| Some((policy, policy.match_constraints.resource_for(request, name, namespace)?)));
        matching.flat_map(move |(policy, resource)| {
            let bindings = self.bindings.get(&policy.name).into_iter().flat_map(BTreeMap::values);
            bindings
                .filter(move |binding| binding.match_resources.resource_for(request, name, namespace).is_some())
                .map(move |binding| Candidate { policy, binding, resource })
        })
    }

    fn observe_policy(&mut self, change: &Change) {
        if let Some(old) = change.old.as_ref().and_then(|old| self.policies.remove(&old.meta.name)) {
            for resource in resources_named_by(&old) {
                if let Some(policies) = self.by_resource.get_mut(resource) {
                    policies.remove(&old.name);
                }
            }
            self.by_resource.retain(|_, policies| !policies.is_empty());
        }
        if let Some(new) = change.new.as_deref().and_then(Policy::read).map(Arc::new) {
            for resource in resources_named_by(&new) {
                self.by_resource.entry(resource.into()).or_default().insert(new.name.clone(), new.clone());
            }
            self.policies.insert(new.name.clone(), new);
        }
    }

    fn observe_binding(&mut self, change: &Change) {
        if let Some(old) = &change.old {
            self.bindings.retain(|_, bindings| {
                bindings.remove(&old.meta.name);
                !bindings.is_empty()
            });
        }
        if let Some(new) = change.new.as_deref().and_then(Binding::read) {
            self.bindings.entry(new.policy_name.clone()).or_default().insert(new.name.clone(), Arc::new(new));
        }
    }
}

fn resources_named_by(policy: &Policy) -> BTreeSet<&str> {
    policy.match_constraints.resource_rules.iter().flat_map(Rule::plurals).collect()
}

impl Plugin for AdmissionPolicies {
    fn name(&self) -> &'static str {
        "ValidatingAdmissionPolicy"
    }

    /// No policy has a say over policies and bindings, so that a broken one can always be mended, or over reviews.
    fn handles(&self, request: &Admission) -> bool {
        !self.bindings.is_empty()
            && !request.caller.is_the_store()
            && ![POLICIES, BINDINGS].contains(&request.resource.table.as_str())
            && !REVIEW_GROUPS.contains(&request.resource.api.group.as_str())
            && self.candidates(request, None).next().is_some()
    }

    /// That holds for a Pod that no binding selects. One that is selected is marked as a case of its own.
    fn reads(&self) -> Reads {
        Reads::Tables(&TABLES)
    }

    fn validate(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let name = if request.name.is_empty() { object["metadata"]["name"].str() } else { &request.name };
        let mut cases = Cases::new(request);
        for Candidate { policy, binding, resource } in self.candidates(request, Some(name)) {
            let scopes = [&policy.match_constraints, &binding.match_resources];
            if !scopes.iter().all(|scope| scope.selects(request, object, old)) {
                continue;
            }
            request.calls.mark_as_particular();
            let params = params::collect(request, policy, binding)?;
            let case = Case { policy: policy.clone(), binding: binding.clone(), params };
            cases.add(case, &resource.api_version, || webhooks::request_for(request, resource, object, old))?;
        }
        let verdict = cases.judge(request)?;
        verdict.warnings.into_iter().for_each(|warning| request.warn(warning));
        match verdict.denial {
            Some(denial) => Err(denial.into_status(request, object).into()),
            None => Ok(()),
        }
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        match change.table.as_str() {
            POLICIES => self.observe_policy(change),
            BINDINGS => self.observe_binding(change),
            _ => {}
        }
    }
}
