//! How client commands find their cluster: through `--data-dir`, then `KUBECONFIG`, then `./.muster`.

use std::{env, ffi::OsStr, path::PathBuf};

use anyhow::ensure;
use muster_credentials::Kubeconfig;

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
        let path = self.kubeconfig_path(&env::var_os("KUBECONFIG").unwrap_or_default());
        ensure!(path.exists(), "no cluster is running: there is no {}; start one with `muster up`", path.display());
        Ok(Kubeconfig::read(path)?)
    }

    /// `KUBECONFIG` may list several files. As with kubectl, the first that exists names the context.
    fn kubeconfig_path(&self, variable: &OsStr) -> PathBuf {
        let listed = || env::split_paths(variable).filter(|path| !path.as_os_str().is_empty());
        let by_flag = self.data_dir.as_deref().map(kubeconfig_file::in_data_dir);
        let by_variable = || listed().find(|path| path.exists()).or_else(|| listed().next());
        by_flag.or_else(by_variable).unwrap_or_else(|| kubeconfig_file::in_data_dir(DATA_DIR.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_comes_before_the_variable_and_the_variable_before_the_default() {
        for (data_dir, variable, expected) in [
            (Some("here"), "Cargo.toml", "here/kubeconfig"),
            (None, ":missing:Cargo.toml:src", "Cargo.toml"),
            (None, "missing:also-missing", "missing"),
            (None, "", ".muster/kubeconfig"),
        ] {
            let flags = ClusterFlags { data_dir: data_dir.map(PathBuf::from) };
            assert_eq!(flags.kubeconfig_path(variable.as_ref()), PathBuf::from(expected));
        }
    }
}
