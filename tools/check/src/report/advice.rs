//! The usual cause of each sort of finding, and its usual fix.

use muster_gateway::Fault;

use super::{Evidence, wording::leading};
use crate::{Scenario, trouble::Symptom};

pub struct Advice {
    pub cause: &'static str,
    pub fix: &'static str,
}

pub fn advice(evidence: &Evidence) -> Advice {
    let symptom = leading(&evidence.trouble).map_or(Symptom::FieldDiffers, |difference| difference.symptom);
    let scenario = &evidence.run.scenario;
    of_symptom(symptom, scenario).unwrap_or_else(|| of_scenario(scenario, symptom))
}

/// Some symptoms point to their cause, whichever run shows them.
fn of_symptom(symptom: Symptom, scenario: &Scenario) -> Option<Advice> {
    Some(match (symptom, scenario) {
        (Symptom::Forbidden, _) => Advice {
            cause: "The account's roles lack a rule that the operator needs.",
            fix: "Add the rule. The report has the smallest role that allows every request.",
        },
        (Symptom::Exited, Scenario::Relist(_)) => Advice {
            cause: "The operator takes an expired watch for a fatal error, or cannot handle a deletion that it learns of from a list.",
            fix: "On a 410, list again and watch from there. In Go, expect a DeletedFinalStateUnknown in delete handlers.",
        },
        (Symptom::Exited, _) => Advice {
            cause: "The operator panics, or takes an error for fatal. It may also need a port, file or service that is not here.",
            fix: "Read its output in the trace. Return errors from a reconcile, so that it is tried again.",
        },
        (Symptom::RewritesForEver, _) => Advice {
            cause: "Each reconcile writes something new, such as the time, or undoes a default or another writer. That write then wakes the next.",
            fix: "Write only when something has changed. Keep a timestamp as it is until its condition changes, and compare only the fields that you set.",
        },
        (Symptom::RepeatsRefusal, _) => Advice {
            cause: "The operator retries a request that can never succeed, such as a change to an immutable field, or a create of what exists.",
            fix: "Handle that refusal: read what exists, replace the object, or report the failure in the status and stop retrying.",
        },
        (Symptom::StepRefused, _) => Advice {
            cause: "One of the operator's webhooks does not answer any more, or judges by what an earlier step left.",
            fix: "Make the webhook's server and certificate ready at every start, and let it judge by the request alone.",
        },
        (Symptom::HeldByFinalizer, Scenario::DeleteNamespace) => Advice {
            cause: "The clean-up needs something in the namespace, which is already gone or can no longer be created.",
            fix: "Take NotFound, and a refusal because the namespace is terminating, for success. Then remove the finalizer.",
        },
        (Symptom::HeldByFinalizer, _) => Advice {
            cause: "The operator does not see the deletion, or its clean-up fails before it removes its finalizer.",
            fix: "Reconcile objects that have a deletionTimestamp, take NotFound for success, and remove the finalizer last.",
        },
        (Symptom::LeftBehind, _) => Advice {
            cause: "The object has no owner reference, and no finalizer removes it.",
            fix: "Give it an owner reference. If it is cluster-wide or in another namespace, delete it under a finalizer.",
        },
        _ => return None,
    })
}

fn of_scenario(scenario: &Scenario, symptom: Symptom) -> Advice {
    let is_duplicate = matches!(symptom, Symptom::Extra | Symptom::CreatedMore);
    match scenario {
        Scenario::Restart | Scenario::Clean | Scenario::DeleteNamespace => Advice {
            cause: "Something that the operator writes comes from its process: its start time, a random value, or the order of a map.",
            fix: "Work it out from the resource alone. Keep generated values in the cluster and read them back, and sort maps.",
        },
        Scenario::Write(_, Fault::HoldReply | Fault::LoseReply) if is_duplicate => Advice {
            cause: "The operator makes an object, and only afterwards records that it has. If it misses that moment, it makes another.",
            fix: "Give the object a name that follows from its owner's, or look for it by owner or label before you create it.",
        },
        Scenario::Write(_, Fault::HoldReply) => Advice {
            cause: "The operator takes one write as proof of a later one, or keeps in memory what it has yet to do.",
            fix: "Check each object by itself in every reconcile, and write the mark that says \"done\" last.",
        },
        Scenario::Write(_, Fault::LoseReply) => Advice {
            cause: "The operator takes an error to mean that nothing was written. A write that times out may have been made.",
            fix: "After an error, start again from what the cluster has, and go on with the rest if the first part is there.",
        },
        Scenario::Write(..) => Advice {
            cause: "The operator drops the error, or its retry skips the write because an earlier one has succeeded.",
            fix: "Return the error so that the object is queued again, and check each object by itself in every reconcile.",
        },
        Scenario::Lag { .. } => Advice {
            cause: "The operator acts on a cache that does not have its own last write yet.",
            fix: "Use names that follow from the owner's, read from the server before a create or delete, or wait until the cache has your write.",
        },
        Scenario::Relist(_) => Advice {
            cause: "The operator acts on events and not on state, or does not list again when its watch has expired.",
            fix: "On a 410, list again and reconcile every object. Clean up under a finalizer, since a deletion can go unseen.",
        },
        Scenario::Path => Advice {
            cause: "The operator creates and adds, but does not update or remove what an earlier spec asked for.",
            fix: "Work out all that the spec wants, update what differs, and delete the rest. Server-side apply removes dropped fields.",
        },
    }
}
