//! What the accounts of Pods may make, and the record of it that [`Makers`] reads.
//!
//! No built-in binding lets an account of a user's Pod make anything. So only the other bindings are followed, and the roles
//! only once there is such a binding: a cluster without one pays nothing.

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{Cache, Change, Kind, Source, Write};
use muster_model::{Meta, Name};
use muster_pod_behaviour::{Deed, Maker, Makers, Right};
use muster_rbac::{Action, CLUSTER_ROLES, Policy, ROLE_BINDINGS, ROLES, Rule, Subject, User};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::json;

use super::view::Pod;

/// For each deed, the verbs, the group and the resources that allow it. Any one pair of a verb and a resource will do.
const DEEDS: [(Deed, &[&str], &str, &[&str]); 8] = [
    (Deed::CreateConfigMap, &["create"], "", &["configmaps"]),
    (Deed::UpdateConfigMap, &["update", "patch"], "", &["configmaps"]),
    (Deed::CreateSecret, &["create"], "", &["secrets"]),
    (Deed::UpdateSecret, &["update", "patch"], "", &["secrets"]),
    (Deed::CreateService, &["create"], "", &["services"]),
    (Deed::RunPods, &["create"], "", &["pods"]),
    (Deed::RunPods, &["create"], "apps", &["deployments", "statefulsets", "daemonsets"]),
    (Deed::LabelPods, &["update", "patch"], "", &["pods"]),
];

/// A role, a binding or a Namespace. Only a binding has subjects.
#[derive(Deserialize)]
struct Object {
    metadata: Meta,
    #[serde(default, deserialize_with = "muster_controller::null_as_default")]
    subjects: Vec<Subject>,
}
muster_controller::view!(Object);

/// A namespace and the name of a ServiceAccount in it.
type Account = (Name, Name);

#[derive(Default)]
pub struct Accounts {
    pub makers: Makers,
    namespaces: Cache<Object>,
    policy: Policy,
    /// What the policy holds, by table. A deletion names only a UID.
    tables: BTreeMap<&'static str, Cache<Object>>,
    /// These two are worked out when first asked for, and dropped when the policy changes.
    rights: FxHashMap<Account, BTreeSet<Right>>,
    reach: Option<Reach>,
    /// The accounts whose records this round writes, so that a hundred replicas cause one write.
    recorded: FxHashSet<Account>,
}

/// For the accounts of each namespace, the namespaces whose RoleBindings may name them. A user or a group can stand for any
/// account, so those bindings are under the empty name.
type Reach = BTreeMap<Name, BTreeSet<Name>>;

impl Accounts {
    /// For one of the four tables of RBAC.
    pub fn source(table: &str, follows_roles: bool) -> Source {
        match table {
            ROLES | CLUSTER_ROLES => Source::resource(table).only_if(follows_roles),
            _ => Source::resource(table).with_labels("kubernetes.io/bootstrapping!=rbac-defaults"),
        }
    }

    /// Roles are followed only after a binding, so any object shows that there has been one.
    pub fn has_bindings(&self) -> bool {
        self.tables.values().any(|cache| !cache.is_empty())
    }

    pub fn observe_policy(&mut self, table: &'static str, change: &Change) {
        let cache = self.tables.entry(table).or_default();
        let update = cache.apply(change);
        let Some(Meta { namespace, name, .. }) = update.latest().map(|object| &object.metadata) else { return };
        let has_successor = update.new.is_none() && cache.named(namespace, name).is_some();
        if !has_successor {
            self.policy.apply(table, namespace, name, change.json.as_deref());
        }
        self.rights.clear();
        self.reach = None;
    }

    /// Returns whether the records may have changed.
    pub fn observe_namespace(&mut self, change: &Change) -> bool {
        let update = self.namespaces.apply(change);
        let Some(name) = update.latest().map(|namespace| &namespace.metadata.name) else { return false };
        match self.namespaces.named("", name) {
            Some(namespace) => self.makers.observe(&namespace.metadata),
            None => self.makers.forget(name),
        }
        update.changes(|namespace| &namespace.metadata.annotations)
    }

    pub fn begin_round(&mut self) {
        self.recorded.clear();
    }

    /// What the Pod's account may make now, if it may make anything.
    pub fn maker_of(&mut self, pod: &Pod) -> Option<Maker> {
        if !self.has_bindings() {
            return None;
        }
        let key = (pod.metadata.namespace.clone(), pod.spec.account.clone());
        if !self.rights.contains_key(&key) {
            let rights = self.rights_of(&key);
            self.rights.insert(key.clone(), rights);
        }
        let rights = self.rights.get(&key).filter(|rights| !rights.is_empty())?.clone();
        let (namespace, account) = key;
        Some(Maker { namespace, account, pod: pod.metadata.name.clone(), rights })
    }

    /// The write that adds these rights to the account's record, unless it has them all.
    pub fn record(&mut self, mut maker: Maker) -> Option<Write> {
        if let Some(known) = self.makers.of_account(&maker.namespace, &maker.account) {
            if maker.rights.is_subset(&known.rights) {
                return None;
            }
            maker.rights.extend(known.rights.iter().cloned());
        }
        let namespace = self.namespaces.named("", &maker.namespace)?;
        if !self.recorded.insert((maker.namespace.clone(), maker.account.clone())) {
            return None;
        }
        let (key, value) = maker.annotation();
        Some(Write::merge(&Kind::NAMESPACE, &namespace.metadata, &json!({"metadata": {"annotations": {key: value}}})))
    }

    fn rights_of(&mut self, (namespace, account): &Account) -> BTreeSet<Right> {
        let reach = self.reach.get_or_insert_with(|| self.tables.get(ROLE_BINDINGS).map(reach_of).unwrap_or_default());
        let user = User::service_account(namespace, account);
        let granted_in = |scope: &str| -> BTreeSet<_> {
            self.policy.rights(&user, scope).rules.into_iter().flat_map(deeds_under).collect()
        };
        let everywhere = granted_in("");
        let mut rights = BTreeSet::new();
        for scope in [namespace.as_str(), ""].into_iter().filter_map(|key| reach.get(key)).flatten() {
            let only_here = granted_in(scope).into_iter().filter(|granted| !everywhere.contains(granted));
            rights.extend(only_here.map(|(deed, name)| Right { deed, namespace: scope.clone(), name }));
        }
        rights.extend(everywhere.into_iter().map(|(deed, name)| Right { deed, namespace: Name::default(), name }));
        rights
    }
}

fn reach_of(bindings: &Cache<Object>) -> Reach {
    let mut reach = Reach::new();
    for Object { metadata, subjects } in bindings.iter() {
        for subject in subjects {
            let home = match subject.kind.as_str() {
                "ServiceAccount" if subject.namespace.is_empty() => metadata.namespace.clone(),
                "ServiceAccount" => subject.namespace.clone(),
                _ => Name::default(),
            };
            reach.entry(home).or_default().insert(metadata.namespace.clone());
        }
    }
    reach
}

/// The deeds that a rule allows, each with the name that it is confined to, or an empty one.
fn deeds_under(rule: &Rule) -> Vec<(Deed, Name)> {
    let any_name = [Name::default()];
    let names = if rule.resource_names.is_empty() { &any_name[..] } else { &rule.resource_names };
    let mut deeds = Vec::new();
    for (deed, verbs, group, resources) in DEEDS {
        for name in names {
            let allows =
                |verb: &str, resource: &str| rule.allows(&Action { name, ..Action::on(verb, group, resource) });
            // A POST has no name for RBAC to check, so a rule with names lets only server-side apply create.
            let is_of_use =
                |verb: &str, resource: &str| verb != "create" || name.is_empty() || allows("patch", resource);
            if verbs.iter().any(|verb| resources.iter().any(|it| allows(verb, it) && is_of_use(verb, it))) {
                deeds.push((deed, name.clone()));
            }
        }
    }
    deeds
}
