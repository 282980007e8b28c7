//! Finds the names that an operator makes up itself, such as `backup-x7k2p` in one run and `backup-9qd4m` in the next.

use std::collections::{BTreeMap, BTreeSet};

use crate::{fields::ObjectId, record::Snapshot};

/// By kind.
#[derive(Default)]
pub struct Names(BTreeMap<String, NamesOfKind>);

#[derive(Default)]
struct NamesOfKind {
    /// The names that more than one clean run has.
    stable: BTreeSet<String>,
    /// What the others start with.
    prefixes: BTreeSet<String>,
}

impl Names {
    /// Each snapshot is the last of one clean run, and so has every object that the run ever had.
    pub fn learn(runs: &[&Snapshot]) -> Self {
        let mut by_kind = BTreeMap::<String, Vec<BTreeSet<String>>>::new();
        for (run, snapshot) in runs.iter().enumerate() {
            for id in snapshot.0.values().map(|(object, _)| object.general_id()) {
                by_kind.entry(id.kind).or_insert_with(|| vec![BTreeSet::new(); runs.len()])[run].insert(id.name);
            }
        }
        Self(by_kind.into_iter().map(|(kind, runs)| (kind, NamesOfKind::learn(&runs))).collect())
    }

    /// The ID with a star for the part of its name that differs from run to run.
    pub fn generalize(&self, id: ObjectId) -> ObjectId {
        let names = self.0.get(&id.kind).filter(|names| !names.stable.contains(&id.name));
        let longest = names.and_then(|names| names.prefixes.iter().rfind(|prefix| id.name.starts_with(*prefix)));
        match longest {
            Some(prefix) => ObjectId { name: format!("{prefix}*"), ..id },
            None => id,
        }
    }
}

impl NamesOfKind {
    fn learn(runs: &[BTreeSet<String>]) -> Self {
        let runs_with = |name: &String| runs.iter().filter(|names| names.contains(name)).count();
        let stable = runs.iter().flatten().filter(|name| runs_with(name) > 1).cloned().collect();
        let own: Vec<Vec<_>> =
            runs.iter().map(|names| names.iter().filter(|it| runs_with(it) == 1).collect()).collect();
        Self { stable, prefixes: shared_prefixes(&own) }
    }
}

/// Given the texts that only one run has, for each run, this finds the parts that come before what is made up.
///
/// For `db-x7k2p` and `db-x9qd4` that is `db-`: it ends at a separator, since made-up parts can start alike by chance.
/// A text with no counterpart in another run gives nothing. It is merely there in some runs only.
pub fn shared_prefixes(runs: &[Vec<&String>]) -> BTreeSet<String> {
    let mut prefixes = BTreeSet::new();
    for (run, texts) in runs.iter().enumerate() {
        let others = runs.iter().enumerate().filter(|(other, _)| *other != run).flat_map(|(_, texts)| texts);
        for text in texts {
            let longest = others.clone().map(|other| shared_prefix(text, other)).max_by_key(|prefix| prefix.len());
            prefixes.extend(longest.map(String::from));
        }
    }
    prefixes
}

fn shared_prefix<'a>(one: &'a str, other: &str) -> &'a str {
    let shared = one.char_indices().zip(other.chars()).take_while(|((_, one), other)| one == other);
    let separator = shared.filter(|(_, character)| "-.[".contains(*character)).last();
    separator.map_or("", |((place, _), _)| &one[..=place])
}
