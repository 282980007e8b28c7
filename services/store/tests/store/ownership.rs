//! Server-side apply and `managedFields` in the write pipeline.

use muster_model::{Json, Status};
use muster_proto::{Encoding, PatchRequest, PatchType, WriteOptions, write::Request};
use muster_testkit::{
    TestStore,
    objects::{bare, pod, with, workload},
};
use serde_json::{Value, json};

/// A patch of the object `web`. `target` may be as `deployments/scale`.
async fn patch(store: &TestStore, manager: &str, target: &str, of: PatchType, body: Value) -> Result<Value, Status> {
    let (resource, subresource) = target.split_once('/').unwrap_or((target, ""));
    let request = PatchRequest {
        resource: resource.into(),
        name: "web".into(),
        subresource: subresource.into(),
        r#type: of.into(),
        json: body.to_string().into(),
        options: Some(WriteOptions { field_manager: manager.into(), ..WriteOptions::default() }),
        encoding: Encoding::Bytes.into(),
        ..PatchRequest::default()
    };
    store.write(Request::Patch(request)).await
}

fn managers(object: &Value) -> Vec<&str> {
    let mut names: Vec<_> = object["metadata"]["managedFields"].items().iter().map(|it| it["manager"].str()).collect();
    names.sort_unstable();
    names
}

#[tokio::test]
async fn apply_creates_and_a_scale_takes_the_count() {
    let store = TestStore::start().await;
    let apply = |manager| patch(&store, manager, "deployments", PatchType::Apply, workload("Deployment", "web", 2));
    assert_eq!(apply("").await.unwrap_err().code, 422);
    let created = apply("ci").await.unwrap();
    assert_eq!(apply("ci").await.unwrap(), created);

    patch(&store, "scaler", "deployments/scale", PatchType::Merge, json!({"spec": {"replicas": 5}})).await.unwrap();
    assert_eq!(
        apply("ci").await.unwrap_err().message,
        r#"Apply failed with 1 conflict: conflict with "scaler" with subresource "scale" using apps/v1: .spec.replicas"#
    );
}

#[tokio::test]
async fn a_write_with_no_manager_leaves_the_record_alone() {
    let store = TestStore::start().await;
    let mut object = patch(&store, "ci", "pods", PatchType::Apply, pod("web")).await.unwrap();
    let record = object.field("metadata").unset("managedFields");
    let updated = store.try_update(with(object, json!({"metadata": {"labels": {"a": "b"}}}))).await.unwrap();
    assert_eq!(updated["metadata"]["managedFields"], record);
    assert_eq!(managers(&store.create(pod("other")).await), [""; 0]);
}

#[tokio::test]
async fn a_controllers_object_gets_its_record_with_the_first_clients_write() {
    let store = TestStore::start().await;
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
    store.create(with(pod("web"), json!({"metadata": {"ownerReferences": [owner]}}))).await;
    let labelled = patch(&store, "label", "pods", PatchType::Merge, json!({"metadata": {"labels": {"a": "b"}}})).await;
    assert_eq!(managers(&labelled.unwrap()), ["kube-controller-manager", "label"]);
}

#[tokio::test]
async fn fields_are_recorded_by_the_names_of_the_version_written() {
    let store = TestStore::start().await;
    let spec =
        json!({"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let (resource, autoscaler) = ("hpa.v1.autoscaling", bare("autoscaling/v1", "HorizontalPodAutoscaler", "web"));
    patch(&store, "ci", resource, PatchType::Apply, with(autoscaler, json!({"spec": spec}))).await.unwrap();
    let target = json!({"spec": {"targetCPUUtilizationPercentage": 50}});
    let entry =
        &patch(&store, "edit", resource, PatchType::Merge, target).await.unwrap()["metadata"]["managedFields"][1];
    assert_eq!(entry["apiVersion"], "autoscaling/v1");
    assert_eq!(entry["fieldsV1"], json!({"f:spec": {"f:targetCPUUtilizationPercentage": {}}}));
}
