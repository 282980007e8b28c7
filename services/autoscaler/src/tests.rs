//! The controller on a virtual clock. The target is a Deployment whose Pods each request one CPU.

use muster_controller::{Change, Clock, Controller, Kind, Plan, Queue};
use muster_model::{Json, Time, patch::merge};
use serde_json::{Value, json};

use crate::controller::{Autoscalers, Input};

/// A Pod's usage in percent of its request, or one of these.
const UNREADY: i64 = -1;
const PENDING: i64 = -2;
const SILENT: i64 = -3;

#[derive(Default)]
struct Bench {
    controller: Autoscalers,
    scaler: Value,
    pods: usize,
}

fn utilization(percent: i64) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", "target": {"averageUtilization": percent}}})
}

impl Bench {
    fn new(spec: Value) -> Self {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let usual =
            json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 100, "metrics": [utilization(50)]});
        let mut scaler = json!({"spec": usual});
        merge(&mut scaler, json!({"spec": spec})).unwrap();
        let mut bench = Self { scaler: scaler.clone(), ..Self::default() };
        bench.put(Input::Autoscalers, "scaler", scaler);
        bench
    }

    /// `null` removes the object.
    fn put(&mut self, input: Input, name: &str, mut object: Value) {
        let is_present = object.is_set();
        merge(&mut object, json!({"metadata": {"name": name, "uid": name, "namespace": "shop"}})).unwrap();
        let change = Change::new(name.into(), is_present.then(|| object.to_string().into()));
        self.controller.observe(&input, &change, Clock::at(Time::default()), &mut Queue::default());
    }

    fn set(&mut self, replicas: i64, usages: &[i64]) {
        self.put(
            Input::Targets(Kind::DEPLOYMENT),
            "web",
            json!({"spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}}}),
        );
        for number in 0..std::mem::replace(&mut self.pods, usages.len()).max(usages.len()) {
            self.put(
                Input::Pods,
                &format!("pod-{number}"),
                usages.get(number).map_or(Value::Null, |usage| pod(*usage)),
            );
        }
    }

    fn plan(&mut self, second: i64) -> Plan {
        let plan = self.controller.plan(&"scaler".into(), Clock::at(Time::from_seconds(second)));
        if let Some(write) = plan.writes.iter().find(|write| write.subresource == "status") {
            self.scaler["status"] = write.body()[0]["value"].take();
            self.put(Input::Autoscalers, "scaler", self.scaler.clone());
        }
        plan
    }

    /// The size after an evaluation.
    fn size(&mut self, second: i64, replicas: i64, usages: &[i64]) -> i64 {
        self.set(replicas, usages);
        let writes = self.plan(second).writes;
        writes
            .iter()
            .find(|write| write.subresource == "scale")
            .map_or(replicas, |write| write.body()["spec"]["replicas"].int())
    }

    fn condition(&self, kind: &str) -> &Value {
        self.scaler["status"]["conditions"].items().iter().find(|found| found["type"] == kind).unwrap()
    }
}

fn pod(usage: i64) -> Value {
    let phase = match usage {
        PENDING => "Pending",
        SILENT => "Unknown",
        _ => "Running",
    };
    let annotations = json!({"muster.sim/cpu": format!("{}m", usage.abs() * 10), "muster.sim/memory": "300Mi"});
    let container = |name, cpu| json!({"name": name, "resources": {"requests": {"cpu": cpu}}});
    json!({
        "metadata": {"labels": {"app": "web"}, "annotations": annotations},
        "spec": {"containers": [container("main", "500m"), container("proxy", "500m")]},
        "status": {"phase": phase, "conditions": [{"type": "Ready", "status": if usage >= 0 { "True" } else { "False" }}]},
    })
}

fn rules(window: i64, select: &str, policies: &[(&str, i64)]) -> Value {
    let policy = |(kind, value): &(&str, i64)| json!({"type": kind, "value": value, "periodSeconds": 60});
    json!({"stabilizationWindowSeconds": window, "selectPolicy": select, "policies": Value::from_iter(policies.iter().map(policy))})
}

fn unhindered() -> Value {
    let free = rules(0, "Max", &[("Pods", 100)]);
    json!({"scaleUp": free, "scaleDown": free})
}

#[test]
fn the_size_follows_the_ratio_of_usage_to_target() {
    for (replicas, usages, expected) in [
        (2, &[100, 100][..], 4),
        (2, &[55, 55], 2),
        (10, &[45; 10], 10),
        (4, &[10; 4], 1),
        (4, &[100, 100, UNREADY, PENDING], 4),
        (4, &[150, 150, UNREADY, PENDING], 6),
        (4, &[10, 10, 10, UNREADY], 1),
        (4, &[10, 10, 10, SILENT], 3),
        (3, &[40, 40, SILENT], 3),
        (8, &[100, 100], 8),
        (0, &[], 0),
        (101, &[], 100),
    ] {
        assert_eq!(Bench::new(json!({"behavior": unhindered()})).size(0, replicas, usages), expected, "{usages:?}");
    }
}

#[test]
fn a_surge_of_pods_is_no_reason_to_scale_up() {
    for usages in [[50; 8], [40; 8]] {
        assert_eq!(Bench::new(json!({"behavior": unhindered()})).size(0, 4, &usages), 4);
    }
}

#[test]
fn the_largest_proposal_holds_and_a_failed_metric_forbids_shrinking() {
    let memory = json!({"type": "Resource", "resource": {"name": "memory", "target": {"averageValue": "100Mi"}}});
    let container = |name| {
        let source = json!({"name": "cpu", "container": name, "target": {"averageUtilization": 10}});
        json!({"type": "ContainerResource", "containerResource": source})
    };
    let external = json!({"type": "External", "external": {"metric": {"name": "queue"}}});
    for (other, usage, expected, reason) in [
        (memory, 10, 6, "ValidMetricFound"),
        (container("main"), 10, 4, "ValidMetricFound"),
        (container("proxy"), 10, 1, "ValidMetricFound"),
        (container("absent"), 10, 2, "FailedGetContainerResourceMetric"),
        (external.clone(), 10, 2, "FailedGetExternalMetric"),
        (external, 100, 4, "ValidMetricFound"),
    ] {
        let mut bench = Bench::new(json!({"behavior": unhindered(), "metrics": [utilization(50), other]}));
        assert_eq!(
            (bench.size(0, 2, &[usage; 2]), bench.condition("ScalingActive")["reason"].str()),
            (expected, reason)
        );
    }
}

#[test]
fn without_a_behavior_the_size_at_most_doubles_in_each_period() {
    let mut bench = Bench::new(json!({}));
    assert_eq!(bench.size(0, 1, &[900]), 4);
    assert_eq!(bench.size(14, 4, &[900; 4]), 4);
    assert_eq!(bench.size(15, 4, &[900; 4]), 8);
    assert_eq!(bench.condition("ScalingLimited")["reason"], "ScaleUpLimit");
}

#[test]
fn a_window_runs_from_when_the_load_changed_however_long_it_was_still() {
    let slow_to_grow = json!({"behavior": {"scaleUp": rules(300, "Max", &[("Pods", 100)])}});
    for (spec, usage, reason, expected) in
        [(json!({}), 25, "ScaleDownStabilized", 2), (slow_to_grow, 100, "ScaleUpStabilized", 8)]
    {
        let mut bench = Bench::new(spec);
        assert_eq!(bench.size(0, 4, &[50; 4]), 4);
        for second in [10_000, 10_285] {
            assert_eq!(
                (bench.size(second, 4, &[usage; 4]), bench.condition("AbleToScale")["reason"].str()),
                (4, reason)
            );
        }
        assert_eq!(bench.size(10_300, 4, &[usage; 4]), expected);
    }
}

#[test]
fn policies_bound_the_change_in_a_period() {
    let both = [("Pods", 2), ("Percent", 45)];
    for (select, usage, first, after_the_period) in
        [("Max", 500, 15, 22), ("Min", 500, 12, 14), ("Disabled", 500, 10, 10), ("Max", 0, 5, 2), ("Min", 0, 8, 6)]
    {
        let mut bench =
            Bench::new(json!({"behavior": {"scaleUp": rules(0, select, &both), "scaleDown": rules(0, select, &both)}}));
        let sizes = [(0, 10), (45, first), (60, first)].map(|(second, size)| bench.size(second, size, &[usage; 10]));
        assert_eq!(sizes, [first, first, after_the_period], "{select}");
    }
}

#[test]
fn a_settled_autoscaler_sets_no_timer_and_writes_nothing_after_a_restart() {
    let fixed = json!({"behavior": {"scaleUp": rules(0, "Disabled", &[("Pods", 1)])}});
    for (spec, usage) in
        [(json!({}), 50), (json!({"minReplicas": 2}), 0), (json!({"maxReplicas": 2}), 900), (fixed, 900)]
    {
        let mut bench = Bench::new(spec.clone());
        for second in [0, 300] {
            bench.size(second, 2, &[usage; 2]);
        }
        assert_eq!(bench.plan(600), Plan::default());
        let mut restarted = Bench::new(spec);
        restarted.put(Input::Autoscalers, "scaler", bench.scaler);
        restarted.set(2, &[usage; 2]);
        assert_eq!(restarted.plan(900), Plan::default());
    }
}

#[test]
fn two_autoscalers_on_the_same_pods_both_hold_still() {
    let mut bench = Bench::new(json!({}));
    bench.put(Input::Autoscalers, "rival", bench.scaler.clone());
    assert_eq!((bench.size(0, 1, &[900]), bench.condition("ScalingActive")["reason"].str()), (1, "AmbiguousSelector"));
}

#[test]
fn a_target_that_cannot_be_read_is_reported() {
    for (api_version, kind, why) in [
        ("apps/v1", "Deployment", "deployments/scale.apps \"web\" not found"),
        ("apps/v1", "DaemonSet", "the server could not find the requested resource"),
        ("example.com/v1", "App", "no matches for kind \"App\" in group \"example.com\""),
    ] {
        let mut bench = Bench::new(json!({"scaleTargetRef": {"apiVersion": api_version, "kind": kind}}));
        assert_eq!(bench.plan(0).events[0].message, why);
        assert_eq!(bench.condition("AbleToScale")["reason"], "FailedGetScale");
    }
}
