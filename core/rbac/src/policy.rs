//! The index of roles and bindings, and the questions that it answers.
//!
//! Bindings are indexed by whom they name and by namespace. So a check reads only the bindings that name the user or one
//! of its groups, in the action's namespace or in the whole cluster, however many others there are.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use muster_model::{Name, Status, quote};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use crate::{
    Action, Binding, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES, Role, RoleRef, Rule, Subject, User,
    user::account_user_name,
};

/// A namespace and a name. The namespace of a ClusterRole or a ClusterRoleBinding is empty.
type Key = (Name, Name);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Holder {
    User(Name),
    Group(Name),
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    roles: FxHashMap<Key, Arc<Role>>,
    bindings: FxHashMap<Key, Arc<Binding>>,
    /// For each holder and namespace, the bindings there that name the holder, by name.
    grants: FxHashMap<(Holder, Name), BTreeMap<Name, Arc<Binding>>>,
}

/// The answer to an access review.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub is_allowed: bool,
    /// The binding that allows the action, or the missing roles that might have. It may be empty.
    pub reason: String,
}

/// All that a user's bindings grant in one namespace.
#[derive(Debug, Default)]
pub struct Rights<'a> {
    pub rules: Vec<&'a Rule>,
    /// The roles that its bindings name and that do not exist.
    pub missing_roles: Vec<&'a RoleRef>,
}

/// A binding that names the user.
struct Grant<'a> {
    namespace: &'a str,
    name: &'a str,
    binding: &'a Binding,
}

impl Policy {
    /// Takes in the JSON of an object in one of the four [`TABLES`](crate::TABLES), or with `None` its deletion. Any
    /// other table is passed over. An object that cannot be read grants nothing.
    pub fn apply(&mut self, table: &str, namespace: &str, name: &str, json: Option<&[u8]>) {
        fn read<T: DeserializeOwned>(json: Option<&[u8]>) -> Option<T> {
            serde_json::from_slice(json?).ok()
        }
        match table {
            ROLES | CLUSTER_ROLES => self.set_role(namespace, name, read(json)),
            ROLE_BINDINGS | CLUSTER_ROLE_BINDINGS => self.set_binding(namespace, name, read(json)),
            _ => {}
        }
    }

    /// Adds, replaces or removes a Role, or with an empty namespace a ClusterRole.
    pub fn set_role(&mut self, namespace: &str, name: &str, role: Option<Role>) {
        let key = (namespace.into(), name.into());
        match role {
            Some(role) => self.roles.insert(key, role.into()),
            None => self.roles.remove(&key),
        };
    }

    /// Adds, replaces or removes a RoleBinding, or with an empty namespace a ClusterRoleBinding.
    pub fn set_binding(&mut self, namespace: &str, name: &str, binding: Option<Binding>) {
        let key: Key = (namespace.into(), name.into());
        let places = |binding: &Binding| -> Vec<_> {
            let holders = binding.subjects.iter().filter_map(|subject| Holder::of(subject, namespace));
            holders.map(|holder| (holder, key.0.clone())).collect()
        };
        for place in self.bindings.remove(&key).as_deref().map(places).unwrap_or_default() {
            let Some(bindings) = self.grants.get_mut(&place) else { continue };
            bindings.remove(name);
            if bindings.is_empty() {
                self.grants.remove(&place);
            }
        }
        let Some(binding) = binding.map(Arc::new) else { return };
        for place in places(&binding) {
            self.grants.entry(place).or_default().insert(key.1.clone(), binding.clone());
        }
        self.bindings.insert(key, binding);
    }

    /// The role that a binding in this namespace names.
    pub fn role(&self, binding_namespace: &str, role: &RoleRef) -> Option<&Role> {
        self.roles.get(&(role.namespace(binding_namespace).into(), role.name.clone())).map(Arc::as_ref)
    }

    pub fn allows(&self, user: &User, action: &Action) -> bool {
        user.is_master() || self.grant_for(user, action).is_some()
    }

    /// The same, with Kubernetes' 403 for a refusal.
    pub fn authorize(&self, user: &User, action: &Action) -> Result<(), Status> {
        if self.allows(user, action) {
            return Ok(());
        }
        Err(action.forbidden(user, &self.reason_for_refusal(user, action)))
    }

    /// The same, with the reason that an access review gives.
    pub fn decide(&self, user: &User, action: &Action) -> Decision {
        if user.is_master() {
            return Decision { is_allowed: true, reason: String::new() };
        }
        match self.grant_for(user, action) {
            Some(grant) => Decision { is_allowed: true, reason: format!("RBAC: allowed by {}", grant.describe(user)) },
            None => Decision { is_allowed: false, reason: self.reason_for_refusal(user, action) },
        }
    }

    /// What the bindings grant a user in a namespace, or with an empty one in the whole cluster.
    pub fn rights<'a>(&'a self, user: &'a User, namespace: &'a str) -> Rights<'a> {
        let mut grants: Vec<_> = self.grants(user, namespace).collect();
        // A binding can name both the user and its groups.
        grants.sort_by_key(|grant| (grant.namespace, grant.name));
        grants.dedup_by_key(|grant| (grant.namespace, grant.name));

        let mut rights = Rights::default();
        for grant in grants {
            match self.role(grant.namespace, &grant.binding.role_ref) {
                Some(role) => rights.rules.extend(&role.rules),
                None => rights.missing_roles.push(&grant.binding.role_ref),
            }
        }
        rights
    }

    /// The bindings of the whole cluster come first, as in Kubernetes.
    fn grants<'a>(&'a self, user: &'a User, namespace: &'a str) -> impl Iterator<Item = Grant<'a>> {
        let scopes = [""].into_iter().chain((!namespace.is_empty()).then_some(namespace));
        scopes.flat_map(move |namespace| {
            let found = Holder::all_of(user).filter_map(move |holder| self.grants.get(&(holder, namespace.into())));
            found.flatten().map(move |(name, binding)| Grant { namespace, name, binding })
        })
    }

    fn grant_for<'a>(&'a self, user: &'a User, action: &Action<'a>) -> Option<Grant<'a>> {
        self.grants(user, action.namespace).find(|grant| {
            let role = self.role(grant.namespace, &grant.binding.role_ref);
            role.is_some_and(|role| role.rules.iter().any(|rule| rule.allows(action)))
        })
    }

    fn reason_for_refusal(&self, user: &User, action: &Action) -> String {
        let error = self.rights(user, action.namespace).error();
        error.map(|error| format!("RBAC: {error}")).unwrap_or_default()
    }
}

impl Rights<'_> {
    /// What Kubernetes says of the missing roles, if there are any.
    pub fn error(&self) -> Option<String> {
        self.error_with(RoleRef::not_found)
    }

    /// The errors as one, as Kubernetes joins them: each once, and in brackets if there are several.
    pub(crate) fn error_with(&self, describe: impl Fn(&RoleRef) -> String) -> Option<String> {
        let mut seen = std::collections::BTreeSet::new();
        let errors = self.missing_roles.iter().map(|role| describe(role));
        let mut distinct: Vec<_> = errors.filter(|error| seen.insert(error.clone())).collect();
        if distinct.len() > 1 { Some(format!("[{}]", distinct.join(", "))) } else { distinct.pop() }
    }
}

impl Holder {
    /// Whom a subject of a binding in this namespace stands for.
    fn of(subject: &Subject, binding_namespace: &str) -> Option<Self> {
        match (subject.kind.as_str(), account_namespace(subject, binding_namespace)) {
            ("User", _) => Some(Self::User(subject.name.clone())),
            ("Group", _) => Some(Self::Group(subject.name.clone())),
            ("ServiceAccount", "") => None,
            ("ServiceAccount", namespace) => Some(Self::User(account_user_name(namespace, &subject.name).into())),
            _ => None,
        }
    }

    fn all_of(user: &User) -> impl Iterator<Item = Self> {
        [Self::User(user.name.clone())].into_iter().chain(user.groups.iter().cloned().map(Self::Group))
    }
}

fn account_namespace<'a>(subject: &'a Subject, binding_namespace: &'a str) -> &'a str {
    if subject.namespace.is_empty() { binding_namespace } else { &subject.namespace }
}

impl Grant<'_> {
    /// As in `RoleBinding "reader/shop" of Role "reader" to User "ann"`.
    fn describe(&self, user: &User) -> String {
        let binding = match self.namespace {
            "" => format!("ClusterRoleBinding {}", quote(self.name)),
            namespace => format!("RoleBinding {}", quote(&format!("{}/{namespace}", self.name))),
        };
        let is_the_user = |subject: &&Subject| {
            Holder::of(subject, self.namespace).is_some_and(|holder| Holder::all_of(user).any(|own| own == holder))
        };
        let subject = self.binding.subjects.iter().find(is_the_user).cloned().unwrap_or_default();
        let name = match subject.kind.as_str() {
            "ServiceAccount" => format!("{}/{}", subject.name, account_namespace(&subject, self.namespace)),
            _ => subject.name.to_string(),
        };
        format!("{binding} of {} to {} {}", self.binding.role_ref, subject.kind, quote(&name))
    }
}
