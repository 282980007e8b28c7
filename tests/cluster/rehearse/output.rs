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
    assert_eq!(
        report,
        json!({"verdict": "complete", "workloads": [row], "violations": [violation], "webhooksNotAsked": []})
    );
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
