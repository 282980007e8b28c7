//! Each planted bug is found by its check, and by the command that the finding gives to repeat it.

use std::path::Path;

use futures_util::future::join_all;

use super::{ONE_STEP, TWO_STEPS, check, findings, folder, text, with_bug, without_bug};
use crate::harness::Process;

const DATABASE: &str = "Database shop/orders";
const PASSWORD: &str = "Secret shop/orders-password-*";
const REGISTRATION: &str = "ConfigMap database-system/shop.orders";

/// What is planted, and what must be found.
struct Case {
    bug: &'static str,
    flags: &'static str,
    check: &'static str,
    object: &'static str,
    /// The field or the cause that the message must name.
    names: &'static str,
}

impl Case {
    async fn assert_found(&self) {
        self.assert_found_in(&with_bug(self.bug)).await;
    }

    async fn assert_found_in(&self, operator: &[String]) {
        let folder = folder();
        let flags = format!("{} --only {} --patience 1s --jobs 3", self.flags, self.check);
        let report = check(&folder, &flags, operator).await;
        let [finding] = findings(&report) else { panic!("{} has not one finding: {report:#}", self.bug) };
        let found = (text(&finding["check"]), text(&finding["object"]));
        assert_eq!(found, (self.check, self.object), "{}: {finding:#}", self.bug);
        assert!(text(&finding["message"]).contains(self.names), "{}: {finding:#}", self.bug);

        let mut shell = folder.program("/bin/sh", "-c");
        shell.arg(text(&finding["replay"])).env("PATH", Path::new(env!("CARGO_BIN_EXE_muster")).parent().unwrap());
        let replayed = Process::start(&mut shell).ended().await;
        assert_eq!(replayed.code, Some(1), "{}: {replayed:?}", self.bug);
        let is_same = [self.check, self.object, self.names].iter().all(|part| replayed.stdout.contains(part));
        assert!(is_same, "{}: {replayed:?}", self.bug);
    }
}

async fn assert_all_found(check: &'static str, cases: &[(&'static str, &'static str, &'static str, &'static str)]) {
    let cases: Vec<_> =
        cases.iter().map(|&(bug, flags, object, names)| Case { bug, flags, check, object, names }).collect();
    join_all(cases.iter().map(Case::assert_found)).await;
}

#[tokio::test]
async fn settles_finds_loops_and_exits() {
    let cases = [
        ("stamps-every-poll", ONE_STEP, DATABASE, "lastTransitionTime"),
        ("counts-reconciles", ONE_STEP, DATABASE, "status.reconciles"),
        ("version-in-selector", TWO_STEPS, "Deployment shop/orders", "spec.selector"),
        ("expects-a-port", TWO_STEPS, "the operator", "101"),
    ];
    assert_all_found("settles", &cases).await;
}

#[tokio::test]
async fn restart_finds_pods_that_roll() {
    assert_all_found("restart", &[("seeded-checksum", ONE_STEP, "Deployment shop/orders", "example.com/checksum")])
        .await;
}

#[tokio::test]
async fn cleanup_finds_a_leak_and_a_finalizer_that_holds_a_namespace() {
    let cases = [
        ("leaves-registration", ONE_STEP, REGISTRATION, ""),
        ("insists-on-event", ONE_STEP, DATABASE, "example.com/registration"),
    ];
    assert_all_found("cleanup", &cases).await;
}

#[tokio::test]
async fn crash_finds_a_second_write_that_is_never_made() {
    assert_all_found("crash", &[("registers-only-with-new-secret", ONE_STEP, REGISTRATION, "")]).await;
}

#[tokio::test]
async fn errors_finds_what_is_swallowed_and_what_is_made_twice() {
    let cases = [
        ("swallows-error", ONE_STEP, "Service shop/orders", ""),
        ("swallows-conflict", TWO_STEPS, "ConfigMap shop/orders", "data.CONNECTIONS"),
        ("repeats-create", ONE_STEP, PASSWORD, ""),
    ];
    assert_all_found("errors", &cases).await;
}

#[tokio::test]
async fn lag_finds_a_duplicate_from_a_stale_cache() {
    assert_all_found("lag", &[("trusts-cache", ONE_STEP, PASSWORD, "")]).await;
}

#[tokio::test]
async fn relist_finds_a_missed_change_and_an_exit() {
    let cases = [
        ("ignores-relist", ONE_STEP, REGISTRATION, "is missing"),
        ("exits-on-expired-watch", ONE_STEP, "the operator", "ends"),
    ];
    assert_all_found("relist", &cases).await;
}

#[tokio::test]
async fn path_finds_a_field_and_a_child_that_are_never_removed() {
    let cases = [
        ("keeps-old-settings", TWO_STEPS, "ConfigMap shop/orders", "data.LOG_QUERIES"),
        ("keeps-old-service", TWO_STEPS, "Service shop/orders", ""),
    ];
    assert_all_found("path", &cases).await;
}

#[tokio::test]
async fn permissions_finds_a_missing_rule() {
    let flags = "--setup planted/setup --step planted/v1.yaml --as database-system/operator";
    let case =
        Case { bug: "no role for Events", flags, check: "permissions", object: "events in shop", names: "create" };
    case.assert_found_in(&without_bug()).await;
}
