//! Who makes a request.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use muster_model::{Name, Status};
use muster_rbac::{Action, Impersonation, MASTERS, Policy, User};

static ADMIN: LazyLock<Arc<User>> = LazyLock::new(|| User::admin().into());
static STORE: LazyLock<Arc<User>> = LazyLock::new(|| User::authenticated("system:apiserver", [MASTERS]).into());
/// It has the store's name, but is a value of its own, so that [`Caller::is_the_store`] tells them apart.
static OWN_CLIENT: LazyLock<Arc<User>> = LazyLock::new(|| User::clone(&STORE).into());

/// Names one request in every log line about it, from the gateway to its commit.
#[derive(Clone, Debug, Default)]
pub struct RequestId(pub Name);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub user: Arc<User>,
    pub id: RequestId,
    /// Whether the writes go to a copy of the cluster that is then thrown away. Webhooks are told that it is a dry run.
    pub writes_to_a_copy: bool,
    /// Whether the writes go without a check of their own: those of a controller, and the deletions of a collection
    /// that the user may delete as a whole.
    pub is_preauthorized: bool,
    /// Whether this is a built-in controller, which loses a right when its built-in role does.
    pub is_controller: bool,
    /// Whether each write is a [`Question`](crate::access::Question), which passes admission and is not stored.
    pub only_asks: bool,
}

impl Caller {
    pub fn admin() -> Self {
        Self {
            user: ADMIN.clone(),
            id: RequestId::default(),
            writes_to_a_copy: false,
            is_preauthorized: false,
            is_controller: false,
            only_asks: false,
        }
    }

    /// Whether RBAC has nothing to say about this caller.
    pub fn is_privileged(&self) -> bool {
        self.is_preauthorized || self.user.is_master()
    }

    pub fn authorize(&self, policy: &Policy, action: &Action) -> Result<(), Status> {
        if self.is_preauthorized { Ok(()) } else { policy.authorize(&self.user, action) }
    }

    /// The caller of a batch that names a user.
    ///
    /// Muster's controllers go by the names of Kubernetes', so that webhooks and policies can tell them apart. They write
    /// in other ways than the built-in roles allow for, so they keep their token's rights, less those that have been
    /// taken out of these roles.
    pub(crate) fn acting_as(&self, name: &str, policy: &Policy) -> Result<Self, Status> {
        if self.user.is_master()
            && let Some(controller) = controller_named(name)
        {
            return Ok(Self { user: controller.into(), is_preauthorized: true, is_controller: true, ..self.clone() });
        }
        let user = Impersonation(User { name: name.into(), ..User::default() }).check(&self.user, policy)?;
        Ok(Self { user: user.into(), ..self.clone() })
    }

    /// The controller with this ServiceAccount in `kube-system`, whose work the store does.
    pub(crate) fn controller(account: &str) -> Self {
        let user = User::service_account("kube-system", account).into();
        Self { user, is_preauthorized: true, is_controller: true, ..Self::admin() }
    }

    /// kube-controller-manager itself, which does the work that must come before any controller has a token.
    pub(crate) fn controller_manager() -> Self {
        let user = User::authenticated("system:kube-controller-manager", None::<Name>).into();
        Self { user, is_preauthorized: true, ..Self::admin() }
    }

    /// The API server as a client of its own API. Unlike [`Caller::store`], it meets webhooks and policies.
    pub(crate) fn own_client() -> Self {
        Self { user: OWN_CLIENT.clone(), ..Self::admin() }
    }

    /// The store itself, for the writes that it makes inside a commit.
    pub(crate) fn store() -> Self {
        Self { user: STORE.clone(), ..Self::admin() }
    }

    pub(crate) fn is_the_store(&self) -> bool {
        Arc::ptr_eq(&self.user, &STORE)
    }
}

fn controller_named(name: &str) -> Option<User> {
    match name.strip_prefix("system:serviceaccount:kube-system:") {
        Some(account) => Some(User::service_account("kube-system", account)),
        None if name.starts_with("system:node:") => Some(User::authenticated(name, ["system:nodes"])),
        None if name == "system:kube-scheduler" => Some(User::authenticated(name, None::<Name>)),
        None => None,
    }
}
