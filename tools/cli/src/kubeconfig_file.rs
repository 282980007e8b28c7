//! Where kubeconfigs are written, and what may be replaced there.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use muster_credentials::Kubeconfig;
use muster_model::{Json, quote};
use serde_json::{Value, json};

const NAME: &str = Kubeconfig::NAME;
/// Each list of a kubeconfig, the key of an entry's settings, and the settings that Muster writes there.
const ENTRIES: [(&str, &str, &[&str]); 3] = [
    ("clusters", "cluster", &["server", "certificate-authority-data", "tls-server-name", "extensions"]),
    ("users", "user", &["token"]),
    ("contexts", "context", &["cluster", "user", "namespace"]),
];

pub fn in_data_dir(data_dir: &Path) -> PathBuf {
    data_dir.join("kubeconfig")
}

/// Refuses a path that holds anything but an empty file or a kubeconfig of Muster's with nothing added.
pub fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    // A link is the user's too, and writing would replace the link itself.
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
    ensure!(!found.is_symlink(), "{} is a link, which would be lost; name a file with --kubeconfig", path.display());
    ensure!(found.is_file(), "{} is not a file; name one with --kubeconfig", path.display());
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    match foreign_part(&text) {
        None => Ok(()),
        Some(part) => bail!(
            "{} holds {part}, which would be lost; move the file away, or name another with --kubeconfig",
            path.display()
        ),
    }
}

/// Describes the first thing in a file that Muster did not write. kubectl may have rewritten the file as YAML, and
/// changed the context's namespace.
fn foreign_part(text: &[u8]) -> Option<String> {
    if text.trim_ascii().is_empty() {
        return None;
    }
    let file = muster_manifest::yaml_to_json_with_repeats(text).ok().filter(|(_, repeats)| repeats.is_empty());
    let file = file.map(|(file, _)| file).unwrap_or_default();
    for (list, entry, settings) in ENTRIES {
        for named in file[list].items() {
            if named["name"] != NAME {
                return Some(format!("the {entry} {}", named["name"]));
            }
            if let Some(setting) = other_key(&named[entry], settings) {
                return Some(format!("the {entry} setting {}", quote(setting)));
            }
        }
    }
    let has_one_of_each = ENTRIES.iter().all(|(list, ..)| file[list].items().len() == 1);
    let is_marked = matches!(file["clusters"][0]["cluster"]["extensions"].items(), [only] if only["name"] == NAME);
    if !(has_one_of_each && is_marked) {
        return Some("something other than Muster's kubeconfig".into());
    }
    if let Some(setting) = other_key(&file, &["apiVersion", "kind", "clusters", "users", "contexts", "current-context"])
    {
        return Some(format!("the setting {}", quote(setting)));
    }
    // The parser passes over these, and neither Muster nor kubectl writes them.
    let is_unparsed = |line: &str| {
        line.starts_with("---") || line.starts_with("...") || line.split_whitespace().any(|word| word.starts_with('#'))
    };
    String::from_utf8_lossy(text).lines().any(is_unparsed).then(|| "a comment or a second document".into())
}

/// A key that is not one of `known`. An empty map, as kubectl writes for `preferences`, holds nothing to lose.
fn other_key<'a>(map: &'a Value, known: &[&str]) -> Option<&'a str> {
    let filled = map.entries().filter(|(_, value)| **value != json!({}));
    filled.map(|(key, _)| key.as_str()).find(|key| !known.contains(key))
}

/// Writes the kubeconfig, unless something of the user's has come to be there.
pub fn write(kubeconfig: &Kubeconfig, path: &Path) -> anyhow::Result<()> {
    check_replaceable(path)?;
    Ok(kubeconfig.write(path)?)
}

pub fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(cause).with_context(|| format!("cannot replace {}", path.display()))
        }
        _ => Ok(()),
    }
}
