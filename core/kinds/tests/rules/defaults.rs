use serde_json::{Value, json};

use crate::support::{created, patched, sample, write};

fn with_container(container: &Value) -> Value {
    json!({"spec": {"containers": [patched(json!({"name": "main", "image": "web:1"}), container)]}})
}

#[test]
fn the_server_fills_in_what_a_manifest_leaves_out() {
    let limited = with_container(&json!({"resources": {"limits": {"cpu": "0.0001", "memory": "1Gi"}}}));
    let gated = json!({"spec": {"schedulingGates": [{"name": "wait"}]}});
    for (kind, patch, pointer, expected) in [
        ("Namespace", json!({}), "/spec/finalizers", json!(["kubernetes"])),
        ("Namespace", json!({}), "/metadata/labels/kubernetes.io~1metadata.name", json!("web")),
        ("Node", json!({}), "/status/allocatable/cpu", json!("4")),
        ("Secret", json!({"stringData": {"user": "bob"}}), "/data/user", json!("Ym9i")),
        (
            "Pod",
            json!({"status": {"phase": "Running"}}),
            "/status",
            json!({"phase": "Pending", "qosClass": "BestEffort"}),
        ),
        ("Pod", limited.clone(), "/spec/containers/0/resources/requests/cpu", json!("1m")),
        ("Pod", limited, "/status/qosClass", json!("Guaranteed")),
        ("Pod", gated, "/status/conditions/0/reason", json!("SchedulingGated")),
        ("Pod", json!({"spec": {"volumes": [{"name": "a"}]}}), "/spec/volumes/0/emptyDir", json!({})),
        ("Pod", json!({"spec": {"serviceAccount": "old"}}), "/spec/serviceAccountName", json!("old")),
        ("Deployment", json!({"spec": {"strategy": null}}), "/spec/strategy/rollingUpdate/maxSurge", json!("25%")),
        ("Deployment", json!({}), "/spec/replicas", json!(0)),
        ("ReplicationController", json!({}), "/spec/selector", json!({"app": "web"})),
        ("StatefulSet", json!({}), "/spec/volumeClaimTemplates/0/status/phase", json!("Pending")),
        ("Job", json!({}), "/spec/selector/matchLabels", json!({"batch.kubernetes.io/controller-uid": "uid-1"})),
        ("Job", json!({}), "/metadata/labels/job-name", json!("web")),
        ("Service", json!({}), "/spec/ports/1/targetPort", json!(53)),
        ("LimitRange", json!({}), "/spec/limits/0/defaultRequest/cpu", json!("1")),
        ("NetworkPolicy", json!({}), "/spec/policyTypes", json!(["Ingress", "Egress"])),
    ] {
        assert_eq!(created(kind, &patch).pointer(pointer), Some(&expected), "{kind} {pointer}");
    }
}

#[test]
fn the_pull_policy_follows_the_tag() {
    for (image, policy) in [
        ("web", "Always"),
        ("web:latest", "Always"),
        ("registry.example:5000/web", "Always"),
        ("web:2", "IfNotPresent"),
        ("web@sha256:0a1b", "IfNotPresent"),
        ("Not An Image", "IfNotPresent"),
    ] {
        let pod = created("Pod", &with_container(&json!({"image": image})));
        assert_eq!(pod["spec"]["containers"][0]["imagePullPolicy"], policy, "{image}");
    }
}

#[test]
fn a_service_keeps_what_was_allocated_until_its_type_has_no_use_for_it() {
    let allocated =
        json!({"spec": {"type": "NodePort", "clusterIP": "10.0.0.9", "ports": [{"port": 80, "nodePort": 30080}]}});
    let old = created("Service", &allocated);
    let update = |spec: Value| {
        let manifest = patched(sample("Service", &json!({"spec": {"ports": [{"port": 80}]}})), &json!({"spec": spec}));
        let written = write(&manifest, Some(&old));
        assert_eq!(written.errors, [""; 0]);
        json!([written.object["spec"]["clusterIP"], written.object["spec"]["ports"][0]["nodePort"]])
    };
    assert_eq!(update(json!({"type": "NodePort"})), json!(["10.0.0.9", 30080]));
    assert_eq!(update(json!({"type": "ClusterIP"})), json!(["10.0.0.9", null]));
    assert_eq!(update(json!({"type": "ExternalName", "externalName": "db"})), json!([null, null]));
}

#[test]
fn what_muster_does_not_enforce_draws_a_warning_once() {
    let first = write(&sample("APIService", &json!({})), None);
    assert!(matches!(&first.warnings[..], [only] if only.starts_with("Muster stores")));
    assert_eq!(write(&first.object, Some(&first.object)).warnings, [""; 0]);
}

#[test]
fn a_match_condition_is_compiled_unless_it_is_stored_already() {
    let with_condition = |expression: &str| {
        let mut configuration = created("ValidatingWebhookConfiguration", &json!({}));
        configuration["webhooks"][0]["matchConditions"] = json!([{"name": "only", "expression": expression}]);
        configuration
    };
    let sound = write(&with_condition("oldObject == null"), None);
    assert_eq!((sound.errors, sound.warnings), (vec![], vec![]));

    let broken = with_condition("1 +* 2");
    assert!(write(&broken, Some(&sound.object)).errors[0].contains("compilation failed"));
    assert_eq!(write(&broken, Some(&broken)).errors, [""; 0]);
}
