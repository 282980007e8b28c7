//! Deployments against a real store, with the ReplicaSet controller. The tests play the kubelet.

mod faults;
mod rollouts;

use muster_model::Json;
use muster_testkit::{
    Running, TestStore,
    objects::{running, with, workload},
};
use serde_json::{Value, json};

/// A cluster with the Deployment `web`.
async fn start(replicas: i64, spec: Value) -> (TestStore, Running) {
    let store = TestStore::start_with(|config| config.speed = 20.0).await;
    let controllers = store.run(muster_deployment::drivers().into_iter().chain(muster_replicaset::drivers())).await;
    store.create(web(replicas, spec)).await;
    (store, controllers)
}

fn web(replicas: i64, spec: Value) -> Value {
    with(workload("Deployment", "web", replicas), json!({"spec": spec}))
}

async fn set_image(store: &TestStore, image: &str) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
    store.patch("deployments", "web", json!({"spec": {"template": template}})).await
}

fn image(pod: &Value) -> &str {
    pod["spec"]["containers"][0]["image"].str()
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

/// Waits for a Pod with this image that is not ready, and makes it so.
async fn start_one(store: &TestStore, wanted: &str) {
    let is_waiting = |pod: &&Value| image(pod) == wanted && pod["status"]["phase"] == "Pending";
    let pods = store.until("pods", "", |pods| pods.iter().any(|pod| is_waiting(&pod))).await;
    for pod in pods.iter().filter(is_waiting).take(1) {
        store.patch("pods/status", pod["metadata"]["name"].str(), running(true)).await;
    }
}

/// Starts this many Pods, and waits for the rollout to finish.
async fn finish(store: &TestStore, image: &str, count: usize) -> Value {
    for _ in 0..count {
        start_one(store, image).await;
    }
    let is_finished = |found: &Value| {
        let counts = ["replicas", "updatedReplicas", "availableReplicas"].map(|count| found["status"][count].int());
        found["status"]["observedGeneration"] == found["metadata"]["generation"]
            && counts == [found["spec"]["replicas"].int(); 3]
    };
    store.until_object("deployments", "web", is_finished).await
}

fn progress(deployment: &Value) -> &str {
    let conditions = deployment["status"]["conditions"].items();
    conditions.iter().find(|found| found["type"] == "Progressing").map_or("", |found| found["reason"].str())
}

fn revision(object: &Value) -> &str {
    object["metadata"]["annotations"]["deployment.kubernetes.io/revision"].str()
}

/// Waits until the sets, in order of revision, have these sizes.
async fn until_sizes(store: &TestStore, sizes: &[i64]) -> Vec<Value> {
    let in_order = |sets: &[Value]| {
        let mut sets = sets.to_vec();
        sets.sort_by_key(|set| revision(set).to_owned());
        sets
    };
    let has_sizes =
        |sets: &[Value]| in_order(sets).iter().map(|set| set["spec"]["replicas"].int()).eq(sizes.iter().copied());
    in_order(&store.until("replicasets", "", has_sizes).await)
}
