//! How client commands find their cluster: through `--data-dir`, then `KUBECONFIG`, then `./.muster`.

use std::{env, ffi::OsStr, path::PathBuf};

use anyhow::{bail, ensure};
use muster_credentials::{Error, Kubeconfig};

use crate::{flags::DATA_DIR, kubeconfig_file};

#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The data folder of the cluster to use [default: the cluster that KUBECONFIG names, or else .muster]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl ClusterFlags {
    /// A kubeconfig of anything but a Muster cluster is an error, so that a real cluster is never written to.
    pub fn find(&self) -> anyhow::Result<Kubeconfig> {
        let paths = self.kubeconfig_paths(&env::var_os("KUBECONFIG").unwrap_or_default());
        let (found, missing): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.exists());
        let missing: Vec<_> = missing.iter().map(|path| path.display().to_string()).collect();
        let missing = missing.join(" and no ");
        ensure!(!found.is_empty(), "no cluster is running: there is no {missing}; start one with `muster up`");
        match Kubeconfig::read_merged(&found) {
            // The file that is missing may be that of a cluster that has stopped.
            Err(error @ Error::NotMuster { .. }) if !missing.is_empty() => bail!("{error}, and there is no {missing}"),
            outcome => Ok(outcome?),
        }
    }

    /// `KUBECONFIG` may list several files. As with kubectl, those that do not exist are passed over.
    fn kubeconfig_paths(&self, variable: &OsStr) -> Vec<PathBuf> {
        let listed: Vec<_> = env::split_paths(variable).filter(|path| !path.as_os_str().is_empty()).collect();
        match &self.data_dir {
            Some(data_dir) => vec![kubeconfig_file::in_data_dir(data_dir)],
            None if listed.is_empty() => vec![kubeconfig_file::in_data_dir(DATA_DIR.as_ref())],
            None => listed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_comes_before_the_variable_and_the_variable_before_the_default() {
        for (data_dir, variable, expected) in [
            (Some("here"), "Cargo.toml", "here/kubeconfig"),
            (None, ":mine::theirs", "mine:theirs"),
            (None, "", ".muster/kubeconfig"),
        ] {
            let flags = ClusterFlags { data_dir: data_dir.map(PathBuf::from) };
            assert_eq!(flags.kubeconfig_paths(variable.as_ref()), env::split_paths(expected).collect::<Vec<_>>());
        }
    }
}
