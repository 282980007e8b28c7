//! `muster up --bare`, and the controllers that can be added to it. The `bare/` transcripts compare it with Kubernetes.

use muster_proto::{PatchRequest, PatchType};
use muster_testkit::objects::{bare, config_map, pod, with, workload};
use serde_json::json;

use crate::harness::{Folder, Objects};

async fn names(objects: &Objects, resource: &str) -> Vec<String> {
    objects.column(resource, "/metadata/name").await
}

#[tokio::test]
async fn a_bare_cluster_has_only_the_controllers_that_are_named() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --bare").await;
    let objects = up.objects();
    for resource in ["nodes", "serviceaccounts", "storageclasses"] {
        assert_eq!(names(&objects, resource).await, [""; 0], "{resource}");
    }
    objects.create(pod("needs-no-account")).await.unwrap();
    up.process.signal("TERM").await;

    let up = folder.up("--ephemeral --bare --nodes 2 --with deployment,replicaset,scheduler,serviceaccount").await;
    let objects = up.objects();
    objects.create(workload("Deployment", "web", 2)).await.unwrap();
    objects.await_running_pods(2).await;
    assert_eq!(objects.column("pods", "/spec/serviceAccountName").await, ["default"; 2]);
    assert_eq!(names(&objects, "nodes").await, ["node-0", "node-1"]);
    assert!(!names(&objects, "configmaps").await.contains(&"kube-root-ca.crt".into()));
    assert_eq!(names(&objects, "storageclasses").await, [""; 0]);
}

#[tokio::test]
async fn a_restart_does_not_charge_a_bare_quota_again() {
    let folder = Folder::new();
    let up = folder.up("--bare").await;
    let mut objects = up.objects();
    objects.create(bare("v1", "ResourceQuota", "limits")).await.unwrap();
    let status = json!({"status": {"hard": {"configmaps": "5"}, "used": {"configmaps": "0"}}});
    let patch = PatchRequest {
        resource: "resourcequotas".into(),
        name: "limits".into(),
        subresource: "status".into(),
        r#type: PatchType::Merge.into(),
        json: status.to_string().into(),
        ..PatchRequest::default()
    };
    objects.0.patch(patch).await.unwrap();
    objects.create(config_map("first")).await.unwrap();
    up.process.signal("TERM").await;

    let up = folder.up("--bare").await;
    let objects = up.objects();
    objects.create(config_map("second")).await.unwrap();
    assert_eq!(objects.column("resourcequotas", "/status/used/configmaps").await, ["2"]);
}

#[tokio::test]
async fn services_get_every_address_of_the_given_range_and_no_other() {
    let folder = Folder::new();
    let up = folder.up("--ephemeral --bare --service-cluster-ip-range 10.0.0.8/29").await;
    let objects = up.objects();
    let service = |name: &str, address: &str| {
        with(bare("v1", "Service", name), json!({"spec": {"clusterIP": address, "ports": [{"port": 80}]}}))
    };
    let outside = objects.create(service("outside", "10.96.0.7")).await.unwrap_err();
    assert!(outside.message().contains("does not match the current range"), "{outside}");
    for name in ["s1", "s2", "s3", "s4", "s5"] {
        objects.create(service(name, "")).await.unwrap();
    }
    let full = objects.create(service("s6", "")).await.unwrap_err();
    assert!(full.message().contains("range is full"), "{full}");

    let mut addresses = objects.column("services", "/spec/clusterIP").await;
    assert_eq!(addresses.remove(0), "10.0.0.9", "the kubernetes Service has the first");
    addresses.sort();
    assert_eq!(addresses, ["10.0.0.10", "10.0.0.11", "10.0.0.12", "10.0.0.13", "10.0.0.14"]);
}
