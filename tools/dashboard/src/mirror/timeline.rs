//! The sizes of a Deployment's ReplicaSets over its latest change. The store keeps no past, so it is noted here.

use std::{collections::BTreeMap, time::Duration};

use muster_model::{Time, Uid};

const MAX_SAMPLES: usize = 240;
/// After a Deployment has been settled for this long, its next change starts a new timeline.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub pods: i64,
    pub ready: i64,
}

/// The ReplicaSets that have Pods.
pub type Sizes = BTreeMap<Uid, Size>;

#[derive(Clone)]
pub struct Timeline {
    /// Never empty. The first is the state before the change.
    samples: Vec<(Time, Sizes)>,
    pub is_settled: bool,
}

impl Timeline {
    pub fn new(now: Time, sizes: Sizes, wanted: i64) -> Self {
        Self { is_settled: is_settled(&sizes, wanted), samples: vec![(now, sizes)] }
    }

    pub fn samples(&self) -> &[(Time, Sizes)] {
        &self.samples
    }

    pub fn changed_at(&self) -> Option<Time> {
        self.samples[1..].last().map(|(time, _)| *time)
    }

    pub fn note(&mut self, now: Time, sizes: Sizes, wanted: i64) {
        let Some((last_time, last)) = self.samples.last().filter(|(_, last)| *last != sizes) else {
            self.is_settled |= is_settled(&sizes, wanted);
            return;
        };
        if self.is_settled && (self.samples.len() == 1 || now.since(*last_time) >= PAUSE) {
            self.samples = vec![(now, last.clone())];
        }
        if self.samples.len() >= MAX_SAMPLES {
            self.thin();
        }
        self.is_settled = is_settled(&sizes, wanted);
        self.samples.push((now, sizes));
    }

    /// The sample that leaves the shortest gap is the one that a chart misses least.
    fn thin(&mut self) {
        let gap = |&place: &usize| self.samples[place + 1].0.since(self.samples[place - 1].0);
        if let Some(place) = (1..self.samples.len() - 1).min_by_key(gap) {
            self.samples.remove(place);
        }
    }
}

fn is_settled(sizes: &Sizes, wanted: i64) -> bool {
    sizes.len() == usize::from(wanted > 0) && sizes.values().all(|size| *size == Size { pods: wanted, ready: wanted })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(ready: &[(&str, i64)]) -> Sizes {
        ready.iter().map(|&(set, pods)| (set.into(), Size { pods, ready: pods })).collect()
    }

    fn seconds(timeline: &Timeline) -> Vec<i64> {
        timeline.samples().iter().map(|(time, _)| time.seconds()).collect()
    }

    #[test]
    fn a_change_lasts_until_it_settles_and_the_next_replaces_it() {
        let mut timeline = Timeline::new(Time::from_seconds(0), sizes(&[("old", 2)]), 2);
        timeline.note(Time::from_seconds(100), sizes(&[]), 2);
        timeline.note(Time::from_seconds(200), sizes(&[]), 2);
        timeline.note(Time::from_seconds(300), sizes(&[("new", 2)]), 2);
        assert_eq!((seconds(&timeline), timeline.is_settled), (vec![100, 100, 300], true));

        timeline.note(Time::from_seconds(400), sizes(&[("new", 3)]), 5);
        assert_eq!((seconds(&timeline), timeline.is_settled), (vec![400, 400], false));
        assert_eq!(timeline.samples()[0].1, sizes(&[("new", 2)]));
    }

    #[test]
    fn a_long_change_keeps_its_ends_and_its_bound() {
        let mut timeline = Timeline::new(Time::from_seconds(0), sizes(&[]), 5000);
        (1..=1000).for_each(|step| timeline.note(Time::from_seconds(step), sizes(&[("new", step)]), 5000));
        let kept = seconds(&timeline);
        assert_eq!((kept.len(), kept[0], kept[MAX_SAMPLES - 1]), (MAX_SAMPLES, 0, 1000));
        assert!(kept.windows(2).all(|pair| pair[1] - pair[0] <= 16), "{kept:?}");
    }
}
