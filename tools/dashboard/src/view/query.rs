//! What a viewer asks to see.

use muster_explain::Target;
use muster_model::Name;

pub struct Query {
    /// Empty covers all namespaces.
    pub namespace: Name,
    search: String,
    pub selected: Option<Target>,
}

impl Query {
    pub fn parse(query: &str) -> Self {
        let field = |name: &str| -> Name {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.into()).unwrap_or_default()
        };
        let target =
            Target { group: field("group"), kind: field("kind"), namespace: field("namespace"), name: field("name") };
        Self {
            namespace: field("in"),
            search: field("search").to_lowercase(),
            selected: Some(target).filter(|target| !target.name.is_empty()),
        }
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.is_empty() || self.namespace == namespace
    }

    pub fn finds(&self, name: &str) -> bool {
        name.contains(&self.search)
    }
}
