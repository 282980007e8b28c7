//! How kubectl, Helm and Argo CD each apply a change.

use super::*;

/// Each change as its action and its object's name.
fn changes(report: &Value) -> String {
    let row = |it: &Value| format!("{} {}", it["action"].as_str().unwrap(), it["name"].as_str().unwrap());
    report["changes"].as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(", ")
}

fn migration(marks: Value, simulation: Value) -> Value {
    annotated(job("migrate", simulation, json!({"backoffLimit": 0})), marks)
}

#[tokio::test]
async fn each_tool_removes_what_it_would() {
    let map = |name: &str, annotations: Value| annotated(object("ConfigMap", name, json!({})), annotations);
    let from = [
        web("app:1", 1),
        map("plain", json!({})),
        map("kept", json!({"helm.sh/resource-policy": "keep"})),
        map("unpruned", json!({"argocd.argoproj.io/sync-options": "Prune=false"})),
        with(map("dumped", json!({})), json!({"metadata": {"uid": "a"}})),
    ];
    for (flags, expected) in [
        ("", ""),
        ("--prune", "removed plain, removed kept, removed unpruned, removed dumped"),
        ("--with helm", "removed plain, removed unpruned"),
        ("--with argo-cd", "removed plain, removed kept"),
    ] {
        let report = rehearse(&from, &from[..1], flags).await;
        assert_eq!(changes(&report), expected, "{flags}");
        assert_eq!(report["notes"].to_string().contains("configmap/plain"), flags.is_empty(), "{report}");
    }
}

#[tokio::test]
async fn helm_makes_a_hook_anew_and_waits_for_it_before_the_rollout() {
    let hook = |run_for: &str| {
        migration(json!({"helm.sh/hook": "pre-install,pre-upgrade"}), json!({"muster.sim/run-for": run_for}))
    };
    let (from, to) = ([web("app:1", 1), hook("1s")], [web("app:2", 1), hook("1m")]);
    assert_eq!(gist(&rehearse(&from, &to, "--with helm").await), "complete: web 1 2 70, migrate 0 1 60");
    assert_eq!(found(&rehearse(&from, &to, "").await), "refused: Refused migrate");
}

#[tokio::test]
async fn a_hook_that_is_never_deleted_cannot_change_and_a_test_is_not_run() {
    let hook = |run_for: &str| {
        let marks = json!({"helm.sh/hook": "post-install,post-upgrade", "helm.sh/hook-delete-policy": "hook-failed"});
        [migration(marks, json!({"muster.sim/run-for": run_for}))]
    };
    assert_eq!(found(&rehearse(&hook("1s"), &hook("2s"), "--with helm").await), "refused: Refused migrate");
    let test = migration(json!({"helm.sh/hook": "test"}), json!({"muster.sim/exit-code": "1"}));
    assert_eq!(changes(&rehearse(&[], &[test], "--with helm").await), "");
}

#[tokio::test]
async fn a_failed_hook_ends_the_release_and_later_refusals_are_still_told() {
    let failing = migration(json!({"helm.sh/hook": "pre-upgrade"}), json!({"muster.sim/exit-code": "1"}));
    let report = rehearse(&[web("app:1", 2)], &[web("app:2", 2), failing.clone()], "--with helm").await;
    assert_eq!((gist(&report), changes(&report)), ("stuck: web 2 2 0, migrate 0 1 0".into(), "hook migrate".into()));
    let report = rehearse(&[web("app:1", 2)], &[web("app:2", -1), failing], "--with helm").await;
    assert!(found(&report).starts_with("refused: Refused web, "), "{report}");
}

#[tokio::test]
async fn helm_applies_on_the_server_and_takes_over_nothing() {
    let to = [with(web("app:1", 1), json!({"spec": {"strategy": {"type": "Recreate"}}}))];
    assert_eq!(found(&rehearse(&[web("app:1", 1)], &to, "--with helm").await), "refused: Refused web");
    assert_eq!(found(&rehearse(&[web("app:1", 1)], &to, "").await), "complete: ");

    let report = rehearse(&[], &[quota(1)], "--with helm --context to.json").await;
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("invalid ownership metadata"), "{report}");
}

#[tokio::test]
async fn argo_cd_waits_for_each_wave_and_names_its_hooks() {
    let wave = |workload: Value, wave: &str| annotated(workload, json!({"argocd.argoproj.io/sync-wave": wave}));
    let release = |image: &str| {
        let hook = migration(json!({"argocd.argoproj.io/hook": "PostSync"}), json!({}));
        [
            with(hook, json!({"metadata": {"name": null, "generateName": "check-"}})),
            wave(web("app:1", 1), "5"),
            wave(workload("Deployment", "db", image, json!({})), "-1"),
        ]
    };
    assert_eq!(
        gist(&rehearse(&[], &release("db:1"), "--with argo-cd").await),
        "complete: db 0 1 10, web 0 1 20, check-new 0 1 20"
    );
    assert_eq!(changes(&rehearse(&[], &release("db:not-real"), "--with argo-cd").await), "created db");
}

#[tokio::test]
async fn helm_removes_an_object_that_turns_into_a_hook_and_refuses_the_way_back() {
    let plain = object("Secret", "key", json!({}));
    let hook = annotated(plain.clone(), json!({"helm.sh/hook": "pre-install,pre-upgrade"}));
    let user = with_template(
        web("app:1", 1),
        json!({"spec": {"volumes": [{"name": "key", "secret": {"secretName": "key"}}]}}),
    );
    let (as_plain, as_hook) = ([plain, user.clone()], [hook, user]);
    assert_eq!(found(&rehearse(&as_plain, &as_hook, "--with helm").await), "broken: MissingConfiguration web");
    assert_eq!(found(&rehearse(&as_hook, &as_plain, "--with helm").await), "refused: Refused key");
}

#[tokio::test]
async fn what_goes_with_a_removed_namespace_is_a_finding() {
    let in_shop = with(web("app:1", 1), json!({"metadata": {"namespace": "shop"}}));
    let from = [in_shop, object("Namespace", "shop", json!({}))];
    assert_eq!(found(&rehearse(&from, &from[..1], "--prune").await), "broken: Deleted web");
}
