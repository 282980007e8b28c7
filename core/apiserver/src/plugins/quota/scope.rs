//! Which Pods or claims a quota applies to.

use muster_model::{
    Name,
    selector::{Operator, Requirement},
};
use serde::Deserialize;

/// The scopes that an object is in, each with its class's name or with none.
pub type Traits = Vec<(&'static str, Name)>;

#[derive(Default, PartialEq, Deserialize)]
#[serde(from = "Written")]
pub struct Scopes(Vec<Requirement>);

/// Traits that say which kind of object it is.
pub const OF_PODS: &str = "pods";
pub const OF_CLAIMS: &str = "persistentvolumeclaims";

impl Scopes {
    /// A quota with any scope covers only the kind that the scope is about.
    pub fn include(&self, traits: &Traits) -> bool {
        let has = |scope: &str| traits.iter().any(|(name, _)| *name == scope);
        self.0.iter().all(|term| {
            let kind = if term.key == "VolumeAttributesClass" { OF_CLAIMS } else { OF_PODS };
            let mut values = traits.iter().filter(|(name, _)| *name == term.key).map(|(_, value)| value.as_str());
            has(kind) && if has(&term.key) { values.any(|value| term.accepts(Some(value))) } else { term.accepts(None) }
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    scopes: Vec<Name>,
    scope_selector: Selector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_expressions: Vec<Term>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Term {
    scope_name: Name,
    operator: Operator,
    #[serde(default)]
    values: Vec<Name>,
}

impl From<Written> for Scopes {
    fn from(Written { scopes, scope_selector }: Written) -> Self {
        let plain = scopes.into_iter().map(|key| Requirement { key, operator: Operator::Exists, values: Vec::new() });
        let terms = scope_selector.match_expressions.into_iter();
        let terms =
            terms.map(|Term { scope_name, operator, values }| Requirement { key: scope_name, operator, values });
        Self(plain.chain(terms).collect())
    }
}
