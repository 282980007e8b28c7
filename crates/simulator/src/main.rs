//! Runs the real store and controllers on one thread and a virtual clock, under seeded faults.
//! One seed gives one run, byte for byte.

mod actor;
mod goal;
mod invariants;
mod mirror;
mod rollout;
mod run;
mod store;
mod user;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How much of a failed run is shown without `--trace`.
const SHORT_TRACE: usize = 25;

/// Simulates users and faults, and checks that the cluster stays safe and then converges.
#[derive(Parser)]
struct Flags {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run.
    #[arg(long, default_value_t = 1)]
    count: u64,
    /// Print every change and fault.
    #[arg(long)]
    trace: bool,
}

fn main() -> ExitCode {
    let (flags, mut failures) = (Flags::parse(), 0);
    for seed in flags.seed..flags.seed.saturating_add(flags.count) {
        let (trace, verdict) = run::run(seed);
        let shown = if flags.trace { trace.len() } else { verdict.as_ref().map_or(SHORT_TRACE, |()| 0) };
        trace[trace.len().saturating_sub(shown)..].iter().for_each(|line| println!("  {line}"));
        if let Err(why) = verdict {
            failures += 1;
            println!(
                "seed {seed} failed: {why}\nreplay it with: cargo run -p muster-simulator -- --seed {seed} --trace"
            );
        }
    }
    println!("{} seeds passed, {failures} failed", flags.count - failures);
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(test)]
mod tests {
    use super::run::run;

    #[test]
    fn a_sample_of_seeds_stays_safe_and_converges() {
        for seed in 0..12 {
            assert_eq!(run(seed).1, Ok(()), "replay it with: cargo run -p muster-simulator -- --seed {seed} --trace");
        }
    }

    #[test]
    fn one_seed_gives_one_run() {
        let (first, second) = (run(100).0, run(100).0);
        assert!(first.len() > 100 && first == second);
    }
}
