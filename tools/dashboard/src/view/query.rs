//! What a viewer asks to see.

use muster_explain::Target;
use muster_model::Name;

pub struct Query {
    /// Empty covers all namespaces.
    pub namespace: Name,
    search: String,
    /// The keys of the groups whose healthy members are shown, with commas between.
    open: Name,
    pub selected: Option<Target>,
    pub tab: Tab,
}

/// Which part of the details is in front.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Yaml,
    Logs,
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
            open: field("open"),
            selected: Some(target).filter(|target| !target.name.is_empty()),
            tab: match field("tab").as_str() {
                "yaml" => Tab::Yaml,
                "logs" => Tab::Logs,
                _ => Tab::Overview,
            },
        }
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.is_empty() || self.namespace == namespace
    }

    pub fn opens(&self, group: &str) -> bool {
        self.open.split(',').any(|key| key == group)
    }

    pub fn is_searching(&self) -> bool {
        !self.search.is_empty()
    }

    pub fn finds(&self, name: &str) -> bool {
        name.contains(&self.search)
    }
}
