//! A set of ordinals, kept as runs, so that those it lacks are found without reading those it has.

use std::{collections::BTreeMap, ops::Range};

#[derive(Default)]
pub struct Ordinals {
    /// The first of each run, with its last. No two runs touch.
    runs: BTreeMap<u32, u32>,
    count: u32,
}

impl Ordinals {
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn contains(&self, ordinal: u32) -> bool {
        self.run_with(ordinal).is_some()
    }

    pub fn insert(&mut self, ordinal: u32) {
        if self.contains(ordinal) {
            return;
        }
        let before = ordinal.checked_sub(1).and_then(|previous| self.run_with(previous));
        let last = ordinal.checked_add(1).and_then(|next| self.runs.remove(&next)).unwrap_or(ordinal);
        self.runs.insert(before.map_or(ordinal, |(first, _)| first), last);
        self.count += 1;
    }

    pub fn remove(&mut self, ordinal: u32) {
        let Some((first, last)) = self.run_with(ordinal) else { return };
        self.runs.remove(&first);
        if first < ordinal {
            self.runs.insert(first, ordinal - 1);
        }
        if ordinal < last {
            self.runs.insert(ordinal + 1, last);
        }
        self.count -= 1;
    }

    /// The ordinals of the range that are not here, lowest first.
    pub fn lacking_upwards(&self, mut range: Range<u32>) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            if let Some((_, last)) = self.run_with(range.start) {
                range.start = last.saturating_add(1);
            }
            range.next()
        })
    }

    /// The same, highest first.
    pub fn lacking_downwards(&self, mut range: Range<u32>) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            if let Some((first, _)) = self.run_with(range.end.checked_sub(1)?) {
                range.end = first;
            }
            range.next_back()
        })
    }

    fn run_with(&self, ordinal: u32) -> Option<(u32, u32)> {
        let (&first, &last) = self.runs.range(..=ordinal).next_back()?;
        (ordinal <= last).then_some((first, last))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn runs_agree_with_a_plain_set_at_both_ends_of_the_numbers() {
        for lowest in [0, u32::MAX - 6] {
            let mut runs = Ordinals::default();
            let mut plain = BTreeSet::new();
            for step in 0..200 {
                let ordinal = lowest + (step * step + step / 5) % 7;
                if plain.insert(ordinal) {
                    runs.insert(ordinal);
                } else {
                    plain.remove(&ordinal);
                    runs.remove(ordinal);
                }
                assert_eq!(runs.count() as usize, plain.len());
                for range in [lowest..lowest + 6, lowest + 2..lowest + 5, lowest..lowest] {
                    let lacking = range.clone().filter(|ordinal| !plain.contains(ordinal));
                    assert!(runs.lacking_upwards(range.clone()).eq(lacking.clone()));
                    assert!(runs.lacking_downwards(range).eq(lacking.rev()));
                }
            }
        }
    }
}
