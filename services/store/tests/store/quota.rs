use futures_util::future::join_all;
use muster_model::{Json, Reason};
use muster_proto::{CreateRequest, DeleteRequest, WriteOptions, write::Request};
use muster_testkit::{
    TestStore,
    objects::{bare, config_map, pod, with},
};
use serde_json::{Value, json};

fn quota(name: &str, spec: Value) -> Value {
    with(bare("v1", "ResourceQuota", name), json!({"spec": spec}))
}

fn requesting(name: &str, cpu: &str) -> Value {
    let container = json!({"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}});
    with(pod(name), json!({"spec": {"nodeName": "node-0", "containers": [container]}}))
}

/// Read at once, since it is written in the commit that changes it.
async fn used(store: &TestStore, name: &str) -> Value {
    store.get("resourcequotas", name).await.unwrap()["status"]["used"].take()
}

#[tokio::test]
async fn parallel_clients_get_exactly_the_quota_and_no_conflict() {
    let store = TestStore::start().await;
    store.create(quota("cap", json!({"hard": {"pods": "20"}}))).await;
    let create = async |number| {
        let request = CreateRequest { json: pod(&format!("web-{number}")).to_string().into(), ..Default::default() };
        let result = store.client().apart().store().create(request).await;
        result.err().map(|error| muster_grpc::from_grpc(&error).reason)
    };
    let refusals: Vec<_> = join_all((0..64).map(create)).await.into_iter().flatten().collect();
    assert_eq!(refusals, [Reason::Forbidden; 44]);
    assert_eq!(store.list("pods", "").await.len(), 20);
    assert_eq!(used(&store, "cap").await, json!({"pods": "20"}));
}

#[tokio::test]
async fn use_is_right_through_a_pods_life_and_a_restart() {
    let mut store = TestStore::start().await;
    store.create(requesting("early", "1")).await;
    store.create(quota("cap", json!({"hard": {"count/pods": "9", "requests.cpu": "2", "resourcequotas": "1"}}))).await;
    store.create(requesting("late", "500m")).await;
    let figures = |pods, cpu| json!({"count/pods": pods, "requests.cpu": cpu, "resourcequotas": "1"});
    assert_eq!(used(&store, "cap").await, figures("2", "1500m"));

    let before = store.get("resourcequotas", "cap").await;
    store.restart().await;
    let refusal = store.try_create(requesting("extra", "1")).await.unwrap_err().message;
    let why = "exceeded quota: cap, requested: requests.cpu=1, used: requests.cpu=1500m, limited: requests.cpu=2";
    assert_eq!(refusal, format!("pods \"extra\" is forbidden: {why}"));
    assert_eq!(store.get("resourcequotas", "cap").await, before);

    store.delete("pods", "late").await;
    store.patch("pods/status", "early", json!({"status": {"phase": "Succeeded"}})).await;
    assert_eq!(used(&store, "cap").await, figures("2", "500m"));
    store.delete("pods", "early").await;
    store.patch("resourcequotas/status", "cap", json!({"status": {"used": {"requests.cpu": "0"}}})).await;
    assert_eq!(used(&store, "cap").await, figures("1", "500m"));
}

#[tokio::test]
async fn a_write_that_is_dry_or_fails_is_not_charged() {
    let store = TestStore::start().await;
    store.create(quota("cap", json!({"hard": {"configmaps": "5"}}))).await;
    store.create(config_map("a")).await;
    store.try_create(config_map("a")).await.unwrap_err();
    let options = Some(WriteOptions { dry_run: true, ..Default::default() });
    let json = config_map("b").to_string().into();
    store.write(Request::Create(CreateRequest { json, options, ..Default::default() })).await.unwrap();
    // The namespace's CA bundle is the other.
    assert_eq!(used(&store, "cap").await, json!({"configmaps": "2"}));
}

#[tokio::test]
async fn a_pod_that_is_stuck_terminating_is_let_off_in_time() {
    let store = TestStore::start().await;
    store.create(quota("cap", json!({"hard": {"pods": "1"}}))).await;
    store.create(requesting("stuck", "1")).await;
    let delete = |seconds| {
        let (resource, name, grace_period_seconds) = ("pods".into(), "stuck".into(), Some(seconds));
        store.write(Request::Delete(DeleteRequest { resource, name, grace_period_seconds, ..Default::default() }))
    };
    delete(1).await.unwrap();
    store.until_object("resourcequotas", "cap", |quota| quota["status"]["used"]["pods"] == "0").await;
    store.create(pod("next")).await;
    delete(0).await.unwrap();
    assert_eq!(used(&store, "cap").await, json!({"pods": "1"}));
}

#[tokio::test]
async fn a_scope_counts_only_its_own_pods() {
    let store = TestStore::start().await;
    let critical = json!({"spec": {"priorityClassName": "system-node-critical", "activeDeadlineSeconds": 9}});
    store.create(with(requesting("critical", "1"), critical)).await;
    store.create(pod("plain-0")).await;
    store.create(pod("plain-1")).await;
    let class = |operator, values: &[&str]| json!({"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": values}]}});
    let cases = [
        (json!({"scopes": ["BestEffort"]}), "2"),
        (json!({"scopes": ["Terminating", "NotBestEffort"]}), "1"),
        (json!({"scopes": ["NotTerminating", "NotBestEffort"]}), "0"),
        (json!({"scopes": ["CrossNamespacePodAffinity"]}), "0"),
        (class("Exists", &[]), "1"),
        (class("NotIn", &["system-node-critical"]), "2"),
    ];
    for (scope, wanted) in cases {
        store.create(quota("cap", with(scope.clone(), json!({"hard": {"pods": "9"}})))).await;
        assert_eq!(used(&store, "cap").await["pods"], wanted, "{scope}");
        store.delete("resourcequotas", "cap").await;
    }
}

#[tokio::test]
async fn an_update_is_charged_for_its_growth_only() {
    let store = TestStore::start().await;
    let spec = json!({"type": "NodePort", "ports": [{"name": "a", "port": 80}]});
    store.create(with(bare("v1", "Service", "web"), json!({"spec": spec}))).await;
    store.create(quota("cap", json!({"hard": {"services.nodeports": "0"}}))).await;
    store.patch("services", "web", json!({"spec": {"selector": {"app": "web"}}})).await;
    let refusal = store.try_patch("services", "web", json!({"spec": {"ports": [{"name": "b", "port": 81}]}})).await;
    assert!(refusal.unwrap_err().message.contains("requested: services.nodeports=1, used: services.nodeports=1"));
    store.patch("services", "web", json!({"spec": {"type": "ClusterIP"}})).await;
    assert_eq!(used(&store, "cap").await, json!({"services.nodeports": "0"}));
}

#[tokio::test]
async fn a_custom_resource_is_counted_once_it_is_defined() {
    const WIDGETS: &str = "widgets.example.com";
    let store = TestStore::start().await;
    store.create(quota("cap", json!({"hard": {format!("count/{WIDGETS}"): "1"}}))).await;
    assert!(!used(&store, "cap").await.is_set());
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"plural": "widgets", "kind": "Widget"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    store
        .create(with(bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", WIDGETS), json!({"spec": spec})))
        .await;
    assert_eq!(used(&store, "cap").await, json!({format!("count/{WIDGETS}"): "0"}));
    store.create(bare("example.com/v1", "Widget", "a")).await;
    assert_eq!(store.try_create(bare("example.com/v1", "Widget", "b")).await.unwrap_err().reason, Reason::Forbidden);
}
