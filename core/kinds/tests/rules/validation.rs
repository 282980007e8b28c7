use serde_json::{Value, json};

use crate::support::{created, patched, sample, status_errors, write};

/// Each error must begin with the text that is expected of it.
fn assert_errors(found: &[String], expected: &[&str]) {
    let matches =
        found.len() == expected.len() && found.iter().zip(expected).all(|(found, start)| found.starts_with(start));
    assert!(matches, "found {found:#?}\nexpected {expected:#?}");
}

fn container(fields: &Value) -> Value {
    json!({"spec": {"containers": [patched(json!({"name": "main", "image": "web:1"}), fields)]}})
}

#[test]
fn a_bad_container_is_refused_with_all_its_errors_in_order() {
    let several = json!({
        "imagePullPolicy": "Sometimes",
        "ports": [{"containerPort": 70000}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let cases: [(Value, &[&str]); 6] = [
        (
            several,
            &[
                "ports[0].containerPort: Invalid value: 70000: must be between 1 and 65535, inclusive",
                r#"volumeMounts[0].name: Not found: "data""#,
                r#"imagePullPolicy: Unsupported value: "Sometimes": supported values: "Always", "IfNotPresent", "Never""#,
            ],
        ),
        (json!({"image": "web "}), &[r#"image: Invalid value: "web ": must not have leading or trailing whitespace"#]),
        (
            json!({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}),
            &[r#"resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 1"#],
        ),
        (json!({"livenessProbe": {}}), &["livenessProbe: Required value: must specify a handler type"]),
        (
            json!({"env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "spec.x"}}}]}),
            &[r#"env[0].valueFrom.fieldRef.fieldPath: Invalid value: "spec.x": error converting fieldPath"#],
        ),
        (
            json!({"securityContext": {"runAsUser": -1}}),
            &["securityContext.runAsUser: Invalid value: -1: must be between 0"],
        ),
    ];
    for (fields, expected) in cases {
        let errors = write(&sample("Pod", &container(&fields)), None).errors;
        assert_errors(
            &errors.iter().map(|error| error.replace("spec.containers[0].", "")).collect::<Vec<_>>(),
            expected,
        );
    }
}

#[test]
fn a_bad_object_is_refused() {
    for (kind, patch, expected) in [
        (
            "ConfigMap",
            json!({"metadata": {"name": null}}),
            "metadata.name: Required value: name or generateName is required",
        ),
        (
            "ConfigMap",
            json!({"metadata": {"finalizers": ["mine"]}}),
            r#"metadata.finalizers[0]: Invalid value: "mine": name is neither"#,
        ),
        ("ConfigMap", json!({"data": {"a b": ""}}), r#"data[a b]: Invalid value: "a b": a valid config key"#),
        ("Secret", json!({"type": "kubernetes.io/tls", "data": {"tls.crt": ""}}), "data[tls.key]: Required value"),
        ("Service", json!({"metadata": {"name": "1st"}}), r#"metadata.name: Invalid value: "1st": a DNS-1035 label"#),
        (
            "Deployment",
            json!({"spec": {"selector": {"matchLabels": {"app": "other"}}}}),
            r#"spec.template.metadata.labels: Invalid value: {"app":"web"}: `selector` does not match template `labels`"#,
        ),
        ("Deployment", json!({"spec": {"strategy": {"type": "Recreate"}}}), "spec.strategy.rollingUpdate: Forbidden"),
        (
            "Job",
            json!({"spec": {"template": {"spec": {"restartPolicy": null}}}}),
            r#"spec.template.spec.restartPolicy: Required value: valid values: "OnFailure", "Never""#,
        ),
        (
            "CronJob",
            json!({"spec": {"timeZone": "europe/paris"}}),
            r#"spec.timeZone: Invalid value: "europe/paris": unknown time zone"#,
        ),
        (
            "HorizontalPodAutoscaler",
            json!({"spec": {"minReplicas": 9}}),
            "spec.maxReplicas: Invalid value: 5: must be greater than or equal to `minReplicas`",
        ),
        ("PersistentVolumeClaim", json!({"spec": {"resources": null}}), "spec.resources[storage]: Required value"),
        ("RoleBinding", json!({"roleRef": {"kind": "User"}}), r#"roleRef.kind: Unsupported value: "User""#),
    ] {
        assert_errors(&write(&sample(kind, &patch), None).errors, &[expected]);
    }
}

#[test]
fn an_update_may_change_only_what_is_mutable() {
    let cases: [(&str, Value, &[&str]); 10] = [
        ("Pod", container(&json!({"image": "web:2"})), &[]),
        ("Pod", json!({"spec": {"tolerations": [{"operator": "Exists"}], "activeDeadlineSeconds": 5}}), &[]),
        (
            "Pod",
            container(&json!({"args": ["-v"]})),
            &["spec: Forbidden: pod updates may not change fields other than"],
        ),
        (
            "Pod",
            json!({"metadata": {"uid": "other"}}),
            &[r#"metadata.uid: Invalid value: "other": field is immutable"#],
        ),
        (
            "ReplicaSet",
            json!({"spec": {"selector": {"matchLabels": {"app": "web"}}}}),
            &[r#"spec.selector: Invalid value: {"matchLabels":{"app":"web"},"matchExpressions":[{"key":"app","#],
        ),
        ("StatefulSet", json!({"spec": {"serviceName": "other"}}), &["spec: Forbidden: updates to statefulset spec"]),
        ("Job", json!({"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}}), &[]),
        ("Job", json!({"spec": {"completions": 2}}), &["spec.completions: Invalid value: 2: field is immutable"]),
        ("PersistentVolumeClaim", json!({"spec": {"volumeName": "disk"}}), &[]),
        ("PriorityClass", json!({"value": 5}), &["value: Forbidden: may not be changed in an update."]),
    ];
    for (kind, patch, expected) in cases {
        let old = created(kind, &json!({}));
        assert_errors(&write(&patched(old.clone(), &patch), Some(&old)).errors, expected);
    }
}

#[test]
fn a_status_must_add_up() {
    for (kind, status, expected) in [
        (
            "ReplicaSet",
            json!({"readyReplicas": 1}),
            "status.readyReplicas: Invalid value: 1: cannot be greater than status.replicas",
        ),
        (
            "Pod",
            json!({"qosClass": "Guaranteed"}),
            r#"status.qosClass: Invalid value: "Guaranteed": field is immutable"#,
        ),
        (
            "Namespace",
            json!({"phase": "Terminating"}),
            r#"status.Phase: Invalid value: "Terminating": may only be 'Active'"#,
        ),
        ("Job", json!({"active": -1}), "status.active: Invalid value: -1: must be greater than or equal to 0"),
    ] {
        let old = created(kind, &json!({}));
        assert_errors(&status_errors(&patched(old.clone(), &json!({"status": status})), &old), &[expected]);
    }
}

#[test]
fn a_quota_may_not_select_opposite_scopes() {
    let terms = ["Terminating", "NotTerminating"].map(|scope| json!({"scopeName": scope, "operator": "Exists"}));
    let quota = sample("ResourceQuota", &json!({"spec": {"scopeSelector": {"matchExpressions": terms}}}));
    let errors = write(&quota, None).errors;
    assert!(errors.len() == 1 && errors[0].ends_with("conflicting scopes"), "{errors:?}");
}
