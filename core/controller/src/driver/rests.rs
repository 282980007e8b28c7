//! Keeps a key whose plan reads many objects from being planned again for each change to one of them.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use muster_model::Time;

/// Smaller keys never wait.
const LARGE: usize = 1000;
/// About ten times what reading one takes. It stands for processor time, so the cluster's speed does not shorten it.
const REST_AN_OBJECT: Duration = Duration::from_micros(4);

/// Ranges, so that a clock that is set back ends a rest.
pub(super) struct Rests<K>(BTreeMap<K, Range<Time>>);

impl<K: Clone + Ord> Rests<K> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn until(&self, key: &K, now: Time) -> Option<Time> {
        self.0.get(key).filter(|rest| rest.contains(&now)).map(|rest| rest.end)
    }

    pub fn planned(&mut self, key: &K, size: usize, now: Time) {
        if size < LARGE {
            self.0.remove(key);
        } else {
            let length = REST_AN_OBJECT * u32::try_from(size).unwrap_or(u32::MAX);
            self.0.insert(key.clone(), now..now + length);
        }
    }
}
