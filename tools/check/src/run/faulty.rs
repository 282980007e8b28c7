//! A run of one scenario, which is held against what the clean runs had at the end of each phase.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::Context;
use muster_gateway::{Fault, FaultRule, RequestMatch};
use muster_model::Json;
use tokio::time::sleep;

use super::{
    Rights, Run, Stop,
    actions::{Applied, TOUCHED},
    sandbox::Sandbox,
    stop_on,
    wait::Wait,
};
use crate::{
    Config, Scenario,
    baseline::Baseline,
    fields::FieldChange,
    outcome::{Comparison, Leaks, leftovers},
    record::{Happening, Mark, Recording},
    scenario::{Phase, WritePoint},
    trouble::{Difference, Symptom, Trouble},
};

/// Kubernetes refuses to delete these.
const LASTING_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];
/// A timestamp has whole seconds, so one that is written anew at a restart shows only if a second has passed.
const BEFORE_RESTART: Duration = Duration::from_millis(1100);

struct Script<'a, 'b> {
    sandbox: &'b mut Sandbox<'a>,
    scenario: &'a Scenario,
    baseline: &'a Baseline,
    /// Whether other runs have already shown some trouble for certain.
    is_known: &'a dyn Fn(&Trouble) -> bool,
    /// Whether the run has come to its fault. Until then it is a clean run.
    is_armed: bool,
}

pub async fn faulty(
    config: &Config,
    rights: Rights,
    scenario: &Scenario,
    baseline: &Baseline,
    is_known: &dyn Fn(&Trouble) -> bool,
) -> anyhow::Result<Run> {
    let mut sandbox = Sandbox::new(config, rights, &baseline.secrets).await?;
    sandbox.restarts_on_exit = matches!(scenario, Scenario::Write(..) | Scenario::Lag { .. });
    if matches!(scenario, Scenario::Lag { .. }) {
        sandbox.loop_patience += baseline.lag * 2;
    }
    let ending = Script { sandbox: &mut sandbox, scenario, baseline, is_known, is_armed: false }.play().await;
    sandbox.finish(scenario.clone(), ending).await
}

/// The namespaces of the steps' objects, apart from those that cannot be deleted or that the operator's rights are in.
pub fn deletable_namespaces(config: &Config) -> Vec<String> {
    let objects = config.steps.iter().flat_map(|step| &step.objects);
    let mut namespaces: BTreeSet<_> = objects.map(|object| config.namespace_of(object)).collect();
    namespaces.retain(|namespace| !LASTING_NAMESPACES.contains(namespace));
    if let Some(account) = &config.account {
        namespaces.remove(account.namespace.as_str());
        for binding in config.setup.iter().filter(|manifest| manifest.is(muster_rbac::GROUP, "RoleBinding")) {
            if binding.object["subjects"].items().iter().any(|subject| subject["name"] == account.name) {
                namespaces.remove(config.namespace_of(binding));
            }
        }
    }
    namespaces.into_iter().map(String::from).collect()
}

impl Script<'_, '_> {
    async fn play(&mut self) -> Result<(), Stop> {
        let config = self.sandbox.config;
        if *self.scenario == Scenario::Path {
            return self.take_short_path().await;
        }
        let deletes = match self.scenario {
            Scenario::Lag { .. } => self.baseline.covers(Phase::Deletion),
            other => other.phase() == Some(Phase::Deletion),
        };
        for phase in Phase::up_to_last_step(config.steps.len()).chain(deletes.then_some(Phase::Deletion)) {
            self.arm(phase).await?;
            self.sandbox.enter(phase).await?;
            if *self.scenario == Scenario::Relist(phase) {
                self.expire_watches(phase).await?;
            }
            let how = if phase == Phase::Deletion { Comparison::StateOnly } else { Comparison::Whole };
            self.expect(phase, how).await?;
        }
        match self.scenario {
            Scenario::Restart => self.restart().await,
            Scenario::DeleteNamespace => self.delete_namespaces().await,
            _ => Ok(()),
        }
    }

    /// Sets the scenario's FaultRule, if it belongs to this phase.
    async fn arm(&mut self, phase: Phase) -> anyhow::Result<()> {
        let user = self.sandbox.config.identity().user().name.to_string();
        let rule = |fault, r#match| FaultRule { user, fault, r#match, nth: None, times: None, delay: None };
        let (rule, mark) = match self.scenario.clone() {
            Scenario::Write(point, fault) if point.phase == phase => {
                let WritePoint { verb, resource, namespace, name, nth, .. } = point;
                let matching = RequestMatch { verbs: vec![verb], resource, namespace, name };
                (FaultRule { nth: Some(nth), ..rule(fault, matching) }, None)
            }
            Scenario::Lag { resource } if phase == Phase::Step(0) => {
                let delay = format!("{}ms", self.baseline.lag.as_millis());
                let mark = format!("from here on, its watch of {resource} is {delay} late");
                let matching = RequestMatch { resource, ..RequestMatch::default() };
                (FaultRule { delay: Some(delay), ..rule(Fault::Lag, matching) }, Some(mark))
            }
            Scenario::Relist(cut) if cut == phase => {
                (rule(Fault::Cut, RequestMatch::default()), Some("its watches are cut".into()))
            }
            _ => return Ok(()),
        };
        self.is_armed = true;
        self.sandbox.set_rule(&rule).await.context("cannot set a FaultRule")?;
        if let Some(text) = mark {
            self.sandbox.recorder.lock().mark(Mark::Fault(text));
        }
        Ok(())
    }

    /// Lets the step play out unseen, ends the cut, and waits for the operator to watch again.
    async fn expire_watches(&mut self, phase: Phase) -> Result<(), Stop> {
        let baseline = self.baseline;
        let wait = self.wait_for(baseline.quiet);
        self.sandbox.wait(wait, |_| true).await?;
        let watches = self.sandbox.recorder.lock().open_watches().count();
        self.sandbox.recorder.lock().mark(Mark::Fault("its watches are answered with 410".into()));
        self.sandbox.lift_rule().await?;
        let wait = Wait { patience: longest_back_off(watches), ..wait };
        self.sandbox.wait(wait, |recording| baseline.is_operator_back(recording, phase)).await
    }

    fn wait_for(&self, quiet: Duration) -> Wait {
        Wait { quiet, patience: self.sandbox.config.patience + quiet, outwaits_timers: false }
    }

    /// Waits for what the clean runs had at the end of a phase, and stops the run if that does not come.
    async fn expect(&mut self, phase: Phase, how: Comparison) -> Result<(), Stop> {
        let baseline = self.baseline;
        let is_known = self.is_known;
        let long_silence = self.sandbox.config.long_silence();
        let trouble_in = |recording: &Recording| Trouble::of(phase, baseline.differences(recording, phase, how));
        let quiet = match self.scenario {
            _ if !self.is_armed => baseline.quiet / 2,
            // By then the late watch has been sent all that it is owed.
            Scenario::Lag { .. } => baseline.quiet + baseline.lag,
            _ => baseline.quiet,
        };
        let shortened_patience = self.sandbox.config.patience / 4 + quiet;
        let is_done = |recording: &Recording| {
            baseline.is_operator_back(recording, phase)
                && recording.has_reacted_to_fault(long_silence)
                && trouble_in(recording).is_none_or(|it| recording.silence() >= shortened_patience && is_known(&it))
        };
        let wait = self.wait_for(quiet);
        self.sandbox.wait(wait, is_done).await.map_err(|stop| self.blame_duplicates(stop, phase))?;
        if let Some(pause) = self.announced_pause().filter(|_| trouble_in(&self.sandbox.recorder.lock()).is_some()) {
            let wait = Wait { patience: self.sandbox.recorder.lock().silence() + pause + wait.patience, ..wait };
            self.sandbox.wait(wait, is_done).await?;
        }

        let Some(trouble) = trouble_in(&self.sandbox.recorder.lock()) else { return Ok(()) };
        let is_missed = matches!(self.scenario, Scenario::Write(..)) && self.sandbox.recorder.lock().hit().is_none();
        if !self.is_armed || is_missed {
            // No fault is to blame, so this is one more thing that differs between clean runs.
            baseline.mask_as_noise(&trouble);
            return Ok(());
        }
        if how != Comparison::ByAnotherPath && !is_known(&trouble) && self.sandbox.touch().await {
            let is_healed = |recording: &Recording| {
                baseline.differences(recording, phase, how).iter().all(|it| it.field.contains(TOUCHED))
            };
            let wait = Wait { patience: shortened_patience, ..self.wait_for(quiet) };
            let has_ended_well = self.sandbox.wait(wait, is_healed).await.is_ok();
            self.sandbox.is_healed_by_touch = has_ended_well && is_healed(&self.sandbox.recorder.lock());
        }
        Err(Stop::Trouble(trouble))
    }

    /// How long it is until the operator tries again after a failed write, if it has said so.
    fn announced_pause(&self) -> Option<Duration> {
        let recording = self.sandbox.recorder.lock();
        recording.announced_pause(recording.hit()?.at)
    }

    /// An operator that has made an object twice may then waver between the two. The loop is only what follows from that.
    fn blame_duplicates(&self, stop: Stop, phase: Phase) -> Stop {
        let is_loop = matches!(&stop, Stop::Trouble(trouble) if trouble.has(Symptom::RewritesForEver));
        if !is_loop || !self.is_armed {
            return stop;
        }
        let mut duplicates = self.baseline.differences(&self.sandbox.recorder.lock(), phase, Comparison::StateOnly);
        duplicates.retain(|difference| difference.symptom == Symptom::Extra);
        Trouble::of(phase, duplicates).map_or(stop, Stop::Trouble)
    }

    async fn take_short_path(&mut self) -> Result<(), Stop> {
        let config = self.sandbox.config;
        self.sandbox.enter(Phase::Start).await?;
        self.expect(Phase::Start, Comparison::Whole).await?;
        let last = Phase::Step(config.steps.len().saturating_sub(1));
        self.is_armed = true;
        self.sandbox.begin(last, &format!("{}, with no step before it", last.in_words()));
        self.sandbox.apply(&config.last_forms()).await?;
        self.expect(last, Comparison::ByAnotherPath).await
    }

    async fn restart(&mut self) -> Result<(), Stop> {
        sleep(BEFORE_RESTART).await;
        let phase = self.sandbox.recorder.lock().phase;
        let since = self.sandbox.recorder.lock().now();
        self.sandbox.begin(phase, "restart");
        self.sandbox.recorder.lock().mark(Mark::Fault("the operator is sent SIGTERM".into()));
        self.sandbox.stop_operator().await?;
        self.sandbox.replace_operator().await?;
        let baseline = self.baseline;
        let wait = self.wait_for(baseline.quiet.max(self.sandbox.config.long_silence()));
        self.sandbox.wait(wait, |recording| baseline.is_operator_back(recording, phase)).await?;
        stop_on(Trouble::of(phase, changes_since(&self.sandbox.recorder.lock(), since, baseline)))
    }

    async fn delete_namespaces(&mut self) -> Result<(), Stop> {
        let namespaces = deletable_namespaces(self.sandbox.config);
        let takes_all = self.sandbox.applied.iter().all(|object| object.is_within(&namespaces));
        let leaks = if takes_all { Leaks::Count } else { Leaks::DoNotCount };
        self.sandbox.begin(Phase::Deletion, "deletion");
        self.sandbox.recorder.lock().mark(Mark::Fault(format!("the namespace {} is deleted", namespaces.join(", "))));
        let objects: Vec<_> = namespaces.iter().map(|name| Applied::new("namespaces", "", name)).collect();
        self.sandbox.delete(&objects).await?;

        let names = &self.baseline.names;
        let left = |recording: &Recording| leftovers(recording, names, leaks);
        let restless = match self.sandbox.wait(self.wait_for(self.baseline.quiet), |it| left(it).is_empty()).await {
            Ok(()) => Vec::new(),
            Err(Stop::Trouble(trouble)) => trouble.differences,
            Err(error) => return Err(error),
        };
        // An operator that is refused again and again is a cause, and what stays is the harm.
        stop_on(Trouble::of(Phase::Deletion, [left(&self.sandbox.recorder.lock()), restless].concat()))
    }
}

/// How long a correct client may take to watch again after so many watches have expired at once.
///
/// Client libraries wait up to 1.6 s after one error, and twice as long after each further one, up to a minute. kube-rs
/// has one such back-off for all of a controller's watches, so three of them take up to 1.6 + 3.2 + 6.4 s.
fn longest_back_off(watches: usize) -> Duration {
    const FIRST: Duration = Duration::from_millis(1600);
    const LONGEST: Duration = Duration::from_secs(60);
    /// Operators with more watches have several controllers, each with a back-off of its own.
    const MOST_SHARING: usize = 8;
    let waits = std::iter::successors(Some(FIRST), |wait| Some((*wait * 2).min(LONGEST)));
    waits.take(watches.min(MOST_SHARING)).sum()
}

/// All that the operator has changed since a time, even what it has changed back.
fn changes_since(recording: &Recording, since: Duration, baseline: &Baseline) -> Vec<Difference> {
    let mut by_place = BTreeMap::new();
    for change in recording.operator_changes(since) {
        let object = baseline.names.generalize(recording.general_id(change));
        let of_object = |symptom, actual| vec![Difference::of_object(symptom, &object, "is left alone", actual)];
        // A server that keeps its certificate outside the cluster must register a new one at each start.
        let is_registration = |it: &&FieldChange| it.field.contains(".clientConfig.") || it.field == "spec.caBundle";
        let differences = match change.happening {
            Happening::Created => of_object(Symptom::CreatedMore, "is created"),
            Happening::Deleted => of_object(Symptom::DeletedMore, "is deleted"),
            Happening::Changed => {
                let fields = recording.relevant_fields(change).filter(|it| !is_registration(it));
                fields.map(|it| Difference::of_field(Symptom::FieldDiffers, &object, it, &recording.secrets)).collect()
            }
        };
        for difference in differences {
            by_place.entry(difference.place()).or_insert(difference);
        }
    }
    by_place.into_values().collect()
}
