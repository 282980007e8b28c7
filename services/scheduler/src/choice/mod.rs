//! Decides about one Pod: its node, or why it has none and whom it may preempt.

mod diagnosis;
mod eligibility;
mod filter;
mod neighbours;
mod preemption;
mod score;

use std::{ops::RangeInclusive, sync::Arc};

use diagnosis::Diagnosis;
pub use diagnosis::before_filtering;
use eligibility::{Candidate, Eligibilities};
use filter::Filter;
use muster_model::selector::Selector;
use neighbours::Neighbours;
pub use preemption::{Preemption, may_make_room};

use crate::{
    cluster::{HostId, SchedulerCache},
    view::Pod,
    volumes::Needs,
};

/// How many nodes that fit are enough to choose from: Kubernetes' least.
const SAMPLE: usize = 100;
/// A search that has found any node ends after this many times its sample.
const PATIENCE: usize = 5;

pub enum Choice {
    Host(HostId),
    None(Failure),
}

#[derive(Default)]
pub struct Failure {
    pub message: String,
    /// Covers the hosts on which Pods that leave could make a difference.
    pub wants_room: Option<RangeInclusive<HostId>>,
    /// The Pods that could make a difference by coming or going, wherever they are.
    pub watched: Vec<Selector>,
    pub preemption: Preemption,
}

/// Keeps what like Pods have in common.
#[derive(Default)]
pub struct Chooser {
    eligibilities: Eligibilities,
    last_neighbours: Option<([u64; 4], Arc<Neighbours>)>,
    /// Where the next search starts, so that every node has its turn.
    cursor: usize,
    fitting: Vec<Candidate>,
}

impl Chooser {
    pub fn choose(&mut self, cluster: &mut SchedulerCache, pod: &Pod, volumes: &Needs) -> Choice {
        if cluster.hosts.in_order().is_empty() {
            return Choice::None(Failure {
                message: "no nodes available to schedule pods".into(),
                ..Failure::default()
            });
        }
        let neighbours = self.neighbours(cluster, pod);
        let (cluster, filter) = (&*cluster, Filter::new(cluster, pod, volumes, &neighbours));
        let mut expected = [&pod.nominated, &volumes.selected_node].into_iter().filter_map(|it| cluster.hosts.find(it));
        if let Some(host) = expected.find(|&host| filter.is_eligible(host) && filter.check(host).is_ok()) {
            return Choice::Host(host);
        }
        let eligibility = self.eligibilities.of(&pod.node_rules, &cluster.hosts);
        if eligibility.is_contradictory {
            let message = before_filtering(cluster, "pod affinity terms conflict");
            return Choice::None(Failure { message, ..Failure::default() });
        }
        let (passed, ahead) = eligibility.candidates.split_at(self.cursor % eligibility.candidates.len().max(1));
        let has_preferences = !pod.node_rules.affinity.preferred.is_empty() || !neighbours.preferred.is_empty();
        let sample = if has_preferences { wide_sample(cluster.hosts.in_order().len()) } else { SAMPLE };
        self.fitting.clear();
        for (tried, candidate) in ahead.iter().chain(passed).enumerate() {
            if self.fitting.len() == sample || (tried >= PATIENCE * sample && !self.fitting.is_empty()) {
                self.cursor = self.cursor.wrapping_add(tried);
                break;
            }
            if filter.check(candidate.host).is_ok() {
                self.fitting.push(*candidate);
            }
        }
        if let Some(host) = score::best(cluster, pod, &neighbours, &self.fitting) {
            return Choice::Host(host);
        }
        let diagnosis = Diagnosis::new(&filter, &eligibility, ahead.iter().chain(passed));
        let (preemption, remark) = preemption::search(&filter, &diagnosis);
        let resolvable = || diagnosis.resolvable.iter().copied();
        Choice::None(Failure {
            message: diagnosis.message(&remark),
            wants_room: resolvable().min().zip(resolvable().max()).map(|(first, last)| first..=last),
            watched: neighbours.required.iter().map(|rule| cluster.census[rule.tally].pods.clone()).collect(),
            preemption,
        })
    }

    /// Whether the Pod's labels can bear on where it may go.
    pub fn minds_neighbours(&mut self, cluster: &mut SchedulerCache, pod: &Pod) -> bool {
        !pod.pod_rules.is_empty() || !self.neighbours(cluster, pod).required.is_empty()
    }

    fn neighbours(&mut self, cluster: &mut SchedulerCache, pod: &Pod) -> Arc<Neighbours> {
        cluster.census.trim();
        let key = [pod.labels.id(), pod.node_rules.id(), pod.pod_rules.id(), cluster.census.version];
        self.last_neighbours.take_if(|(last, _)| *last != key);
        self.last_neighbours.get_or_insert_with(|| (key, Arc::new(Neighbours::of(pod, cluster)))).1.clone()
    }
}

/// Kubernetes' own sample: half of a small cluster, and a tenth of 5,000 nodes.
fn wide_sample(nodes: usize) -> usize {
    (nodes * 50_usize.saturating_sub(nodes / 125).max(5) / 100).max(SAMPLE)
}
