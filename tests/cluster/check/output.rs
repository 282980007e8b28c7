//! What the reports and the traces hold.

use base64::{Engine, prelude::BASE64_STANDARD};
use planted_operator::PASSWORD_PREFIX;

use super::{ONE_STEP, folder, run, with_bug};

#[tokio::test]
async fn junit_has_a_case_for_each_check_and_a_failure_for_the_finding() {
    let flags = format!("{ONE_STEP} --only restart,cleanup --patience 1s --jobs 3 --output junit");
    let ended = run(&folder(), &flags, &with_bug("leaves-registration")).await;
    assert_eq!(ended.code, Some(1), "{ended:?}");
    assert!(ended.stdout.starts_with("<?xml"), "{ended:?}");

    let case = |check: &str| {
        let mut cases = ended.stdout.split("<testcase ").skip(1);
        cases.find(|case| case.contains(&format!("name=\"{check}"))).unwrap_or_else(|| panic!("{check} in {ended:?}"))
    };
    assert!(!case("restart").contains("<failure"), "{ended:?}");
    assert!(case("cleanup").contains("<failure") && case("cleanup").contains("shop.orders"), "{ended:?}");
}

/// One Secret is the operator's, and is what the finding is about. The other is a step's, so its value is also in the
/// annotation that records what was last applied.
#[tokio::test]
async fn the_value_of_a_secret_is_in_neither_the_report_nor_the_trace() {
    const TOKEN: &str = "the-step-token";
    let folder = folder();
    let secret =
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: backup}}, stringData: {{token: {TOKEN}}}}}");
    std::fs::write(folder.path("secret.yaml"), secret).unwrap();
    let flags = "--setup planted/setup --step secret.yaml --step planted/v1.yaml --only lag --patience 1s --jobs 3";
    let ended = run(&folder, flags, &with_bug("trusts-cache")).await;
    assert_eq!(ended.code, Some(1), "{ended:?}");

    let files = std::fs::read_dir(folder.path("muster-traces")).unwrap();
    let traces: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(ended.stdout.contains("Secret shop/orders-password-"), "{ended:?}");
    assert!(traces.contains("Secret shop/orders-password-") && traces.contains("Secret default/backup"));

    let everything = [ended.stdout, ended.stderr, traces].concat();
    for value in [PASSWORD_PREFIX, TOKEN] {
        // Base64 encodes three bytes at a time, so a whole number of threes encodes the same whatever follows.
        let encoded = BASE64_STANDARD.encode(&value[..value.len() / 3 * 3]);
        assert!(!everything.contains(value) && !everything.contains(&encoded), "{value} is shown");
    }
}
