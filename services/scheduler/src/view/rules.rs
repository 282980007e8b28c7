//! What a Pod asks of a node, and of the Pods around it.

use muster_model::{Labels, Meta, Name, selector::Selector};
use muster_placement::{NodeAffinity, PodAffinity, PodTerm, Toleration};
use serde::Deserialize;

/// Labels that the scheduler adds to its own copy of a Pod, so that a selector can name any set of Pods that it
/// counts. No real label has such a key.
pub mod marks {
    use muster_model::{
        Name,
        selector::{Operator, Requirement, Selector},
    };

    use crate::view::{PodRules, Shared};

    pub const NAMESPACE: &str = "/namespace";
    /// The UID of the ReplicaSet, StatefulSet or ReplicationController that controls it.
    pub const REPLICA_OF: &str = "/replica-of";
    /// Which affinity terms it has.
    pub const RULES: &str = "/rules";
    pub const TERMINATING: &str = "/terminating";

    pub fn of_rules(rules: &Shared<PodRules>) -> Name {
        if rules.terms.is_empty() { Name::default() } else { rules.id().to_string().into() }
    }

    pub fn one_of(key: &str, values: Vec<Name>) -> Requirement {
        Requirement { key: key.into(), operator: Operator::In, values }
    }

    pub fn not_terminating() -> Requirement {
        Requirement { key: TERMINATING.into(), operator: Operator::DoesNotExist, values: Vec::new() }
    }

    pub fn nothing() -> Selector {
        Selector::from_iter([one_of(NAMESPACE, Vec::new())])
    }

    pub fn narrowed(selector: &Selector, more: impl IntoIterator<Item = Requirement>) -> Selector {
        selector.requirements().iter().cloned().chain(more).collect()
    }
}

#[derive(Debug)]
pub struct NodeRules {
    pub selector: Labels,
    pub affinity: NodeAffinity,
    pub tolerations: Vec<Toleration>,
}

impl NodeRules {
    pub fn selects(&self, node: &Meta) -> bool {
        node.labels.include(&self.selector) && self.affinity.allows(&node.name, &node.labels)
    }

    pub fn selects_all(&self) -> bool {
        self.selector.is_empty() && self.affinity.required.is_none()
    }
}

#[derive(Debug)]
pub struct PodRules {
    pub terms: Vec<Term>,
    pub spreads: Vec<Spread>,
}

/// A term of Pod affinity or anti-affinity.
#[derive(Debug)]
pub struct Term {
    pub role: Role,
    pub topology_key: Name,
    /// It covers the namespaces too, unless they are chosen by label.
    pub pods: Selector,
    pub by_label: Option<Namespaces>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Near,
    Apart,
    /// Negative for anti-affinity.
    Preferred(i32),
}

/// Those that are listed, and those that the selector matches.
#[derive(Debug)]
pub struct Namespaces {
    pub listed: Vec<Name>,
    pub selector: Selector,
}

impl Namespaces {
    pub fn include(&self, namespace: &Meta) -> bool {
        self.listed.contains(&namespace.name) || self.selector.matches(&namespace.labels)
    }
}

/// A topology spread constraint.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    pub max_skew: i32,
    pub min_domains: u32,
    pub topology_key: Name,
    when_unsatisfiable: Name,
    label_selector: Option<Selector>,
    node_affinity_policy: Name,
    node_taints_policy: Name,
}

impl Spread {
    pub fn is_required(&self) -> bool {
        self.when_unsatisfiable == "DoNotSchedule"
    }

    pub fn honours_affinity(&self) -> bool {
        self.node_affinity_policy != "Ignore"
    }

    pub fn honours_taints(&self) -> bool {
        self.node_taints_policy == "Honor"
    }

    /// As in Kubernetes, an empty selector counts no Pods.
    pub fn counted_pods(&self, namespace: &Name) -> Selector {
        let Some(selector) = self.label_selector.as_ref().filter(|it| !it.is_empty()) else { return marks::nothing() };
        marks::narrowed(selector, [marks::one_of(marks::NAMESPACE, vec![namespace.clone()]), marks::not_terminating()])
    }
}

impl PodRules {
    pub fn new(namespace: &Name, near: PodAffinity, apart: PodAffinity, spreads: Vec<Spread>) -> Self {
        let mut terms = Vec::new();
        for (affinity, role, sign) in [(near, Role::Near, 1), (apart, Role::Apart, -1)] {
            terms.extend(affinity.required.into_iter().map(|term| Term::new(role, term, namespace)));
            for preferred in affinity.preferred {
                terms.push(Term::new(
                    Role::Preferred(preferred.weight.saturating_mul(sign)),
                    preferred.term,
                    namespace,
                ));
            }
        }
        Self { terms, spreads }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.spreads.is_empty()
    }
}

impl Term {
    fn new(role: Role, term: PodTerm, own_namespace: &Name) -> Self {
        let pods = term.label_selector.unwrap_or_else(marks::nothing);
        let within = |namespaces| marks::narrowed(&pods, [marks::one_of(marks::NAMESPACE, namespaces)]);
        let (pods, by_label) = match term.namespace_selector {
            None if term.namespaces.is_empty() => (within(vec![own_namespace.clone()]), None),
            None => (within(term.namespaces), None),
            Some(selector) if selector.is_empty() => (pods, None),
            Some(selector) => (pods, Some(Namespaces { listed: term.namespaces, selector })),
        };
        Self { role, topology_key: term.topology_key, pods, by_label }
    }
}
