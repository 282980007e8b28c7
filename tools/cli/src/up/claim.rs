//! The files that belong to one run of `muster up`. A kubeconfig exists only while its cluster is ready.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use muster_cluster::Kubeconfig;

use crate::kubeconfig_file;

const LOCK_FILE: &str = "up.lock";

/// Dropping it removes the kubeconfigs.
pub struct Claim {
    /// The one that the user is told of.
    kubeconfig: PathBuf,
    /// A second one in the data folder, so that `--data-dir` finds the cluster wherever the first went.
    in_data_dir: Option<PathBuf>,
    _folder: Option<Folder>,
}

impl Claim {
    /// Removes what an earlier run left, once sure that this run has ended.
    pub fn take(data_dir: &Path, kubeconfig: Option<&Path>, ephemeral: bool) -> anyhow::Result<Self> {
        let usual = kubeconfig_file::in_data_dir(data_dir);
        let in_data_dir = (kubeconfig.is_some() && !ephemeral).then(|| usual.clone());
        let needs_folder = kubeconfig.is_none() || !ephemeral;
        let kubeconfig = kubeconfig.map_or(usual, Path::to_owned);
        in_data_dir.iter().chain([&kubeconfig]).try_for_each(|path| kubeconfig_file::check_replaceable(path))?;

        let folder = needs_folder.then(|| Folder::lock(data_dir, ephemeral)).transpose()?;
        let claim = Self { kubeconfig, in_data_dir, _folder: folder };
        claim.paths().try_for_each(kubeconfig_file::remove)?;
        Ok(claim)
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The user's file comes last, since scripts take it as the sign that all is ready.
    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.in_data_dir.as_deref().into_iter().chain([self.kubeconfig()])
    }

    pub fn publish(&self, kubeconfig: &Kubeconfig) -> anyhow::Result<()> {
        self.paths().try_for_each(|path| kubeconfig_file::write(kubeconfig, path))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Tools such as kind add their clusters to whatever file KUBECONFIG names, and those must not be lost.
        let mut only_ours = self.paths().filter(|path| kubeconfig_file::check_replaceable(path).is_ok());
        if let Err(error) = only_ours.try_for_each(kubeconfig_file::remove) {
            tracing::warn!("{error:#}");
        }
    }
}

/// A data folder that no other `muster up` uses. The store's own lock comes too late to protect the kubeconfig.
struct Folder {
    path: PathBuf,
    remove_lock: bool,
    remove_folder: bool,
    _lock: File,
}

impl Folder {
    fn lock(path: &Path, ephemeral: bool) -> anyhow::Result<Self> {
        let lock_path = path.join(LOCK_FILE);
        let remove_folder = ephemeral && !path.exists();
        let remove_lock = ephemeral && !lock_path.exists();
        let unusable = || format!("cannot use {} as the data folder (--data-dir)", path.display());
        let open = |()| File::options().append(true).create(true).open(&lock_path);
        let lock = fs::create_dir_all(path).and_then(open).with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), remove_lock, remove_folder, _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "{} is in use by another Muster; stop that one, or choose another folder with --data-dir",
                    path.display()
                )
            }
            Err(TryLockError::Error(cause)) => Err(cause).with_context(unusable),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.remove_lock {
            fs::remove_file(self.path.join(LOCK_FILE)).ok();
        }
        if self.remove_folder {
            // This fails, rightly, if the user has put something there since.
            fs::remove_dir(&self.path).ok();
        }
    }
}
