//! From all that a rehearsal saw to its findings and its verdict.

use std::collections::BTreeSet;

use muster_explain::{CauseKind, Diagnosis, Survey, Target};
use muster_manifest::{ObjectFault, Prepared};
use muster_rehearsal::{Id, Outcome, Trouble};
use serde::Serialize;

use super::{bounds::Violation, input::id_of, release::ObjectChange};

const REFUSED: &str = "Refused";
const BOUND: &str = "Bound";
const LONGEST_QUOTE: usize = 100;

pub struct Judgement {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub changes: Vec<ObjectChange>,
    pub violations: Vec<Violation>,
    pub notes: Vec<String>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Complete,
    /// It completes, and leaves something broken that was not so before.
    Broken,
    Stuck,
    Refused,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: String,
    pub object: Id,
    pub message: String,
    pub fix: String,
    #[serde(flatten)]
    pub place: Option<Place>,
}

#[derive(Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

pub struct Evidence<'a> {
    pub refusals: &'a [ObjectFault],
    pub survey_before: Survey,
    pub survey_after: Survey,
    /// What goes with the objects that the change removes.
    pub losses: Vec<(Id, Trouble)>,
    /// The workloads whose next Pod would be refused.
    pub refused_pods: Vec<(Id, Trouble)>,
    pub from: &'a [Prepared],
    pub to: &'a [Prepared],
}

impl Judgement {
    pub fn new(
        outcome: Outcome,
        mut changes: Vec<ObjectChange>,
        violations: Vec<Violation>,
        notes: Vec<String>,
        evidence: &Evidence,
    ) -> Self {
        for change in &mut changes {
            let workload = outcome.workloads.iter().find(|workload| workload.id == change.object);
            change.restarted_pods = workload.map_or(0, |workload| workload.restarted_pods);
        }
        let findings = evidence.refusals.iter().map(refusal).collect();
        let mut judgement = Self { verdict: Verdict::Complete, findings, changes, violations, notes, outcome };
        judgement.add_stuck(evidence);
        judgement.add_broken(evidence);
        // A loss is the cause of whatever else is found in that object, and a refused Pod is worth telling only by itself.
        judgement
            .findings
            .retain(|it| it.kind == REFUSED || evidence.losses.iter().all(|(object, _)| *object != it.object));
        let is_unexplained = |(object, _): &&(Id, Trouble)| judgement.findings.iter().all(|it| it.object != *object);
        let refused_pods: Vec<_> = evidence.refused_pods.iter().filter(is_unexplained).collect();
        for (object, trouble) in evidence.losses.iter().chain(refused_pods) {
            judgement.findings.push(evidence.finding(object, trouble.clone()));
        }
        judgement.verdict = match &judgement.findings[..] {
            _ if !evidence.refusals.is_empty() => Verdict::Refused,
            _ if judgement.outcome.is_stuck() => Verdict::Stuck,
            [] => Verdict::Complete,
            _ => Verdict::Broken,
        };
        for violation in &judgement.violations {
            let trouble = Trouble { kind: BOUND.into(), message: violation.to_string(), fix: violation.fix() };
            judgement.findings.push(evidence.finding(&violation.workload, trouble));
        }
        let mut told = BTreeSet::new();
        judgement.notes.retain(|note| told.insert(note.clone()));
        judgement
    }

    fn add_stuck(&mut self, evidence: &Evidence) {
        for workload in self.outcome.workloads.iter().filter(|workload| workload.is_stuck) {
            self.findings.extend(workload.cause.clone().map(|cause| evidence.finding(&workload.id, cause)));
        }
        for (object, trouble) in &self.outcome.refused_drains {
            self.findings.push(evidence.finding(object, trouble.clone()));
        }
    }

    /// What `why` reports now is a finding if it did not before, and otherwise a note.
    fn add_broken(&mut self, evidence: &Evidence) {
        let is_stuck = |id: &Id| self.outcome.workloads.iter().any(|workload| workload.is_stuck && workload.id == *id);
        let mut old_troubles = Vec::new();
        for diagnosis in evidence.survey_after.findings.iter().filter(|it| it.cause.kind != CauseKind::InProgress) {
            let subject = id_of_target(&diagnosis.subject);
            let is_changed = self.changes.iter().any(|change| change.object == subject);
            // A node is down or cordoned here only because a flag or a manifest asked for that.
            if subject.kind == "Node" || is_stuck(&subject) {
                continue;
            }
            if evidence.survey_before.findings.iter().any(|before| is_same(before, diagnosis, is_changed)) {
                old_troubles.push(format!("{subject} was in trouble before the change: {}", diagnosis.cause));
            } else {
                self.findings.push(evidence.finding(&subject, Trouble::from(&diagnosis.cause)));
            }
        }
        let is_new =
            |note: &&Diagnosis| !evidence.survey_before.notes.iter().any(|before| is_same(before, note, false));
        let assumptions = evidence.survey_after.notes.iter().filter(is_new).map(|note| note.cause.to_string());
        // These come first, because the notes about the input are many and only the first are printed.
        self.notes.splice(..0, old_troubles.into_iter().chain(assumptions));
    }
}

/// Pods' names differ from one rollout to the next. For an object that changed, another message is another trouble.
fn is_same(before: &Diagnosis, after: &Diagnosis, is_changed: bool) -> bool {
    let is_about_pod = after.cause.object.kind == "Pod";
    before.subject == after.subject
        && before.cause.kind == after.cause.kind
        && (is_about_pod || before.cause.object == after.cause.object)
        && (!is_changed || before.cause.message == after.cause.message)
}

fn id_of_target(target: &Target) -> Id {
    Id::new(&target.kind, &target.namespace, &target.name)
}

impl Evidence<'_> {
    /// It points at the object's manifest, which for one that was removed is the old one.
    fn finding(&self, object: &Id, Trouble { kind, message, fix }: Trouble) -> Finding {
        let manifest = self.to.iter().chain(self.from).find(|it| id_of(it) == *object).map(|it| &it.manifest);
        let place = manifest.map(|it| Place { file: it.file().into(), line: it.line_of(""), field: String::new() });
        Finding { kind, object: object.clone(), message, fix, place }
    }
}

fn refusal(fault: &ObjectFault) -> Finding {
    let ObjectFault { kind, namespace, name, file, line, field, message } = fault.clone();
    let fix = if message.contains("immutable") || message.contains("updates to statefulset spec") {
        "keep the field as it was, or give the object a new name, or delete it before the change"
    } else if message.contains("conflict with") || message.contains("conflicts with") {
        "leave the field to the manager that owns it, or force the conflict"
    } else if message.contains("CustomResourceDefinition") {
        "give the definition with --context, or pass over such objects with --skip-unknown-kinds"
    } else if message.contains("may not be specified when strategy") {
        "remove the field from the live object first: a server-side apply keeps the default that the old version got"
    } else {
        "correct the manifest"
    };
    // The server quotes a whole Pod template here, which hides the reason and may hold secrets.
    let reason = message.strip_prefix("Invalid value: {").and_then(|rest| rest.rsplit_once("}: "));
    let message =
        reason.filter(|(quoted, _)| quoted.len() > LONGEST_QUOTE).map_or(&*message, |(_, why)| why).to_owned();
    let message = if field.is_empty() { message } else { format!("{field}: {message}") };
    let object = Id::new(&kind, &namespace, &name);
    Finding { kind: REFUSED.into(), object, message, fix: fix.into(), place: Some(Place { file, line, field }) }
}

/// The note for an object of `--from` that could not be applied.
pub fn refused_before(fault: &ObjectFault) -> String {
    let Finding { object, message, .. } = refusal(fault);
    format!(
        "{}:{}: {object} was refused before the change, and is left out of --from: {message}",
        fault.file, fault.line
    )
}

impl Finding {
    /// The message with the object at its head, unless it starts with that already.
    pub fn sentence(&self) -> String {
        let Self { object, message, .. } = self;
        let bare = format!("{}/{}", object.kind.to_lowercase(), object.name);
        match message.strip_prefix(&bare) {
            Some(rest) if rest.starts_with(':') => format!("{object}{rest}"),
            Some(rest) if rest.starts_with(' ') => message.clone(),
            _ => format!("{object}: {message}"),
        }
    }

    /// Such as `web.yaml:12`.
    pub fn location(&self) -> Option<String> {
        self.place.as_ref().map(|place| format!("{}:{}", place.file, place.line))
    }
}
