//! Keeps the rules of each ClusterRole that has an `aggregationRule` equal to those of the roles that it selects.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Name, Time, selector::Selector};
use muster_proto::{PatchType, write::Request};
use muster_rbac::{CLUSTER_ROLES, RoleRef, Rule};
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::json;

use super::{FollowUp, Reactor, patch_request};
use crate::{
    Cluster,
    object::{Change, Object},
};

const FIELD_MANAGER: &str = "clusterrole-aggregation-controller";

#[derive(Default)]
pub struct RoleAggregation {
    /// The selectors of each aggregated role.
    aggregated: BTreeMap<Name, Vec<Selector>>,
    is_unchecked: bool,
}

impl Reactor for RoleAggregation {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table != CLUSTER_ROLES {
            return;
        }
        if let Some(old) = &change.old {
            self.aggregated.remove(&old.meta.name);
        }
        if let Some(new) = &change.new
            && let Some(selectors) = selectors_of(new)
        {
            self.aggregated.insert(new.meta.name.clone(), selectors);
            self.is_unchecked = true;
        }
        let is_selected = |role: &Object| self.aggregated.values().flatten().any(|it| it.matches(&role.meta.labels));
        self.is_unchecked |= change.old.iter().chain(&change.new).any(|role| is_selected(role));
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        if !std::mem::take(&mut self.is_unchecked) {
            return Vec::new();
        }
        let outdated = self.aggregated.keys().filter_map(|name| {
            let wanted = self.gather(name, cluster);
            let is_current = wanted.iter().copied().eq(rules_of(name, cluster));
            let role = cluster.objects.get(CLUSTER_ROLES, "", name)?;
            (!is_current).then(|| apply_rules(role, &wanted))
        });
        outdated.collect()
    }
}

impl RoleAggregation {
    /// The rules of the selected roles, by selector and then by name, each once.
    ///
    /// A selected role that is itself aggregated gives what it selects, and not the rules that it has now. So one round
    /// settles every role, even where roles select each other.
    fn gather<'a>(&self, name: &Name, cluster: &'a Cluster) -> Vec<&'a Rule> {
        let mut rules = Vec::new();
        let mut known_rules = FxHashSet::default();
        let mut visited = BTreeSet::new();
        let mut pending = vec![name.clone()];
        while let Some(name) = pending.pop() {
            if !visited.insert(name.clone()) {
                continue;
            }
            let Some(selectors) = self.aggregated.get(&name) else {
                rules.extend(rules_of(&name, cluster).iter().filter(|rule| known_rules.insert(*rule)));
                continue;
            };
            let first_selected = pending.len();
            for selector in selectors {
                let roles = cluster.objects.in_namespace(CLUSTER_ROLES, "");
                pending.extend(
                    roles.filter(|role| selector.matches(&role.meta.labels)).map(|role| role.meta.name.clone()),
                );
            }
            pending[first_selected..].reverse();
        }
        rules
    }
}

fn rules_of<'a>(name: &Name, cluster: &'a Cluster) -> &'a [Rule] {
    let role = cluster.policy.role("", &RoleRef { kind: "ClusterRole".into(), name: name.clone() });
    role.map_or(&[], |role| &role.rules)
}

fn selectors_of(role: &Object) -> Option<Vec<Selector>> {
    // Few roles have the field, and the rest need not be parsed.
    memchr::memmem::find(&role.json.bytes(), b"\"aggregationRule\"")?;
    Vec::deserialize(&role.value_or_log()?["aggregationRule"]["clusterRoleSelectors"]).ok()
}

/// The rules are applied, as in Kubernetes, so that a chart that applies its own meets a conflict.
fn apply_rules(role: &Object, rules: &[&Rule]) -> FollowUp {
    let mut config = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": role.meta.name}});
    if !rules.is_empty() {
        config["rules"] = json!(rules);
    }
    let mut request = patch_request(CLUSTER_ROLES, role, "", PatchType::Apply, &config);
    if let Request::Patch(patch) = &mut request {
        patch.force = true;
    }
    FollowUp::Write(request.into()).managed_by(FIELD_MANAGER).by_controller("clusterrole-aggregation-controller")
}
