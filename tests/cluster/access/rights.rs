//! Rights that are granted: that they suffice, that they reach no further, and that they end.

use muster_client::Client;
use muster_cluster::{Cluster, Options};
use muster_model::Json;
use muster_proto::{CreateRequest, ListRequest};
use muster_testkit::objects::config_map;
use serde_json::{Value, json};
use tonic::Code;

use super::{
    RBAC, admin_of, grant,
    https::{Https, Login},
    token_of,
};
use crate::harness::{Folder, eventually};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PODS: &str = "/api/v1/namespaces/default/pods";

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

/// The administrator, an account with these rules in `default`, and that account's token.
async fn admin_and_robot(cluster: &Cluster, rules: Value) -> (Https, Https, String) {
    let admin = admin_of(cluster.kubeconfig()).await;
    let token = token_of(&admin, "robot", json!({})).await;
    grant(&admin, "robot", rules).await;
    (admin, Https::connect(cluster.kubeconfig(), &Login::Token(token.clone())).await, token)
}

fn pod(metadata: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "c", "image": "i"}]}})
}

#[tokio::test]
async fn a_right_is_gone_at_the_next_request_and_never_leaves_its_namespace() {
    let cluster = Cluster::start().unwrap();
    let (admin, robot, token) = admin_and_robot(&cluster, json!([rule("*", "*", &["*"])])).await;
    let mut store = Client::new(&cluster.kubeconfig().store, &token).unwrap().store();
    let mut list = async |resource: &str, namespace: &str| {
        let request = ListRequest { resource: resource.into(), namespace: namespace.into(), ..Default::default() };
        store.list(request).await.map_or_else(|error| error.code(), |_| Code::Ok)
    };
    assert_eq!((robot.code("GET", MAPS).await, list("cm", "default").await), (200, Code::Ok));
    for (resource, namespace) in [("cm", ""), ("cm", "kube-system"), ("nodes", "default"), ("namespaces", "default")] {
        assert_eq!(list(resource, namespace).await, Code::PermissionDenied, "{resource} in {namespace}");
    }
    let elsewhere = json!({"metadata": {"name": "stray", "namespace": "kube-system"}});
    assert_eq!(robot.send("POST", MAPS, elsewhere).await.0, 400);

    assert_eq!(admin.code("DELETE", &format!("{RBAC}/namespaces/default/rolebindings/robot")).await, 200);
    assert_eq!((robot.code("GET", MAPS).await, list("cm", "default").await), (403, Code::PermissionDenied));
}

#[tokio::test]
async fn what_the_gateway_translates_needs_only_the_right_that_kubernetes_asks_for() {
    let cluster = Cluster::start().unwrap();
    let rules = json!([
        rule("", "pods/log", &["get"]),
        rule("metrics.k8s.io", "pods", &["list"]),
        rule("", "bindings", &["create"]),
        rule("", "configmaps", &["deletecollection"]),
    ]);
    let (admin, robot, _) = admin_and_robot(&cluster, rules).await;
    let mut unscheduled = pod(json!({"name": "web"}));
    unscheduled["spec"]["schedulerName"] = "robot".into();
    admin.create(PODS, unscheduled).await;
    let binding = json!({"metadata": {"name": "web"}, "target": {"name": "node-0"}});
    robot.create("/api/v1/namespaces/default/bindings", binding).await;
    eventually(async || robot.code("GET", &format!("{PODS}/web/log")).await, 200).await;
    assert_eq!(robot.code("GET", "/apis/metrics.k8s.io/v1beta1/namespaces/default/pods").await, 200);
    assert_eq!(robot.code("GET", &format!("{PODS}/web")).await, 403);

    admin.create(MAPS, config_map("old")).await;
    assert_eq!(robot.code("DELETE", &format!("{MAPS}/old")).await, 403);
    assert_eq!(robot.code("DELETE", MAPS).await, 200);
    assert_eq!(admin.code("GET", &format!("{MAPS}/old")).await, 404);
}

#[tokio::test]
async fn repeating_a_request_that_the_store_has_cached_needs_the_right_too() {
    let cluster = Cluster::start().unwrap();
    let (_, _, token) = admin_and_robot(&cluster, json!([])).await;
    let replica = CreateRequest { json: pod(json!({"generateName": "web-"})).to_string().into(), ..Default::default() };
    Client::for_cluster(cluster.kubeconfig()).unwrap().store().create(replica.clone()).await.unwrap();
    let refusal = Client::new(&cluster.kubeconfig().store, &token).unwrap().store().create(replica).await.unwrap_err();
    assert_eq!(refusal.code(), Code::PermissionDenied);
}

#[tokio::test]
async fn owner_references_need_their_own_rights_only_where_that_is_switched_on() {
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"});
    let mut blocking = owner.clone();
    blocking["blockOwnerDeletion"] = true.into();
    let owned = |name: &str, owner: &Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "ownerReferences": [owner]}});
    for (plugins, expected) in
        [(vec![], [201, 201, 200]), (vec!["OwnerReferencesPermissionEnforcement".into()], [201, 403, 403])]
    {
        let without = vec!["garbage-collector".into()];
        let cluster = Cluster::start_with(Options { enable_admission_plugins: plugins, without, ..Options::default() });
        let cluster = cluster.unwrap();
        let (_, robot, _) = admin_and_robot(&cluster, json!([rule("", "configmaps", &["create", "update"])])).await;
        robot.create(MAPS, config_map("free")).await;
        let codes = [
            robot.send("POST", MAPS, owned("owned", &owner)).await.0,
            robot.send("POST", MAPS, owned("blocking", &blocking)).await.0,
            robot.send("PUT", &format!("{MAPS}/free"), owned("free", &owner)).await.0,
        ];
        assert_eq!(codes, expected);
    }
}

#[tokio::test]
async fn a_start_puts_back_what_is_missing_of_the_built_in_roles_and_takes_nothing_away() {
    let folder = Folder::new();
    let up = folder.up("").await;
    let admin = admin_of(&up.kubeconfig).await;
    let role = |name: &str| format!("{RBAC}/clusterroles/{name}");
    let own_rule = rule("example.com", "widgets", &["get"]);
    for (name, auto_update) in [("system:auth-delegator", "true"), ("system:heapster", "false"), ("view", "true")] {
        let annotations = json!({"rbac.authorization.kubernetes.io/autoupdate": auto_update});
        let replaced = json!({"metadata": {"name": name, "annotations": annotations}, "rules": [own_rule]});
        assert_eq!(admin.send("PUT", &role(name), replaced).await.0, 200);
    }
    assert_eq!(admin.code("DELETE", &role("system:aggregate-to-view")).await, 200);
    assert_eq!(admin.code("DELETE", &format!("{RBAC}/clusterrolebindings/system:discovery")).await, 200);
    let untouched = admin.get(&role("system:node")).await;
    up.process.signal("TERM").await;

    let up = folder.up("").await;
    let admin = admin_of(&up.kubeconfig).await;
    let resources = async |name| -> Vec<String> {
        let rules = admin.get(&role(name)).await["rules"].clone();
        rules.items().iter().flat_map(|rule| rule["resources"].items()).map(|it| it.str().to_owned()).collect()
    };
    assert_eq!(resources("system:auth-delegator").await, ["widgets", "tokenreviews", "subjectaccessreviews"]);
    assert_eq!(resources("system:heapster").await, ["widgets"]);
    let viewed = resources("view").await;
    assert!(viewed.contains(&"widgets".into()) && viewed.contains(&"pods".into()), "{viewed:?}");
    assert_eq!(admin.code("GET", &format!("{RBAC}/clusterrolebindings/system:discovery")).await, 200);
    assert_eq!(admin.get(&role("system:node")).await, untouched);
}

#[tokio::test]
async fn roles_that_select_each_other_settle() {
    let cluster = Cluster::start().unwrap();
    let admin = admin_of(cluster.kubeconfig()).await;
    let roles = format!("{RBAC}/clusterroles");
    let labels = json!({"ring": "yes"});
    for name in ["a", "b"] {
        let selectors = json!({"clusterRoleSelectors": [{"matchLabels": labels}]});
        admin.create(&roles, json!({"metadata": {"name": name, "labels": labels}, "aggregationRule": selectors})).await;
    }
    let rules = json!([rule("", "pods", &["get"])]);
    admin.create(&roles, json!({"metadata": {"name": "c", "labels": labels}, "rules": rules})).await;
    assert_eq!(admin.get(&format!("{roles}/a")).await["rules"], rules);
    assert_eq!(admin.code("DELETE", &format!("{roles}/c")).await, 200);
    assert_eq!(admin.get(&format!("{roles}/b")).await["rules"], Value::Null);
}
