//! Bad input, and a command that cannot start, end with exit code 2 and the cause.

use super::{ONE_STEP, folder, run, without_bug};
use crate::harness::Ended;

#[track_caller]
fn assert_refused(ended: &Ended, cause: &str) {
    assert_eq!((ended.code, ended.stdout.as_str()), (Some(2), ""), "{ended:?}");
    assert!(ended.stderr.contains(cause), "{cause:?} in {ended:?}");
}

#[tokio::test]
async fn a_command_that_cannot_start_is_no_finding() {
    let folder = folder();
    assert_refused(&run(&folder, ONE_STEP, &["./no-such-operator".to_owned()]).await, "./no-such-operator");

    std::fs::write(folder.path("not-executable"), "").unwrap();
    assert_refused(&run(&folder, ONE_STEP, &["./not-executable".to_owned()]).await, "./not-executable");

    // Only the operator's own output can say why it ended before its first request.
    assert_refused(&run(&folder, ONE_STEP, &super::with_bug("no-such-bug")).await, "unknown variant");
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let folder = folder();
    std::fs::write(folder.path("broken.yaml"), "kind: [").unwrap();
    let invalid = "{apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, spec: {}}";
    std::fs::write(folder.path("invalid.yaml"), invalid).unwrap();
    let cases = [
        ("--setup planted/setup".to_owned(), "--step"),
        ("--step missing.yaml".to_owned(), "missing.yaml"),
        ("--step broken.yaml".to_owned(), "broken.yaml"),
        ("--step planted/v1.yaml".to_owned(), "Database"),
        ("--setup planted/setup --step invalid.yaml".to_owned(), "spec.version"),
        (format!("{ONE_STEP} --only speed"), "speed"),
        (format!("{ONE_STEP} --as operator"), "--as"),
        (format!("{ONE_STEP} --as shop/nobody"), "nobody"),
        (format!("{ONE_STEP} --jobs 0"), "--jobs"),
        (format!("{ONE_STEP} --replay nonsense"), "nonsense"),
        (format!("{ONE_STEP} --patience 1s --replay lag:secrts"), "secrts"),
        (format!("{ONE_STEP} --patience 1s --max-time 1ms"), "--max-time"),
    ];
    for (flags, cause) in cases {
        assert_refused(&run(&folder, &flags, &without_bug()).await, cause);
    }
}
