//! The status of a ValidatingAdmissionPolicy: the faults that its expressions show against the types of the kinds that it
//! matches. They are warnings only, and change nothing about how the policy is enforced.

use std::{collections::BTreeSet, sync::Arc};

use muster_cel::{PolicyScope, Purpose};
use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster,
    object::{Change, Key, Object},
    plugins::POLICIES,
    registry::{Registry, Resource, ResourceShape},
};

/// Kubernetes checks a policy against no more kinds than this.
const MAX_KINDS: usize = 10;
/// This runs on the writer, so it stops once it has checked this much text of one policy.
const MAX_CHECKED_BYTES: usize = 100_000;

#[derive(Default)]
pub struct PolicyStatus {
    unchecked: BTreeSet<Key>,
}

impl Reactor for PolicyStatus {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        let generation = |state: &Option<Arc<Object>>| state.as_ref().map(|it| it.meta.generation);
        if change.table == POLICIES && generation(&change.new) != generation(&change.old) {
            self.unchecked.insert(change.key.clone());
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        while let Some(key) = self.unchecked.pop_first() {
            let Some(stored) = cluster.objects.at(POLICIES, &key) else { continue };
            let Some(mut policy) = stored.value_or_log() else { continue };
            let mut status = policy.unset("status");
            if status["observedGeneration"].int() < stored.meta.generation {
                status.set("observedGeneration", stored.meta.generation);
                status.set("typeChecking", json!({"expressionWarnings": warnings(&policy["spec"], &cluster.registry)}));
                owed.push(FollowUp::status(POLICIES, stored, &status));
            }
        }
        owed
    }
}

fn warnings(spec: &Value, registry: &Registry) -> Vec<Value> {
    let kinds: Vec<_> = matched_kinds(spec, registry).into_iter().map(|it| (it, ResourceShape::of(it))).collect();
    let param_kind = registry.of_kind(spec["paramKind"]["apiVersion"].str(), spec["paramKind"]["kind"].str());
    let params = param_kind.ok().map(|resource| ResourceShape::of(resource));

    let mut bytes_left = MAX_CHECKED_BYTES;
    let mut can_afford = |source: &str| {
        bytes_left = bytes_left.saturating_sub(source.len());
        bytes_left > 0
    };
    let mut scope = PolicyScope::new(params.is_some());
    for variable in spec["variables"].items().iter().filter(|variable| can_afford(variable["expression"].str())) {
        scope.add_variable(variable["name"].str(), variable["expression"].str());
    }

    let mut warnings = Vec::new();
    for (index, validation) in spec["validations"].items().iter().enumerate() {
        for field in ["expression", "messageExpression"] {
            let Some(source) = validation[field].as_str() else { continue };
            let mut faults = Vec::new();
            for (Resource { api, .. }, object) in kinds.iter().filter(|_| can_afford(source)) {
                // Any type of result will do here, as it does for a variable.
                if let Some(fault) =
                    scope.type_error(Purpose::Variable, source, object, params.as_ref().unwrap_or(object))
                {
                    let fault = fault.trim_start_matches("compilation failed: ");
                    faults.push(format!("{}/{}, Kind={}: {fault}\n", api.group, api.version, api.kind));
                }
            }
            if !faults.is_empty() {
                warnings.push(
                    json!({"fieldRef": format!("spec.validations[{index}].{field}"), "warning": faults.join("\n")}),
                );
            }
        }
    }
    warnings
}

/// The kinds that the policy's rules name without a wildcard.
fn matched_kinds<'a>(spec: &Value, registry: &'a Registry) -> Vec<&'a Resource> {
    let is_named = |resource: &&Resource| {
        let api = &resource.api;
        spec["matchConstraints"]["resourceRules"].items().iter().any(|rule| {
            let wanted = [("apiGroups", &api.group), ("apiVersions", &api.version), ("resources", &api.plural)];
            wanted.into_iter().all(|(list, name)| rule[list].items().iter().any(|entry| entry.str() == name))
        })
    };
    let mut kinds: Vec<_> = registry.all().iter().map(Arc::as_ref).filter(is_named).collect();
    kinds.sort_by_key(|resource| (&resource.api.group, &resource.api.version, &resource.api.kind));
    kinds.truncate(MAX_KINDS);
    kinds
}
