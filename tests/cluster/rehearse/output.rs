use muster_testkit::webhook::{WebhookServer, deny};

use super::*;

#[tokio::test]
async fn no_webhook_is_called_and_those_that_the_change_would_meet_are_noted() {
    let server = WebhookServer::start(|_, _| deny("no")).await;
    let hook = |sort, name, resource| server.configuration(sort, name, resource, json!({}));
    let dumped = json!({"metadata": {"uid": "1", "resourceVersion": "7", "creationTimestamp": "2025-01-01T00:00:00Z"}});
    let behind_service = json!({"clientConfig": {"url": null, "service": {"namespace": "default", "name": "gone"}}});
    let from = [
        with(server.configuration("Validating", "live", "pods", behind_service), dumped),
        hook("Validating", "before", "deployments"),
        web("app:1", 2),
    ];
    let to = [hook("Mutating", "new", "pods"), web("app:2", 2)];
    let report = rehearse(&from, &to, "").await;
    assert_eq!(report["verdict"], "complete");
    assert_eq!(report["webhooksNotAsked"], json!(["live.example.com", "new.example.com"]));
    assert!(run(&from, &to, "").await.stdout.contains("the change:\n  live.example.com\n  new.example.com\n"));
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_broken_bound_is_listed_and_leaves_the_verdict_alone() {
    let report = rehearse(&[web("app:1", 10)], &[web("app:2", 10)], "--min-available 9").await;
    let id = json!({"kind": "Deployment", "namespace": "default", "name": "web"});
    let mut row = with(id.clone(), json!({"minAvailable": 8, "peakPods": 13, "seconds": 20}));
    row["cause"] = Value::Null;
    let violation = with(id, json!({"bound": "min-available", "limit": 9, "actual": 8}));
    assert_eq!(report["workloads"], json!([row]));
    assert_eq!(report["violations"], json!([violation]));
    assert_eq!(found(&report), "complete: Bound web");
}

#[tokio::test]
async fn a_share_is_of_the_replicas_before_unless_the_change_sets_fewer() {
    let no_replicas = workload("Deployment", "web", "app:1", json!({}));
    let daemon = workload("DaemonSet", "web", "app:1", json!({}));
    let nowhere = with_template(daemon.clone(), json!({"spec": {"nodeSelector": {"kubernetes.io/os": "Linux"}}}));
    for (from, to, flags, is_broken) in [
        (web("app:1", 10), web("app:1", 2), "--min-available 100%", false),
        (web("app:1", 10), web("app:1", 0), "--min-available 100%", false),
        (web("app:1", 10), no_replicas, "--min-available 75%", true),
        (web("app:1", 10), quota(20), "--min-available 75% --prune", true),
        (web("app:1", 10), quota(20), "--min-available 75% --min-available deploy/web=0 --prune", false),
        (web("app:not-real", 4), web("app:1", 4), "--min-available 75%", false),
        (daemon.clone(), nowhere.clone(), "--min-available 1%", true),
        (daemon, nowhere, "--min-available strategy --nodes 1", true),
    ] {
        let report = rehearse(&[from], &[to], flags).await;
        assert_eq!(report["violations"] != json!([]), is_broken, "{flags}: {report}");
    }
}

#[tokio::test]
async fn the_strategy_bound_allows_what_each_workload_allows_itself() {
    let all = |image: &str| {
        [
            web(image, 10),
            workload("Deployment", "recreated", image, json!({"replicas": 2, "strategy": {"type": "Recreate"}})),
            workload("StatefulSet", "db", image, json!({})),
            workload("DaemonSet", "logs", image, json!({})),
        ]
    };
    assert_eq!(found(&rehearse(&all("app:1"), &all("app:2"), "--min-available strategy").await), "complete: ");
    let drained =
        rehearse(&[web("app:1", 9)], &[web("app:1", 9)], "--min-available strategy --drain-node node-0").await;
    assert_eq!(drained["violations"][0]["limit"], 7);
}

#[tokio::test]
async fn it_says_what_changes_or_goes_and_which_field_restarts_pods() {
    let secret = |value: &str| object("Secret", "key", json!({"stringData": {"password": value}}));
    let from = [web("app:1", 4), secret("hunter2"), quota(20), service("web")];
    let report = rehearse(&from, &[web("app:2", 4), secret("hunter3"), service("web")], "--prune").await;
    let row = |it: &Value| {
        format!("{} {} {} {}", it["name"], it["action"], it["restartedPods"], it["fields"]).replace('"', "")
    };
    let changes: Vec<_> = report["changes"].as_array().unwrap().iter().map(row).collect();
    let expected = [
        "web changed 4 [spec.template.spec.containers[app].image]",
        "key changed 0 [data.password]",
        "small removed 0 []",
    ];
    assert_eq!(changes, expected);
    assert!(!report.to_string().contains("hunter") && !report.to_string().contains("aHVudGVy"));
}

#[tokio::test]
async fn markdown_and_junit_keep_the_input_s_text_as_text() {
    let to = [annotated(web("app:1", 1), json!({"<b> ``@all\"&": "x"}))];
    let markdown = run(&[], &to, "--output markdown").await.stdout;
    assert!(markdown.starts_with("### ❌ Muster rehearsal: refused"), "{markdown}");
    let line = markdown.lines().find(|line| line.contains("@all")).unwrap().trim();
    assert!(line.starts_with("``` ") && line.ends_with(" ```\\"), "{markdown}");

    let junit = run(&[], &to, "--output junit").await.stdout;
    assert!(junit.contains(r#"<failure type="Refused""#) && junit.contains(r#"file="to.json" line="1""#), "{junit}");
    assert!(junit.contains("&lt;b&gt;") && !junit.contains("<b>"), "{junit}");
    let passed = run(&[], &[web("app:1", 1)], "--output junit").await.stdout;
    assert!(passed.contains(r#"tests="1" failures="0""#), "{passed}");
}

#[tokio::test]
async fn a_general_bound_covers_what_the_change_touches_and_a_named_one_holds_over_it() {
    let from = [web("app:1", 10), workload("StatefulSet", "db", "db:1", json!({}))];
    let to = [web("app:2", 10), workload("Deployment", "new", "app:1", json!({}))];
    for (flags, expected) in [
        ("--min-available 8 --max-pods 13", vec![]),
        ("--min-available 75% --max-pods 125%", vec![]),
        ("--min-available 81% --max-pods 12", vec!["web 9", "web 12"]),
        ("--min-available 9 --min-available deploy/web=8", vec![]),
        ("--min-available sts/db=2 --min-available deployments.apps/new=1", vec!["new 1", "db 2"]),
    ] {
        let report = rehearse(&from, &to, flags).await;
        let violations = report["violations"].as_array().unwrap().iter();
        let broken: Vec<_> = violations.map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["limit"])).collect();
        assert_eq!(broken, expected, "{flags}");
    }
}

#[tokio::test]
async fn one_seed_gives_one_output() {
    let (from, to) = ([web("app:1", 6)], [web("app:not-real", 6)]);
    let seeded = async |seed: u64| run(&from, &to, &format!("--lose-node node-1@5s --seed {seed}")).await;
    let first = seeded(7).await;
    assert_eq!(first, seeded(7).await);
    assert_ne!(first, seeded(8).await);
}

#[tokio::test]
async fn the_manual_shows_what_the_example_prints() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/examples/rehearse");
    let mut command = Folder::new().command("rehearse --from before.yaml --to after.yaml");
    let output = command.current_dir(examples).output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && output.stderr.is_empty() && printed.contains("Verdict"));
    assert!(include_str!("../../../docs/rehearse.md").contains(&printed), "{printed}");
}
