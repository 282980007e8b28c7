//! Counts the Pods that take room, by their labels, so that no decision has to read Pods one by one.

use std::{ops::Index, sync::Arc};

use muster_model::{Labels, Name, selector::Selector};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    HostId, Hosts,
    selectors::SelectorFile,
    tally::{Layout, LayoutKey, Tally, Topology},
};
use crate::view::{Pod, PodRules, Shared, Term};

/// Past this many, all tallies are dropped. Those still in use are counted again from the groups.
const MAX_TALLIES: usize = 4096;

pub type TallyId = usize;

/// The Pods that have the same labels and marks.
struct Group {
    labels: Shared<Labels>,
    on_host: FxHashMap<HostId, i32>,
}

#[derive(Default)]
pub struct Census {
    groups: FxHashMap<u64, Group>,
    groups_with: FxHashMap<(Name, Name), FxHashSet<u64>>,
    /// The affinity terms that counted Pods have, with how many groups have them.
    rules: FxHashMap<u64, (Shared<PodRules>, i32)>,
    terms: SelectorFile<(u64, usize)>,
    tallies: Vec<Tally>,
    tally_ids: FxHashMap<(Selector, LayoutKey), TallyId>,
    tally_file: SelectorFile<TallyId>,
    topologies: FxHashMap<LayoutKey, Arc<Topology>>,
    /// Changes when a [`TallyId`] may have lapsed, or other terms may apply to a Pod.
    pub version: u64,
    /// Whether any tally or term was ever chosen by the labels of a namespace.
    pub reads_namespace_labels: bool,
}

impl Index<TallyId> for Census {
    type Output = Tally;

    fn index(&self, id: TallyId) -> &Tally {
        &self.tallies[id]
    }
}

impl Census {
    /// A count of these Pods, which is kept current from now on.
    pub fn tally(&mut self, pods: Selector, layout: &Layout, hosts: &Hosts) -> TallyId {
        let key = (pods, layout.key());
        if let Some(&id) = self.tally_ids.get(&key) {
            return id;
        }
        let topology = self.topologies.entry(key.1.clone()).or_insert_with(|| Arc::new(Topology::new(layout, hosts)));
        let mut tally = Tally::new(key.0.clone(), topology.clone());
        for group in self.groups_matching(&key.0) {
            group.on_host.iter().for_each(|(&host, &pods)| tally.add(host, pods));
        }
        let id = self.tallies.len();
        self.tally_file.insert(id, &tally.pods);
        self.tallies.push(tally);
        self.tally_ids.insert(key, id);
        id
    }

    /// The terms of counted Pods that select these labels, before any choice of namespaces by label.
    pub fn terms_about(&self, labels: &Labels) -> impl Iterator<Item = (&Shared<PodRules>, &Term)> {
        let terms = self.terms.candidates(labels).filter_map(|(id, at)| {
            let (rules, _) = self.rules.get(&id)?;
            Some((rules, rules.terms.get(at)?))
        });
        terms.filter(|(_, term)| term.pods.matches(labels))
    }

    pub fn trim(&mut self) {
        if self.tallies.len() > MAX_TALLIES {
            self.forget_tallies();
        }
    }

    pub(super) fn forget_tallies(&mut self) {
        (self.tallies, self.tally_ids, self.tally_file, self.topologies) = Default::default();
        self.version += 1;
    }

    /// Counts a Pod in with 1, and out with -1.
    pub(super) fn count(&mut self, pod: &Pod, host: HostId, sign: i32) {
        for id in self.tally_file.candidates(&pod.labels) {
            if self.tallies[id].pods.matches(&pod.labels) {
                self.tallies[id].add(host, sign);
            }
        }
        let new_group = || Group { labels: pod.labels.clone(), on_host: FxHashMap::default() };
        let on_host = &mut self.groups.entry(pod.labels.id()).or_insert_with(new_group).on_host;
        let is_new = on_host.is_empty();
        if *on_host.entry(host).and_modify(|pods| *pods += sign).or_insert(sign) == 0 {
            on_host.remove(&host);
        }
        if is_new {
            self.open_group(pod);
        } else if on_host.is_empty() {
            self.close_group(pod);
        }
    }

    fn open_group(&mut self, pod: &Pod) {
        for (key, value) in pod.labels.iter() {
            self.groups_with.entry((key.clone(), value.clone())).or_default().insert(pod.labels.id());
        }
        let rules = &pod.pod_rules;
        let (_, groups) = self.rules.entry(rules.id()).or_insert_with(|| (rules.clone(), 0));
        *groups += 1;
        if *groups == 1 && !rules.terms.is_empty() {
            rules.terms.iter().enumerate().for_each(|(at, term)| self.terms.insert((rules.id(), at), &term.pods));
            self.version += 1;
        }
    }

    fn close_group(&mut self, pod: &Pod) {
        let id = pod.labels.id();
        self.groups.remove(&id);
        for (key, value) in pod.labels.iter() {
            let label = (key.clone(), value.clone());
            if self.groups_with.get_mut(&label).is_some_and(|groups| groups.remove(&id) && groups.is_empty()) {
                self.groups_with.remove(&label);
            }
        }
        let rules = &pod.pod_rules;
        let Some((_, groups)) = self.rules.get_mut(&rules.id()) else { return };
        *groups -= 1;
        if *groups == 0 {
            self.rules.remove(&rules.id());
            (0..rules.terms.len()).for_each(|at| self.terms.remove((rules.id(), at)));
            self.version += 1;
        }
    }

    fn groups_matching(&self, selector: &Selector) -> Vec<&Group> {
        let holders =
            selector.required_labels().map(|(key, value)| self.groups_with.get(&(key.clone(), value.clone())));
        let mut groups: Vec<_> = match holders.min_by_key(|groups| groups.map_or(0, FxHashSet::len)) {
            Some(fewest) => fewest.into_iter().flatten().filter_map(|id| self.groups.get(id)).collect(),
            None => self.groups.values().collect(),
        };
        groups.retain(|group| selector.matches(&group.labels));
        groups
    }
}
