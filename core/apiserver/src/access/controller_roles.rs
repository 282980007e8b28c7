//! What the built-in roles mean for Muster's controllers.
//!
//! A controller loses a right when its role or binding does. Its write is refused if the built-in roles allow that write
//! and the present ones do not. So a write that Kubernetes' controller never makes is never refused, and while the roles are
//! as they were built in, nothing is checked at all.

use std::{collections::BTreeSet, sync::LazyLock};

use muster_model::{Name, Status};
use muster_rbac::{Action, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, Policy, User};

use crate::{Attributes, Caller, Cluster, Verb, object::Change, reactors::BuiltIn};

const TABLES: [&str; 2] = [CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS];

/// The controllers' roles and bindings.
static BUILT_IN: LazyLock<Vec<BuiltIn>> =
    LazyLock::new(|| BuiltIn::all().filter(|it| TABLES.contains(&it.table) && is_a_controllers(it.name)).collect());

static BUILT_IN_POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let mut policy = Policy::default();
    for built_in in BUILT_IN.iter() {
        policy.apply(built_in.table, "", built_in.name, Some(built_in.text.as_bytes()));
    }
    policy
});

fn is_a_controllers(name: &str) -> bool {
    name.starts_with("system:controller:") || matches!(name, "system:kube-scheduler" | "system:volume-scheduler")
}

/// The table and name of each of the controllers' roles and bindings that has been changed or deleted.
#[derive(Default)]
pub struct AlteredRoles(BTreeSet<(&'static str, &'static str)>);

impl AlteredRoles {
    pub fn observe(&mut self, change: &Change) {
        if !TABLES.contains(&change.table.as_str()) {
            return;
        }
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        let is_it = |built_in: &&BuiltIn| change.table == built_in.table && object.meta.name == built_in.name;
        let Some(built_in) = BUILT_IN.iter().find(is_it) else { return };
        if change.new.as_ref().is_some_and(|new| built_in.is_unchanged_in(new)) {
            self.0.remove(&(built_in.table, built_in.name));
        } else {
            self.0.insert((built_in.table, built_in.name));
        }
    }
}

impl Cluster {
    /// Whether this is a controller that may have lost a right.
    pub(crate) fn restricts(&self, caller: &Caller) -> bool {
        caller.is_controller && !self.altered_roles.0.is_empty()
    }
}

impl Attributes {
    pub(super) fn authorize_controller(&self, cluster: &Cluster) -> Result<(), Status> {
        let counterpart = self.counterpart(cluster).map(|account| User::service_account("kube-system", account));
        let user = counterpart.as_ref().unwrap_or(&self.caller.user);
        let verbs: &[&str] = match self.verb {
            Verb::Create => &["create"],
            Verb::Delete => &["delete"],
            // Muster often patches where Kubernetes updates, so a change needs whichever of the two the role came with.
            Verb::Update | Verb::Patch => &["update", "patch"],
        };
        let actions = verbs.iter().map(|verb| Action { verb, ..self.action() });
        actions
            .filter(|action| BUILT_IN_POLICY.allows(user, action))
            .try_for_each(|action| cluster.policy.authorize(user, &action))
            .map_err(|refusal| refusal.raised_by("RBAC").depending_on(TABLES))
    }

    /// The account that makes this write in Kubernetes, where one of Muster's controllers does the work of several.
    fn counterpart(&self, cluster: &Cluster) -> Option<&'static str> {
        let (_, account) = self.caller.user.as_service_account()?;
        let is_terminating =
            |namespace: &Name| cluster.objects.get("namespaces", "", namespace).is_some_and(|it| it.meta.is_deleting());
        Some(match (account, self.resource.table.as_str(), self.verb) {
            ("endpointslice-controller", "endpoints", _) => "endpoint-controller",
            ("job-controller", "jobs.batch", Verb::Delete) => "ttl-after-finished-controller",
            ("persistent-volume-binder", "persistentvolumeclaims", Verb::Create) => "ephemeral-volume-controller",
            ("generic-garbage-collector", "namespaces", _) if !self.is_for("namespaces") => "namespace-controller",
            ("generic-garbage-collector", _, Verb::Delete) if is_terminating(&self.namespace) => "namespace-controller",
            _ => return None,
        })
    }
}
