//! What the clean runs have taught: the expected outcome of each phase, what to mask, and how long quiet takes.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use crate::{
    Ignore,
    outcome::{Comparison, Expected, Masks, Names, Outcome},
    record::Recording,
    run::{PhaseEnd, Run},
    scenario::Phase,
    secrets::Secrets,
    trouble::{Difference, Place, Trouble},
};

const SHORTEST_QUIET: Duration = Duration::from_millis(200);
const SHORTEST_LAG: Duration = Duration::from_millis(400);
/// Each event that the operator waits for comes this late, so a longer lag would make runs slow.
const LONGEST_LAG: Duration = Duration::from_secs(3);

pub struct Baseline {
    pub runs: Vec<Rc<Run>>,
    pub names: Names,
    pub masks: Masks,
    pub secrets: Secrets,
    /// The silence after which an operator that has the right outcome is taken to be done.
    pub quiet: Duration,
    /// How late a watch must be for the operator to do all that it would do with a stale cache.
    pub lag: Duration,
    phases: BTreeMap<Phase, ExpectedEnd>,
    ignore: Vec<Ignore>,
    /// What later runs have shown to differ by chance.
    pub noise: RefCell<BTreeSet<Place>>,
}

struct ExpectedEnd {
    outcome: Expected,
    /// What the operator watched in every clean run.
    watched: BTreeSet<String>,
    reads: BTreeSet<String>,
}

/// Half as long again as the longest silence that the operator has broken with a write.
pub fn quiet_time<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Duration {
    let writes = runs.into_iter().flat_map(|run| run.recording.effective_writes());
    let longest = writes.map(|write| write.silence_before).max().unwrap_or_default();
    longest.mul_f64(1.5).max(SHORTEST_QUIET)
}

/// The longest that the operator has been busy in one step, from its first write to its last.
fn busy_time(run: &Run) -> Duration {
    let mut first_writes = BTreeMap::new();
    let writes = run.recording.effective_writes().filter(|write| write.phase != Phase::Start);
    let busy_for = writes.map(|write| write.at.saturating_sub(*first_writes.entry(write.phase).or_insert(write.at)));
    busy_for.max().unwrap_or_default()
}

impl Baseline {
    /// It covers the phases that every run has ended.
    pub fn learn(runs: Vec<Rc<Run>>, ignore: &[Ignore]) -> Self {
        let last_snapshots: Vec<_> = runs.iter().filter_map(|run| run.ends.last()).map(|end| &end.snapshot).collect();
        let names = Names::learn(&last_snapshots);
        let mut masks = Masks::default();
        let mut phases = BTreeMap::new();
        for index in 0..runs.iter().map(|run| run.ends.len()).min().unwrap_or(0) {
            let ends: Vec<_> = runs.iter().map(|run| &run.ends[index]).collect();
            let outcomes: Vec<_> = ends.iter().map(|end| Outcome::of(&end.snapshot, &names, ignore)).collect();
            let end = ExpectedEnd {
                outcome: Expected::learn(&outcomes, &mut masks),
                watched: in_all(&ends, |end| &end.watched),
                reads: in_all(&ends, |end| &end.reads),
            };
            phases.insert(ends[0].phase, end);
        }
        let mut secrets = Secrets::default();
        runs.iter().for_each(|run| secrets.merge(&run.recording.secrets));
        let quiet = quiet_time(runs.iter().map(Rc::as_ref));
        let busy = runs.iter().map(|run| busy_time(run)).max().unwrap_or_default();
        let lag = (busy * 3).clamp(SHORTEST_LAG, LONGEST_LAG).max(quiet);
        Self { runs, names, masks, secrets, quiet, lag, phases, ignore: ignore.to_vec(), noise: RefCell::default() }
    }

    pub fn covers(&self, phase: Phase) -> bool {
        self.phases.contains_key(&phase)
    }

    /// A deletion that goes wrong with no fault is nothing to hold other runs against.
    pub fn leave_out_deletion(&mut self) {
        self.phases.remove(&Phase::Deletion);
    }

    pub fn differences(&self, recording: &Recording, phase: Phase, how: Comparison) -> Vec<Difference> {
        let Some(expected) = self.phases.get(&phase) else { return Vec::new() };
        let outcome = Outcome::of(&recording.snapshot(), &self.names, &self.ignore);
        let mut differences = expected.outcome.differences(&outcome, how, &self.masks, &recording.secrets);
        differences.retain(|difference| !self.is_noise(difference));
        differences
    }

    pub fn mask_as_noise(&self, trouble: &Trouble) {
        self.noise.borrow_mut().extend(trouble.places());
    }

    pub fn is_noise(&self, difference: &Difference) -> bool {
        self.noise.borrow().contains(&difference.place())
    }

    /// Whether the operator has read what it reads at its start, and has its watches open. Until then the right outcome
    /// proves nothing: one that has just been killed has yet to show what it does next.
    pub fn is_operator_back(&self, recording: &Recording, phase: Phase) -> bool {
        let has_read =
            self.phases.get(&Phase::Start).is_none_or(|start| start.reads.is_subset(&recording.process.reads));
        has_read && self.phases.get(&phase).is_none_or(|end| end.watched.is_subset(&recording.watched_resources()))
    }

    pub fn watches(&self, resource: &str) -> bool {
        self.runs.iter().flat_map(|run| &run.ends).any(|end| end.watched.contains(resource))
    }

    pub fn has_watches(&self) -> bool {
        self.phases.values().any(|end| !end.watched.is_empty())
    }
}

fn in_all(ends: &[&PhaseEnd], part: impl Fn(&PhaseEnd) -> &BTreeSet<String>) -> BTreeSet<String> {
    ends.iter().map(|end| part(end).clone()).reduce(|all, next| &all & &next).unwrap_or_default()
}
