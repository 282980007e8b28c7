//! Admission webhooks, called over real TLS.

use futures_util::stream;
use muster_model::{Json, Status};
use muster_proto::{BatchRequest, CreateRequest, Write, write::Request};
use muster_testkit::{
    TestStore,
    objects::{app_definition, bare, config_map, namespace, pod, with},
    webhook::{WebhookServer, add, allow, deny},
};
use serde_json::{Value, json};

const VALIDATING: &str = "validatingwebhookconfigurations";

fn paths(server: &WebhookServer) -> Vec<String> {
    server.requests().iter().map(|request| request["path"].str().to_owned()).collect()
}

fn assert_failed_call(refusal: &Status, why: &str) {
    assert!(refusal.code == 500 && refusal.message.contains("failed calling webhook"), "{refusal}");
    assert!(refusal.message.contains(why), "{refusal}");
    assert!(refusal.refuser.as_ref().unwrap().call_failed);
}

#[tokio::test]
async fn a_refusal_has_the_webhooks_words_and_names_it_as_data() {
    let (store, server) = (TestStore::start().await, WebhookServer::start(|_, _| deny("not today")).await);
    store.create(server.configuration("Validating", "gate", "configmaps", json!({}))).await;
    let refusal = store.try_create(config_map("a")).await.unwrap_err();
    assert_eq!(
        (refusal.code, &*refusal.message),
        (403, r#"admission webhook "gate.example.com" denied the request: not today"#)
    );
    let refuser = refusal.refuser.unwrap();
    assert_eq!(
        [refuser.plugin, refuser.kind, refuser.name, refuser.webhook],
        ["ValidatingAdmissionWebhook", "ValidatingWebhookConfiguration", "gate", "gate.example.com"]
    );
    assert_eq!(store.get("cm", "a").await, None);
}

#[tokio::test]
async fn a_bad_reply_is_a_failed_call_to_which_the_policy_applies() {
    let store = TestStore::start().await;
    let server = WebhookServer::start(|path, _| match path {
        "huge" => " ".repeat(9 << 20).into(),
        "malformed" => "<html>".into(),
        "another" => json!({"allowed": true, "uid": "another"}),
        "patching" => add("/data", json!({})),
        "redirect" => 307.into(),
        _ => allow(),
    })
    .await;
    let stranger = WebhookServer::start(|_, _| allow()).await;
    let untrusted = json!({"clientConfig": {"caBundle": stranger.client_config("")["caBundle"]}});
    for (path, more, why) in [
        ("huge", json!({}), "over the limit"),
        ("malformed", json!({}), "no AdmissionReview"),
        ("another", json!({}), "expected response.uid="),
        ("patching", json!({}), "validating webhook may not return response.patch"),
        ("redirect", json!({}), "answered 307"),
        ("untrusted", untrusted, "certificate"),
        ("slow", json!({"timeoutSeconds": 1}), "context deadline exceeded"),
    ] {
        server.hold(path == "slow");
        let configuration = server.configuration("Validating", path, "configmaps", more);
        store.create(configuration.clone()).await;
        assert_failed_call(&store.try_create(config_map(path)).await.unwrap_err(), why);
        let lenient = with(configuration["webhooks"][0].clone(), json!({"failurePolicy": "Ignore"}));
        store.patch(VALIDATING, path, json!({"webhooks": [lenient]})).await;
        store.create(config_map(path)).await;
        store.delete(VALIDATING, path).await;
    }
    assert!(!paths(&server).contains(&"elsewhere".into()), "no redirect is followed");
}

#[tokio::test]
async fn mutators_run_in_order_and_again_if_needed_and_what_they_add_is_defaulted() {
    let store = TestStore::start().await;
    let server = WebhookServer::start(|path, request| match path {
        "c-inject" => add("/spec/containers/-", json!({"name": "proxy", "image": "proxy:1"})),
        "a-count" => {
            let count = request["object"]["spec"]["containers"].items().len();
            add("/metadata/annotations", json!({"containers": count.to_string()}))
        }
        _ => allow(),
    })
    .await;
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}});
    store.create(with(bare("v1", "LimitRange", "a"), limits)).await;
    for (path, policy) in [("c-inject", "Never"), ("b-once", "Never"), ("a-count", "IfNeeded")] {
        store.create(server.configuration("Mutating", path, "pods", json!({"reinvocationPolicy": policy}))).await;
    }
    let created = store.create(pod("web")).await;
    assert_eq!(paths(&server), ["a-count", "b-once", "c-inject", "a-count"]);
    let proxy = &created["spec"]["containers"][1];
    assert_eq!(
        (&proxy["imagePullPolicy"], &proxy["resources"]["limits"]["cpu"]),
        (&json!("IfNotPresent"), &json!("1"))
    );
    assert_eq!(created["metadata"]["annotations"]["containers"], "2");
}

#[tokio::test]
async fn a_mutator_cannot_move_an_object_to_another_namespace() {
    let store = TestStore::start().await;
    let server = WebhookServer::start(|_, _| add("/metadata/namespace", "kube-system".into())).await;
    store.create(server.configuration("Mutating", "move", "configmaps", json!({}))).await;
    assert_eq!(store.try_create(config_map("a")).await.unwrap_err().code, 400);
}

#[tokio::test]
async fn a_mutator_cannot_change_an_objects_kind() {
    let store = TestStore::start().await;
    let server = WebhookServer::start(|_, _| add("/kind", "Secret".into())).await;
    store.create(server.configuration("Mutating", "turn", "configmaps", json!({}))).await;
    assert_eq!(store.try_create(config_map("a")).await.unwrap_err().code, 500);
}

#[tokio::test]
async fn selectors_and_conditions_choose_what_is_asked() {
    let (store, server) = (TestStore::start().await, WebhookServer::start(|_, _| allow()).await);
    store.create(with(namespace("shop"), json!({"metadata": {"labels": {"gated": "yes"}}}))).await;
    let choosy = json!({
        "namespaceSelector": {"matchLabels": {"gated": "yes"}},
        "objectSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]},
        "matchConditions": [{"name": "loud", "expression": "!object.metadata.name.startsWith('quiet')"}],
    });
    store.create(server.configuration("Validating", "gate", "configmaps", choosy)).await;
    let skipped = with(config_map("shop/skipped"), json!({"metadata": {"labels": {"skip": "yes"}}}));
    for map in [config_map("elsewhere"), skipped, config_map("shop/quiet"), config_map("shop/asked")] {
        store.create(map).await;
    }
    assert_eq!(server.requests().iter().map(|request| request["name"].str()).collect::<Vec<_>>(), ["asked"]);
}

#[tokio::test]
async fn an_equivalent_version_is_shown_as_the_rule_names_it_and_an_exact_rule_skips_it() {
    let store = TestStore::start().await;
    let server = WebhookServer::start(|_, _| add("/spec/targetCPUUtilizationPercentage", 42.into())).await;
    let rules =
        json!([{"apiGroups": ["autoscaling"], "apiVersions": ["v1"], "resources": ["*"], "operations": ["CREATE"]}]);
    for policy in ["Exact", "Equivalent"] {
        let more = json!({"rules": rules, "matchPolicy": policy});
        store.create(server.configuration("Mutating", &policy.to_lowercase(), "", more)).await;
    }
    let spec =
        json!({"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let created =
        store.create(with(bare("autoscaling/v2", "HorizontalPodAutoscaler", "web"), json!({"spec": spec}))).await;
    assert_eq!(created["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 42);
    let [asked] = server.requests().try_into().unwrap();
    assert_eq!([&asked["kind"]["version"], &asked["requestKind"]["version"]], ["v1", "v2"]);
    assert_eq!(asked["object"]["apiVersion"], "autoscaling/v1");
}

#[tokio::test]
async fn a_dry_run_on_a_copy_asks_too_and_says_that_it_is_one() {
    let (store, server) = (TestStore::start().await, WebhookServer::start(|_, _| allow()).await);
    store.create(server.configuration("Validating", "gate", "configmaps", json!({}))).await;
    let create = CreateRequest { json: config_map("a").to_string().into(), ..Default::default() };
    let batch = BatchRequest {
        writes: vec![Write { request: Some(Request::Create(create)), after_previous: false }],
        ..Default::default()
    };
    store.client().store().dry_run(stream::iter([batch])).await.unwrap();
    assert_eq!(server.requests()[0]["dryRun"], true);
}

#[tokio::test]
async fn a_service_is_missing_unready_simulated_or_routed() {
    let server = WebhookServer::start(|_, _| deny("reached")).await;
    let service =
        json!({"clientConfig": {"url": null, "service": {"namespace": "default", "name": "hook", "path": "/gate"}}});
    let configuration = server.configuration("Validating", "gate", "configmaps", service);

    let store = TestStore::start().await;
    store.create(configuration.clone()).await;
    assert_failed_call(&store.try_create(config_map("a")).await.unwrap_err(), r#"service "hook" not found"#);
    store.create(with(bare("v1", "Service", "hook"), json!({"spec": {"ports": [{"port": 443}]}}))).await;
    assert_failed_call(
        &store.try_create(config_map("a")).await.unwrap_err(),
        r#"no endpoints available for service "hook""#,
    );
    let endpoints = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "hook"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.128.0.1"], "conditions": {"ready": true}}],
    });
    store.create(with(bare("discovery.k8s.io/v1", "EndpointSlice", "hook"), endpoints)).await;
    let create = CreateRequest { json: config_map("a").to_string().into(), ..Default::default() };
    let warnings = store.client().store().create(create).await.unwrap().into_inner().warnings;
    assert!(warnings[0].contains("--webhook-route default/hook=HOST:PORT"), "{warnings:?}");
    assert!(server.requests().is_empty());

    let route = format!("default/hook={}", server.address).parse().unwrap();
    let routed = TestStore::start_with(|config| config.routes.services.push(route)).await;
    routed.create(configuration).await;
    assert!(routed.try_create(config_map("a")).await.unwrap_err().message.ends_with("reached"));
}

#[tokio::test]
async fn other_writes_go_on_while_one_is_parked() {
    let (store, server) = (TestStore::start().await, WebhookServer::start(|_, _| allow()).await);
    store.create(server.configuration("Validating", "gate", "secrets", json!({}))).await;
    server.hold(true);
    let meanwhile = async {
        server.until_asked(1).await;
        store.create(config_map("meanwhile")).await;
        store.create(app_definition(json!({"x-kubernetes-validations": [{"rule": "true"}]}), json!({}))).await;
        store.create(bare("example.com/v1", "App", "meanwhile")).await;
        assert_eq!(store.get("secrets", "parked").await, None::<Value>);
        server.hold(false);
    };
    tokio::join!(store.create(bare("v1", "Secret", "parked")), meanwhile);
}
