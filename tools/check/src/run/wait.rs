//! Waiting for quiet, and looking after the operator's process meanwhile.
//!
//! Quiet cannot be proved from outside, since the operator may have a timer. It is taken to be this: Muster's controllers
//! have nothing to do, no write is on its way, and for some time nothing has happened.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use muster_model::{Json, Time, time::parse_duration};
use tokio::time::sleep;

use super::{Stop, sandbox::Sandbox, stop_on};
use crate::{
    Config,
    record::{Mark, Recording},
    trouble::{Difference, Symptom, Trouble},
};

pub const POLL: Duration = Duration::from_millis(5);
/// Comparing outcomes and looking for loops cost far more than a poll.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const MOST_EXITS: usize = 3;
/// A run with more changes than this has a loop, and must end before it fills the memory.
const MOST_CHANGES: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Wait {
    /// The silence after which the run is asked whether it is done.
    pub quiet: Duration,
    /// The silence after which the wait ends even so.
    pub patience: Duration,
    /// Whether the controllers' timers, such as a Pod's start delay, must run out before the run is asked.
    pub outwaits_timers: bool,
}

impl Sandbox<'_> {
    /// Returns when it is quiet and `is_done`, or when patience has run out. The recording is then up to date.
    pub(super) async fn wait(&mut self, wait: Wait, mut is_done: impl FnMut(&Recording) -> bool) -> Result<(), Stop> {
        let mut since = self.recorder.lock().now();
        let mut next_look = Instant::now();
        let mut next_search = Instant::now();
        let horizon = horizon_of(self.config);
        let near_horizon = if wait.outwaits_timers { horizon } else { wait.quiet };
        loop {
            sleep(POLL).await;
            self.tend().await?;
            if !self.recorder.lock().has_asked() {
                self.stop_if_mute()?;
                since = self.recorder.lock().now();
                continue;
            }
            if Instant::now() >= next_look && self.is_quiet(wait.quiet, near_horizon) {
                self.follower.catch_up().await?;
                let has_given_up = self.is_quiet(wait.patience.max(wait.quiet), horizon);
                if has_given_up || (self.is_quiet(wait.quiet, near_horizon) && is_done(&self.recorder.lock())) {
                    return self.stop_if_looping(since, false);
                }
                next_look = Instant::now() + BETWEEN_LOOKS;
            }
            if Instant::now() >= next_search {
                let is_late = self.is_late(since, wait);
                self.stop_if_looping(since, is_late)?;
                if is_late {
                    return self.end_late(wait);
                }
                next_search = Instant::now() + BETWEEN_LOOKS;
            }
        }
    }

    fn is_quiet(&self, silence: Duration, horizon: Duration) -> bool {
        let now = Time::wall_clock();
        let is_due = |time: Time| time.since(now) <= horizon;
        let has_work = self.services.next_work().iter().any(|controller| controller.time().is_some_and(is_due));
        let recording = self.recorder.lock();
        !has_work && !recording.has_write_in_flight() && recording.silence() >= silence
    }

    fn is_late(&self, since: Duration, wait: Wait) -> bool {
        let recording = self.recorder.lock();
        recording.now() > since + self.config.timeout.max(wait.patience) || recording.changes.len() > MOST_CHANGES
    }

    /// The time is up, and the operator is not to blame.
    fn end_late(&self, wait: Wait) -> Result<(), Stop> {
        let recording = self.recorder.lock();
        let last = recording.changes.iter().rfind(|change| change.is_relevant);
        match last {
            Some(change) if recording.now().saturating_sub(change.at) < wait.quiet => {
                let phase = recording.phase.in_words();
                Err(anyhow!("{} is still changing after {phase}; raise --timeout, or --ignore it", change.object)
                    .into())
            }
            _ => Ok(()),
        }
    }

    fn stop_if_looping(&self, since: Duration, is_final: bool) -> Result<(), Stop> {
        let recording = self.recorder.lock();
        stop_on(Trouble::of(recording.phase, recording.loops(since, self.loop_patience, is_final)))
    }

    fn stop_if_mute(&self) -> Result<(), Stop> {
        if self.recorder.lock().process.started.elapsed() < self.config.timeout {
            return Ok(());
        }
        self.stop_for_process(&format!("makes no request within {:?}", self.config.timeout))
    }

    fn stop_for_process(&self, actual: &str) -> Result<(), Stop> {
        let difference = Difference::of_object(Symptom::Exited, "the operator", "keeps working", actual);
        stop_on(Trouble::of(self.recorder.lock().phase, vec![difference]))
    }

    /// Kills an operator whose time has come, and deals with one that has exited.
    pub(super) async fn tend(&mut self) -> Result<(), Stop> {
        if self.stops_when_forbidden {
            let recording = self.recorder.lock();
            stop_on(Trouble::of(recording.phase, recording.forbidden().map(|it| it.as_forbidden()).collect()))?;
        }
        if self.recorder.lock().process.is_held {
            self.recorder.lock().mark(Mark::Fault("the operator is killed, before the reply".into()));
            return Ok(self.replace_operator().await?);
        }
        let Some(status) = self.operator.as_mut().map(|operator| operator.exit_status()).transpose()?.flatten() else {
            return Ok(());
        };
        self.kill_operator().await;
        self.recorder.lock().mark(Mark::Process(format!("the operator ends, with {status}")));
        self.exits += 1;
        if !self.restarts_on_exit || self.exits > MOST_EXITS {
            return self.stop_for_process(&format!("ends, with {status}"));
        }
        Ok(self.replace_operator().await?)
    }

    pub(super) async fn replace_operator(&mut self) -> anyhow::Result<()> {
        self.kill_operator().await;
        self.release_leases().await?;
        self.start_operator()
    }
}

/// How far ahead a controller's timer counts as work that is yet to be done.
///
/// Timers further off, such as a Deployment's progress deadline, are not waited for. The horizon covers every delay
/// that a SimulationRule of the setup gives.
fn horizon_of(config: &Config) -> Duration {
    const LEAST: Duration = Duration::from_secs(15);
    /// The delays of probes are in the Pods, which are not known beforehand.
    const FOR_PROBES: Duration = Duration::from_secs(60);
    let rules = config.setup.iter().filter(|manifest| manifest.is("muster.sim", "SimulationRule"));
    let effects = rules.flat_map(|rule| rule.object["spec"]["pods"].entries());
    let delay = |(name, value): (&String, &serde_json::Value)| match name.as_str() {
        "probeDelays" => value.is_true().then_some(FOR_PROBES),
        _ => parse_duration(value.str()),
    };
    let longest = effects.filter_map(delay).max().unwrap_or_default();
    longest.div_f64(config.cluster.speed).max(LEAST)
}
