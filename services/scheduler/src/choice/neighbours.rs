//! The tallies that bear on one Pod: from its own affinity and spread constraints, and from other Pods' affinity.

use muster_controller::Cache;
use muster_model::{Name, selector::Selector};

use crate::{
    cluster::{Layout, SchedulerCache, TallyId},
    view::{HOSTNAME, Namespace, Pod, Role, Spread, Term, ZONE, marks},
};

/// The topology keys and skews by which replicas are spread if they have no constraints.
const DEFAULT_SPREAD: [(&str, i32); 2] = [(HOSTNAME, 3), (ZONE, 5)];
/// How much a node is favoured for each Pod near it that requires this one.
const REQUIRED_BY_WEIGHT: f32 = 1.0;

#[derive(Default)]
pub struct Neighbours {
    /// In the order in which Kubernetes checks them.
    pub required: Vec<Rule>,
    /// With the weight of each counted Pod.
    pub preferred: Vec<(TallyId, f32)>,
    /// With the skew of each.
    pub spread: Vec<(TallyId, i32)>,
    pub has_default_spread: bool,
}

pub struct Rule {
    pub tally: TallyId,
    pub kind: RuleKind,
    /// Whether the tally will count this Pod too.
    pub counts_itself: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RuleKind {
    Spread {
        max_skew: i32,
        min_domains: u32,
    },
    Near,
    Apart,
    /// The counted Pods keep this one away.
    Shunned,
}

impl Neighbours {
    pub fn of(pod: &Pod, cluster: &mut SchedulerCache) -> Self {
        let mut neighbours = Self::default();
        neighbours.add_spread(pod, cluster);
        neighbours.add_own_terms(pod, cluster);
        neighbours.add_terms_of_others(pod, cluster);
        neighbours
    }

    fn require(&mut self, kind: RuleKind, pods: Selector, layout: &Layout, pod: &Pod, cluster: &mut SchedulerCache) {
        let counts_itself = pods.matches(&pod.labels);
        self.required.push(Rule { tally: cluster.census.tally(pods, layout, &cluster.hosts), kind, counts_itself });
    }

    fn prefer(&mut self, weight: f32, pods: Selector, key: &str, cluster: &mut SchedulerCache) {
        self.preferred.push((cluster.census.tally(pods, &Layout::by(key), &cluster.hosts), weight));
    }

    fn add_spread(&mut self, pod: &Pod, cluster: &mut SchedulerCache) {
        let spreads = &pod.pod_rules.spreads;
        let rules = &pod.node_rules;
        for spread in spreads {
            let peers = spreads.iter().filter(|other| other.is_required() == spread.is_required());
            let layout = Layout {
                key: &spread.topology_key,
                also: peers.map(|other| other.topology_key.clone()).collect(),
                selected_by: Some(rules).filter(|rules| spread.honours_affinity() && !rules.selects_all()),
                tolerated_by: Some(rules).filter(|_| spread.honours_taints()),
            };
            let &Spread { max_skew, min_domains, .. } = spread;
            let pods = spread.counted_pods(&pod.namespace);
            if spread.is_required() {
                self.require(RuleKind::Spread { max_skew, min_domains }, pods, &layout, pod, cluster);
            } else {
                self.spread.push((cluster.census.tally(pods, &layout, &cluster.hosts), max_skew));
            }
        }
        if let Some(owner) = pod.labels.get(marks::REPLICA_OF).filter(|_| spreads.is_empty()) {
            let pods =
                Selector::from_iter([marks::one_of(marks::REPLICA_OF, vec![owner.into()]), marks::not_terminating()]);
            let tally = |(key, skew)| (cluster.census.tally(pods.clone(), &Layout::by(key), &cluster.hosts), skew);
            self.spread = DEFAULT_SPREAD.map(tally).into();
            self.has_default_spread = true;
        }
    }

    fn add_own_terms(&mut self, pod: &Pod, cluster: &mut SchedulerCache) {
        let terms = &pod.pod_rules.terms;
        cluster.census.reads_namespace_labels |= terms.iter().any(|term| term.by_label.is_some());
        // A Pod counts towards required affinity only if it matches all such terms.
        let near = terms.iter().filter(|term| term.role == Role::Near);
        let near: Selector = near.flat_map(|term| pods_of(term, &cluster.namespaces).requirements().to_vec()).collect();
        for term in terms {
            let layout = Layout::by(&term.topology_key);
            let pods = pods_of(term, &cluster.namespaces);
            match term.role {
                Role::Near => self.require(RuleKind::Near, near.clone(), &layout, pod, cluster),
                Role::Apart => self.require(RuleKind::Apart, pods, &layout, pod, cluster),
                Role::Preferred(weight) => self.prefer(weight as f32, pods, layout.key, cluster),
            }
        }
    }

    fn add_terms_of_others(&mut self, pod: &Pod, cluster: &mut SchedulerCache) {
        let mut found = Vec::<(Role, Name, Name)>::new();
        let mut reads_labels = false;
        for (rules, term) in cluster.census.terms_about(&pod.labels) {
            reads_labels |= term.by_label.is_some();
            let namespace = || cluster.namespaces.named("", &pod.namespace);
            if term.by_label.as_ref().is_none_or(|chosen| namespace().is_some_and(|it| chosen.include(&it.metadata))) {
                found.push((term.role, term.topology_key.clone(), marks::of_rules(rules)));
            }
        }
        cluster.census.reads_namespace_labels |= reads_labels;
        for (role, key, mark) in found {
            let holders = Selector::from_iter([marks::one_of(marks::RULES, vec![mark])]);
            match role {
                Role::Near => self.prefer(REQUIRED_BY_WEIGHT, holders, &key, cluster),
                Role::Apart => self.require(RuleKind::Shunned, holders, &Layout::by(&key), pod, cluster),
                Role::Preferred(weight) => self.prefer(weight as f32, holders, &key, cluster),
            }
        }
    }
}

fn pods_of(term: &Term, namespaces: &Cache<Namespace>) -> Selector {
    let chosen = term.by_label.as_ref().map(|chosen| {
        let included = namespaces.iter().filter(|namespace| chosen.include(&namespace.metadata));
        marks::one_of(marks::NAMESPACE, included.map(|namespace| namespace.metadata.name.clone()).collect())
    });
    marks::narrowed(&term.pods, chosen)
}
