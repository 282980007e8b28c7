//! All that is wrong in a namespace or in the cluster, and all that was assumed.
//!
//! Each object is asked about as `why` would ask. Many questions lead to one cause, as those about a Deployment and its
//! Service lead to the same Pod, so each cause is told once, under the object that a person would edit.

use std::fmt;

use muster_model::Name;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::{
    Cause, CauseKind, Explainer, Object, Target,
    causes::{self, Finding, Inquiry, Weight},
    explanation::one_line,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Survey {
    /// Empty for the whole cluster.
    pub namespace: Name,
    /// Whether there is no finding.
    pub healthy: bool,
    /// In order of their subjects. An object that is merely on its way has one of the kind `InProgress`.
    pub findings: Vec<Diagnosis>,
    /// What Muster assumed, and what may well be meant.
    pub notes: Vec<Diagnosis>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnosis {
    /// The object in trouble: for a Pod's fault, its Deployment. Unlike a Pod's name, it outlasts a rollout.
    pub subject: Target,
    #[serde(flatten)]
    pub cause: Cause,
}

impl<'a> Explainer<'a> {
    /// Covers a namespace and the cluster-wide objects that serve it, or everything if the name is empty.
    pub fn survey(&self, namespace: &str) -> Survey {
        let is_within = |object: &&Object| {
            let home = &object.meta.namespace;
            namespace.is_empty() || home == namespace || (home.is_empty() && causes::serves(object, namespace))
        };
        // A workload speaks for what it controls, and knows which of its old Pods and Jobs no longer matter.
        let is_asked = |object: &&Object| !object.is("Event") && !self.snapshot.is_spoken_for(object);
        let mut found = Vec::new();
        for object in self.snapshot.all().filter(is_within).filter(is_asked) {
            let findings = Inquiry::new(self).about(object);
            found.extend(findings.into_iter().map(|finding| (self.subject_of(&finding, object), finding)));
        }
        found.sort_by_cached_key(|(subject, finding)| (subject.namespace.clone(), subject.clone(), finding.weight));

        let mut survey = Survey { namespace: namespace.into(), healthy: true, findings: Vec::new(), notes: Vec::new() };
        let mut told = FxHashSet::default();
        for (subject, finding) in found {
            let is_explained = survey.findings.last().is_some_and(|last| last.subject == subject);
            if (finding.weight == Weight::Passing && is_explained) || !told.insert((subject.clone(), finding.gist())) {
                continue;
            }
            // Charts ship suspended Jobs and CronJobs on purpose, to be started by hand.
            let is_note = finding.weight == Weight::Remark || finding.cause.kind == CauseKind::Suspended;
            let list = if is_note { &mut survey.notes } else { &mut survey.findings };
            list.push(Diagnosis { subject, cause: finding.cause });
        }
        survey.healthy = survey.findings.is_empty();
        survey
    }

    fn subject_of(&self, finding: &Finding, asked: &'a Object) -> Target {
        let end = finding.chain.last().and_then(|step| self.snapshot.find(&step.object));
        Inquiry::new(self).author_of(end.unwrap_or(asked)).target()
    }
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

impl Survey {
    /// Where an object is, unless that goes without saying.
    fn place_of(&self, object: &Target) -> String {
        let is_elsewhere = !object.namespace.is_empty() && object.namespace != self.namespace;
        if is_elsewhere { format!(" in namespace {}", object.namespace) } else { String::new() }
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for group in self.findings.chunk_by(|left, right| left.subject == right.subject) {
            let [Diagnosis { subject, cause }, others @ ..] = group else { continue };
            let verdict = if cause.kind == CauseKind::InProgress { "has not settled" } else { "is in trouble" };
            writeln!(f, "{}{} {verdict}", one_line(&subject.to_string()), self.place_of(subject))?;
            writeln!(f, "Cause: {cause}\nFix:   {}", one_line(&cause.fix))?;
            others.iter().try_for_each(|other| writeln!(f, "Also:  {}", other.cause))?;
            writeln!(f)?;
        }
        for Diagnosis { cause, .. } in &self.notes {
            let line = format!("{}{}: {}", cause.object, self.place_of(&cause.object), cause.message);
            writeln!(f, "Note:  {}", one_line(&line))?;
        }
        let scope =
            if self.namespace.is_empty() { "The cluster".into() } else { format!("Namespace {}", self.namespace) };
        write!(f, "{scope} has {}", counted(self.findings.len(), "finding"))?;
        if !self.notes.is_empty() {
            write!(f, " and {}", counted(self.notes.len(), "note"))?;
        }
        f.write_str(".")
    }
}
