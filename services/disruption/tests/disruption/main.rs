//! The disruption controller and the store's `eviction` subresource, together.

use muster_model::{Json, Status};
use muster_testkit::{
    TestStore,
    objects::{bare, pod, running, with, workload},
};
use serde_json::{Value, json};

const BUDGETS: &str = "poddisruptionbudgets";

fn budget(name: &str, spec: Value) -> Value {
    let spec = with(spec, json!({"selector": {"matchLabels": {"app": "web"}}}));
    with(bare("policy/v1", "PodDisruptionBudget", name), json!({"spec": spec}))
}

async fn run_pod(store: &TestStore, name: &str, is_ready: bool, owner: Option<&Value>) {
    let reference = |owner: &Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true}])
    };
    let metadata = json!({"labels": {"app": "web"}, "ownerReferences": owner.map(reference)});
    store.create(with(pod(name), json!({"metadata": metadata, "spec": {"nodeName": "node-0"}}))).await;
    store.patch("pods/status", name, running(is_ready)).await;
}

async fn evict(store: &TestStore, name: &str, options: Value) -> Result<Value, Status> {
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options});
    store.try_post("pods/eviction", name, eviction).await
}

async fn until_status(store: &TestStore, field: &str, wanted: i64) -> Value {
    let is_current = |budget: &Value| budget["status"]["observedGeneration"] == budget["metadata"]["generation"];
    store.until_object(BUDGETS, "web", |budget| is_current(budget) && budget["status"][field] == wanted).await
}

#[tokio::test]
async fn parallel_evictions_take_exactly_what_the_budget_allows() {
    let store = TestStore::start().await;
    let _running = store.run(muster_disruption::drivers()).await;
    let names: Vec<_> = (0..12).map(|number| format!("web-{number}")).collect();
    for name in &names {
        run_pod(&store, name, true, None).await;
    }
    store.create(budget("web", json!({"minAvailable": 9}))).await;
    until_status(&store, "disruptionsAllowed", 3).await;

    let results = futures_util::future::join_all(names.iter().map(|name| evict(&store, name, json!({})))).await;
    let refusals: Vec<_> = results.into_iter().filter_map(Result::err).map(|status| status.code).collect();
    assert_eq!(refusals, [429; 9]);
    let condition = &until_status(&store, "currentHealthy", 9).await["status"]["conditions"][0];
    assert_eq!((condition["reason"].str(), condition["message"].as_str()), ("InsufficientPods", Some("")));
    let is_marked =
        |pod: &&Value| pod["status"]["conditions"].items().iter().any(|it| it["reason"] == "EvictionByEvictionAPI");
    let pods = store.list("pods", "").await;
    assert_eq!(pods.iter().filter(is_marked).filter(|pod| pod["metadata"]["deletionTimestamp"].is_set()).count(), 3);
}

#[tokio::test]
async fn a_relative_budget_follows_the_size_of_any_owner() {
    let store = TestStore::start().await;
    let _running = store.run(muster_disruption::drivers()).await;
    store.create(budget("web", json!({"maxUnavailable": 1}))).await;
    store.until_event("web", "NoPods").await;
    let spec = with(workload("", "web", 2)["spec"].take(), json!({"selector": {"matchLabels": null, "app": "web"}}));
    let owner = store.create(with(bare("v1", "ReplicationController", "web"), json!({"spec": spec}))).await;
    run_pod(&store, "web-0", true, Some(&owner)).await;
    run_pod(&store, "web-1", true, Some(&owner)).await;
    until_status(&store, "disruptionsAllowed", 1).await;
    store.patch("replicationcontrollers", "web", json!({"spec": {"replicas": 3}})).await;
    assert_eq!(until_status(&store, "expectedPods", 3).await["status"]["disruptionsAllowed"], 0);
}

#[tokio::test]
async fn an_eviction_that_is_refused_or_dry_changes_nothing() {
    let store = TestStore::start().await;
    run_pod(&store, "web-0", true, None).await;
    store.create(budget("web", json!({"minAvailable": 0}))).await;
    let unprocessed = evict(&store, "web-0", json!({})).await.unwrap_err().details.unwrap();
    assert_eq!(unprocessed.causes[0].message, "The disruption budget web is still being processed by the server.");

    let _running = store.run(muster_disruption::drivers()).await;
    let before = (until_status(&store, "disruptionsAllowed", 1).await, store.get("pods", "web-0").await);
    evict(&store, "web-0", json!({"dryRun": ["All"]})).await.unwrap();
    assert_eq!(evict(&store, "web-0", json!({"preconditions": {"uid": "other"}})).await.unwrap_err().code, 409);
    store.create(budget("second", json!({"minAvailable": 0}))).await;
    assert_eq!(evict(&store, "web-0", json!({})).await.unwrap_err().code, 500);
    assert_eq!((store.get(BUDGETS, "web").await.unwrap(), store.get("pods", "web-0").await), before);
}

#[tokio::test]
async fn a_pod_that_is_not_ready_goes_as_the_policy_says() {
    let store = TestStore::start().await;
    let _running = store.run(muster_disruption::drivers()).await;
    run_pod(&store, "web-0", false, None).await;
    store.create(with(pod("pending"), json!({"metadata": {"labels": {"app": "web"}}}))).await;
    store.create(budget("web", json!({"minAvailable": 1}))).await;
    until_status(&store, "expectedPods", 2).await;
    evict(&store, "pending", json!({})).await.unwrap();
    let refusal = evict(&store, "web-0", json!({})).await.unwrap_err().details.unwrap();
    assert_eq!(refusal.causes[0].message, "The disruption budget web needs 1 healthy pods and has 0 currently");
    store.patch(BUDGETS, "web", json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}})).await;
    evict(&store, "web-0", json!({"gracePeriodSeconds": 0})).await.unwrap();
    assert!(store.list("pods", "").await.is_empty());
}

#[tokio::test]
async fn a_custom_owner_has_the_size_that_its_scale_subresource_gives() {
    let store = TestStore::start().await;
    let _running = store.run(muster_disruption::drivers()).await;
    let version = |subresources: Value| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": subresources})
    };
    let names = json!({"kind": "Proxy", "plural": "proxies"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version(json!({}))]});
    let definition = bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", "proxies.example.com");
    store.create(with(definition, json!({"spec": spec}))).await;
    let sizes = json!({"spec": {"replicas": 1, "pool": {"size": 3}}});
    let owner = store.create(with(bare("example.com/v1", "Proxy", "web"), sizes)).await;
    run_pod(&store, "web-0", true, Some(&owner)).await;
    store.create(budget("web", json!({"maxUnavailable": 1}))).await;
    let refusal = "proxies.example.com does not implement the scale subresource";
    store.until_object(BUDGETS, "web", |budget| budget["status"]["conditions"][0]["message"] == refusal).await;

    let scale = json!({"scale": {"specReplicasPath": ".spec.pool.size", "statusReplicasPath": ".status.size"}});
    store
        .patch("customresourcedefinitions", "proxies.example.com", json!({"spec": {"versions": [version(scale)]}}))
        .await;
    until_status(&store, "expectedPods", 3).await;
}

#[tokio::test]
async fn an_eviction_is_listed_in_its_budget_until_the_controller_sees_the_pod_go() {
    let store = TestStore::start().await;
    run_pod(&store, "web-0", true, None).await;
    store.create(budget("web", json!({"minAvailable": 0}))).await;
    let granted = json!({"status": {"observedGeneration": 1, "disruptionsAllowed": 1}});
    store.patch("poddisruptionbudgets/status", "web", granted).await;
    evict(&store, "web-0", json!({})).await.unwrap();
    assert!(store.get(BUDGETS, "web").await.unwrap()["status"]["disruptedPods"]["web-0"].is_string());

    let _running = store.run(muster_disruption::drivers()).await;
    store.until_object(BUDGETS, "web", |budget| budget["status"]["disruptedPods"].is_null()).await;
}
