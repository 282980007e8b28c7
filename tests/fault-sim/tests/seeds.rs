//! The simulator as people run it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::process::Command;

fn simulate(flags: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_muster-fault-sim")).args(flags.split(' ')).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let failures: Vec<_> = text.lines().filter(|line| !line.starts_with(' ')).collect();
    assert!(output.status.success(), "{failures:#?}\n{}", String::from_utf8_lossy(&output.stderr));
    text
}

#[test]
fn a_sample_of_seeds_meets_every_kind_and_fault_and_converges() {
    let trace = simulate("--count 20 --jobs 2 --trace");
    assert!(trace.ends_with("20 seeds passed, 0 failed\n"));
    let kinds = "Deployment ReplicaSet ReplicationController StatefulSet DaemonSet Job CronJob Pod ResourceQuota \
        CustomResourceDefinition Database";
    let faults = "StreamBreaks StreamExpires BatchIsLost BatchIsDelayed BatchIsRepeated ServicePauses ServiceCrashes \
        StoreRestarts StoreCrashes EverythingCrashes";
    let signs = [
        "exceeded quota",
        "\"orphan\"",
        "\"foregroundDeletion\"",
        "node-lifecycle         marked Pod/",
        "denied the request",
        "failed calling webhook",
        "changed CustomResourceDefinition/",
        "removed CustomResourceDefinition/",
        "garbage-collector      removed ConfigMap/settings-",
    ];
    let created = kinds.split(' ').map(|kind| format!("{:22} created {kind}/", "user"));
    let struck = faults.split(' ').map(|fault| format!("FAULT: {fault}"));
    let missing: Vec<_> =
        created.chain(struck).chain(signs.map(String::from)).filter(|sign| !trace.contains(sign)).collect();
    assert!(missing.is_empty(), "no run had {missing:?}");
}

#[test]
fn one_seed_gives_one_run_in_any_process_and_after_any_other_run() {
    let run = |flags: &str| simulate(&format!("{flags} --trace")).lines().map(String::from).collect::<Vec<_>>();
    let (mut first, mut second, mut both) = (run("--seed 100"), run("--seed 101"), run("--seed 100 --count 2"));
    [&mut first, &mut second, &mut both].into_iter().for_each(|lines| drop(lines.pop()));
    assert!(first.len() > 100 && first.last() != second.last(), "the checksums must tell runs apart");
    assert!([first, second].concat() == both);
}
