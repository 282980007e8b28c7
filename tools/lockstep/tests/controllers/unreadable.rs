//! An object that no controller can decode is not taken for deleted.

use std::time::Duration;

use muster_testkit::objects::{bare, template, with, workload};
use serde_json::{Value, json};

use crate::cluster::TestCluster;

const RESOURCES: [&str; 7] = [
    "nodes",
    "pods",
    "jobs.batch",
    "replicasets.apps",
    "persistentvolumeclaims",
    "persistentvolumes",
    "endpointslices.discovery.k8s.io",
];

fn populated() -> TestCluster {
    let class = with(bare("storage.k8s.io/v1", "StorageClass", "fast"), json!({"provisioner": "example.com/disk"}));
    let size = json!({"requests": {"storage": "1Gi"}});
    let claim = json!({"spec": {"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": size}});
    let long = json!({"metadata": {"annotations": {"muster.sim/run-for": "1h"}}, "spec": {"restartPolicy": "Never"}});
    let mut cluster = TestCluster::start();
    for object in [
        class,
        with(bare("v1", "PersistentVolumeClaim", "data"), claim),
        with(bare("batch/v1", "Job", "batch"), json!({"spec": {"template": with(template("batch"), long)}})),
        with(bare("v1", "Service", "web"), json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}})),
        with(workload("DaemonSet", "logs", 0), json!({"spec": {"replicas": null}})),
        workload("Deployment", "web", 2),
    ] {
        cluster.create(&object).unwrap();
    }
    cluster.settle();
    cluster
}

fn contents(cluster: &TestCluster) -> Vec<Value> {
    RESOURCES.iter().flat_map(|resource| cluster.list(resource)).collect()
}

#[test]
fn nothing_changes_because_of_objects_that_controllers_cannot_read() {
    // Each mark is in the objects of one kind.
    for mark in [
        r#""backoffLimit""#,
        r#""topology.kubernetes.io/zone":"zone-b""#,
        r#""pv.kubernetes.io/bind-completed""#,
        r#""pv.kubernetes.io/provisioned-by""#,
        r#""deployment.kubernetes.io/max-replicas""#,
        r#""addressType""#,
        r#""nodeName":"node-0""#,
    ] {
        let mut cluster = populated();
        let before = contents(&cluster);
        cluster.garbled = Some(mark);
        cluster.restart_controllers();
        cluster.pass(Duration::from_secs(120), |_| {});
        assert!(cluster.actors.iter().any(|actor| !actor.driver().unreadable().is_empty()), "{mark} garbles nothing");
        let after = contents(&cluster);
        assert_eq!(after.iter().find(|object| !before.contains(object)), None, "{mark}");
        assert_eq!(before.iter().find(|object| !after.contains(object)), None, "{mark}");
    }
}

#[test]
fn only_the_object_itself_waits_and_it_goes_on_once_it_can_be_read() {
    let mut cluster = TestCluster::start();
    let set = cluster.create(&workload("ReplicaSet", "web", 1)).unwrap();
    cluster.settle();
    cluster.garbled = Some("garbled");
    cluster.patch(&set, "", &json!({"metadata": {"labels": {"garbled": ""}}, "spec": {"replicas": 2}})).unwrap();
    cluster.create(&workload("ReplicaSet", "other", 3)).unwrap();
    cluster.pass(Duration::from_secs(1), |_| {});
    assert_eq!(cluster.list("pods").len(), 1 + 3);
    assert!(cluster.list("events").iter().any(|event| event["reason"] == "Unreadable"));

    cluster.patch(&set, "", &json!({"metadata": {"labels": null}})).unwrap();
    cluster.settle();
    assert_eq!(cluster.list("pods").len(), 2 + 3);
    assert!(cluster.actors.iter().all(|actor| actor.driver().unreadable().is_empty()));
}
