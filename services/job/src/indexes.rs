//! A set of completion indexes, written as in `1,3-5,7`.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The first of each run of indexes, with its last. No two runs touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Indexes(BTreeMap<usize, usize>);

impl Indexes {
    /// Parts that are no index and no range are passed over.
    pub fn parse(text: &str) -> Self {
        let mut indexes = Self::default();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            if let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse::<u32>())
                && first <= last
            {
                indexes.insert_run(first as usize, last as usize);
            }
        }
        indexes
    }

    pub fn insert(&mut self, index: usize) {
        self.insert_run(index, index);
    }

    fn insert_run(&mut self, mut first: usize, mut last: usize) {
        while let Some((&start, &end)) = self.0.range(..=last + 1).next_back().filter(|(_, end)| **end + 1 >= first) {
            self.0.remove(&start);
            (first, last) = (first.min(start), last.max(end));
        }
        self.0.insert(first, last);
    }

    pub fn contains(&self, index: usize) -> bool {
        self.0.range(..=index).next_back().is_some_and(|(_, last)| *last >= index)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    /// Only those under `end`.
    pub fn below(&self, end: usize) -> Self {
        Self(self.0.range(..end).map(|(first, last)| (*first, (*last).min(end - 1))).collect())
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut union = self.clone();
        other.0.iter().for_each(|(first, last)| union.insert_run(*first, *last));
        union
    }

    /// The indexes under `end` that are not here, lowest first.
    pub fn gaps(&self, end: usize) -> impl Iterator<Item = usize> {
        let starts = [0].into_iter().chain(self.0.values().map(|last| last + 1));
        starts.zip(self.0.keys().copied().chain([end])).flat_map(move |(start, stop)| start..stop.min(end))
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (first, last)) in self.0.iter().enumerate() {
            f.write_str(if place == 0 { "" } else { "," })?;
            match last - first {
                0 => write!(f, "{first}")?,
                1 => write!(f, "{first},{last}")?,
                _ => write!(f, "{first}-{last}")?,
            }
        }
        Ok(())
    }
}

impl Serialize for Indexes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Indexes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::parse(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_merge_and_print_as_kubernetes_prints_them() {
        for (text, printed, count) in [
            ("", "", 0),
            ("1,0", "0,1", 2),
            ("7,3,5,4,1", "1,3-5,7", 5),
            ("0-2,6-9,1-7", "0-9", 10),
            ("x,5-2,-1,4,99999999999", "4", 1),
        ] {
            let indexes = Indexes::parse(text);
            assert_eq!((indexes.to_string().as_str(), indexes.count()), (printed, count), "{text}");
        }
    }

    #[test]
    fn gaps_and_bounds() {
        let indexes = Indexes::parse("1,3-5,9");
        assert_eq!(indexes.gaps(8).collect::<Vec<_>>(), [0, 2, 6, 7]);
        assert_eq!((indexes.below(5).to_string(), indexes.below(0).count()), ("1,3,4".into(), 0));
        assert!(indexes.contains(4) && !indexes.contains(6));
    }
}
