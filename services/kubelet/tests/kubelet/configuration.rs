//! A Pod waits for what is missing, unless a container could have made it.

use muster_testkit::objects::{bare, with};

use super::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Makes the account `maker`, with one rule on Secrets.
async fn grant(store: &TestStore, rule: Value) {
    let rule = with(json!({"apiGroups": [""], "resources": ["secrets"]}), rule);
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "maker"});
    let subjects = json!([{"kind": "ServiceAccount", "name": "maker"}]);
    store.create(with(bare(RBAC, "Role", "maker"), json!({"rules": [rule]}))).await;
    store.create(with(bare(RBAC, "RoleBinding", "maker"), json!({"roleRef": role, "subjects": subjects}))).await;
}

async fn start_with_account() -> (TestStore, Running) {
    let (store, kubelet) = start().await;
    store.create(bare("v1", "ServiceAccount", "maker")).await;
    (store, kubelet)
}

fn as_maker() -> Value {
    json!({"spec": {"serviceAccountName": "maker"}})
}

fn reading(name: &str, secret: &str) -> Value {
    let variable = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": secret, "key": "key"}}});
    pod_on("node-0", name, json!({"spec": {"containers": [{"name": "main", "image": "app:1", "env": [variable]}]}}))
}

async fn is_held_up(store: &TestStore, name: &str) {
    store.until_object("pods", name, waits_in("CreateContainerConfigError")).await;
}

#[tokio::test]
async fn a_hook_counts_after_it_and_its_role_are_gone_and_after_a_restart() {
    let (store, kubelet) = start_with_account().await;
    grant(&store, json!({"verbs": ["create"]})).await;
    let hook =
        json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}, "spec": {"restartPolicy": "Never"}});
    store.create(pod_on("node-0", "hook", with(hook, as_maker()))).await;
    store.until_object("pods", "hook", |pod| pod["status"]["phase"] == "Succeeded").await;
    drop(kubelet);
    for (resource, name) in [("pods", "hook"), ("rolebindings", "maker"), ("roles", "maker")] {
        store.delete(resource, name).await;
    }

    let _kubelet = store.run(drivers(Config::default())).await;
    store.create(reading("web", "tls")).await;
    store.until_object("pods", "web", is_ready).await;
    let event = store.until_event("web", "AssumedConfiguration").await;
    let told = r#"Secret "tls" is assumed to exist: pod/hook ran as ServiceAccount default/maker, which may create it"#;
    assert_eq!(event["message"], told);

    store.create(with(reading("strict", "tls"), annotated("wait-for-config", "true"))).await;
    is_held_up(&store, "strict").await;
}

#[tokio::test]
async fn a_right_counts_only_once_a_pod_has_run_with_it() {
    let (store, _kubelet) = start_with_account().await;
    grant(&store, json!({"verbs": ["create"]})).await;
    store.create(with(reading("alone", "tls"), as_maker())).await;
    is_held_up(&store, "alone").await;

    let with_init = json!({"spec": {"initContainers": [{"name": "make", "image": "certgen:1"}]}});
    store.create(with(with(reading("prepared", "tls"), as_maker()), with_init)).await;
    for name in ["prepared", "alone"] {
        store.until_object("pods", name, is_ready).await;
    }
}

#[tokio::test]
async fn a_key_needs_the_right_to_update_that_very_secret_which_may_be_granted_late() {
    let (store, _kubelet) = start_with_account().await;
    store.create(pod_on("node-0", "controller", as_maker())).await;
    store.until_object("pods", "controller", is_ready).await;
    for name in ["granted", "other"] {
        store.create(bare("v1", "Secret", name)).await;
        store.create(reading(name, name)).await;
        is_held_up(&store, name).await;
    }
    grant(&store, json!({"verbs": ["create", "update"], "resourceNames": ["granted", "absent"]})).await;
    store.until_object("pods", "granted", is_ready).await;
    store.create(reading("absent", "absent")).await;
    for name in ["absent", "other"] {
        is_held_up(&store, name).await;
    }
}
