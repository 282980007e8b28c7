//! Changes to a Pod that runs: ephemeral containers and resizing.

use super::*;

fn with_main(more: Value) -> Value {
    json!({"spec": {"containers": [objects::with(json!({"name": "main", "image": "app:1"}), more)]}})
}

fn requesting(cpu: &str) -> Value {
    with_main(json!({"resources": {"requests": {"cpu": cpu}}}))
}

fn main_status(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

fn has_cpu(cpu: &str) -> impl Fn(&Value) -> bool {
    move |pod| is_ready(pod) && main_status(pod)["resources"]["requests"]["cpu"] == cpu
}

fn pending_reason(pod: &Value) -> Option<&str> {
    let mut conditions = pod["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"] == "PodResizePending")?["reason"].as_str()
}

#[tokio::test]
async fn an_ephemeral_container_runs_beside_the_others_and_leaves_the_pod_ready() {
    let (store, _kubelet) = start().await;
    run_pod(&store, "node-0", "web").await;
    let containers = json!([{"name": "look", "image": "shell:1"}, {"name": "typo", "image": "nonexistent:1"}]);
    store.patch("pods/ephemeralcontainers", "web", json!({"spec": {"ephemeralContainers": containers}})).await;
    let pod = store.until_object("pods", "web", |pod| pod["status"]["observedGeneration"] == 2).await;
    let statuses = &pod["status"]["ephemeralContainerStatuses"];
    assert!(statuses[0]["state"]["running"].is_set() && statuses[0]["ready"] == false, "{statuses}");
    assert!(statuses[0]["imageID"].str().starts_with("shell@sha256:"), "{statuses}");
    assert_eq!(
        (statuses[1]["state"]["waiting"]["reason"].str(), &statuses[1]["containerID"]),
        ("ImagePullBackOff", &Value::Null)
    );
    assert!(is_ready(&pod));
}

#[tokio::test]
async fn a_resize_waits_for_room_and_the_pod_holds_its_old_share_meanwhile() {
    let (store, _kubelet) = start().await;
    for (name, cpu) in [("web", "1"), ("large", "20")] {
        store.create(pod_on("node-0", name, requesting(cpu))).await;
        store.until_object("pods", name, has_cpu(cpu)).await;
    }
    store.patch("pods/resize", "web", requesting("1000")).await;
    store.until_object("pods", "web", |pod| pending_reason(pod) == Some("Infeasible")).await;
    store.create(pod_on("node-0", "small", requesting("1"))).await;
    store.until_object("pods", "small", is_ready).await;

    store.patch("pods/resize", "web", requesting("20")).await;
    let deferred = store.until_object("pods", "web", |pod| pending_reason(pod) == Some("Deferred")).await;
    assert!(has_cpu("1")(&deferred));
    store.delete("pods", "large").await;
    let resized = store.until_object("pods", "web", has_cpu("20")).await;
    assert_eq!(pending_reason(&resized), None);
    assert_eq!(main_status(&resized)["containerID"], main_status(&deferred)["containerID"]);
}

#[tokio::test]
async fn a_resize_restarts_a_container_whose_policy_says_so() {
    let (store, _kubelet) = start().await;
    let policy = json!([{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]);
    let spec = with_main(json!({"resources": {"requests": {"cpu": "1"}}, "resizePolicy": policy}));
    store.create(pod_on("node-0", "web", spec)).await;
    let before = store.until_object("pods", "web", is_ready).await;
    store.patch("pods/resize", "web", requesting("2")).await;
    let after = store.until_object("pods", "web", has_cpu("2")).await;
    let [before, after] = [&before, &after].map(main_status);
    assert_eq!(after["restartCount"], 1);
    assert!(before["containerID"].str().starts_with("muster://") && after["containerID"] != before["containerID"]);
    assert_eq!(after["lastState"]["terminated"]["containerID"], before["containerID"]);
}

#[tokio::test]
async fn a_resize_is_held_to_quotas_and_limit_ranges() {
    let (store, _kubelet) = start().await;
    let quota = json!({"spec": {"hard": {"requests.cpu": "3"}}});
    store.create(objects::with(objects::bare("v1", "ResourceQuota", "cpu"), quota)).await;
    let range = json!({"spec": {"limits": [{"type": "Container", "min": {"cpu": "1"}}]}});
    store.create(objects::with(objects::bare("v1", "LimitRange", "cpu"), range)).await;
    store.create(pod_on("node-0", "web", requesting("2"))).await;
    for (cpu, why) in [("4", "exceeded quota"), ("500m", "minimum cpu usage")] {
        let refusal = store.try_patch("pods/resize", "web", requesting(cpu)).await.unwrap_err();
        assert!(refusal.message.contains(why), "{}", refusal.message);
    }
    store.patch("pods/resize", "web", requesting("3")).await;
    assert_eq!(store.get("resourcequotas", "cpu").await.unwrap()["status"]["used"]["requests.cpu"], "3");
}
