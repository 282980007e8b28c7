//! Leaves clients time to write an object between two reports of its progress.
//!
//! A client that reads, changes and writes loses to any status written meanwhile. `kubectl apply --server-side` tries five
//! times without a pause, and then gives up in silence. An unpaced rollout can win all five.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use muster_model::Time;

use crate::{Plan, Write};

/// Several of a client's round trips, so the cluster's speed does not shorten it.
const GAP: Duration = Duration::from_millis(25);
/// Each plan within a gap starts it afresh, up to this length. So a busy key reports rarely, and one that stalls soon.
const LONGEST_GAP: Duration = Duration::from_millis(200);

/// The gap after each unfinished key's last status. Ranges, so that a clock that is set back ends one.
pub(super) struct Progress<K>(BTreeMap<K, Range<Time>>);

impl<K: Clone + Ord> Progress<K> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Takes the status off the end of an unfinished plan if it comes too soon, and says when to plan again.
    pub fn hold_back(&mut self, key: &K, plan: &mut Plan, now: Time) -> Option<Time> {
        if plan.waiting.is_none() && plan.writes.iter().all(is_status) {
            self.forget(key);
            return None;
        }
        if let Some(gap) = self.0.get_mut(key).filter(|gap| gap.contains(&now)) {
            gap.end = (now + GAP).min(gap.start + LONGEST_GAP);
            // One that depends on the write before it reports that write, and no later plan would.
            return plan.writes.pop_if(|write| is_status(write) && !write.after_previous).map(|_| gap.end);
        }
        if plan.writes.iter().any(is_status) {
            self.0.insert(key.clone(), now..now + GAP);
        }
        None
    }

    pub fn forget(&mut self, key: &K) {
        self.0.remove(key);
    }
}

fn is_status(write: &Write) -> bool {
    write.subresource == "status"
}

#[cfg(test)]
mod tests {
    use muster_model::Meta;

    use super::*;
    use crate::{Kind, Waiting};

    fn status() -> Write {
        Write::status(&Kind::DEPLOYMENT, &Meta::default(), &0)
    }

    fn deletion() -> Write {
        Write::delete(&Kind::POD, &Meta::default())
    }

    fn unfinished() -> Plan {
        Plan::from(status()).and(Waiting::PodsNotReady { ready: 1, wanted: 3 })
    }

    /// What is left of `plan` at `now`, after a report at second 1.
    fn after_a_report(mut plan: Plan, now: Time) -> (Vec<Write>, Option<Time>) {
        let mut progress = Progress::new();
        assert_eq!(progress.hold_back(&"web", &mut unfinished(), Time::from_seconds(1)), None);
        let again = progress.hold_back(&"web", &mut plan, now);
        (plan.writes, again)
    }

    #[test]
    fn a_second_report_waits_for_the_gap_and_the_work_does_not() {
        let now = Time::from_seconds(1);
        assert_eq!(after_a_report(unfinished(), now), (vec![], Some(now + GAP)));
        assert_eq!(after_a_report(Plan::from(deletion()).and(status()), now), (vec![deletion()], Some(now + GAP)));
    }

    #[test]
    fn a_report_goes_once_the_gap_is_over_or_the_clock_is_set_back() {
        for now in [Time::from_seconds(1) + GAP, Time::from_seconds(0)] {
            assert_eq!(after_a_report(unfinished(), now), (vec![status()], None));
        }
    }

    #[test]
    fn a_key_that_never_stalls_reports_once_in_the_longest_gap() {
        let mut progress = Progress::new();
        let reports_at = |millisecond: &u64| {
            let now = Time::from_seconds(1) + Duration::from_millis(*millisecond);
            progress.hold_back(&"web", &mut unfinished(), now).is_none()
        };
        assert_eq!((0..500).step_by(10).filter(reports_at).collect::<Vec<_>>(), [0, 200, 400]);
    }

    #[test]
    fn a_final_status_and_one_that_is_tied_to_other_writes_never_wait() {
        for writes in [vec![status()], vec![status(), deletion()], vec![deletion(), status().after_previous()]] {
            assert_eq!(after_a_report(writes.clone().into(), Time::from_seconds(1)), (writes, None));
        }
    }
}
