//! The work queue: each key at most once, now or at a later time.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    hash::Hash,
};

use muster_model::Time;
use rustc_hash::FxHashSet;

#[derive(Debug)]
pub struct Queue<K> {
    ready: VecDeque<K>,
    is_ready: FxHashSet<K>,
    timers: BTreeSet<(Time, K)>,
    timer_of: BTreeMap<K, Time>,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        Self {
            ready: VecDeque::new(),
            is_ready: FxHashSet::default(),
            timers: BTreeSet::new(),
            timer_of: BTreeMap::new(),
        }
    }
}

impl<K: Clone + Ord + Hash> Queue<K> {
    /// Has the key planned soon, unless it is waiting for that already.
    pub fn add(&mut self, key: K) {
        if self.is_ready.insert(key.clone()) {
            self.ready.push_back(key);
        }
    }

    /// Has the key planned at this time, unless it is planned before then.
    pub fn add_at(&mut self, key: K, time: Time) {
        if self.timer_of.get(&key).is_none_or(|&set| time < set) {
            self.cancel_timer(&key);
            self.timers.insert((time, key.clone()));
            self.timer_of.insert(key, time);
        }
    }

    /// The key that has waited longest. Its timer is dropped, because its next plan says when to wake.
    pub fn pop(&mut self, now: Time) -> Option<K> {
        while let Some((_, due)) = self.timers.first().filter(|(time, _)| *time <= now).cloned() {
            self.cancel_timer(&due);
            self.add(due);
        }
        let key = self.ready.pop_front()?;
        self.is_ready.remove(&key);
        self.cancel_timer(&key);
        Some(key)
    }

    pub(crate) fn ready_count(&self) -> usize {
        self.ready.len()
    }

    pub(crate) fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    fn cancel_timer(&mut self, key: &K) {
        if let Some(time) = self.timer_of.remove(key) {
            self.timers.remove(&(time, key.clone()));
        }
    }
}

impl<K: Clone + Ord + Hash> Extend<K> for Queue<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| self.add(key));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(queue: &mut Queue<&'static str>, second: i64) -> Vec<&'static str> {
        std::iter::from_fn(|| queue.pop(Time::from_seconds(second))).collect()
    }

    #[test]
    fn a_key_waits_once_and_keeps_its_place() {
        let mut queue = Queue::default();
        queue.extend(["b", "a", "b"]);
        assert_eq!(drain(&mut queue, 0), ["b", "a"]);
    }

    #[test]
    fn the_earliest_timer_of_a_key_holds() {
        let mut queue = Queue::default();
        for second in [9, 5, 7] {
            queue.add_at("a", Time::from_seconds(second));
        }
        assert!(drain(&mut queue, 4).is_empty());
        assert_eq!(drain(&mut queue, 5), ["a"]);
        assert_eq!(queue.next_timer(), None);
    }
}
