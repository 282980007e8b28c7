//! FaultRules. The harness's requests are those of the user `admin`.

use serde_json::{Value, json};

use crate::harness::{MAPS, TestGateway, names};

const RULES: &str = "/apis/muster.sim/v1/faultrules";
const RULE: &str = "/apis/muster.sim/v1/faultrules/test";
const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";

async fn with_rule(gateway: &TestGateway, mut spec: Value) {
    spec["user"] = spec.get("user").cloned().unwrap_or("admin".into());
    let answer = gateway.call("POST", RULES, &json!({"metadata": {"name": "test"}, "spec": spec})).await;
    assert_eq!(answer.code, 201, "{}", answer.text);
}

async fn lift_rule(gateway: &TestGateway) {
    assert_eq!(gateway.call("DELETE", RULE, &Value::Null).await.code, 200);
}

async fn create(gateway: &TestGateway, name: &str) -> u16 {
    gateway.call("POST", MAPS, &json!({"metadata": {"name": name, "labels": {"test": "yes"}}})).await.code
}

async fn stored(gateway: &TestGateway) -> Value {
    gateway.get(&format!("{MAPS}?labelSelector=test")).await.json
}

fn watch_from(list: &Value) -> String {
    format!(
        "{MAPS}?watch=1&labelSelector=test&resourceVersion={}",
        list["metadata"]["resourceVersion"].as_str().unwrap()
    )
}

#[tokio::test]
async fn only_the_chosen_writes_are_refused_and_the_rule_counts_them() {
    let gateway = TestGateway::start().await;
    let matching = json!({"verbs": ["create"], "resource": "config*", "namespace": "default"});
    with_rule(&gateway, json!({"fault": "Refuse", "match": matching, "nth": 3, "times": 2})).await;
    let mut codes = Vec::new();
    for name in ["a", "a", "b", "c", "d", "e"] {
        codes.push(create(&gateway, name).await);
    }
    assert_eq!(codes, [201, 409, 201, 500, 500, 201]);
    assert_eq!(names(&stored(&gateway).await["items"]), ["a", "b", "e"]);
    assert_eq!(gateway.get(RULE).await.json["status"]["hits"], 2);
}

#[tokio::test]
async fn a_rule_leaves_other_users_alone_and_can_always_be_deleted() {
    let gateway = TestGateway::start().await;
    with_rule(&gateway, json!({"fault": "Refuse", "user": "somebody", "times": 9})).await;
    assert_eq!(create(&gateway, "a").await, 201);
    lift_rule(&gateway).await;
    with_rule(&gateway, json!({"fault": "Refuse", "times": 9})).await;
    assert_eq!(create(&gateway, "b").await, 500);
    lift_rule(&gateway).await;
    assert_eq!(create(&gateway, "b").await, 201);
}

#[tokio::test]
async fn a_conflict_is_real_and_fails_only_a_write_that_names_a_version() {
    let gateway = TestGateway::start().await;
    create(&gateway, "a").await;
    let path = format!("{MAPS}/a");
    let mut before = gateway.get(&path).await.json;
    with_rule(&gateway, json!({"fault": "Conflict", "times": 2})).await;
    before["data"] = json!({"k": "1"});
    assert_eq!(gateway.call("PUT", &path, &before).await.json["reason"], "Conflict");
    let after = gateway.get(&path).await.json;
    assert_ne!(after["metadata"]["resourceVersion"], before["metadata"]["resourceVersion"]);
    assert_eq!([&after["data"], &after["metadata"]["annotations"]], [&Value::Null; 2]);
    assert_eq!(gateway.call_as("PATCH", &path, MERGE, r#"{"data":{"k":"2"}}"#).await.code, 200);
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_made() {
    let gateway = TestGateway::start().await;
    with_rule(&gateway, json!({"fault": "LoseReply"})).await;
    assert_eq!([create(&gateway, "a").await, create(&gateway, "a").await], [504, 409]);
}

#[tokio::test]
async fn a_held_reply_comes_when_the_rule_is_deleted() {
    let gateway = TestGateway::start().await;
    with_rule(&gateway, json!({"fault": "HoldReply"})).await;
    let mut rules = gateway.follow(&format!("{RULES}?watch=1"), JSON).await;
    let mut writing = Box::pin(create(&gateway, "a"));
    let hit = async {
        while rules.event().await["object"]["status"]["hits"] != 1 {}
        assert_eq!(names(&stored(&gateway).await["items"]), ["a"]);
    };
    tokio::select! {
        code = &mut writing => panic!("the reply {code} was not held"),
        () = hit => lift_rule(&gateway).await,
    }
    assert_eq!(writing.await, 201);
}

#[tokio::test]
async fn a_lagging_watch_keeps_every_event_and_their_order() {
    let gateway = TestGateway::start().await;
    let mut watch = gateway.follow(&watch_from(&stored(&gateway).await), JSON).await;
    with_rule(&gateway, json!({"fault": "Lag", "delay": "1h", "match": {"resource": "configmaps"}})).await;
    let writing = async {
        for name in ["a", "b", "c"] {
            create(&gateway, name).await;
        }
    };
    tokio::select! {
        event = watch.event() => panic!("{event} was not late"),
        () = writing => lift_rule(&gateway).await,
    }
    for name in ["a", "b", "c"] {
        assert_eq!(watch.event().await["object"]["metadata"]["name"], name);
    }
}

#[tokio::test]
async fn a_cut_watch_ends_with_410_and_goes_on_only_from_a_new_list() {
    let gateway = TestGateway::start().await;
    let old = watch_from(&stored(&gateway).await);
    let mut watch = gateway.follow(&old, JSON).await;
    with_rule(&gateway, json!({"fault": "Cut"})).await;
    create(&gateway, "missed").await;
    lift_rule(&gateway).await;
    assert_eq!(watch.event().await["object"]["code"], 410);
    assert_eq!(watch.line().await, None);
    assert_eq!(gateway.follow(&old, JSON).await.event().await["object"]["code"], 410);

    let mut watch = gateway.follow(&watch_from(&stored(&gateway).await), JSON).await;
    create(&gateway, "seen").await;
    assert_eq!(watch.event().await["object"]["metadata"]["name"], "seen");
}

#[tokio::test]
async fn a_rule_that_makes_no_sense_is_refused_with_its_field() {
    let gateway = TestGateway::start().await;
    for (spec, field) in [
        (json!({"fault": "Refuse"}), "spec.user"),
        (json!({"user": "a", "fault": "Drop"}), "spec.fault"),
        (json!({"user": "a", "fault": "Lag"}), "spec.delay"),
        (json!({"user": "a", "fault": "Cut", "nth": 2}), "spec.nth"),
        (json!({"user": "a", "fault": "Refuse", "times": 0}), "spec.times"),
        (json!({"user": "a", "fault": "Refuse", "match": {"verbs": ["get"]}}), "spec.match.verbs[0]"),
    ] {
        let answer = gateway.call("POST", RULES, &json!({"metadata": {"name": "test"}, "spec": spec})).await;
        assert_eq!(answer.json["details"]["causes"][0]["field"], field, "{}", answer.text);
    }
    with_rule(&gateway, json!({"fault": "Refuse"})).await;
    assert_eq!(gateway.call_as("PATCH", RULE, MERGE, r#"{"spec":{"nth":2}}"#).await.code, 422);
}
