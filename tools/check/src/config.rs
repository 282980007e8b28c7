//! What a check is given.

use std::{collections::BTreeSet, ffi::OsString, fmt, str::FromStr, time::Duration};

use muster_manifest::Manifest;
use muster_rbac::User;
use serde::Serialize;

use crate::{Ignore, Scenario};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Settles,
    Restart,
    Cleanup,
    Crash,
    Errors,
    Lag,
    Relist,
    Path,
    Permissions,
}

impl Check {
    pub const ALL: [Self; 9] = [
        Self::Settles,
        Self::Restart,
        Self::Cleanup,
        Self::Crash,
        Self::Errors,
        Self::Lag,
        Self::Relist,
        Self::Path,
        Self::Permissions,
    ];
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Check {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|check| check.to_string() == text.trim());
        found.ok_or_else(|| format!("expected any of {}", Self::ALL.map(|check| check.to_string()).join(", ")))
    }
}

#[derive(Clone, Debug)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl Account {
    pub(crate) fn user(&self) -> User {
        User::service_account(&self.namespace, &self.name)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

pub struct Step {
    /// As reports name it.
    pub name: String,
    pub objects: Vec<Manifest>,
}

pub struct Config {
    /// The program and its arguments, which may have [`Placeholders`](crate::Placeholders).
    pub command: Vec<OsString>,
    /// What is there before the operator starts, SimulationRules included.
    pub setup: Vec<Manifest>,
    pub steps: Vec<Step>,
    /// The namespace of objects that name none.
    pub namespace: String,
    /// Without one, the operator has every right.
    pub account: Option<Account>,
    pub checks: BTreeSet<Check>,
    pub ignore: Vec<Ignore>,
    /// With this, the only run beside the clean ones.
    pub replay: Option<Scenario>,
    /// How many runs go side by side.
    pub jobs: usize,
    /// The most runs to make, not counting the clean ones and reruns.
    pub max_runs: Option<usize>,
    /// No run begins after this time.
    pub max_time: Option<Duration>,
    /// How long an operator may be silent before a wrong outcome counts as final.
    pub patience: Duration,
    /// How long it may take to start, or to go quiet after a step.
    pub timeout: Duration,
    pub cluster: muster_cluster::Options,
    /// Each is `NAMESPACE/NAME=HOST:PORT`, perhaps with placeholders.
    pub webhook_routes: Vec<String>,
}

impl Config {
    /// Who the operator runs as.
    pub(crate) fn identity(&self) -> Account {
        self.account.clone().unwrap_or_else(|| Account { namespace: "default".into(), name: "muster-check".into() })
    }

    /// The silence that shows an operator to be at rest when nothing else does. A loop on a timestamp writes only once
    /// a second, so it is longer than that.
    pub(crate) fn long_silence(&self) -> Duration {
        self.patience.clamp(Duration::from_millis(1300), Duration::from_millis(2500))
    }

    pub(crate) fn has(&self, check: Check) -> bool {
        self.checks.contains(&check)
    }

    pub(crate) fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.setup.iter().chain(self.steps.iter().flat_map(|step| &step.objects))
    }

    /// Each object of the steps, as the last step that has it gives it.
    pub(crate) fn last_forms(&self) -> Vec<Manifest> {
        let mut last_forms: Vec<Manifest> = Vec::new();
        for object in self.steps.iter().flat_map(|step| &step.objects) {
            let is_same = |other: &&mut Manifest| {
                other.is(object.group(), object.kind())
                    && other.name() == object.name()
                    && self.namespace_of(other) == self.namespace_of(object)
            };
            match last_forms.iter_mut().find(is_same) {
                Some(earlier) => *earlier = object.clone(),
                None => last_forms.push(object.clone()),
            }
        }
        last_forms
    }

    /// Where an object goes if its kind has namespaces.
    pub(crate) fn namespace_of<'a>(&'a self, object: &'a Manifest) -> &'a str {
        if object.namespace().is_empty() { &self.namespace } else { object.namespace() }
    }
}
