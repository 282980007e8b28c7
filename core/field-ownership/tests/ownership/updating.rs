use muster_field_ownership::keep_times_if_unchanged;
use serde_json::json;

use crate::Pod;

#[test]
fn an_update_takes_what_it_changes_and_frees_what_it_removes() {
    let mut pod = Pod::default();
    pod.update("create", "{metadata: {labels: {a: x, b: x, c: x}}}");
    pod.update("label", "{metadata: {labels: {a: z, b: null, c: x}}}");
    assert_eq!(pod.entry("create")["fieldsV1"], json!({"f:metadata": {"f:labels": {".": {}, "f:c": {}}}}));
    assert_eq!(pod.entry("label")["fieldsV1"], json!({"f:metadata": {"f:labels": {"f:a": {}}}}));

    let before = pod.at("");
    pod.update("idle", "{metadata: {labels: {a: z}}}");
    assert_eq!(pod.at(""), before);
}

#[test]
fn items_that_share_a_key_are_one_field() {
    let mut pod = Pod::default();
    pod.update("create", "{spec: {imagePullSecrets: [{name: a}, {name: a}]}}");
    assert_eq!(
        pod.entry("create")["fieldsV1"]["f:spec"]["f:imagePullSecrets"],
        json!({".": {}, r#"k:{"name":"a"}"#: {}})
    );
}

#[test]
fn valid_managed_fields_replace_the_live_ones() {
    let mut pod = Pod::default();
    pod.update("create", "{spec: {hostname: a}}");
    pod.update("edit", "{metadata: {managedFields: [{manager: broken, operation: Zap}]}}");
    assert_eq!(pod.managers(), ["create"]);
    let mut entry = pod.entry("create");
    entry["manager"] = json!("heir");
    pod.update("edit", &json!({"metadata": {"managedFields": [entry]}}).to_string());
    assert_eq!(pod.managers(), ["heir"]);
}

#[test]
fn past_ten_updaters_the_oldest_become_ancient_changes() {
    let mut pod = Pod::default();
    for number in 0..12 {
        pod.update(&format!("m{number}"), &format!("{{metadata: {{labels: {{l{number}: x}}}}}}"));
        assert_eq!(pod.managers().len(), (number + 1).min(10));
    }
    let labels = json!({".": {}, "f:l0": {}, "f:l1": {}, "f:l2": {}});
    assert_eq!(pod.entry("ancient-changes")["fieldsV1"]["f:metadata"]["f:labels"], labels);
}

#[test]
fn a_new_time_alone_is_no_change() {
    let mut pod = Pod::default();
    pod.apply("ci", "{spec: {hostname: a}}");
    let old = pod.at("");
    pod.apply("ci", "{spec: {hostname: b}}");
    let mut object = pod.at("");
    keep_times_if_unchanged(&mut object, &old);
    assert_eq!(object, pod.at(""));
    object["spec"]["hostname"] = json!("a");
    keep_times_if_unchanged(&mut object, &old);
    assert_eq!(object, old);
}
