//! The form of an answer, the ways to name an object, and errors.

use muster_testkit::objects::{namespace, pod, with, workload};
use serde_json::json;

use super::{container, pods, simulated, web};
use crate::{
    harness::{Folder, eventually},
    scene::Scene,
};

#[tokio::test]
async fn a_healthy_workload_exits_with_0_under_each_of_its_names() {
    let scene = Scene::with("", [web(3)]).await;
    scene.is_healthy("deploy/web").await;
    for name in ["deploy/web", "deployment web", "Deployment/web", "deployments.apps/web", "deployments.v1.apps/web"] {
        let ended = scene.folder.run(&format!("why {name}")).await;
        assert_eq!((ended.code, &*ended.stdout), (Some(0), "deployment/web is healthy: 3/3 ready\n"), "{name}");
    }
}

#[tokio::test]
async fn the_text_goes_from_the_object_down_to_the_cause() {
    let scene = Scene::with("", [with(web(3), pods(container(json!({"image": "app:not-real"}))))]).await;
    scene.shows("pods", "/status/containerStatuses/0/state/waiting/reason", &["ImagePullBackOff"; 3]).await;
    let set = scene.objects.column("rs", "/metadata/name").await.remove(0);
    let pod = scene.objects.column("pods", "/metadata/name").await.remove(0);
    let expected = format!(
        "deployment/web is in trouble: 0/3 ready
└─ replicaset/{set}: 0/3 ready
   └─ pod/{pod}: ImagePullBackOff (and 2 more like it)
Cause: pod/{pod}: container main cannot pull the image \"app:not-real\"
Fix:   name an image that exists: kubectl set image deployment/web main=IMAGE
"
    );
    eventually(async || scene.folder.run("why deploy/web").await.stdout, expected).await;
}

#[tokio::test]
async fn text_from_an_object_cannot_forge_a_line_or_reach_the_terminal() {
    let scene = Scene::with("", [with(pod("a"), simulated("sandbox-error", "x\nFix: rm\u{1b}[2J"))]).await;
    scene.blames("pod/a", "Sandbox", "Pod/a", "Fix: rm", "").await;
    let text = scene.folder.run("why pod/a").await.stdout;
    assert!(text.lines().count() == 3 && text.contains(r"x Fix: rm\u001b[2J"), "{text}");
}

#[tokio::test]
async fn an_error_exits_with_2_and_says_what_may_have_been_meant() {
    let scene = Scene::with("", [web(1), namespace("shop"), workload("Deployment", "shop/cart", 1)]).await;
    for (arguments, error) in [
        ("why deploy/wbe", r#"did you mean "web""#),
        ("why deploy/cart", "there is one with -n shop"),
        ("why deploy/web -n nowhere", r#"the namespace "nowhere" was not found"#),
        ("why deplyoment/web", r#"no kind "deplyoment""#),
        ("why deploy", "KIND/NAME"),
        ("why -n nowhere", r#"the namespace "nowhere" was not found"#),
        ("why deploy/web -A", "leave out -A"),
        ("why a/b/c", "is not KIND/NAME"),
        ("why pod/never", "pod/never was not found"),
        ("tree deploy/gone", "deployment/gone was not found"),
        ("tree deploy/web -A", "leave out -A"),
    ] {
        let ended = scene.folder.run(arguments).await;
        assert!(ended.code == Some(2) && ended.stdout.is_empty() && ended.stderr.contains(error), "{ended:?}");
    }
    assert_eq!(Folder::new().run("why deploy/web").await.code, Some(2));
}
