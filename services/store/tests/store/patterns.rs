//! What the regular expressions in a custom resource's CEL rules may cost.

use muster_testkit::TestStore;
use serde_json::json;

use crate::custom_resources::{pool, with_pools};

async fn with_rule_for_each_member(rule: &str) -> TestStore {
    let rules = json!([{"rule": rule, "messageExpression": "self + ' is no name'"}]);
    let member = json!({"type": "string", "maxLength": 100, "x-kubernetes-validations": rules});
    with_pools(json!({"properties": {"members": {"type": "array", "maxItems": 5000, "items": member}}})).await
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
async fn an_object_may_bring_thousands_of_patterns_with_unicode_classes() {
    let store = with_rule_for_each_member("'é'.matches(self)").await;
    let patterns: Vec<_> = (0..3000).map(|number| format!(r"^\p{{L}}{{1,253}}$|{number}")).collect();
    store.create(pool("names", json!({"members": patterns}))).await;
}

#[tokio::test]
async fn the_patterns_of_one_object_cannot_take_all_memory() {
    let store = with_rule_for_each_member("'x'.matches(self) || true").await;
    let patterns: Vec<_> = (0..5000).map(|number| format!("{}{number}", "a{1000}".repeat(13))).collect();
    let refusal = store.try_create(pool("endless", json!({"members": patterns}))).await.unwrap_err();
    assert!(refusal.message.contains("more time or memory than Muster allows"), "{refusal:?}");
}
