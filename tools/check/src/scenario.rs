//! What one run does. Its text form is what `--replay` takes.

use std::{fmt, str::FromStr};

use muster_gateway::Fault;

use crate::{Check, fields::qualified};

/// The faults of writes, each with its word in a scenario's text.
const WRITE_FAULTS: [(Fault, &str); 4] = [
    (Fault::HoldReply, "crash"),
    (Fault::Refuse, "refuse"),
    (Fault::Conflict, "conflict"),
    (Fault::LoseReply, "lose-reply"),
];

/// A part of a run, at whose end the operator should be quiet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// From the operator's start until the first step.
    Start,
    /// The step with this index.
    Step(usize),
    /// The steps' objects are deleted.
    Deletion,
}

impl Phase {
    /// The start and each of so many steps.
    pub fn up_to_last_step(steps: usize) -> impl Iterator<Item = Self> {
        [Self::Start].into_iter().chain((0..steps).map(Self::Step))
    }

    /// As a sentence has it.
    pub fn in_words(self) -> String {
        match self {
            Self::Start => "the start".into(),
            Self::Step(index) => format!("step {}", index + 1),
            Self::Deletion => "the deletion".into(),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text {
            "start" => Some(Self::Start),
            "deletion" => Some(Self::Deletion),
            _ => text.strip_prefix("step-")?.parse::<usize>().ok()?.checked_sub(1).map(Self::Step),
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("start"),
            Self::Step(index) => write!(f, "step-{}", index + 1),
            Self::Deletion => f.write_str("deletion"),
        }
    }
}

/// One of the operator's writes, named so that it can be found again in another run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WritePoint {
    pub phase: Phase,
    pub verb: String,
    /// With its group and subresource.
    pub resource: String,
    /// These two are empty if they differ from run to run. A create has no name either.
    pub namespace: String,
    pub name: String,
    /// Which of such writes in the phase it is, counting from 1.
    pub nth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scenario {
    Clean,
    Restart,
    DeleteNamespace,
    Write(WritePoint, Fault),
    Lag { resource: String },
    Relist(Phase),
    Path,
}

impl Scenario {
    /// The check that it belongs to. A clean run serves `cleanup` and `permissions` too.
    pub fn check(&self) -> Check {
        match self {
            Self::Clean => Check::Settles,
            Self::Restart => Check::Restart,
            Self::DeleteNamespace => Check::Cleanup,
            Self::Write(_, Fault::HoldReply) => Check::Crash,
            Self::Write(..) => Check::Errors,
            Self::Lag { .. } => Check::Lag,
            Self::Relist(_) => Check::Relist,
            Self::Path => Check::Path,
        }
    }

    /// The phase in which its fault comes, if it is one phase.
    pub(crate) fn phase(&self) -> Option<Phase> {
        match self {
            Self::Write(point, _) => Some(point.phase),
            Self::Relist(phase) => Some(*phase),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        // An object's name can have colons, so it comes last.
        Some(match *text.splitn(6, ':').collect::<Vec<_>>() {
            ["clean" | "cleanup"] => Self::Clean,
            ["restart"] => Self::Restart,
            ["path"] => Self::Path,
            ["cleanup", "namespace"] => Self::DeleteNamespace,
            ["lag", resource] => Self::Lag { resource: resource.into() },
            ["relist", phase] => Self::Relist(Phase::parse(phase).filter(|phase| *phase != Phase::Start)?),
            [word, phase, verb, resource, nth, object] => {
                let (fault, _) = WRITE_FAULTS.into_iter().find(|(_, known)| *known == word)?;
                let (namespace, name) = object.split_once('/')?;
                let point = WritePoint {
                    phase: Phase::parse(phase)?,
                    verb: verb.into(),
                    resource: resource.into(),
                    namespace: namespace.into(),
                    name: name.into(),
                    nth: nth.parse().ok().filter(|nth| *nth > 0)?,
                };
                Self::Write(point, fault)
            }
            _ => return None,
        })
    }
}

impl FromStr for Scenario {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("expected a run as a finding names it, such as restart or relist:step-2")
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clean => f.write_str("clean"),
            Self::Restart => f.write_str("restart"),
            Self::Path => f.write_str("path"),
            Self::DeleteNamespace => f.write_str("cleanup:namespace"),
            Self::Lag { resource } => write!(f, "lag:{resource}"),
            Self::Relist(phase) => write!(f, "relist:{phase}"),
            Self::Write(WritePoint { phase, verb, resource, namespace, name, nth }, fault) => {
                let word = WRITE_FAULTS.iter().find(|(known, _)| known == fault).map_or("", |(_, word)| word);
                write!(f, "{word}:{phase}:{verb}:{resource}:{nth}:{namespace}/{name}")
            }
        }
    }
}

impl WritePoint {
    /// Such as `patch deployments.apps default/web`.
    pub fn in_words(&self) -> String {
        format!("{} {} {}", self.verb, self.resource, qualified(&self.namespace, &self.name)).trim_end().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenario_reads_back_from_its_text() {
        for text in [
            "clean",
            "restart",
            "path",
            "cleanup:namespace",
            "lag:deployments.apps",
            "relist:step-2",
            "crash:start:create:secrets:2:shop/",
            "lose-reply:deletion:patch:clusterroles.rbac.authorization.k8s.io:1:/system:a:b",
        ] {
            assert_eq!(text.parse::<Scenario>().unwrap().to_string(), text);
        }
        for text in ["", "crash", "relist:step-0", "relist:start", "crash:start:create:secrets:0:/"] {
            assert!(text.parse::<Scenario>().is_err(), "{text}");
        }
    }
}
