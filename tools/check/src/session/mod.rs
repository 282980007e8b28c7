//! A whole check: the clean runs, then the plan, then the report.

mod clean_runs;
mod notes;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, future::ready, stream};

use crate::{
    Check, Config, Report, Scenario,
    baseline::Baseline,
    plan::plan,
    report::{Evidence, Permissions, findings},
    run::{self, Rights, Run},
    scenario::Phase,
    trouble::Trouble,
};

/// How far a check has got.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// The planned runs that have ended, and how many there are. Both are zero during the clean runs.
    pub done: usize,
    pub planned: usize,
    /// All runs so far, the clean ones and reruns too.
    pub runs: usize,
    pub failed: usize,
}

struct Session<'a> {
    config: &'a Config,
    on_progress: &'a dyn Fn(Progress),
    began: Instant,
    /// These two can change during the clean runs.
    rights: Rights,
    jobs: usize,
    tally: RefCell<Tally>,
}

/// What the runs have given so far.
#[derive(Default)]
struct Tally {
    progress: Progress,
    durations: Vec<Duration>,
    checks_made: BTreeSet<Check>,
    evidence: Vec<Evidence>,
    permissions: Permissions,
    notes: Vec<String>,
    /// The runs whose write never came, and those in which the operator exited.
    missed: usize,
    exited: Vec<Scenario>,
    /// Whether the whole plan was gone through.
    is_complete: bool,
}

/// It fails on bad input, or if the command cannot start. Dropping it ends every process that it has started.
pub async fn check(config: &Config, on_progress: &dyn Fn(Progress)) -> anyhow::Result<Report> {
    if let Some(Phase::Step(index)) = config.replay.as_ref().and_then(Scenario::phase) {
        ensure!(index < config.steps.len(), "--replay names step {}, and there is no such step", index + 1);
    }
    let mut session = Session {
        config,
        on_progress,
        began: Instant::now(),
        rights: if config.account.is_some() { Rights::OfAccount } else { Rights::All },
        jobs: config.jobs.max(1),
        tally: RefCell::default(),
    };
    let baseline = session.make_clean_runs().await?;
    if let Some(baseline) = &baseline {
        session.go_through_plan(baseline).await?;
    }
    let Progress { planned, done, .. } = session.tally.borrow().progress;
    let report = session.report(baseline.as_ref());
    let proves_nothing = planned > 0 && done == 0 && report.findings.is_empty();
    ensure!(!proves_nothing, "--max-time ran out during the clean runs, which took {:.0?}; raise it", report.took);
    Ok(report)
}

/// What two runs have both shown, with the first of them.
fn shared_trouble<'a>(run: &'a Rc<Run>, rerun: &Run) -> Option<(Trouble, &'a Rc<Run>)> {
    Some((run.trouble.as_ref()?.shared_with(rerun.trouble.as_ref()?)?, run))
}

/// Masks the status fields that were wrong in a run and right in its rerun, unless a touch mended them.
///
/// Such a field records what the operator happened to see, such as how many Pods had finished. The clean runs all have
/// much the same timing, so they do not show that it varies.
fn mask_unrepeated_statuses(run: &Run, rerun: &Run, baseline: &Baseline) {
    let Some(trouble) = run.trouble.as_ref().filter(|trouble| trouble.is_only_in_statuses()) else { return };
    if run.is_healed_by_touch {
        return;
    }
    let repeated = rerun.trouble.as_ref().map(Trouble::places).unwrap_or_default();
    baseline.noise.borrow_mut().extend(trouble.places().difference(&repeated).cloned());
}

impl Session<'_> {
    async fn go_through_plan(&self, baseline: &Baseline) -> anyhow::Result<()> {
        let scenarios = match &self.config.replay {
            Some(Scenario::Clean) => Vec::new(),
            Some(scenario) => {
                let can_be_compared = scenario.phase().is_none_or(|phase| baseline.covers(phase));
                ensure!(can_be_compared, "the deletion fails even with no fault; see the check `cleanup`");
                if let Scenario::Lag { resource } = scenario {
                    ensure!(baseline.watches(resource), "--replay names {resource}, which the operator does not watch");
                }
                vec![scenario.clone()]
            }
            None => plan(self.config, baseline),
        };
        let limited = self.config.replay.is_none();
        let most = self.config.max_runs.filter(|_| limited).unwrap_or(usize::MAX);
        let has_time = || !limited || self.config.max_time.is_none_or(|most| self.began.elapsed() < most);
        self.show(|progress| progress.planned = scenarios.len().min(most));

        let within_budget = stream::iter(&scenarios).take(most).take_while(|_| ready(has_time()));
        let trials = within_budget.map(|scenario| self.try_scenario(scenario, baseline));
        trials.buffer_unordered(self.jobs).try_collect::<()>().await?;

        let mut left_out = BTreeMap::<Check, usize>::new();
        for scenario in scenarios.iter().skip(self.tally.borrow().progress.done) {
            *left_out.entry(scenario.check()).or_default() += 1;
        }
        let mut tally = self.tally.borrow_mut();
        tally.notes.extend(notes::of_budget(&left_out, scenarios.len()));
        tally.is_complete = limited && left_out.is_empty();
        Ok(())
    }

    async fn try_scenario(&self, scenario: &Scenario, baseline: &Baseline) -> anyhow::Result<()> {
        let is_known = |trouble: &Trouble| {
            let is_same = |it: &Evidence| it.check == scenario.check() && it.trouble.places() == trouble.places();
            self.tally.borrow().evidence.iter().any(is_same)
        };
        let run_once = async || {
            let run = run::faulty(self.config, self.rights, scenario, baseline, &is_known).await?;
            anyhow::Ok(self.count(run))
        };
        let run = run_once().await?;
        match &run.trouble {
            None => {
                let mut tally = self.tally.borrow_mut();
                tally.missed += usize::from(matches!(scenario, Scenario::Write(..)) && run.recording.hit().is_none());
                tally.exited.extend((run.exits > 0).then(|| scenario.clone()));
            }
            Some(trouble) if is_known(trouble) => self.convict(scenario.check(), trouble.clone(), &run),
            Some(trouble) => {
                let rerun = run_once().await?;
                mask_unrepeated_statuses(&run, &rerun, baseline);
                let mut repeated = shared_trouble(&run, &rerun);
                // One bug can show in two ways, such as a loop and the duplicates that it leaves. A third run decides.
                if repeated.is_none() && rerun.trouble.is_some() {
                    let third = run_once().await?;
                    repeated = shared_trouble(&run, &third).or_else(|| shared_trouble(&rerun, &third));
                }
                match repeated {
                    Some((shared, run)) => self.convict(scenario.check(), shared, run),
                    None => self.note(notes::of_single_showing(scenario, trouble)),
                }
            }
        }
        self.show(|progress| progress.done += 1);
        Ok(())
    }

    fn count(&self, run: Run) -> Rc<Run> {
        let run = Rc::new(run);
        let mut tally = self.tally.borrow_mut();
        tally.durations.push(run.took);
        tally.permissions.take_in(&run, self.config, self.rights);
        tally.checks_made.insert(run.scenario.check());
        tally.checks_made.extend((run.recording.phase == Phase::Deletion).then_some(Check::Cleanup));
        tally.checks_made.extend(self.config.account.as_ref().map(|_| Check::Permissions));
        drop(tally);
        self.show(|progress| progress.runs += 1);
        run
    }

    fn convict(&self, check: Check, trouble: Trouble, run: &Rc<Run>) {
        self.tally.borrow_mut().evidence.push(Evidence { check, trouble, run: run.clone() });
        self.show(|progress| progress.failed += 1);
    }

    fn note(&self, note: String) {
        self.tally.borrow_mut().notes.push(note);
    }

    fn show(&self, change: impl FnOnce(&mut Progress)) {
        let progress = &mut self.tally.borrow_mut().progress;
        change(progress);
        (self.on_progress)(*progress);
    }

    fn report(self, baseline: Option<&Baseline>) -> Report {
        let config = self.config;
        let Tally {
            mut durations, checks_made, mut evidence, permissions, mut notes, missed, exited, is_complete, ..
        } = self.tally.into_inner();
        // Another run may since have shown that a difference comes without any fault.
        for Evidence { trouble, .. } in evidence.iter_mut().filter(|it| it.run.scenario != Scenario::Restart) {
            trouble.differences.retain(|difference| !baseline.is_some_and(|baseline| baseline.is_noise(difference)));
        }
        evidence.retain(|it| !it.trouble.differences.is_empty());

        let mut role = Vec::new();
        if config.has(Check::Permissions) {
            evidence.extend(permissions.missing());
            role = permissions.smallest_role(config);
            // Rules are sure to look unused if the runs were cut short.
            if is_complete {
                notes.extend(permissions.unused(config));
            }
        }
        if let Some(replayed) = &config.replay {
            evidence.retain(|it| it.run.scenario == *replayed || baseline.is_none());
        }
        notes.extend(notes::of_runs(missed, &exited));
        if let Some(baseline) = baseline.filter(|_| config.replay.is_none()) {
            notes.extend(notes::of_baseline(config, baseline));
        }
        durations.sort();
        Report {
            runs: durations.len(),
            took: self.began.elapsed(),
            median_run: durations.get(durations.len() / 2).copied().unwrap_or_default(),
            checks_made,
            findings: findings(evidence, baseline),
            notes,
            role,
        }
    }
}
