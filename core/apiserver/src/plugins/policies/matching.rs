//! Which writes a policy's `matchConstraints`, or a binding's `matchResources`, take in.

use std::sync::Arc;

use muster_model::{Labels, Name, selector::Selector};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    plugins::Admission,
    registry::Resource,
    webhooks::{self, Rule},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MatchResources {
    pub resource_rules: Vec<Rule>,
    exclude_resource_rules: Vec<Rule>,
    match_policy: Name,
    namespace_selector: Selector,
    object_selector: Selector,
}

impl MatchResources {
    /// The version of the resource that a rule names, unless the write is left out for its resource, its name or the
    /// labels of its namespace. While the name is unknown, rules with `resourceNames` take it in and do not exclude it.
    pub fn resource_for<'a>(
        &self,
        request: &Admission<'a>,
        name: Option<&str>,
        namespace: Option<&Labels>,
    ) -> Option<&'a Arc<Resource>> {
        if namespace.is_some_and(|labels| !self.namespace_selector.matches(labels)) {
            return None;
        }
        let find = |rules: &[Rule], if_unknown: bool| {
            let has_name = |rule: &&Rule| {
                let names = &rule.resource_names;
                names.is_empty() || name.map_or(if_unknown, |name| names.iter().any(|listed| listed == name))
            };
            webhooks::resource_named_by(rules.iter().filter(has_name), &self.match_policy, request)
        };
        if find(&self.exclude_resource_rules, false).is_some() {
            return None;
        }
        // Only a binding can have no rules, and it then takes all that its policy does.
        if self.resource_rules.is_empty() {
            Some(&request.attributes.resource)
        } else {
            find(&self.resource_rules, true)
        }
    }

    /// Whether the selectors hold, now that the object is at hand.
    pub fn selects(&self, request: &Admission, object: &Value, old: Option<&Value>) -> bool {
        webhooks::selects_object(&self.object_selector, object, old)
            && webhooks::selects_namespace(&self.namespace_selector, request, object, old)
    }
}
