//! Who is asking, and the names that Kubernetes gives to its own users and groups.

use std::collections::BTreeMap;

use muster_model::{Name, names};
use serde::{Deserialize, Serialize};

pub const ANONYMOUS: &str = "system:anonymous";
pub const AUTHENTICATED: &str = "system:authenticated";
pub const UNAUTHENTICATED: &str = "system:unauthenticated";
pub const MASTERS: &str = "system:masters";

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

/// As JSON, it is Kubernetes' UserInfo.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(rename = "username", skip_serializing_if = "str::is_empty")]
    pub name: Name,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub uid: Name,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Name>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<Name, Vec<Name>>,
}

impl User {
    /// A user who has shown credentials, and so is also in `system:authenticated`.
    pub fn authenticated(name: &str, groups: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        let mut groups: Vec<Name> = groups.into_iter().map(Into::into).collect();
        if !groups.iter().any(|group| group == AUTHENTICATED || group == UNAUTHENTICATED) {
            groups.push(AUTHENTICATED.into());
        }
        Self { name: name.into(), groups, ..Self::default() }
    }

    /// The holder of the cluster's token.
    pub fn admin() -> Self {
        Self::authenticated("admin", [MASTERS])
    }

    pub fn anonymous() -> Self {
        Self { name: ANONYMOUS.into(), groups: vec![UNAUTHENTICATED.into()], ..Self::default() }
    }

    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = ["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
        Self::authenticated(&account_user_name(namespace, name), groups)
    }

    /// The namespace and name of the ServiceAccount that this user is, if it is one.
    pub fn as_service_account(&self) -> Option<(&str, &str)> {
        let (namespace, name) = self.name.strip_prefix(ACCOUNT_PREFIX)?.split_once(':')?;
        let is_valid = names::is_dns_label(namespace) && names::dns_subdomain(name).is_empty();
        is_valid.then_some((namespace, name))
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// Whether the user passes every check, whatever the bindings say.
    pub fn is_master(&self) -> bool {
        self.is_in(MASTERS)
    }
}

pub(crate) fn account_user_name(namespace: &str, name: &str) -> String {
    format!("{ACCOUNT_PREFIX}{namespace}:{name}")
}
