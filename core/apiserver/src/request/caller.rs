//! Who makes a request.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use muster_model::Name;

const AUTHENTICATED: &str = "system:authenticated";
const MASTERS: &str = "system:masters";

#[derive(Debug, PartialEq)]
pub struct User {
    pub name: Name,
    pub groups: Vec<Name>,
}

static ADMIN: LazyLock<Arc<User>> = LazyLock::new(|| User::new("admin", &[MASTERS]));
static STORE: LazyLock<Arc<User>> = LazyLock::new(|| User::new("system:apiserver", &[MASTERS]));

impl User {
    fn new(name: &str, groups: &[&str]) -> Arc<Self> {
        let groups = groups.iter().chain([&AUTHENTICATED]).map(|group| Name::from(*group)).collect();
        Arc::new(Self { name: name.into(), groups })
    }

    /// The holder of the cluster's token.
    pub fn admin() -> Arc<Self> {
        ADMIN.clone()
    }

    /// A user that the token's holder acts as, in the groups that Kubernetes derives from such a name.
    pub fn named(name: &str) -> Arc<Self> {
        let account = name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        match account {
            Some((namespace, _)) => {
                Self::new(name, &["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")])
            }
            None if name.starts_with("system:node:") => Self::new(name, &["system:nodes"]),
            None => Self::new(name, &[]),
        }
    }
}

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
}

impl Caller {
    pub fn admin() -> Self {
        Self { user: User::admin(), id: RequestId::default(), writes_to_a_copy: false }
    }

    /// The store itself, for the writes that it makes inside a commit.
    pub(crate) fn store() -> Self {
        Self { user: STORE.clone(), ..Self::admin() }
    }

    pub(crate) fn is_the_store(&self) -> bool {
        Arc::ptr_eq(&self.user, &STORE)
    }
}
