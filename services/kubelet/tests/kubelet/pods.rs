use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn a_pod_runs_tells_of_it_and_stops() {
    let (store, _kubelet) = start().await;
    let pod = run_pod(&store, "node-0", "web").await;
    assert_eq!((pod["status"]["qosClass"].str(), pod["status"]["observedGeneration"].int()), ("BestEffort", 1));
    let started = store.until_event("web", "Started").await;
    assert_eq!(started["source"], json!({"component": "kubelet", "host": "node-0"}));
    assert_eq!(started["involvedObject"]["fieldPath"], "spec.containers{main}");
    store.delete("pods", "web").await;
    store.until_gone("pods", "web").await;
    store.until_event("web", "Killing").await;
}

#[tokio::test]
async fn a_restart_rewrites_nothing_and_gives_no_address_twice() {
    let (store, kubelet) = start().await;
    let states =
        [("ready", "true"), ("ready", "false"), ("start-delay", "100h"), ("sandbox-error", "no"), ("reject", "No")];
    for (number, (name, value)) in states.into_iter().enumerate() {
        store.create(pod_on("node-0", &format!("pod-{number}"), annotated(name, value))).await;
    }
    let before = store.until("pods", "", |pods| pods.iter().all(|pod| pod["status"]["startTime"].is_set())).await;
    let nodes = store.list("nodes", "").await;
    kubelet.stop().await;
    let _kubelet = store.run(drivers(Config::default())).await;
    assert_eq!((&store.list("pods", "").await, store.list("nodes", "").await), (&before, nodes));
    let address = &run_pod(&store, "node-1", "new").await["status"]["podIP"];
    assert!(before.iter().all(|pod| pod["status"]["podIP"] != *address));
}

#[tokio::test]
async fn several_kubelets_each_run_their_own_pods() {
    let store = TestStore::start().await;
    let one_each = (0..3).flat_map(|node| drivers(Config { first_node: node, count: Some(1), ..Config::default() }));
    let _kubelets = store.run(one_each).await;
    for number in 0..30 {
        store.create(pod_on(&format!("node-{}", number % 3), &format!("pod-{number}"), json!({}))).await;
    }
    let pods = store.until("pods", "", |pods| pods.iter().all(is_ready)).await;
    let distinct = |field| pods.iter().map(|pod| pod["status"][field].str()).collect::<BTreeSet<_>>().len();
    assert_eq!((distinct("podIP"), distinct("hostIP")), (30, 3));
}

#[tokio::test]
async fn a_node_admits_only_what_fits_even_of_pods_that_come_together() {
    let container =
        |more| json!({"spec": {"containers": [objects::with(json!({"name": "main", "image": "app:1"}), more)]}});
    let cases = [
        (json!({}), 3, "OutOfpods"),
        (container(json!({"resources": {"requests": {"cpu": "16"}}})), 2, "OutOfcpu"),
        (container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]})), 1, "NodePorts"),
    ];
    for (spec, room, reason) in cases {
        let store = TestStore::start().await;
        for number in 0..5 {
            store.create(pod_on("node-0", &format!("pod-{number}"), spec.clone())).await;
        }
        let _kubelet = store.run(drivers(Config { node_pods: Some(3), ..Config::default() })).await;
        let pods = store.until("pods", "", |pods| pods.iter().all(|pod| pod["status"]["phase"] != "Pending")).await;
        let (running, refused): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| is_ready(pod));
        assert_eq!(running.len(), room, "{reason}");
        assert!(refused.iter().all(|pod| pod["status"]["reason"] == reason), "{reason}");

        let leaver = running[0]["metadata"]["name"].str();
        store.delete("pods", leaver).await;
        store.until_gone("pods", leaver).await;
        store.create(pod_on("node-0", "next", spec)).await;
        store.until_object("pods", "next", is_ready).await;
    }
}

#[tokio::test]
async fn a_crash_loop_counts_restarts_until_its_annotation_goes() {
    let (store, _kubelet) = start().await;
    store.create(pod_on("node-0", "web", annotated("exit-code", "2"))).await;
    let pod =
        store.until_object("pods", "web", |pod| pod["status"]["containerStatuses"][0]["restartCount"].int() >= 3).await;
    assert!(waits_in("CrashLoopBackOff")(&pod));
    store.until_event("web", "BackOff").await;
    store.patch("pods", "web", annotated("exit-code", Value::Null)).await;
    let pod = store.until_object("pods", "web", is_ready).await;
    assert_eq!(pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"], 2);
}

#[tokio::test]
async fn a_malformed_annotation_gives_a_warning_and_the_pod_runs() {
    let (store, _kubelet) = start().await;
    store.create(pod_on("node-0", "web", annotated("start-delay", "5"))).await;
    let event = store.until_event("web", "InvalidAnnotation").await;
    assert!(event["type"] == "Warning" && event["message"].str().contains("muster.sim/start-delay"), "{event}");
    store.until_object("pods", "web", is_ready).await;
}
