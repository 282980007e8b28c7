//! The nodes and Pods that a Pod wants to be with.

use muster_model::{
    Labels, Name,
    selector::{Operator, Requirement, Selector},
};
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: NodeAffinity,
    pub pod_affinity: PodAffinity,
    pub pod_anti_affinity: PodAffinity,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredNodes>,
}

impl NodeAffinity {
    pub fn allows(&self, node: &str, labels: &Labels) -> bool {
        self.required.as_ref().is_none_or(|selector| selector.matches(node, labels))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PreferredNodes {
    pub weight: i32,
    pub preference: NodeTerm,
}

/// Terms of which one must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms")]
    pub terms: Vec<NodeTerm>,
}

impl NodeSelector {
    pub fn matches(&self, node: &str, labels: &Labels) -> bool {
        self.terms.iter().any(|term| term.matches(node, labels))
    }

    /// The only nodes that can match, if every term names its own, as those of a DaemonSet's Pods do.
    pub fn named_nodes(&self) -> Option<Vec<&Name>> {
        let mut names = Vec::new();
        for term in &self.terms {
            let mut lists = term.match_fields.iter().filter(|field| field.operator == Operator::In);
            let first = lists.next()?;
            names.extend(first.values.iter().filter(|name| lists.clone().all(|list| list.values.contains(name))));
        }
        names.sort();
        names.dedup();
        (!self.terms.is_empty()).then_some(names)
    }
}

/// Requirements that must all hold. With none it matches no node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    pub match_expressions: Vec<Requirement>,
    /// The only field is `metadata.name`.
    pub match_fields: Vec<Requirement>,
}

impl NodeTerm {
    pub fn matches(&self, node: &str, labels: &Labels) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_fields.iter().all(|field| field.accepts(Some(node)))
            && self.match_expressions.iter().all(|expression| expression.matches(labels))
    }
}

/// Affinity to other Pods, or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Vec<PodTerm>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredPods>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PreferredPods {
    pub weight: i32,
    #[serde(rename = "podAffinityTerm")]
    pub term: PodTerm,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    /// A term without a selector matches no Pod.
    pub label_selector: Option<Selector>,
    /// With neither these nor a namespace selector, the Pod's own namespace is meant.
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: Name,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn selector(terms: &Value) -> NodeSelector {
        serde_json::from_value(json!({"nodeSelectorTerms": terms})).unwrap()
    }

    fn label(key: &str, operator: &str, value: &str) -> Value {
        json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]})
    }

    fn name(operator: &str, value: &str) -> Value {
        json!({"matchFields": [{"key": "metadata.name", "operator": operator, "values": [value]}]})
    }

    #[test]
    fn one_term_must_match() {
        let labels = Labels::from_iter([("zone", "a"), ("cores", "8")]);
        let cases = [
            (json!([]), false),
            (json!([{}]), false),
            (json!([label("zone", "In", "b"), label("cores", "Gt", "4")]), true),
            (json!([label("zone", "NotIn", "a")]), false),
            (json!([name("In", "node-0")]), true),
            (json!([name("NotIn", "node-0")]), false),
        ];
        for (terms, wanted) in cases {
            assert_eq!(selector(&terms).matches("node-0", &labels), wanted, "{terms}");
        }
    }

    #[test]
    fn nodes_are_named_only_if_every_term_names_them() {
        assert_eq!(selector(&json!([name("In", "b"), name("In", "a")])).named_nodes().unwrap(), ["a", "b"]);
        assert_eq!(selector(&json!([name("In", "b"), label("zone", "In", "a")])).named_nodes(), None);
    }
}
