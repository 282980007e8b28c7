use muster_model::{Json, last_applied};
use serde_json::{Value, json};

use crate::{Pod, yaml};

#[test]
fn an_applier_owns_what_it_sent_by_the_keys_of_the_schema() {
    let mut pod = Pod::default();
    pod.apply(
        "ci",
        "{metadata: {finalizers: [a/b]}, status: {phase: Running},
          spec: {nodeSelector: {a: b}, securityContext: {}, containers: [{name: a, args: [x], ports: [{containerPort: 80}]}]}}",
    );
    let port = json!({r#"k:{"containerPort":80,"protocol":"TCP"}"#: {".": {}, "f:containerPort": {}}});
    let expected = json!({
        "f:metadata": {"f:finalizers": {r#"v:"a/b""#: {}}},
        "f:spec": {
            "f:containers": {r#"k:{"name":"a"}"#: {".": {}, "f:args": {}, "f:name": {}, "f:ports": port}},
            "f:nodeSelector": {},
            "f:securityContext": {},
        },
    });
    assert_eq!(pod.entry("ci")["fieldsV1"], expected);
}

#[test]
fn a_conflict_names_each_manager_and_field_and_force_takes_them() {
    let mut pod = Pod::default();
    pod.update("edit", "{spec: {hostname: a, containers: [{name: a, image: a}]}}");
    pod.apply("ci", "{spec: {subdomain: a}}");
    let grab = "{spec: {hostname: b, subdomain: b, containers: [{name: a, image: b}]}}";
    let status = pod.try_apply("other", grab, false).unwrap_err();
    assert_eq!(
        status.message,
        "Apply failed with 3 conflicts: conflicts with \"ci\":\n- .spec.subdomain\n\
         conflicts with \"edit\" using v1:\n- .spec.hostname\n- .spec.containers[name=\"a\"].image"
    );
    assert!(status.code == 409 && status.has_cause("FieldManagerConflict"));
    pod.try_apply("other", grab, true).unwrap();
    assert_eq!(pod.managers(), ["other", "edit"]);
}

#[test]
fn a_shared_field_goes_with_its_last_owner() {
    let mut pod = Pod::default();
    for manager in ["a", "b"] {
        pod.apply(manager, "{spec: {hostname: x}}");
    }
    assert!(pod.entry("b")["time"].is_null(), "b changed no value");
    pod.apply("a", "{}");
    assert_eq!((pod.at("/spec/hostname"), pod.managers()), (json!("x"), vec!["b".to_owned()]));
    pod.apply("b", "{}");
    assert_eq!((pod.at("/spec/hostname"), pod.managers()), (Value::Null, vec![]));
}

#[test]
fn a_dropped_struct_takes_its_defaults_along_but_not_a_controllers_annotation() {
    let mut pod = Pod::default();
    pod.apply("ci", "{metadata: {annotations: {a: b}}, spec: {hostname: a, dnsConfig: {searches: [a]}}}");
    let live = pod.live.as_mut().unwrap();
    live["spec"]["dnsConfig"]["nameservers"] = json!(["defaulted"]);
    live["metadata"]["annotations"]["revision"] = json!("1");
    pod.apply("ci", "{spec: {hostname: a}}");
    assert_eq!((pod.at("/spec/dnsConfig"), pod.at("/metadata/annotations")), (Value::Null, json!({"revision": "1"})));
}

#[test]
fn applied_items_keep_their_order_among_those_of_others() {
    let list = |names: &str| names.split(' ').map(|name| json!({"name": name})).collect::<Value>();
    let spec = |names| json!({"spec": {"containers": list(names)}}).to_string();
    for (live, applied, expected) in
        [("a b", "c", "a b c"), ("a x b", "a n b", "a x n b"), ("a x b z", "b a", "x b z a")]
    {
        let mut pod = Pod::default();
        pod.update("edit", &spec(live));
        pod.apply("ci", &spec(applied));
        assert_eq!(pod.at("/spec/containers"), list(expected));
    }
}

#[test]
fn a_configuration_of_the_wrong_shape_is_refused() {
    for (config, ending) in [
        ("{spec: {zz: 1}}", "(/a; /v1, Kind=Pod): .spec.zz: field not declared in schema"),
        ("{spec: {priority: x}}", ".spec.priority: expected numeric (int or float), got string"),
        ("{spec: {volumes: [{name: a}, {name: a}]}}", r#".spec.volumes: duplicate entries for key [name="a"]"#),
        ("{spec: {volumes: [3]}}", "element 0: associative list with keys may not have non-map elements"),
        ("{metadata: {managedFields: []}}", "metadata.managedFields must be nil"),
    ] {
        let message = Pod::default().try_apply("ci", config, false).unwrap_err().message;
        assert!(message.ends_with(ending), "{message}");
    }
}

#[test]
fn kubectl_inherits_what_client_side_apply_still_holds() {
    let mut pod = Pod::default();
    let record = last_applied::text(&yaml("{apiVersion: v1, spec: {hostname: a, subdomain: a}}"));
    let applied = json!({"metadata": {"annotations": {last_applied::ANNOTATION: record}}, "spec": {"hostname": "a", "subdomain": "a"}});
    pod.update("kubectl-client-side-apply", &applied.to_string());
    pod.update("edit", "{spec: {subdomain: edited}}");

    assert!(pod.try_apply("other", "{spec: {hostname: b}}", false).is_err());
    let status = pod.try_apply("kubectl", "{spec: {hostname: b, subdomain: b}}", false).unwrap_err();
    assert_eq!(status.message, r#"Apply failed with 1 conflict: conflict with "edit" using v1: .spec.subdomain"#);
    pod.apply("kubectl", "{spec: {hostname: b}}");
    assert_eq!(yaml(last_applied::of(&pod.at("")))["spec"], json!({"hostname": "b"}));
}

#[test]
fn fields_from_before_any_record_still_conflict() {
    let mut pod = Pod::default();
    pod.update("edit", "{spec: {hostname: a}}");
    pod.live.as_mut().unwrap().field("metadata").unset("managedFields");
    pod.update("edit", "{spec: {hostname: b}}");
    assert_eq!(pod.managers(), [""; 0]);
    assert!(pod.try_apply("ci", "{spec: {hostname: c}}", false).unwrap_err().message.contains("before-first-apply"));
}

#[test]
fn a_long_list_of_conflicts_is_counted_but_cut_short() {
    let mut pod = Pod::default();
    let spec = |value: &str| {
        let env: Value = (0..1000).map(|number| json!({"name": format!("v{number}"), "value": value})).collect();
        json!({"spec": {"containers": [{"name": "x".repeat(100_000), "env": env}]}}).to_string()
    };
    pod.apply("ci", &spec("a"));
    let message = pod.try_apply("other", &spec("b"), false).unwrap_err().message;
    assert!(message.starts_with("Apply failed with 1000 conflicts") && message.lines().count() == 4);
}
