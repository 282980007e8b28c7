//! `muster check`: runs an operator against fresh clusters, with faults, and reports its bugs.

mod flags;
mod input;
mod output;
mod text;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Context;
use muster_check::{Finding, Scenario};

pub use self::flags::Args;
use crate::{progress::Progress, signals, terminal};

/// As a shell reports a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// A finding, with what this command adds to it.
struct Filed<'a> {
    finding: &'a Finding,
    replay: String,
    /// `None` if it could not be written.
    trace: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = input::read(&args)?;
    let interrupted = signals::interrupted()?;
    let line = Progress::new("Clean runs");
    let show = |progress| line.show(|| text::progress(progress));
    let report = tokio::select! {
        report = muster_check::check(&config, &show) => report?,
        () = interrupted => return Ok(ExitCode::from(INTERRUPTED)),
    };
    drop(line);

    let mut filed = Vec::new();
    for (finding, number) in report.findings.iter().zip(1..) {
        let words = std::env::args_os().map(|word| without_secret(&word.to_string_lossy(), finding));
        let replay = replay_command(words.collect(), finding.scenario());
        // The findings have taken minutes to get, so a folder that cannot be written must not lose them.
        let trace = write_trace(&args, finding, number, &replay);
        let trace = trace.inspect_err(|error| terminal::complain(&format!("note: {error:#}"))).ok();
        filed.push(Filed { finding, replay, trace });
    }
    output::print(&report, &filed, &config, args.output)?;
    Ok(ExitCode::from(u8::from(!filed.is_empty())))
}

fn write_trace(args: &Args, finding: &Finding, number: usize, replay: &str) -> anyhow::Result<PathBuf> {
    // A replay must not overwrite the trace of another finding.
    let prefix = if args.replay.is_some() { "replay-" } else { "" };
    let path = args.traces.join(format!("{prefix}{number}-{}.html", finding.check));
    let written = fs::create_dir_all(&args.traces).and_then(|()| fs::write(&path, finding.trace(replay)));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Only a setting such as `--set password=…` is searched, since a file's name can match a Secret's value by chance.
fn without_secret(word: &str, finding: &Finding) -> String {
    match word.split_once('=') {
        Some((name, value)) => format!("{name}={}", finding.without_secrets(value)),
        None => word.into(),
    }
}

/// This very command, with `--replay` as its last flag.
fn replay_command(words: Vec<String>, scenario: &Scenario) -> String {
    let (flags, command) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let mut kept: Vec<&str> = Vec::new();
    for word in flags.iter().filter(|word| !word.starts_with("--replay=")) {
        if kept.pop_if(|last| *last == "--replay").is_none() {
            kept.push(word);
        }
    }
    let scenario = scenario.to_string();
    kept.extend(["--replay", &scenario]);
    kept.extend(command.iter().map(|word| &**word));
    kept.into_iter().map(terminal::shell_word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_keeps_the_flags_and_the_command_and_replaces_an_earlier_replay() {
        let words = ["muster", "check", "--replay", "path", "--step", "my step.yaml", "--", "op", "--replay", "$x", ""];
        assert_eq!(
            replay_command(words.map(String::from).into(), &Scenario::Restart),
            "muster check --step 'my step.yaml' --replay restart -- op --replay '$x' ''"
        );
    }
}
