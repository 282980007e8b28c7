//! A run with no fault, which shows what the operator does and how fast.

use std::{net::TcpStream, time::Duration};

use super::{PhaseEnd, Rights, Run, Stop, sandbox::Sandbox, wait::Wait};
use crate::{
    Check, Config, Scenario,
    baseline::quiet_time,
    outcome::{Leaks, Names, leftovers},
    record::Recording,
    scenario::Phase,
    secrets::Secrets,
};

/// The later clean runs have no expected outcome to go by either, so they still wait longer than a run with a fault.
const SHORTEST_LEARNED_SILENCE: Duration = Duration::from_millis(750);

#[derive(Clone, Copy)]
pub enum Pace<'a> {
    /// Nothing is known of the operator yet.
    Patient,
    /// It goes by what this run has shown.
    Like(&'a Run),
}

pub async fn clean(
    config: &Config,
    rights: Rights,
    secrets: &Secrets,
    pace: Pace<'_>,
    deletes: bool,
) -> anyhow::Result<Run> {
    let mut sandbox = Sandbox::new(config, rights, secrets).await?;
    sandbox.stops_when_forbidden = rights == Rights::OfAccount && config.has(Check::Permissions);
    let phases = Phase::up_to_last_step(config.steps.len()).chain(deletes.then_some(Phase::Deletion));
    let ending = play(&mut sandbox, phases, pace).await;
    sandbox.finish(Scenario::Clean, ending).await
}

async fn play(sandbox: &mut Sandbox<'_>, phases: impl Iterator<Item = Phase>, pace: Pace<'_>) -> Result<(), Stop> {
    let config = sandbox.config;
    for phase in phases {
        let since = sandbox.recorder.lock().now();
        sandbox.enter(phase).await?;
        // Some operators make a certificate, pause, and only then start their webhooks and their controllers.
        let is_starting = phase == Phase::Start && matches!(pace, Pace::Patient);
        let webhooks = if is_starting { sandbox.webhooks.clone() } else { Vec::new() };
        let patience = if webhooks.is_empty() { config.patience } else { config.timeout / 2 };
        let mut listening_since = None;
        let quiet = silence_for(config, phase, pace);
        let is_done = |recording: &Recording| {
            if listening_since.is_none() && webhooks.iter().all(|address| TcpStream::connect(address).is_ok()) {
                listening_since = Some(recording.now());
            }
            let is_listening =
                webhooks.is_empty() || listening_since.is_some_and(|since| recording.now() > since + quiet);
            let is_cleaned_up = || leftovers(recording, &Names::default(), Leaks::Count).is_empty();
            let is_at_rest = match pace {
                Pace::Patient => !recording.process.reads.is_empty() && !recording.may_retry(since, config.patience),
                Pace::Like(run) => {
                    run.ends.first().is_some_and(|start| start.reads.is_subset(&recording.process.reads))
                }
            };
            is_listening && is_at_rest && (phase != Phase::Deletion || is_cleaned_up())
        };
        sandbox.wait(Wait { quiet, patience, outwaits_timers: true }, is_done).await?;

        let recording = sandbox.recorder.lock();
        let watched = recording.watched_resources();
        let reads = recording.process.reads.clone();
        sandbox.ends.push(PhaseEnd { phase, snapshot: recording.snapshot(), watched, reads });
    }
    Ok(())
}

fn silence_for(config: &Config, phase: Phase, pace: Pace) -> Duration {
    match pace {
        // One long look, to see a loop that goes round only every few seconds.
        Pace::Patient if phase == Phase::Step(config.steps.len().saturating_sub(1)) => {
            config.patience.mul_f64(0.6).max(config.long_silence())
        }
        Pace::Patient => config.long_silence(),
        Pace::Like(run) => quiet_time([run]).max(SHORTEST_LEARNED_SILENCE),
    }
}
