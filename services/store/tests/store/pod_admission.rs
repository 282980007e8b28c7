use muster_testkit::{
    TestStore,
    objects::{bare, pod, with},
};
use serde_json::{Value, json};

async fn refusal(store: &TestStore, spec: Value) -> String {
    let status = store.try_create(with(pod("web"), json!({"spec": spec}))).await.unwrap_err();
    status.message.strip_prefix("pods \"web\" is forbidden: ").unwrap().into()
}

#[tokio::test]
async fn a_pod_needs_its_account_and_takes_its_pull_secrets() {
    let store = TestStore::start().await;
    assert_eq!(store.create(pod("plain")).await["spec"]["serviceAccountName"], "default");
    let spec = json!({"serviceAccountName": "robot"});
    let why = "error looking up service account default/robot: serviceaccount \"robot\" not found";
    assert_eq!(refusal(&store, spec.clone()).await, why);
    let secrets = json!([{"name": "registry"}]);
    store.create(with(bare("v1", "ServiceAccount", "robot"), json!({"imagePullSecrets": secrets}))).await;
    assert_eq!(store.create(with(pod("web"), json!({"spec": spec}))).await["spec"]["imagePullSecrets"], secrets);
}

#[tokio::test]
async fn a_priority_comes_from_a_class_and_nowhere_else() {
    let mut store = TestStore::start().await;
    assert_eq!(
        refusal(&store, json!({"priorityClassName": "gold"})).await,
        "no PriorityClass with name gold was found"
    );
    assert!(refusal(&store, json!({"priority": 5})).await.starts_with("the integer value of priority (5) must not"));
    let class =
        |name| with(bare("scheduling.k8s.io/v1", "PriorityClass", name), json!({"value": 7, "globalDefault": true}));
    store.create(class("usual")).await;
    store.restart().await;
    assert_eq!(store.try_create(class("rival")).await.unwrap_err().code, 403);
    let spec = store.create(pod("plain")).await["spec"].take();
    assert_eq!((&spec["priorityClassName"], &spec["priority"]), (&json!("usual"), &json!(7)));
    store.delete("priorityclasses", "usual").await;
    assert_eq!(store.patch("pods", "plain", json!({"spec": {"priority": null}})).await["spec"]["priority"], 7);
    assert_eq!(store.create(pod("later")).await["spec"]["priority"], 0);
}

#[tokio::test]
async fn a_limit_range_fills_in_and_bounds_resources() {
    let store = TestStore::start().await;
    let limits = json!([
        {"type": "Pod", "max": {"cpu": "2"}},
        {"type": "Container", "min": {"cpu": "100m"}, "default": {"cpu": "1"}, "maxLimitRequestRatio": {"cpu": "4"}},
    ]);
    store.create(with(bare("v1", "LimitRange", "bounds"), json!({"spec": {"limits": limits}}))).await;
    let filled = store.create(pod("plain")).await;
    assert_eq!(filled["spec"]["containers"][0]["resources"], json!({"limits": {"cpu": "1"}, "requests": {"cpu": "1"}}));
    let note = "LimitRanger plugin set: cpu request for container main; cpu limit for container main";
    assert_eq!(filled["metadata"]["annotations"]["kubernetes.io/limit-ranger"], note);

    let ratio = "cpu max limit to request ratio per Container is 4, but provided ratio is";
    let cases = [
        ("3", "3", "maximum cpu usage per Pod is 2, but limit is 3".into()),
        ("200m", "1", format!("{ratio} 5.000000")),
        ("50m", "1", format!("[minimum cpu usage per Container is 100m, but request is 50m, {ratio} 20.000000]")),
    ];
    let spec = |request, limit| {
        let resources = json!({"requests": {"cpu": request}, "limits": {"cpu": limit}});
        json!({"containers": [{"name": "main", "image": "app:1", "resources": resources}]})
    };
    for (request, limit, wanted) in cases {
        assert_eq!(refusal(&store, spec(request, limit)).await, wanted);
    }
    store.delete("limitranges", "bounds").await;
    store.create(with(pod("web"), json!({"spec": spec("3", "3")}))).await;
}
