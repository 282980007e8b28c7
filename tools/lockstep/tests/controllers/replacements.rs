//! No workload replaces lost Pods without pause, and ordinary replacements never wait.

use std::time::Duration;

use muster_model::Json;
use muster_proto::{CreateRequest, write::Request};
use muster_testkit::objects::{bare, template, with, workload};
use serde_json::{Value, json};

use crate::cluster::TestCluster;

const MINUTE: Duration = Duration::from_secs(60);
/// The allowance of an owner of three Pods is 19. A minute then has room for eight more tries.
const MOST_IN_A_MINUTE: usize = 60;

/// One of each kind that keeps three Pods running.
fn keepers() -> Vec<Value> {
    let parallel = json!({"spec": {"podManagementPolicy": "Parallel"}});
    let daemons = with(workload("DaemonSet", "web", 0), json!({"spec": {"replicas": null}}));
    let controller = json!({"spec": {"replicas": 3, "template": template("web")}});
    vec![
        workload("Deployment", "web", 3),
        workload("ReplicaSet", "web", 3),
        workload("StatefulSet", "web", 3),
        with(workload("StatefulSet", "web", 3), parallel),
        with(bare("v1", "ReplicationController", "web"), controller),
        daemons,
    ]
}

/// Runs three Pods at once for an hour each, and never gives up.
fn job_spec() -> Value {
    let long = json!({"metadata": {"annotations": {"muster.sim/run-for": "1h"}}, "spec": {"restartPolicy": "Never"}});
    json!({"parallelism": 3, "backoffLimit": i32::MAX, "template": with(template("web"), long)})
}

fn job() -> Value {
    with(bare("batch/v1", "Job", "web"), json!({"spec": job_spec()}))
}

fn cron_job() -> Value {
    let spec = json!({"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job_spec()}});
    with(bare("batch/v1", "CronJob", "web"), json!({"spec": spec}))
}

fn running_pods(cluster: &TestCluster) -> Vec<Value> {
    let mut pods = cluster.list("pods");
    pods.retain(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null());
    pods
}

fn set_taints(cluster: &mut TestCluster, taints: &Value) {
    for node in cluster.list("nodes") {
        cluster.patch(&node, "", &json!({"spec": {"taints": taints}})).unwrap();
    }
}

/// A client that applies this patch to every object of a resource that has an owner.
fn meddler(resource: &str, patch: &Value) -> impl FnMut(&mut TestCluster) {
    move |cluster| {
        for object in cluster.list(resource).iter().filter(|object| object["metadata"]["ownerReferences"].is_array()) {
            cluster.patch(object, "", patch).unwrap();
        }
    }
}

#[test]
fn pods_that_are_evicted_as_soon_as_they_are_placed_are_replaced_ever_more_slowly_until_that_ends() {
    let toleration = json!({"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0});
    for owner in keepers().into_iter().chain([job()]) {
        let (mut cluster, kind) = (TestCluster::start(), owner["kind"].clone());
        set_taints(&mut cluster, &json!([{"key": "spot", "effect": "NoExecute"}]));
        cluster.create(&with(owner, json!({"spec": {"template": {"spec": {"tolerations": [toleration]}}}}))).unwrap();
        cluster.pass(MINUTE, |_| {});
        let early = cluster.count_created("pods");
        assert!((3..=MOST_IN_A_MINUTE).contains(&early), "{kind} made {early} Pods");
        cluster.pass(5 * MINUTE, |_| {});
        let later = cluster.count_created("pods") - early;
        assert!(later <= 20, "{kind} made {later} more Pods");

        set_taints(&mut cluster, &Value::Null);
        // A Job counts an eviction as a failure, and its own back-off is longer.
        cluster.pass(if kind == "Job" { 10 * MINUTE } else { MINUTE }, |_| {});
        assert_eq!(running_pods(&cluster).len(), 3, "{kind}");
    }
}

#[test]
fn pods_that_name_a_tainted_node_or_tolerate_it_for_a_moment_are_replaced_with_pauses() {
    let toleration = json!({"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1});
    for spec in [json!({"nodeName": "node-0"}), json!({"tolerations": [toleration]})] {
        let mut cluster = TestCluster::start();
        set_taints(&mut cluster, &json!([{"key": "spot", "effect": "NoExecute"}]));
        cluster.create(&with(workload("Deployment", "web", 3), json!({"spec": {"template": {"spec": spec}}}))).unwrap();
        cluster.pass(MINUTE, |_| {});
        let count = cluster.count_created("pods");
        assert!((4..=MOST_IN_A_MINUTE).contains(&count), "{count} Pods with {spec}");
    }
}

#[test]
fn pods_that_keep_being_released_or_disowned_are_replaced_with_pauses() {
    let released = json!({"metadata": {"labels": null}});
    let disowned = json!({"metadata": {"labels": null, "ownerReferences": null, "finalizers": null}});
    for patch in [released, disowned] {
        for owner in keepers().into_iter().chain([job(), cron_job()]) {
            let mut cluster = TestCluster::start();
            cluster.create(&owner).unwrap();
            // The CronJob starts its Job after a minute.
            cluster.pass(2 * MINUTE, meddler("pods", &patch));
            let count = cluster.count_created("pods");
            assert!((1..=MOST_IN_A_MINUTE).contains(&count), "{} made {count} Pods after {patch}", owner["kind"]);
        }
    }
}

#[test]
fn a_deployment_whose_sets_keep_being_disowned_pauses_and_says_so() {
    let mut cluster = TestCluster::start();
    cluster.create(&workload("Deployment", "web", 1)).unwrap();
    cluster.pass(MINUTE, meddler("replicasets.apps", &json!({"metadata": {"labels": null, "ownerReferences": null}})));
    assert!((14..25).contains(&cluster.count_created("replicasets.apps")));
    assert!(cluster.list("events").iter().any(|event| event["reason"] == "ReplacementBackOff"));
}

#[test]
fn an_owner_makes_no_pod_that_it_would_release_itself() {
    let without =
        |key: &str| json!({"spec": {"selector": {"matchExpressions": [{"key": key, "operator": "DoesNotExist"}]}}});
    let indexed = json!({"spec": {"completionMode": "Indexed", "completions": 3, "manualSelector": true}});
    for owner in [
        with(keepers().pop().unwrap(), without("controller-revision-hash")),
        with(workload("StatefulSet", "web", 3), without("statefulset.kubernetes.io/pod-name")),
        with(with(job(), indexed), without("batch.kubernetes.io/job-completion-index")),
    ] {
        let mut cluster = TestCluster::start();
        cluster.create(&owner).unwrap();
        cluster.pass(MINUTE, |_| {});
        assert_eq!(cluster.count_created("pods"), 0, "{}", owner["kind"]);
        assert!(
            cluster.list("events").iter().any(|event| event["message"].str().contains("the selector does not match"))
        );
    }
}

#[test]
fn claims_whose_template_names_a_deleted_owner_are_replaced_with_pauses() {
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"});
    let spec =
        json!({"storageClassName": "", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
    let claim = json!({"metadata": {"name": "data", "ownerReferences": [owner]}, "spec": spec});
    let mut cluster = TestCluster::start();
    cluster
        .create(&with(workload("StatefulSet", "db", 1), json!({"spec": {"volumeClaimTemplates": [claim]}})))
        .unwrap();
    cluster.pass(MINUTE, |_| {});
    assert!((2..=MOST_IN_A_MINUTE).contains(&cluster.count_created("persistentvolumeclaims")));
}

#[test]
fn deletions_evictions_and_rollouts_never_wait() {
    for owner in keepers() {
        let mut cluster = TestCluster::start();
        let owner = cluster.create(&owner).unwrap();
        cluster.settle();
        // The clock stands still, so any pause would leave a Pod missing.
        for turn in 0..60 {
            let pod = running_pods(&cluster).remove(0);
            let name = pod["metadata"]["name"].str();
            match turn {
                0..25 => cluster.delete(&pod),
                25..50 => cluster.write(Request::Create(CreateRequest {
                    resource: "pods".into(),
                    name: name.into(),
                    subresource: "eviction".into(),
                    json: bare("policy/v1", "Eviction", name).to_string().into(),
                    ..CreateRequest::default()
                })),
                _ => {
                    let template = json!({"metadata": {"annotations": {"turn": turn.to_string()}}});
                    cluster.patch(&owner, "", &json!({"spec": {"template": template}}))
                }
            }
            .unwrap();
            cluster.settle();
            assert_eq!(running_pods(&cluster).len(), 3, "{} in turn {turn}", owner["kind"]);
        }
    }
}

#[test]
fn deletions_of_pods_that_never_get_ready_do_not_wait() {
    let unready = json!({"spec": {"template": {"metadata": {"annotations": {"muster.sim/ready": "false"}}}}});
    let mut cluster = TestCluster::start();
    cluster.create(&with(workload("Deployment", "web", 1), unready)).unwrap();
    for _ in 0..30 {
        cluster.settle();
        cluster.delete(&running_pods(&cluster)[0]).unwrap();
    }
    assert_eq!(cluster.count_created("pods"), 30);
}

#[test]
fn a_job_of_many_short_pods_never_waits() {
    let short = json!({"completions": 60, "template": {"metadata": {"annotations": null}}});
    let mut cluster = TestCluster::start();
    cluster.create(&with(job(), json!({"spec": short}))).unwrap();
    cluster.settle();
    assert_eq!(cluster.list("jobs.batch")[0]["status"]["succeeded"], 60);
}
