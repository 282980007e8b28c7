//! Reads a history as JSON from standard input, and prints each key whose part of it is not linearizable.
//!
//! The search is that of `todc-utils`: Wing and Gong's with Lowe's cache, as in Porcupine. Only the model is here.

use std::{collections::BTreeMap, io};

use serde::Deserialize;
use todc_utils::{Action, History, Specification, WGLChecker};

#[derive(Deserialize)]
struct Record {
    key: String,
    called: u64,
    /// None if the outcome is unknown: the write may take effect at any later time, or never.
    returned: Option<u64>,
    #[serde(flatten)]
    operation: Operation,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Operation {
    Read { value: u64 },
    Write { value: u64 },
    Swap { expected: u64, value: u64, swapped: Option<bool> },
}

/// Holds a number, at first 0.
struct Register;

impl Specification for Register {
    type State = u64;
    type Operation = Operation;

    fn init() -> u64 {
        0
    }

    fn apply(operation: &Operation, &held: &u64) -> (bool, u64) {
        match *operation {
            Operation::Read { value } => (value == held, held),
            Operation::Write { value } => (true, value),
            Operation::Swap { expected, value, swapped } => {
                let matches = expected == held;
                (swapped.is_none_or(|swapped| swapped == matches), if matches { value } else { held })
            }
        }
    }
}

fn is_linearizable(records: &[Record]) -> bool {
    let mut actions = Vec::new();
    for (process, record) in records.iter().enumerate() {
        actions.push((record.called, process, Action::Call(record.operation)));
        actions.push((record.returned.unwrap_or(u64::MAX), process, Action::Response(record.operation)));
    }
    // At the same instant calls come first, so that the two operations count as concurrent.
    actions.sort_by_key(|(time, _, action)| (*time, matches!(action, Action::Response(_))));
    let actions = actions.into_iter().map(|(_, process, action)| (process, action)).collect();
    WGLChecker::<Register>::is_linearizable(History::from_actions(actions))
}

fn main() -> io::Result<()> {
    let mut by_key = BTreeMap::<String, Vec<Record>>::new();
    for record in serde_json::from_reader::<_, Vec<Record>>(io::stdin().lock())? {
        by_key.entry(record.key.clone()).or_default().push(record);
    }
    by_key.iter().filter(|(_, records)| !is_linearizable(records)).for_each(|(key, _)| println!("{key}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Operation::*, *};

    /// Each operation returns before the next is called, unless it is marked as of unknown outcome.
    fn accepts(operations: &[(Operation, bool)]) -> bool {
        let record = |(&(operation, is_known), turn): (&(Operation, bool), u64)| Record {
            key: String::new(),
            called: 2 * turn,
            returned: is_known.then_some(2 * turn + 1),
            operation,
        };
        is_linearizable(&operations.iter().zip(0..).map(record).collect::<Vec<_>>())
    }

    fn read(value: u64) -> (Operation, bool) {
        (Read { value }, true)
    }

    #[test]
    fn an_acknowledged_write_is_seen() {
        assert!(accepts(&[(Write { value: 1 }, true), read(1)]));
        assert!(!accepts(&[(Write { value: 1 }, true), read(0)]));
    }

    #[test]
    fn a_write_of_unknown_outcome_happens_at_most_once() {
        let unsure = (Write { value: 1 }, false);
        assert!(accepts(&[unsure, read(0)]));
        assert!(accepts(&[unsure, read(0), read(1)]));
        assert!(!accepts(&[unsure, read(1), (Write { value: 2 }, true), read(1)]));
    }

    #[test]
    fn of_two_swaps_from_one_value_only_one_succeeds() {
        let swap = |value, swapped| (Swap { expected: 0, value, swapped: Some(swapped) }, true);
        assert!(accepts(&[swap(1, true), swap(2, false), read(1)]));
        assert!(!accepts(&[swap(1, true), swap(2, true)]));
        assert!(!accepts(&[swap(1, false)]));
    }
}
