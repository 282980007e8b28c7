//! The words in a command that stand for something of each run's own, so that runs can go side by side.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::PathBuf,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::Context;

/// These lie below the ports that systems hand out themselves, so no connection takes one before the operator does.
const PORTS: Range<u16> = 20_000..32_000;

/// `{port}` and `{port:NAME}` are free ports, `{dir}` is an empty folder, and `{kubeconfig}` the operator's kubeconfig.
#[derive(Default)]
pub struct Placeholders {
    pub(super) folder: PathBuf,
    pub(super) kubeconfig: PathBuf,
    ports: BTreeMap<String, u16>,
}

impl Placeholders {
    pub(super) fn new(folder: PathBuf, kubeconfig: PathBuf) -> Self {
        Self { folder, kubeconfig, ports: BTreeMap::new() }
    }

    /// Any other text in braces stays as it is.
    pub fn fill(&mut self, text: &str) -> anyhow::Result<String> {
        let mut pieces = text.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (word, rest) = piece.split_once('}').unwrap_or_default();
            match self.value_of(word)? {
                Some(value) => filled.extend([&value, rest]),
                None => filled.extend(["{", piece]),
            }
        }
        Ok(filled)
    }

    pub(super) fn fill_argument(&mut self, argument: &OsStr) -> anyhow::Result<OsString> {
        argument.to_str().map_or(Ok(argument.into()), |text| self.fill(text).map(OsString::from))
    }

    fn value_of(&mut self, word: &str) -> anyhow::Result<Option<String>> {
        // The shell's own `${port:-80}` is no placeholder.
        let is_name = |name: &str| name.starts_with(|first: char| first.is_ascii_alphabetic());
        Ok(match word {
            "dir" => Some(self.folder.display().to_string()),
            "kubeconfig" => Some(self.kubeconfig.display().to_string()),
            _ if word == "port" || word.strip_prefix("port:").is_some_and(is_name) => {
                Some(self.port(word)?.to_string())
            }
            _ => None,
        })
    }

    fn port(&mut self, word: &str) -> anyhow::Result<u16> {
        if let Some(port) = self.ports.get(word) {
            return Ok(*port);
        }
        let port = free_port()?;
        self.ports.insert(word.into(), port);
        Ok(port)
    }
}

/// The ports are taken in turn, so no two runs of one check get the same. Each check starts at a place of its own.
fn free_port() -> anyhow::Result<u16> {
    static NEXT: LazyLock<AtomicUsize> = LazyLock::new(|| fastrand::usize(..PORTS.len()).into());
    let mut candidates = PORTS.filter_map(|_| PORTS.clone().nth(NEXT.fetch_add(1, Ordering::Relaxed) % PORTS.len()));
    candidates.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).context("there is no free port")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_name_is_one_port_and_other_braces_stay() {
        let mut placeholders = Placeholders::new("/run".into(), "/run/config".into());
        let filled = placeholders.fill("{port} {port:metrics} {port}").unwrap();
        let ports: Vec<u16> = filled.split(' ').map(|port| port.parse().unwrap()).collect();
        assert!(ports[0] == ports[2] && ports[0] != ports[1], "{ports:?}");
        assert_eq!(placeholders.fill(r#"{"a":"{dir}"} ${port:-1} {"#).unwrap(), r#"{"a":"/run"} ${port:-1} {"#);
    }
}
