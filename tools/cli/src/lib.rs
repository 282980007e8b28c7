//! The `muster` command.
//!
//! This crate reads flags and files, and prints. The work is done elsewhere, so that tests and the dashboard can do it too:
//! `muster-cluster` runs services, `muster-explain` answers `why` and `tree`, `muster-rehearsal` plays a change, and
//! `muster-check` tries an operator.

mod apply;
mod chart;
mod check;
mod completions;
mod dashboard;
mod election;
mod envtest;
mod explain;
mod find;
mod flags;
mod health;
mod init;
mod junit;
mod kubeconfig;
mod kubeconfig_file;
mod logging;
mod metrics;
mod progress;
mod rehearse;
mod serve;
mod signals;
mod snapshot;
mod terminal;
mod up;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A Kubernetes control plane for tests, with simulated nodes.
#[derive(Parser)]
#[command(name = "muster", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run a whole cluster in this process, until interrupted
    Up(Box<up::Args>),
    /// Apply manifests to a cluster, as kubectl apply does
    Apply(apply::Args),
    /// Show what owns what, with each object's state and revision
    Tree(explain::tree::Args),
    /// Say what is wrong with an object, a namespace or the cluster, and what would fix it
    #[command(after_help = "Exits with 0 if the object is settled and healthy, 1 if it is not, and 2 on an error.")]
    Why(explain::why::Args),
    /// Play a change on a virtual clock, with no cluster, and say how it would go
    #[command(after_help = "Exits with 0 if the change completes, 1 if there is a finding, and 2 on bad input.")]
    Rehearse(Box<rehearse::Args>),
    /// Find an operator's bugs: run it against fresh clusters, with crashes, errors and lag
    #[command(after_help = "Exits with 0 if there is no finding, 1 if there is, and 2 on bad input.")]
    Check(Box<check::Args>),
    /// Print a kubeconfig for the running cluster, perhaps with only the rights of a ServiceAccount
    Kubeconfig(kubeconfig::Args),
    /// Install stand-ins for etcd and kube-apiserver, so that an envtest suite runs on Muster
    #[command(after_help = "Use it as: eval \"$(muster envtest DIR)\" && go test ./...")]
    Envtest(envtest::Args),
    /// Save a running cluster to a file, or restore one
    #[command(subcommand)]
    Snapshot(snapshot::Args),
    /// Run one service, as each compose container does
    Serve(Box<serve::Args>),
    /// Make the credentials and the kubeconfig for services that run apart
    Init(init::Args),
    /// Exit with 0 if a service is ready, for container health checks
    Health(health::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// Where 1 is an answer, an error is 2.
    fn error_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Tree(_) | Self::Why(_) | Self::Rehearse(_) | Self::Check(_)) {
            2
        } else {
            1
        })
    }

    async fn run(self) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Tree(args) => return explain::tree::run(args).await,
            Self::Why(args) => return explain::why::run(args).await,
            Self::Rehearse(args) => return rehearse::run(*args),
            Self::Check(args) => return check::run(*args).await,
            Self::Up(args) => up::run(*args).await,
            Self::Apply(args) => apply::run(args).await,
            Self::Kubeconfig(args) => kubeconfig::run(args).await,
            Self::Envtest(args) => envtest::run(&args),
            Self::Snapshot(args) => snapshot::run(args).await,
            Self::Serve(args) => serve::run(*args).await,
            Self::Init(args) => init::run(&args),
            Self::Health(args) => health::run(args).await,
            Self::Completions(args) => completions::run(&args),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    if let Some(program) = envtest::Program::of_this_process() {
        return finish(program.run(), ExitCode::FAILURE);
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            terminal::complain(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    cli.logging.start();
    let error_code = cli.command.error_code();
    finish(cli.command.run(), error_code)
}

/// Runs a command to its end, and prints its error if it has one.
fn finish(command: impl Future<Output = anyhow::Result<ExitCode>>, error_code: ExitCode) -> ExitCode {
    let runtime = muster_cluster::runtime_builder().build().map_err(anyhow::Error::from);
    match runtime.and_then(|runtime| runtime.block_on(command)) {
        Ok(code) => code,
        Err(error) => {
            terminal::complain(&format!("error: {error:#}"));
            error_code
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
