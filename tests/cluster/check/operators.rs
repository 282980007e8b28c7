//! The operators that the tests give to `muster check`.
//!
//! Cargo builds no other package's program for a test, and one found in `target` could be stale. So this test program
//! links the operators, and is itself the command: it is started again to run one of the two ignored "tests" below.

/// It holds the operator's arguments. Without it an operator does not start, so `cargo test -- --ignored` cannot let one
/// loose on the cluster of the developer's own kubeconfig.
const ARGUMENTS: &str = "MUSTER_TEST_OPERATOR_ARGUMENTS";

/// The command that runs the operator `planted` or `sample`.
pub fn command(operator: &str, arguments: &str) -> Vec<String> {
    let program = std::env::current_exe().unwrap().to_str().unwrap().to_owned();
    let setting = format!("{ARGUMENTS}={arguments}");
    let test = format!("check::operators::{operator}");
    ["/usr/bin/env", &setting, &program, "--ignored", "--nocapture", "--exact", &test].map(str::to_owned).into()
}

fn arguments() -> Vec<String> {
    let arguments = std::env::var(ARGUMENTS).expect("only the tests of `muster check` start this");
    arguments.split_whitespace().map(str::to_owned).collect()
}

#[test]
#[ignore = "it is no test, but an operator that tests start"]
fn planted() -> planted_operator::Outcome {
    planted_operator::run(&arguments())
}

#[tokio::test]
#[ignore = "it is no test, but an operator that tests start"]
async fn sample() {
    assert_eq!(arguments(), [""; 0]);
    website_operator::run(kube::Client::try_default().await.unwrap()).await;
}
