//! Runs the real store and controllers on one thread and a virtual clock, under seeded faults.
//! One seed gives one run, byte for byte.

mod actor;
mod faults;
mod goal;
mod invariants;
mod mirror;
mod run;
mod store;
mod trace;
mod user;
mod webhooks;
mod world;

use std::{
    io::{self, Write},
    num::NonZero,
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How much of a failed run is shown without `--trace`.
const SHORT_TRACE: usize = 25;
/// As much as the store gives its writer.
const STACK_BYTES: usize = 16 << 20;

/// Simulates users and faults, and checks that the cluster stays safe and then converges.
#[derive(Parser)]
struct Flags {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run.
    #[arg(long, default_value_t = 1)]
    count: u64,
    /// How many seeds to run at once, each on a thread of its own.
    #[arg(long, default_value = "1")]
    jobs: NonZero<usize>,
    /// Start no more seeds once one has failed.
    #[arg(long)]
    fail_fast: bool,
    /// Print every change and fault.
    #[arg(long)]
    trace: bool,
}

#[derive(Default)]
struct Score {
    started: AtomicU64,
    passed: AtomicU64,
    failed: AtomicU64,
}

fn main() -> io::Result<ExitCode> {
    let flags = Flags::parse();
    let score = Score::default();
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || work(&flags, &score));
        let workers: Vec<_> = (0..flags.jobs.get()).map(spawn).collect::<io::Result<_>>()?;
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| io::Error::other("a thread failed"))?)
    })?;
    let passed = score.passed.into_inner();
    let failed = score.failed.into_inner();
    writeln!(io::stdout(), "{passed} seeds passed, {failed} failed")?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn work(flags: &Flags, score: &Score) -> io::Result<()> {
    loop {
        let position = score.started.fetch_add(1, Relaxed);
        if position >= flags.count || (flags.fail_fast && score.failed.load(Relaxed) > 0) {
            return Ok(());
        }
        let seed = flags.seed.wrapping_add(position);
        let (trace, verdict) = run::run(seed);
        let shown = if flags.trace { trace.len() } else { verdict.as_ref().map_or(SHORT_TRACE, |()| 0) };
        let mut output = io::stdout().lock();
        trace[trace.len().saturating_sub(shown)..].iter().try_for_each(|line| writeln!(output, "  {line}"))?;
        if let Err(why) = &verdict {
            writeln!(output, "seed {seed} failed: {why}")?;
            writeln!(output, "replay it with: cargo run -p muster-fault-sim -- --seed {seed} --trace")?;
        }
        if verdict.is_ok() { &score.passed } else { &score.failed }.fetch_add(1, Relaxed);
    }
}
