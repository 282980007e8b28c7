//! Writes that were put to Kubernetes 1.34.3, with the causes that it gave for each.
//!
//! A line of `recorded.jsonl` has a `kind`, a merge patch that makes the object to `create` from that kind's first
//! sample, and `then` any patches that follow, each with its subresource. The `causes` are those of the last write. One
//! that quotes a Go structure or a long rule is cut short.

use std::collections::BTreeSet;

use muster_model::{Json, field::Errors, patch, schema::table};
use serde_json::Value;

use crate::support::{decode, patched, sample, status_errors, write};

/// Gives the object as it would be stored, and what is wrong with it.
fn patch_through(subresource: &str, change: &Value, old: &Value) -> (Value, Vec<String>) {
    if let Some(rules) = muster_kinds::subresource_rules(subresource) {
        let mut manifest = old.clone();
        patch::strategic(&mut manifest, change.clone(), table().kind("v1", "Pod").unwrap()).unwrap();
        let mut object = decode(&manifest).unwrap();
        let mut errors = Errors::default();
        rules.prepare_update(&mut object, old);
        rules.validate(&object, Some(old), &mut errors);
        return (object, errors.iter().map(ToString::to_string).collect());
    }
    let manifest = patched(old.clone(), change);
    if subresource == "status" {
        return (decode(&manifest).unwrap(), status_errors(&manifest, old));
    }
    let written = write(&manifest, Some(old));
    (written.object, written.errors)
}

fn causes_of(case: &Value) -> BTreeSet<String> {
    let mut manifest = sample(case["kind"].str(), &case["create"]);
    if case["kind"] == "Pod" {
        // Admission names the account before the rules run.
        manifest["spec"].set("serviceAccountName", "default");
    }
    let created = write(&manifest, None);
    let mut object = created.object;
    let mut errors = created.errors;
    for step in case["then"].items() {
        assert_eq!(errors, [""; 0], "{case}");
        (object, errors) = patch_through(step[0].str(), &step[1], &object);
    }
    errors.into_iter().collect()
}

#[test]
fn each_write_is_taken_or_refused_as_kubernetes_did() {
    let mut differences = Vec::new();
    for line in include_str!("recorded.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let found = causes_of(&case);
        let recorded = case["causes"].items();
        let is_found = |cause: &Value| found.iter().any(|error| error.starts_with(cause.str()));
        if found.len() != recorded.len() || !recorded.iter().all(is_found) {
            differences.push(format!("{line}\ngave {found:#?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}
