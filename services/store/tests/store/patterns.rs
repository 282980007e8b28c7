//! What the regular expressions in a custom resource's CEL rules may cost.

use muster_testkit::TestStore;
use serde_json::json;

use crate::custom_resources::{pool, with_pools};

async fn with_rule_for_each_member(rule: &str) -> TestStore {
    let rules = json!([{"rule": rule, "messageExpression": "self + ' is no name'"}]);
    let member = json!({"type": "string", "x-kubernetes-validations": rules});
    with_pools(json!({"properties": {"members": {"type": "array", "items": member}}})).await
}

#[tokio::test]
async fn a_large_pattern_counts_once_however_many_items_it_checks() {
    let store = with_rule_for_each_member(r"self.matches('^[\\p{L}\\p{N} _.-]{1,253}$')").await;
    let members: Vec<_> = (0..2000).map(|number| format!("usér-{number}")).collect();
    store.create(pool("many", json!({"members": members}))).await;
    let refusal = store.try_create(pool("wrong", json!({"members": ["a", "b!", "c!"]}))).await.unwrap_err();
    assert!(refusal.message.contains("b! is no name") && refusal.message.contains("c! is no name"), "{refusal:?}");
}

#[tokio::test]
async fn unicode_classes_cost_little_on_ascii_text() {
    let store = with_rule_for_each_member("'x'.matches(self)").await;
    let patterns: Vec<_> = (1..=253).map(|most| format!(r"^\p{{L}}{{1,{most}}}$")).collect();
    store.create(pool("names", json!({"members": patterns}))).await;
}

#[tokio::test]
async fn an_object_may_bring_many_patterns_of_its_own_but_not_without_bound() {
    let store = with_rule_for_each_member("'x'.matches(self) || true").await;
    let patterns = |count| (0..count).map(|number| format!("^/v{number}/.*$")).collect::<Vec<_>>();
    store.create(pool("routes", json!({"members": patterns(1000)}))).await;
    let refusal = store.try_create(pool("endless", json!({"members": patterns(20_000)}))).await.unwrap_err();
    assert!(refusal.message.contains("regular expressions take over 64 MiB to compile"), "{refusal:?}");
}
