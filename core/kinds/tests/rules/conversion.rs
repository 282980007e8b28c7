use muster_kinds::conversion;
use muster_model::Json;
use serde_json::{Value, json};

use crate::support::{conformed, created, samples};

#[test]
fn an_autoscaler_loses_nothing_on_its_way_through_v1() {
    let way = conversion("autoscaling", "v1", "horizontalpodautoscalers").unwrap();
    let mut stored = created("HorizontalPodAutoscaler", &json!({}));
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}});
    stored.field("spec").list("metrics").push(json!({"type": "Resource", "resource": cpu}));
    let used = json!({"name": "cpu", "current": {"averageUtilization": 75, "averageValue": "150m"}});
    stored.field("status").set("currentMetrics", json!([{"type": "Resource", "resource": used}]));

    let served = (way.from_stored)(stored.clone());
    assert_eq!(served["spec"]["targetCPUUtilizationPercentage"], 60);
    assert_eq!(served["status"]["currentCPUUtilizationPercentage"], 75);
    assert_eq!(conformed(served.clone()).unwrap(), served);
    assert_eq!((way.to_stored)(served), stored);
}

#[test]
fn an_annotation_that_holds_no_metrics_is_ignored() {
    let way = conversion("autoscaling", "v1", "horizontalpodautoscalers").unwrap();
    let plain = conformed(samples().into_iter().find(|it| it["apiVersion"] == "autoscaling/v1").unwrap()).unwrap();
    for text in ["not JSON", r#"[{"type": 7, "pods": {"metricName": []}}]"#] {
        let mut annotated = plain.clone();
        annotated.field("metadata").field("annotations").set("autoscaling.alpha.kubernetes.io/metrics", text);
        assert_eq!((way.to_stored)(annotated), (way.to_stored)(plain.clone()));
    }
}

#[test]
fn an_event_reads_the_same_in_both_groups() {
    let way = conversion("events.k8s.io", "v1", "events").unwrap();
    let stored = created("Event", &json!({}));
    let served = (way.from_stored)(stored.clone());
    let renamed: [&Value; 3] = [&served["note"], &served["regarding"]["name"], &served["deprecatedCount"]];
    assert_eq!(renamed, [&json!("It started."), &json!("web"), &json!(2)]);
    assert_eq!(conformed(served.clone()).unwrap(), served);
    assert_eq!((way.to_stored)(served), stored);
}
