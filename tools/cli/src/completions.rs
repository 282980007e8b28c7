//! `muster completions`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    // The generator panics on a closed pipe, so it is given none.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "muster", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
