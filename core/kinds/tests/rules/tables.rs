use muster_kinds::human_duration;
use serde_json::{Value, json};

use crate::support::{created, now, patched, rules};

/// The cells that show without `-o wide`.
fn row(kind: &str, patch: &Value) -> String {
    let object = patched(created(kind, &json!({})), patch);
    let cells = rules(&object).cells(&object, now()).into_iter().zip(rules(&object).columns());
    let shown =
        cells.filter(|(_, column)| !column.wide).map(|(cell, _)| cell.as_str().map_or(cell.to_string(), Into::into));
    shown.collect::<Vec<_>>().join(" | ")
}

#[test]
fn ages_have_two_or_three_digits() {
    let (hour, day) = (3600, 86400);
    for (seconds, text) in [
        (-5, "<invalid>"),
        (-1, "0s"),
        (119, "119s"),
        (121, "2m1s"),
        (600, "10m"),
        (3 * hour + 60, "3h1m"),
        (47 * hour, "47h"),
        (2 * day + hour, "2d1h"),
        (729 * day, "729d"),
        (731 * day, "2y1d"),
        (9 * 365 * day, "9y"),
    ] {
        assert_eq!(human_duration(seconds), text);
    }
}

#[test]
fn a_pods_status_sums_up_its_containers() {
    let main = |status: Value| json!({"status": {"phase": "Running", "containerStatuses": [status]}});
    let crashing = json!({
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "restartCount": 3,
        "lastState": {"terminated": {"finishedAt": "2026-01-01T00:04:50Z"}},
    });
    let initializing = json!({
        "spec": {"initContainers": [{"name": "a"}, {"name": "b"}]},
        "status": {"initContainerStatuses": [{"state": {"terminated": {"exitCode": 0}}}, {"state": {"running": {}}}]},
    });
    for (patch, expected) in [
        (json!({}), "0/1 | Pending | 0"),
        (main(json!({"ready": true, "state": {"running": {}}})), "1/1 | Running | 0"),
        (main(crashing), "0/1 | CrashLoopBackOff | 3 (10s ago)"),
        (main(json!({"state": {"terminated": {"exitCode": 7}}})), "0/1 | ExitCode:7 | 0"),
        (initializing, "0/1 | Init:1/2 | 0"),
        (json!({"metadata": {"deletionTimestamp": "2026-01-01T00:05:00Z"}}), "0/1 | Terminating | 0"),
        (json!({"status": {"phase": "Failed", "reason": "Evicted"}}), "0/1 | Evicted | 0"),
    ] {
        assert_eq!(row("Pod", &patch), format!("web | {expected} | 5m"));
    }
}

#[test]
fn rows_read_as_kubectl_shows_them() {
    let cordoned = json!({
        "metadata": {"labels": {"node-role.kubernetes.io/worker": ""}},
        "spec": {"unschedulable": true},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": "v1.34.3"}},
    });
    let complete = json!({"status": {
        "succeeded": 1,
        "startTime": "2026-01-01T00:00:00Z",
        "completionTime": "2026-01-01T00:00:42Z",
        "conditions": [{"type": "Complete", "status": "True"}],
    }});
    let used = json!({"status": {"hard": {"pods": "3", "limits.cpu": "2"}, "used": {"pods": "1"}}});
    for (kind, patch, expected) in [
        ("Node", cordoned, "web | Ready,SchedulingDisabled | worker | 5m | v1.34.3"),
        ("Deployment", json!({"spec": {"replicas": 3}, "status": {"readyReplicas": 2}}), "web | 2/3 | 0 | 0 | 5m"),
        ("Job", complete, "web | Complete | 1/1 | 42s | 5m"),
        ("CronJob", json!({}), "web | 30 4 29 2 * | Europe/Paris | False | 0 | <none> | 5m"),
        (
            "Service",
            json!({"spec": {"type": "LoadBalancer"}}),
            "web | LoadBalancer | <none> | <pending> | 80/TCP,53/UDP | 5m",
        ),
        ("Endpoints", json!({}), "web | 192.0.2.1:80,192.0.2.2:80,192.0.2.1:443 + 1 more... | 5m"),
        ("Ingress", json!({}), "web | web | a.example.com |  | 80, 443 | 5m"),
        ("ResourceQuota", used, "web | pods: 1/3 | limits.cpu: 0/2 | 5m"),
        ("Event", json!({"lastTimestamp": "2026-01-01T00:04:00Z"}), "60s | Normal | Started | pod/web | It started."),
    ] {
        assert_eq!(row(kind, &patch), expected);
    }
}
