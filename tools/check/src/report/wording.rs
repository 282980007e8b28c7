//! The sentences of a finding: what was done, and what came of it.

use muster_gateway::Fault;

use super::Evidence;
use crate::{
    Check, Scenario,
    scenario::Phase,
    trouble::{Difference, Symptom, Trouble},
};

/// Two values that are longer than this together are left to the diff.
const LONGEST_QUOTED: usize = 80;

/// The difference that a finding is named after. After a deletion that is what stays, whatever else went wrong.
pub fn leading(trouble: &Trouble) -> Option<&Difference> {
    let stays = |it: &&Difference| matches!(it.symptom, Symptom::HeldByFinalizer | Symptom::LeftBehind);
    trouble.differences.iter().find(stays).or(trouble.differences.first())
}

/// Such as `ConfigMap shop/db is missing`.
pub fn sentence_of(difference: &Difference) -> String {
    let Difference { object, field, .. } = difference;
    let expected = difference.expected.as_deref().unwrap_or("absent");
    let actual = difference.actual.as_deref().unwrap_or("absent");
    match difference.symptom {
        Symptom::RewritesForEver if !field.is_empty() => format!("{field} of {object} is rewritten for ever"),
        Symptom::RewritesForEver => format!("{object} is created again and again"),
        Symptom::RepeatsRefusal => format!("the operator repeats a refused request for {object}: {actual}"),
        Symptom::Forbidden => format!("the operator {actual} {object}"),
        Symptom::Exited | Symptom::StepRefused | Symptom::HeldByFinalizer | Symptom::LeftBehind => {
            format!("{object} {actual}")
        }
        Symptom::Extra if expected == "does not exist" => format!("{object} exists, and should not"),
        Symptom::Extra => format!("{object} is duplicated: {actual}, where {expected} in a clean run"),
        Symptom::Missing => format!("{object} is missing"),
        Symptom::CreatedMore | Symptom::DeletedMore | Symptom::RolledMore => {
            format!("{object} {actual}, where it {expected} in a clean run")
        }
        Symptom::OutOfStep => format!("{field} of {object} is no longer {expected}"),
        Symptom::FieldDiffers if expected.len() + actual.len() > LONGEST_QUOTED => {
            format!("{field} of {object} has the wrong value")
        }
        Symptom::FieldDiffers => format!("{field} of {object} is {actual}, and should be {expected}"),
    }
}

/// One sentence that can stand by itself.
pub fn message(evidence: &Evidence) -> String {
    let Some(first) = leading(&evidence.trouble) else { return String::new() };
    let Difference { object, field, .. } = first;
    let is_about_outcome = evidence.trouble.is_about_outcome();
    let what = match &evidence.run.scenario {
        Scenario::Restart if is_about_outcome && !field.is_empty() => {
            format!("the operator changes {field} of {object}")
        }
        Scenario::Restart if is_about_outcome => format!("{object} {}", first.actual.as_deref().unwrap_or_default()),
        // Here it is the clean runs, with all their steps, that are suspect.
        Scenario::Path if first.symptom == Symptom::Missing => format!("{object} stays from an earlier step"),
        Scenario::Path if first.symptom == Symptom::Extra => {
            format!("{object} is made only if the last step comes first")
        }
        Scenario::Path if !field.is_empty() && is_about_outcome => {
            format!("{field} of {object} depends on earlier steps")
        }
        _ => sentence_of(first),
    };
    let when = match &evidence.run.scenario {
        _ if evidence.check == Check::Permissions => return capitalized(&what),
        Scenario::Clean if first.symptom == Symptom::StepRefused => return capitalized(&what),
        Scenario::Clean => format!("After {}", evidence.trouble.phase.in_words()),
        Scenario::Restart => "At a restart".into(),
        Scenario::DeleteNamespace => "After its namespace is deleted".into(),
        Scenario::Write(_, Fault::HoldReply) => "After a crash".into(),
        Scenario::Write(_, Fault::Refuse) => "After one write gets a 500".into(),
        Scenario::Write(_, Fault::Conflict) => "After one write meets a conflict".into(),
        Scenario::Write(..) => "After the reply to one write is lost".into(),
        Scenario::Lag { resource } => format!("When the watch of {resource} lags"),
        Scenario::Relist(_) => "After its watches expire".into(),
        Scenario::Path => return what,
    };
    format!("{when}, {what}")
}

fn capitalized(text: &str) -> String {
    text.get(..1).map(|first| first.to_uppercase() + &text[1..]).unwrap_or_default()
}

pub fn what_was_done(evidence: &Evidence) -> String {
    match &evidence.run.scenario {
        Scenario::Clean => match evidence.trouble.phase {
            Phase::Start => "The operator was started, with no fault.".into(),
            Phase::Step(index) => format!("The steps up to step {} were applied, with no fault.", index + 1),
            Phase::Deletion => "The steps were applied and their objects deleted, with no fault.".into(),
        },
        Scenario::Restart => {
            "The steps were applied. Once it was quiet, the operator was stopped and started again.".into()
        }
        Scenario::DeleteNamespace => "The steps were applied, and their namespace was deleted.".into(),
        Scenario::Write(point, fault) => {
            let write = evidence.run.recording.hit().map_or_else(|| point.in_words(), |hit| hit.in_words());
            let write = if point.nth > 1 { format!("`{write}` (number {})", point.nth) } else { format!("`{write}`") };
            let phase = point.phase.in_words();
            match fault {
                Fault::HoldReply => {
                    format!("In {phase}, the operator was killed just after {write}, and started again.")
                }
                Fault::Refuse => format!("In {phase}, {write} was refused once, with a 500."),
                Fault::Conflict => format!("In {phase}, another client changed the object just before {write}."),
                _ => format!("In {phase}, {write} was made, but the operator got a 504."),
            }
        }
        Scenario::Lag { resource } => {
            format!("Each event of the operator's watch of {resource} was sent late, in order.")
        }
        Scenario::Relist(phase) => {
            format!("The operator's watches sent nothing during {}, and then ended with a 410.", phase.in_words())
        }
        Scenario::Path => "The last form of each object was applied to a fresh cluster, with no step before it.".into(),
    }
}

pub fn sides(evidence: &Evidence) -> [&'static str; 2] {
    match evidence.run.scenario {
        _ if evidence.trouble.has(Symptom::RewritesForEver) => ["from", "to"],
        _ if evidence.check == Check::Permissions || !evidence.trouble.is_about_outcome() => ["expected", "this run"],
        Scenario::Clean | Scenario::DeleteNamespace => ["expected", "this run"],
        Scenario::Restart => ["before", "after"],
        Scenario::Path => ["all steps", "last step alone"],
        _ => ["clean run", "this run"],
    }
}

pub fn remark(evidence: &Evidence) -> String {
    let run = &evidence.run;
    let rolls_pods = |it: &Difference| it.field.starts_with("spec.template.");
    if evidence.check == Check::Permissions {
        String::new()
    } else if evidence.trouble.has(Symptom::Exited) {
        let output = run.recording.end_of_output();
        if output.is_empty() { output } else { format!("Its last output:\n{output}") }
    } else if run.is_healed_by_touch {
        "Touching the resource healed it. So the operator can mend this, but nothing woke it within --patience.".into()
    } else if run.scenario == Scenario::Restart && evidence.trouble.differences.iter().any(rolls_pods) {
        "That is in a Pod template, so each restart of the operator replaces those Pods.".into()
    } else {
        String::new()
    }
}
