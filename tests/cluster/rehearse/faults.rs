use super::*;

#[tokio::test]
async fn a_lost_node_is_noticed_after_its_grace_and_its_pods_are_replaced_after_their_toleration() {
    let same = [web("app:1", 3)];
    assert_eq!(gist(&rehearse(&same, &same, "--lose-node node-1@30s").await), "complete: web 2 3 390");
    let back = |at: &str| format!("--lose-node node-1@30s --restore-node node-1@{at}");
    assert_eq!(gist(&rehearse(&same, &same, &back("70s")).await), "complete: web 3 3 0");
    assert_eq!(gist(&rehearse(&same, &same, &back("100s")).await), "complete: web 2 3 100");
}

#[tokio::test]
async fn a_stateful_set_waits_for_its_lost_node() {
    let same = [workload("StatefulSet", "db", "db:1", json!({"replicas": 3}))];
    let report = rehearse(&same, &same, "--lose-node node-2").await;
    assert_eq!(gist(&report), "stuck: db 2 3 3600");
    assert_cause(&report, 0, "node-2");
}

#[tokio::test]
async fn a_drain_keeps_to_a_disruption_budget() {
    let budget = |least: i64| {
        let spec = json!({"minAvailable": least, "selector": {"matchLabels": {"app": "web"}}});
        [json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "guard"}, "spec": spec})]
    };
    let from = [web("app:1", 6)];
    assert_eq!(gist(&rehearse(&from, &budget(0), "--drain-node node-0").await), "complete: web 4 6 10");
    assert!(gist(&rehearse(&from, &budget(5), "--drain-node node-0").await).starts_with("complete: web 5 6 "));
    let report = rehearse(&from, &budget(6), "--drain-node node-0 --timeout 5m").await;
    assert_eq!(gist(&report), "stuck: web 6 6 300");
    assert_cause(&report, 0, "budget guard");
}

#[tokio::test]
async fn a_drain_that_kubectl_would_refuse_evicts_nothing() {
    let pet =
        object("Pod", "pet", json!({"spec": {"nodeName": "node-0", "containers": [{"name": "a", "image": "a:1"}]}}));
    let report = rehearse(&[web("app:1", 3), pet], &[web("app:1", 3)], "--drain-node node-0 --min-available 3").await;
    assert_eq!(found(&report), "broken: DrainRefused pet");

    let same = [with_template(web("app:1", 3), json!({"spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}}))];
    assert_eq!(found(&rehearse(&same, &same, "--drain-node node-0").await), "broken: DrainRefused web");
    assert_eq!(
        gist(&rehearse(&same, &same, "--drain-node node-0 --delete-emptydir-data").await),
        "complete: web 2 3 10"
    );
}
