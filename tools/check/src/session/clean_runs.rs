//! The clean runs. They give the baseline, and are themselves the checks `settles` and `cleanup`.

use std::rc::Rc;

use anyhow::bail;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Session, notes};
use crate::{
    Check, Scenario,
    baseline::Baseline,
    fields::{ObjectId, flatten},
    outcome::{Leaks, Names, leftovers},
    run::{self, Pace, Rights, Run},
    scenario::Phase,
    secrets::Secrets,
    trouble::{Symptom, Trouble},
};

/// Two runs would show most of what varies. The third makes it rare that they agree by chance.
const CLEAN_RUNS: usize = 3;

impl Session<'_> {
    /// `None` if the operator does not settle, so that there is nothing to compare other runs with.
    pub(super) async fn make_clean_runs(&mut self) -> anyhow::Result<Option<Baseline>> {
        let first = self.clean_run(Pace::Patient).await?;
        refuse_bad_input(&first)?;
        let Some(first) = self.settled(first).await? else { return Ok(None) };

        let others = stream::iter(1..CLEAN_RUNS).map(|_| self.clean_run(Pace::Like(&first)));
        let others: Vec<_> = others.buffered(self.jobs).try_collect().await?;
        let mut runs = vec![first];
        for other in others {
            let has_exited = other.trouble.as_ref().is_some_and(|trouble| trouble.has(Symptom::Exited));
            let Some(other) = self.settled(other).await? else { return Ok(None) };
            if has_exited && self.jobs > 1 {
                self.jobs = 1;
                self.note(notes::ONE_AT_A_TIME.into());
            }
            runs.push(other);
        }
        let mut baseline = Baseline::learn(runs, &self.config.ignore);
        self.judge_deletion(&mut baseline);
        Ok(Some(baseline))
    }

    async fn clean_run(&self, pace: Pace<'_>) -> anyhow::Result<Rc<Run>> {
        let config = self.config;
        let deletes =
            config.has(Check::Cleanup) || config.replay.as_ref().and_then(Scenario::phase) == Some(Phase::Deletion);
        Ok(self.count(run::clean(config, self.rights, &self.secrets_of_input(), pace, deletes).await?))
    }

    /// The run if it went quiet after each step, or else a rerun that did.
    async fn settled(&mut self, mut run: Rc<Run>) -> anyhow::Result<Option<Rc<Run>>> {
        // An operator that lacks one right would only fail every check for that reason, and hide the rights that it needs next.
        if run.trouble.as_ref().is_some_and(|trouble| trouble.has(Symptom::Forbidden)) {
            if self.rights != Rights::All {
                self.note(notes::ALL_RIGHTS.into());
            }
            self.rights = Rights::All;
            run = self.clean_run(Pace::Patient).await?;
            refuse_bad_input(&run)?;
        }
        let Some(trouble) = trouble_before_deletion(&run) else { return Ok(Some(run)) };
        let rerun = self.clean_run(Pace::Patient).await?;
        let Some(again) = trouble_before_deletion(&rerun) else {
            self.note(notes::of_single_showing(&Scenario::Clean, trouble));
            return Ok(Some(rerun));
        };
        self.convict(Check::Settles, trouble.shared_with(again).unwrap_or_else(|| trouble.clone()), &run);
        self.note(notes::UNSETTLED.into());
        Ok(None)
    }

    fn judge_deletion(&self, baseline: &mut Baseline) {
        let troubled: Vec<_> = baseline
            .runs
            .iter()
            .filter_map(|run| Some((run.clone(), trouble_of_deletion(run, &baseline.names)?)))
            .collect();
        let Some(((run, trouble), others)) = troubled.split_first() else { return };
        baseline.leave_out_deletion();
        match others.iter().find_map(|(_, other)| trouble.shared_with(other)) {
            Some(shared) => self.convict(Check::Cleanup, shared, run),
            None => self.note(notes::of_single_showing(&Scenario::Clean, trouble)),
        }
    }

    fn secrets_of_input(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for secret in self.config.manifests().filter(|manifest| manifest.is("", "Secret")) {
            secrets.learn_from(&ObjectId::of(&secret.object), &flatten(secret.object.clone()));
        }
        secrets
    }
}

fn trouble_before_deletion(run: &Run) -> Option<&Trouble> {
    run.trouble.as_ref().filter(|trouble| trouble.phase != Phase::Deletion)
}

fn trouble_of_deletion(run: &Run, names: &Names) -> Option<Trouble> {
    if run.recording.phase != Phase::Deletion {
        return None;
    }
    let mut differences = leftovers(&run.recording, names, Leaks::Count);
    differences.extend(run.trouble.iter().flat_map(|trouble| trouble.differences.clone()));
    Trouble::of(Phase::Deletion, differences)
}

/// What goes wrong in the very first run before the operator has had a chance is no finding.
fn refuse_bad_input(run: &Run) -> anyhow::Result<()> {
    let Some(first) = trouble_before_deletion(run).and_then(|trouble| trouble.differences.first()) else {
        return Ok(());
    };
    let what = first.actual.as_deref().unwrap_or_default();
    if first.symptom == Symptom::StepRefused {
        bail!("{} {what}", first.object);
    }
    if run.recording.requests.is_empty() {
        let output = run.recording.end_of_output();
        let output = if output.is_empty() { "It printed nothing.".into() } else { format!("It printed:\n{output}") };
        bail!("the command {what}, and has not reached the cluster in KUBECONFIG. {output}");
    }
    Ok(())
}
