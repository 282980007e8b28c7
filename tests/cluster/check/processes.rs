//! However `muster check` ends, it leaves no process behind.

use tokio::process::Command;

use super::{ONE_STEP, folder};
use crate::harness::{Process, eventually};

/// It starts a child, as `go run` and `uv run` do, and neither of the two heeds a polite signal. Both end by themselves,
/// but only after a test's patience has.
const STUBBORN: &str = "trap '' INT TERM HUP; sleep 100 & echo $$ $! >> ids; wait";

async fn is_running(id: &str) -> bool {
    let exists =
        Command::new("/bin/sh").args(["-c", &format!("kill -0 {id}")]).output().await.unwrap().status.success();
    // In a container, there may be no process that reaps an orphan.
    let is_zombie = std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    exists && !is_zombie
}

async fn assert_nothing_is_left_after(signal: &str) {
    let folder = folder();
    let check = Process::start(folder.command(&format!("check {ONE_STEP} -- /bin/sh -c")).arg(STUBBORN));
    let ids = || std::fs::read_to_string(folder.path("ids")).unwrap_or_default();
    let count_running = async || {
        let mut count = 0;
        for id in ids().split_whitespace() {
            count += usize::from(is_running(id).await);
        }
        count
    };
    eventually(async || count_running().await >= 2, true).await;

    let ended = check.signal(signal).await;
    assert_ne!(ended.code, Some(0), "a check that was cut short has not passed: {ended:?}");
    eventually(count_running, 0).await;
}

#[tokio::test]
async fn an_interrupted_check_leaves_no_process() {
    assert_nothing_is_left_after("INT").await;
}

#[tokio::test]
async fn a_terminated_check_leaves_no_process() {
    assert_nothing_is_left_after("TERM").await;
}

#[tokio::test]
async fn a_killed_check_leaves_no_process() {
    assert_nothing_is_left_after("KILL").await;
}
