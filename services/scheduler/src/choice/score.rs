//! Ranks the nodes that fit by Kubernetes' default scores and weights. Of equals, the first wins.

use super::{eligibility::Candidate, neighbours::Neighbours};
use crate::{
    cluster::{Host, HostId, SchedulerCache},
    view::Pod,
};

// Each score lies between 0 and 1. Those for free room and for balance have a weight of 1.
const TAINTS: f32 = 3.0;
const NODE_AFFINITY: f32 = 2.0;
const POD_AFFINITY: f32 = 2.0;
const SPREAD: f32 = 2.0;

pub fn best(cluster: &SchedulerCache, pod: &Pod, neighbours: &Neighbours, fitting: &[Candidate]) -> Option<HostId> {
    let mut scores = by_node(cluster, pod, fitting);
    add_pod_affinity(&mut scores, cluster, neighbours, fitting);
    add_spread(&mut scores, cluster, neighbours, fitting);
    let best = scores.into_iter().zip(fitting).reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.map(|(_, candidate)| candidate.host)
}

fn by_node(cluster: &SchedulerCache, pod: &Pod, fitting: &[Candidate]) -> Vec<f32> {
    let most = |part: fn(&Candidate) -> f32| fitting.iter().map(part).fold(1.0, f32::max);
    let per_liking = NODE_AFFINITY / most(|it| it.liking);
    let per_taint = TAINTS / most(|it| it.taints);
    let weight = Host::weight_of(&pod.demand).map(|amount| amount as f32);
    let minds_balance = pod.demand.requests.cpu > 0 || pod.demand.requests.memory > 0;
    let score = |candidate: &Candidate| {
        let [cpu, memory] = cluster.hosts[candidate.host].shares_with(weight);
        let imbalance = if minds_balance { (cpu - memory).abs() / 2.0 } else { 0.0 };
        candidate.liking * per_liking - candidate.taints * per_taint - (cpu + memory) / 2.0 - imbalance
    };
    fitting.iter().map(score).collect()
}

fn add_pod_affinity(scores: &mut [f32], cluster: &SchedulerCache, neighbours: &Neighbours, fitting: &[Candidate]) {
    if neighbours.preferred.is_empty() {
        return;
    }
    let pull = |candidate: &Candidate| {
        let count = |tally| cluster.census[tally].around(candidate.host).unwrap_or(0) as f32;
        neighbours.preferred.iter().map(|&(tally, weight)| count(tally) * weight).sum()
    };
    let pulls: Vec<f32> = fitting.iter().map(pull).collect();
    let (least, most) = range(pulls.iter().copied());
    for (score, pull) in scores.iter_mut().zip(pulls) {
        *score += POD_AFFINITY * (pull - least) / (most - least).max(1.0);
    }
}

fn add_spread(scores: &mut [f32], cluster: &SchedulerCache, neighbours: &Neighbours, fitting: &[Candidate]) {
    if neighbours.spread.is_empty() {
        return;
    }
    // A node that lacks a label of the Pod's own constraints gets no score at all.
    let mut crowding = vec![Some(0.0); fitting.len()];
    for &(tally, max_skew) in &neighbours.spread {
        let tally = &cluster.census[tally];
        let per_pod = ((tally.domains() as f32).min(fitting.len() as f32) + 2.0).ln();
        for (sum, candidate) in crowding.iter_mut().zip(fitting) {
            *sum = match tally.around(candidate.host) {
                Some(count) => sum.map(|sum| sum + count as f32 * per_pod + (max_skew as f32 - 1.0)),
                None => sum.filter(|_| neighbours.has_default_spread),
            };
        }
    }
    let (least, most) = range(crowding.iter().flatten().copied());
    let per_unit = 1.0 / most.max(1.0);
    for (score, sum) in scores.iter_mut().zip(crowding) {
        *score += sum.map_or(0.0, |sum| SPREAD * (1.0 - (sum - least) * per_unit));
    }
}

fn range(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)))
}
