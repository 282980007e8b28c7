//! What a user asks to do, and how Kubernetes words its refusal.

use muster_model::{GroupName, Status, quote, selector::FieldSelector};

use crate::User;

/// A verb on a resource, or on a path that is no resource. The parts that do not apply are empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Action<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    /// The plural, such as `deployments`.
    pub resource: &'a str,
    pub subresource: &'a str,
    /// Empty for a cluster-wide resource, and for all namespaces at once.
    pub namespace: &'a str,
    /// Empty for a collection. A create has no name either, unless it is aimed at a subresource.
    pub name: &'a str,
    /// A path such as `/metrics`. With this, only the verb counts beside it.
    pub path: Option<&'a str>,
}

impl<'a> Action<'a> {
    /// A verb on a whole resource, at the cluster scope.
    pub fn on(verb: &'a str, group: &'a str, resource: &'a str) -> Self {
        Self { verb, group, resource, ..Self::default() }
    }

    pub fn on_path(verb: &'a str, path: &'a str) -> Self {
        Self { verb, path: Some(path), ..Self::default() }
    }

    /// The 403 that a user gets for this. `reason` is what the authorizer adds, if anything.
    pub fn forbidden(&self, user: &User, reason: &str) -> Status {
        let refusal = format!("User {} cannot {self}", quote(&user.name));
        // Kubernetes escapes these, so that no browser takes the message for HTML.
        let mut why = refusal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        if !reason.is_empty() {
            why = format!("{why}: {reason}");
        }
        let mut status = Status::forbidden(GroupName { group: self.group, name: self.resource }, self.name, &why);
        if self.group.is_empty() && self.resource.is_empty() {
            status.message = format!("forbidden: {why}");
        }
        status
    }
}

/// As in `list resource "pods" in API group "" in the namespace "shop"`.
impl std::fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(path) = self.path {
            return write!(f, "{} path {}", self.verb, quote(path));
        }
        let resource = match self.subresource {
            "" => quote(self.resource),
            subresource => quote(&format!("{}/{subresource}", self.resource)),
        };
        write!(f, "{} resource {resource} in API group {} ", self.verb, quote(self.group))?;
        match self.namespace {
            "" => f.write_str("at the cluster scope"),
            namespace => write!(f, "in the namespace {}", quote(namespace)),
        }
    }
}

/// The one name that a field selector asks for. A list or a watch of one name needs rights over that name only.
pub fn selected_name(field_selector: &str) -> String {
    let FieldSelector(terms) = field_selector.parse().unwrap_or_default();
    let term = terms.into_iter().find(|term| term.field == "metadata.name" && term.equal);
    term.map(|term| term.value).unwrap_or_default()
}
