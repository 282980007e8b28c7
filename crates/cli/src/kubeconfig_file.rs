//! Where kubeconfigs are written, and what may be replaced there.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

pub fn in_data_dir(data_dir: &Path) -> PathBuf {
    data_dir.join("kubeconfig")
}

/// Refuses a path that holds something which writing a kubeconfig there would lose.
pub fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    let Ok(found) = fs::metadata(path) else { return Ok(()) };
    ensure!(found.is_file(), "{} is not a file; name one with --kubeconfig", path.display());
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let file = muster_manifest::yaml_to_json(&text).unwrap_or_default();
    let other = file["clusters"].as_array().into_iter().flatten().find(|cluster| cluster["name"] != "muster");
    if let Some(other) = other {
        anyhow::bail!(
            "{} holds the settings of another cluster, {}, which would be lost; name another file with --kubeconfig",
            path.display(),
            other["name"]
        );
    }
    Ok(())
}

pub fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(cause).with_context(|| format!("cannot replace {}", path.display()))
        }
        _ => Ok(()),
    }
}
