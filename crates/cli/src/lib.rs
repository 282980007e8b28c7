//! The `muster` command.

mod apply;
mod election;
mod find;
mod flags;
mod health;
mod init;
mod kubeconfig_file;
mod logging;
mod metrics;
mod serve;
mod signals;
mod snapshot;
mod terminal;
mod up;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The Kubernetes workload control plane, with simulated nodes.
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
    Up(up::Args),
    /// Apply manifests to a cluster, as kubectl apply does
    Apply(apply::Args),
    /// Save a running cluster to a file, or restore one
    #[command(subcommand)]
    Snapshot(snapshot::Args),
    /// Run one service, as each compose container does
    Serve(serve::Args),
    /// Make the credentials and the kubeconfig for services that run apart
    Init(init::Args),
    /// Exit with 0 if a service is ready, for container health checks
    Health(health::Args),
}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Up(args) => up::run(args).await,
            Self::Apply(args) => apply::run(args).await,
            Self::Snapshot(args) => snapshot::run(args).await,
            Self::Serve(args) => serve::run(args).await,
            Self::Init(args) => init::run(&args),
            Self::Health(args) => health::run(args).await,
        }
    }
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            terminal::complain(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    cli.logging.start();
    let runtime = tokio::runtime::Runtime::new().map_err(anyhow::Error::from);
    match runtime.and_then(|runtime| runtime.block_on(cli.command.run())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&format!("error: {error:#}"));
            ExitCode::FAILURE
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
