//! What the operator asked for in all runs, held against what its account may do.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use muster_model::Json;
use muster_proto::Effect;
use muster_rbac::{Action, Policy, Rule, User};
use serde_json::{Value, json};

use super::Evidence;
use crate::{
    Check, Config,
    record::Request,
    run::{Rights, Run},
    trouble::{Difference, Symptom, Trouble},
};

/// One thing that RBAC must allow. A path that is no resource stands in `resource`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Need {
    namespace: String,
    group: String,
    resource: String,
    subresource: String,
    verb: String,
    name: String,
}

#[derive(Default)]
pub struct Permissions {
    needs: BTreeSet<Need>,
    /// The roles and bindings that the input gives, as the first run had them.
    policy: Option<Policy>,
    /// Each thing that is not allowed, with the first run that needed it.
    lacks: BTreeMap<(String, String), (Difference, Rc<Run>)>,
}

impl Need {
    fn all_of(request: &Request) -> Vec<Self> {
        let action = &request.action;
        let need = Self {
            namespace: action.namespace.clone(),
            group: action.group.clone(),
            resource: action.path.clone().unwrap_or_else(|| action.resource.clone()),
            subresource: action.subresource.clone(),
            verb: action.verb.clone(),
            name: action.name.clone(),
        };
        // An apply that makes its object needs the right to create it too.
        let creates = request.written.as_ref().is_some_and(|written| written.effect == Effect::Created);
        let creation = (creates && need.verb != "create").then(|| Self { verb: "create".into(), ..need.clone() });
        [need].into_iter().chain(creation).collect()
    }

    fn action(&self) -> Action<'_> {
        let Self { namespace, group, resource, subresource, verb, name } = self;
        if resource.starts_with('/') {
            return Action::on_path(verb, resource);
        }
        Action { subresource, namespace, name, ..Action::on(verb, group, resource) }
    }

    /// As a rule lists it.
    fn resource_in_rule(&self) -> String {
        if self.subresource.is_empty() {
            self.resource.clone()
        } else {
            format!("{}/{}", self.resource, self.subresource)
        }
    }

    /// A role for a Namespace itself would have to be in that namespace, so it goes in the ClusterRole.
    fn scope(&self) -> &str {
        if self.group.is_empty() && self.resource == "namespaces" { "" } else { &self.namespace }
    }
}

/// An account that nothing names, and so has only what every account has.
fn nobody() -> User {
    User::service_account("muster-check", "nobody")
}

impl Permissions {
    pub fn take_in(&mut self, run: &Rc<Run>, config: &Config, rights: Rights) {
        let policy = self.policy.get_or_insert_with(|| policy_of(run, config));
        let user = config.identity().user();
        let is_own = |request: &&Request| request.user.as_ref().is_none_or(|name| *name == user.name);
        for request in run.recording.requests.values().filter(is_own) {
            let needs = Need::all_of(request);
            // A run with every right is refused nothing, so there the account's own roles are asked.
            let mut lacking: Vec<_> = needs.iter().filter(|need| !policy.allows(&user, &need.action())).collect();
            if config.account.is_none() || (rights == Rights::OfAccount && !request.is_forbidden()) {
                lacking.clear();
            }
            let mut differences: Vec<_> = lacking.iter().map(|need| request.lacking(&need.verb)).collect();
            if differences.is_empty() && request.is_forbidden() {
                differences.push(request.as_forbidden());
            }
            for difference in differences {
                let key = (difference.object.clone(), difference.actual.clone().unwrap_or_default());
                self.lacks.entry(key).or_insert_with(|| (difference, run.clone()));
            }
            self.needs.extend(needs);
        }
    }

    /// One piece of evidence for each resource, with all the verbs that it lacks.
    pub fn missing(&self) -> Vec<Evidence> {
        let mut by_resource = BTreeMap::<_, Evidence>::new();
        for ((resource, _), (difference, run)) in &self.lacks {
            let trouble = Trouble { phase: run.recording.phase, differences: Vec::new() };
            let new = Evidence { check: Check::Permissions, trouble, run: run.clone() };
            by_resource.entry(resource).or_insert(new).trouble.differences.push(difference.clone());
        }
        by_resource.into_values().collect()
    }

    /// A ClusterRole for what is cluster-wide or spans all namespaces, and a Role for the rest in each namespace.
    pub fn smallest_role(&self, config: &Config) -> Vec<Value> {
        let is_open_to_all = |need: &&Need| self.policy.as_ref().is_some_and(|it| it.allows(&nobody(), &need.action()));
        let mut scopes = BTreeMap::<&str, BTreeMap<(&str, String), BTreeSet<&str>>>::new();
        for need in self.needs.iter().filter(|need| !is_open_to_all(need)) {
            let resources = scopes.entry(need.scope()).or_default();
            resources.entry((&need.group, need.resource_in_rule())).or_default().insert(&need.verb);
        }
        let cluster_wide = scopes.get("").cloned().unwrap_or_default();
        let mut roles = Vec::new();
        for (namespace, mut resources) in scopes {
            if !namespace.is_empty() {
                for (resource, verbs) in &mut resources {
                    verbs.retain(|verb| !cluster_wide.get(resource).is_some_and(|wide| wide.contains(verb)));
                }
            }
            let rules = rules_of(resources);
            if !rules.is_empty() {
                roles.push(role_of(namespace, &config.identity().name, rules));
            }
        }
        roles
    }

    /// A note for each resource for which the account has verbs that no run used.
    pub fn unused(&self, config: &Config) -> Vec<String> {
        let (Some(policy), Some(account)) = (&self.policy, &config.account) else { return Vec::new() };
        let user = account.user();
        let nobody = nobody();
        let common = policy.rights(&nobody, "").rules;
        let namespaces: BTreeSet<_> = config.manifests().map(|manifest| config.namespace_of(manifest)).collect();
        let rules = namespaces.into_iter().flat_map(|namespace| policy.rights(&user, namespace).rules);

        let mut unused = BTreeMap::<String, BTreeSet<String>>::new();
        for single in rules.filter(|rule| !common.contains(rule)).flat_map(single_rules) {
            if !self.needs.iter().any(|need| single.allows(&need.action())) {
                let (resource, subresource) = single.resources[0].split_once('/').unwrap_or((&single.resources[0], ""));
                let action = muster_proto::Action {
                    group: single.api_groups[0].to_string(),
                    resource: resource.into(),
                    subresource: subresource.into(),
                    ..muster_proto::Action::default()
                };
                unused.entry(muster_gateway::resource_of(&action)).or_default().insert(single.verbs[0].to_string());
            }
        }
        let listed = unused.into_iter().map(|(resource, verbs)| (resource, Vec::from_iter(verbs).join(", ")));
        listed.map(|(resource, verbs)| format!("Allowed and never used: {resource}: {verbs}.")).collect()
    }
}

fn policy_of(run: &Run, config: &Config) -> Policy {
    let originals = run.recording.originals.values().filter_map(|delta| serde_json::from_slice(&delta.json).ok());
    let of_steps = config.steps.iter().flat_map(|step| &step.objects).map(|manifest| {
        let mut object = manifest.object.clone();
        if !manifest.kind().starts_with("Cluster") {
            object.field("metadata").set("namespace", config.namespace_of(manifest));
        }
        object
    });
    let mut policy = Policy::default();
    for object in originals.chain(of_steps).filter(|it: &Value| it["apiVersion"].str().starts_with(muster_rbac::GROUP))
    {
        let table = format!("{}s.{}", object["kind"].str().to_lowercase(), muster_rbac::GROUP);
        let metadata = &object["metadata"];
        policy.apply(&table, metadata["namespace"].str(), metadata["name"].str(), Some(object.to_string().as_bytes()));
    }
    policy
}

/// A rule for each of its groups, resources and verbs.
fn single_rules(rule: &Rule) -> Vec<Rule> {
    let mut singles = Vec::new();
    for group in &rule.api_groups {
        for resource in &rule.resources {
            singles.extend(rule.verbs.iter().map(|verb| Rule {
                api_groups: [group.clone()].into(),
                resources: [resource.clone()].into(),
                verbs: [verb.clone()].into(),
                ..rule.clone()
            }));
        }
    }
    singles
}

/// Resources of one group that need the same verbs share a rule.
fn rules_of(resources: BTreeMap<(&str, String), BTreeSet<&str>>) -> Vec<Value> {
    let mut shared = BTreeMap::<_, Vec<String>>::new();
    for ((group, resource), verbs) in resources.into_iter().filter(|(_, verbs)| !verbs.is_empty()) {
        shared.entry((resource.starts_with('/'), group, verbs)).or_default().push(resource);
    }
    let rule = |((is_path, group, verbs), resources): ((bool, &str, BTreeSet<&str>), Vec<String>)| match is_path {
        true => json!({"nonResourceURLs": resources, "verbs": verbs}),
        false => json!({"apiGroups": [group], "resources": resources, "verbs": verbs}),
    };
    shared.into_iter().map(rule).collect()
}

fn role_of(namespace: &str, name: &str, rules: Vec<Value>) -> Value {
    let mut role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}});
    if !namespace.is_empty() {
        role.set("kind", "Role");
        role.field("metadata").set("namespace", namespace);
    }
    role.set("rules", rules);
    role
}

impl Request {
    fn lacking(&self, verb: &str) -> Difference {
        let namespace = &self.action.namespace;
        let scope = if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
        let object = format!("{}{scope}", self.resource);
        Difference::of_object(Symptom::Forbidden, object, format!("may {verb}"), format!("may not {verb}"))
    }

    /// The store refuses an apply that passed the door because it would create its object, or grant too much.
    pub fn as_forbidden(&self) -> Difference {
        let message = self.failure.as_ref().map_or("", |failure| &failure.message);
        match self.user {
            Some(_) if message.contains("attempting to grant") => {
                self.lacking("grant rights that it lacks itself, with")
            }
            Some(_) => self.lacking("create"),
            None => self.lacking(&self.action.verb),
        }
    }
}
