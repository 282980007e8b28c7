//! What a namespace's `pod-security.kubernetes.io` labels ask for.

use std::fmt;

use muster_model::{
    Labels,
    field::{Errors, Path},
};

const PREFIX: &str = "pod-security.kubernetes.io/";

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Privileged,
    Baseline,
    Restricted,
}

/// The release of Kubernetes whose standards apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// The number after `v1.`.
    Minor(i64),
    Latest,
}

/// A level as one release defines it. It prints as `restricted:v1.30`.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

/// The `audit` mode is missing, since there is no audit log for it to write to.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    pub enforce: Standard,
    pub warn: Standard,
}

impl Modes {
    /// Also gives the faults of the labels. A level that cannot be read enforces the most and warns of nothing.
    pub fn of(labels: &Labels) -> (Self, Errors) {
        let mut errors = Errors::default();
        let enforce = Standard::read(labels, "enforce", Level::Restricted, &mut errors);
        Standard::read(labels, "audit", Level::Privileged, &mut errors);
        let mut warn = Standard::read(labels, "warn", Level::Privileged, &mut errors);

        // Unless a namespace says otherwise, it warns of what it enforces.
        let label = |name: &str| labels.get(&format!("{PREFIX}{name}"));
        if label("warn").is_none() && label("enforce").and_then(Level::parse).is_some() {
            warn.level = enforce.level;
            if label("warn-version").is_none() {
                warn.version = enforce.version;
            }
        }
        (Self { enforce, warn }, errors)
    }
}

impl Standard {
    fn read(labels: &Labels, mode: &str, if_unreadable: Level, errors: &mut Errors) -> Self {
        let path = Path::new("metadata.labels");
        let mut standard = Self { level: Level::Privileged, version: Version::Latest };
        let key = format!("{PREFIX}{mode}");
        if let Some(text) = labels.get(&key) {
            standard.level = Level::parse(text).unwrap_or_else(|| {
                errors.invalid(path.key(&key), text, "must be one of privileged, baseline, restricted");
                if_unreadable
            });
        }
        let key = format!("{PREFIX}{mode}-version");
        if let Some(text) = labels.get(&key) {
            standard.version = Version::parse(text).unwrap_or_else(|| {
                errors.invalid(path.key(&key), text, r#"must be "latest" or "v1.x""#);
                Version::Latest
            });
        }
        standard
    }
}

impl Level {
    fn parse(text: &str) -> Option<Self> {
        [Self::Privileged, Self::Baseline, Self::Restricted].into_iter().find(|level| level.as_str() == text)
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        if text == "latest" {
            return Some(Self::Latest);
        }
        let digits = text.strip_prefix("v1.")?;
        let minor: i64 = digits.parse().ok()?;
        // Only the plain spelling counts, without a sign or a leading zero.
        (minor >= 0 && minor.to_string() == digits).then_some(Self::Minor(minor))
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Version::Minor(minor) => write!(f, "{}:v1.{minor}", self.level.as_str()),
            Version::Latest => write!(f, "{}:latest", self.level.as_str()),
        }
    }
}
