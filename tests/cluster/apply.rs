//! `muster apply` and `up -f`.

use std::{fs, process::Stdio};

use muster_testkit::objects::workload;
use serde_json::json;

use crate::harness::{Ended, FREE_PORTS, Folder};

/// The Pod comes first, and needs everything after it.
const SHOP: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: till, namespace: shop}
spec:
  serviceAccountName: clerk
  priorityClassName: urgent
  containers:
  - name: till
    image: till
    resources: {requests: {cpu: 0.5}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk, namespace: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 9}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
";

async fn apply(folder: &Folder, text: impl ToString, flags: &str) -> Ended {
    fs::write(folder.path("app.yaml"), text.to_string()).expect("the folder is writable");
    folder.run(&format!("apply -f app.yaml {flags}")).await
}

#[tokio::test]
async fn an_input_brings_what_it_needs_and_applying_it_again_changes_nothing() {
    let folder = Folder::new();
    let up = folder.up("").await;
    let said = "namespace/shop created\npriorityclass.scheduling.k8s.io/urgent created\nserviceaccount/clerk created\n\
                serviceaccount/default configured\npod/till created\n";
    assert_eq!(apply(&folder, SHOP, "--dry-run").await.stdout, said.replace('\n', " (dry run)\n"));
    assert_eq!(apply(&folder, SHOP, "").await, Ended { stdout: said.into(), ..Ended::quietly() });
    up.objects().await_running_pods(1).await;
    let unchanged = said.replace("created", "unchanged").replace("configured", "unchanged");
    assert_eq!(apply(&folder, SHOP, "").await.stdout, unchanged);
}

#[tokio::test]
async fn one_object_that_the_store_refuses_leaves_the_cluster_as_it_was() {
    let folder = Folder::new();
    let up = folder.up("").await;
    let ended = apply(&folder, SHOP.replace("cpu: 0.5", "cpu: -1"), "").await;
    let problem = "app.yaml:10: Pod \"till\": spec.containers[0].resources.requests[cpu]: Invalid value: \"-1\": \
                   must be greater than or equal to 0";
    assert_eq!(
        ended,
        Ended { code: Some(1), stdout: String::new(), stderr: format!("error: nothing was applied\n{problem}\n") }
    );
    assert!(!up.objects().column("namespaces", "/metadata/name").await.contains(&"shop".into()));
}

#[tokio::test]
async fn a_dropped_field_goes_and_a_nodes_room_follows_the_file() {
    let folder = Folder::new();
    let up = folder.up("--nodes 0").await;
    for (labels, cpu) in [(json!({"a": "1", "b": "2"}), "4"), (json!({"b": "2"}), "8")] {
        let metadata = json!({"name": "n", "labels": labels});
        apply(
            &folder,
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"capacity": {"cpu": cpu}}}),
            "",
        )
        .await;
        let node = up.objects().list("nodes").await.unwrap().remove(0);
        assert_eq!((&node["metadata"]["labels"], &node["status"]["capacity"]["cpu"]), (&labels, &json!(cpu)));
    }
}

#[tokio::test]
async fn the_namespace_comes_from_the_flag_or_the_context() {
    let folder = Folder::new();
    let mut up = folder.up("").await;
    up.kubeconfig.namespace = "kube-public".into();
    up.kubeconfig.write(folder.path(".muster/kubeconfig")).unwrap();
    apply(&folder, workload("Deployment", "web", 0), "").await;
    let mut piped = folder.command("apply -f - -n kube-system");
    piped.stdin(Stdio::from(fs::File::open(folder.path("app.yaml")).unwrap())).output().await.unwrap();
    assert_eq!(up.objects().column("deployments", "/metadata/namespace").await, ["kube-public", "kube-system"]);
    assert!(apply(&folder, SHOP, "-n default").await.stderr.contains(r#""shop" is not the "default" of -n"#));
}

#[tokio::test]
async fn an_input_may_be_larger_than_one_request_but_an_object_may_not() {
    let folder = Folder::new();
    let _up = folder.up("").await;
    let config_map = |number: usize, bytes: usize| {
        let metadata = json!({"name": format!("c{number}")});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "x".repeat(bytes)}})
            .to_string()
    };
    let large: String = (0..9).map(|number| config_map(number, 1_000_000)).collect();
    assert_eq!(apply(&folder, large, "").await.stdout.matches(" created\n").count(), 9);
    assert!(
        apply(&folder, config_map(0, 9_000_000), "")
            .await
            .stderr
            .contains("app.yaml:1: ConfigMap \"c0\": an object of")
    );
}

#[tokio::test]
async fn up_applies_before_it_is_ready_and_does_not_start_on_a_bad_file() {
    let folder = Folder::new();
    fs::write(folder.path("app.yaml"), "kind: [").unwrap();
    let ended = folder.run(&format!("up {FREE_PORTS} -f app.yaml")).await;
    assert!(
        ended.code == Some(1) && ended.stderr.contains("app.yaml:1:") && !folder.path(".muster").exists(),
        "{ended:?}"
    );

    fs::write(folder.path("app.yaml"), workload("Deployment", "web", 2).to_string()).unwrap();
    let up = folder.up("-f app.yaml").await;
    assert_eq!(up.objects().column("deployments", "/metadata/name").await, ["web"]);
}

#[tokio::test]
async fn a_custom_resource_is_checked_against_a_definition_in_the_same_input() {
    const THING: &str = "\
apiVersion: example.com/v1
kind: Thing
metadata: {name: t}
spec:
  colour: blue
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}}}}}
";
    let folder = Folder::new();
    let up = folder.up("").await;
    for (wrong, problem) in [
        ("color: blue", r#"spec.color: unknown field; did you mean "colour"?"#),
        ("colour: 3", "spec.colour: Invalid value"),
    ] {
        let stderr = apply(&folder, THING.replace("colour: blue", wrong), "").await.stderr;
        assert!(stderr.contains(&format!("app.yaml:5: Thing \"t\": {problem}")), "{stderr}");
    }
    assert_eq!(up.objects().column("customresourcedefinitions", "/metadata/name").await, [""; 0]);
    for (colour, said) in [("blue", "created"), ("blue", "unchanged"), ("red", "configured")] {
        let ended = apply(&folder, THING.replace("blue", colour), "").await;
        assert!(ended.stdout.ends_with(&format!("thing.example.com/t {said}\n")), "{ended:?}");
    }
}
