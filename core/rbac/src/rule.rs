//! One rule of a role, and the actions that it allows.

use std::fmt;

use muster_model::{Name, quote};
use serde::{Deserialize, Serialize};

use crate::{Action, objects::or_default};

pub(crate) const ALL: &str = "*";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    #[serde(deserialize_with = "or_default")]
    pub verbs: Box<[Name]>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "<[_]>::is_empty")]
    pub api_groups: Box<[Name]>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "<[_]>::is_empty")]
    pub resources: Box<[Name]>,
    /// With none, the rule is for every name.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "<[_]>::is_empty")]
    pub resource_names: Box<[Name]>,
    #[serde(rename = "nonResourceURLs", deserialize_with = "or_default", skip_serializing_if = "<[_]>::is_empty")]
    pub non_resource_urls: Box<[Name]>,
}

impl Rule {
    /// The two rules of `cluster-admin`.
    pub fn everything() -> [Self; 2] {
        let all = || Box::from([Name::new_static(ALL)]);
        [
            Self { verbs: all(), api_groups: all(), resources: all(), ..Self::default() },
            Self { verbs: all(), non_resource_urls: all(), ..Self::default() },
        ]
    }

    /// Whether the rule allows the action. The namespace is the binding's concern.
    pub fn allows(&self, action: &Action) -> bool {
        if !lists(&self.verbs, action.verb) {
            return false;
        }
        if let Some(path) = action.path {
            return self.has_path(path);
        }
        lists(&self.api_groups, action.group)
            && self.has_resource(action.resource, action.subresource)
            && (self.resource_names.is_empty() || self.resource_names.iter().any(|name| name == action.name))
    }

    /// `*` stands for every resource and subresource, and `*/scale` for one subresource of all. `pods/*` is no pattern.
    pub(crate) fn has_resource(&self, resource: &str, subresource: &str) -> bool {
        let is_it = |entry: &str| {
            if subresource.is_empty() {
                return entry == resource;
            }
            let owner = entry.strip_suffix(subresource).and_then(|rest| rest.strip_suffix('/'));
            owner == Some(resource) || owner == Some(ALL)
        };
        self.resources.iter().any(|entry| entry == ALL || is_it(entry))
    }

    /// An entry that ends in `*` is a prefix.
    pub(crate) fn has_path(&self, path: &str) -> bool {
        let is_prefix = |entry: &str| entry.ends_with('*') && path.starts_with(entry.trim_end_matches('*'));
        self.non_resource_urls.iter().any(|entry| entry == path || is_prefix(entry))
    }
}

pub(crate) fn lists(entries: &[Name], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == ALL || entry == wanted)
}

/// A list as Go's `%q` prints it, such as `["get" "list"]`.
pub(crate) fn quoted_list(entries: &[Name]) -> String {
    format!("[{}]", entries.iter().map(|entry| quote(entry)).collect::<Vec<_>>().join(" "))
}

/// As in `{APIGroups:[""], Resources:["pods"], Verbs:["get" "list"]}`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            ("APIGroups", &self.api_groups),
            ("Resources", &self.resources),
            ("NonResourceURLs", &self.non_resource_urls),
            ("ResourceNames", &self.resource_names),
            ("Verbs", &self.verbs),
        ];
        let given = parts.into_iter().filter(|(_, entries)| !entries.is_empty());
        let shown: Vec<_> = given.map(|(label, entries)| format!("{label}:{}", quoted_list(entries))).collect();
        write!(f, "{{{}}}", shown.join(", "))
    }
}
