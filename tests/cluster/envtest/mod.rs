//! `muster envtest`, and the stand-ins that it installs. `tests/envtest/run` checks the rest of envtest's contract.

mod plane;

use std::fs;

use muster_testkit::objects::{app_definition, config_map, pod, with, workload};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use self::plane::ControlPlane;
use crate::harness::{Folder, Process, eventually};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PODS: &str = "/api/v1/namespaces/default/pods";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

#[tokio::test]
async fn installing_prints_what_a_shell_reads_and_replaces_only_its_own_links() {
    let folder = Folder::new();
    let assets = fs::canonicalize(folder.path("")).unwrap().join("it's $here");
    for _ in 0..2 {
        let installed = Process::start(folder.command("envtest").arg(&assets)).ended().await;
        let script =
            format!(r#"{}"$TEST_ASSET_KUBE_APISERVER" --version; echo "$KUBEBUILDER_ASSETS""#, installed.stdout);
        let shell = Process::start(folder.program("/bin/sh", "-c").arg(script)).ended().await;
        assert_eq!(shell.stdout, format!("Kubernetes v1.34.3\n{}\n", assets.display()));
    }

    fs::create_dir(folder.path("real")).unwrap();
    fs::write(folder.path("real/kube-apiserver"), "the real one").unwrap();
    folder.run("envtest real").await.assert_error(&["kube-apiserver is not Muster's"]);
    assert_eq!(fs::read_to_string(folder.path("real/kube-apiserver")).unwrap(), "the real one");
    assert!(!folder.path("real/etcd").exists());
}

#[tokio::test]
async fn objects_last_as_long_as_etcds_folder_and_a_watch_does_not_delay_the_stop() {
    let plane = ControlPlane::install().await;
    let etcd = plane.start_etcd().await;
    let server = plane.start(&mut plane.api_server("")).await;
    let created = plane.post(MAPS, &config_map("kept")).await;
    assert_eq!(created["kind"], "ConfigMap", "{created}");
    let mut watch = plane.open(&format!("GET {MAPS}?watch=1"), "*/*", &Value::Null).await.unwrap();
    watch.read_u8().await.unwrap();
    assert_eq!(server.signal("TERM").await.code, Some(0));
    assert_eq!(etcd.signal("TERM").await.code, Some(0));

    let _etcd = plane.start_etcd().await;
    let server = plane.start(&mut plane.api_server("")).await;
    assert_eq!(plane.get(&format!("{MAPS}/kept")).await, created);
    server.signal("KILL").await;

    let _server = plane.start(&mut plane.api_server("--etcd-prefix=/other")).await;
    assert_eq!(plane.get(&format!("{MAPS}/kept")).await["code"], 404);
}

#[tokio::test]
async fn flags_that_cannot_be_honoured_stop_the_start_unless_a_variable_says_to_go_on() {
    let plane = ControlPlane::install().await;
    let _etcd = plane.start_etcd().await;
    let refused = [
        "--feature-gates=ImageVolume=true",
        "--enable-admission-plugins=AlwaysPullImages",
        "--runtime-config=batch/v1=false",
        "--service-cluster-ip-range=10.1.0.0/24,fd00::/108",
        "--token-auth-file=tokens.csv",
    ];
    let flags = format!("{} --runtime-config=api/all=true --audit-log-path=audit.log -v 4", refused.join(" "));
    let ended = Process::start(&mut plane.api_server(&flags)).ended().await;
    assert_eq!((ended.code, ended.stderr.lines().count()), (Some(1), refused.len() + 2), "{ended:?}");
    assert!(refused.iter().all(|flag| ended.stderr.contains(flag)), "{ended:?}");
    assert!(ended.stderr.contains("MUSTER_IGNORE_UNSUPPORTED_FLAGS=true"), "{ended:?}");

    let _server = plane.start(plane.api_server(&flags).env("MUSTER_IGNORE_UNSUPPORTED_FLAGS", "true")).await;
    assert_eq!(plane.get("/api/v1/namespaces/default/services/kubernetes").await["spec"]["clusterIP"], "10.1.0.1");
}

#[tokio::test]
async fn bad_settings_are_named() {
    let plane = ControlPlane::install().await;
    for (variable, value, flags, expected) in [
        ("MUSTER_CONTROLLERS", "job, deployments", "", r#""deployments" is not a controller"#),
        ("MUSTER_CONTROLLERS", "none", "", "cannot reach etcd"),
        ("MUSTER_LOG_LEVEL", "loud", "", "error: MUSTER_LOG_LEVEL=loud: expected one of error, warn"),
        ("MUSTER_NODES", "", "--service-account-issuer=", "--service-account-issuer must not be empty"),
        ("MUSTER_NODES", "-1", "", "MUSTER_NODES=-1: expected a number"),
        ("MUSTER_NODES", "", "--secure-port=https", "--secure-port=https"),
        ("MUSTER_NODES", "", "--disable-admission-plugins=Priorty", r#"no admission plugin "Priorty""#),
        ("MUSTER_NODES", "", "--tls-cert-file=ca.crt --tls-private-key-file=apiserver.key", "cannot serve ca.crt"),
        ("MUSTER_NODES", "", "", "cannot reach etcd at http://127.0.0.1:"),
    ] {
        Process::start(plane.api_server(flags).env(variable, value)).ended().await.assert_error(&[expected]);
    }
}

#[tokio::test]
async fn what_envtest_switches_by_flag_is_as_on_kube_apiserver_without_the_flag() {
    let plane = ControlPlane::install().await;
    let _etcd = plane.start_etcd().await;
    let _server = plane.start(&mut plane.api_server("--feature-gates=AggregatedDiscoveryEndpoint=false")).await;

    let refusal = plane.post(PODS, &pod("plain")).await;
    assert!(refusal["message"].as_str().unwrap().contains(r#"serviceaccount "default" not found"#), "{refusal}");

    let containers = json!([{"name": "main", "image": "app", "securityContext": {"privileged": true}}]);
    let privileged = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    let refusal = plane.post(DEPLOYMENTS, &with(workload("Deployment", "web", 1), privileged)).await;
    let field = "spec.template.spec.containers[0].securityContext.privileged";
    let expected = format!(r#"Deployment.apps "web" is invalid: {field}: Forbidden: disallowed by cluster policy"#);
    assert_eq!(refusal["message"], expected);

    assert_eq!(plane.call("GET /apis", AGGREGATED, &Value::Null).await["kind"], "APIGroupList");
}

#[tokio::test]
async fn variables_switch_on_controllers_and_nodes() {
    let plane = ControlPlane::install().await;
    let _etcd = plane.start_etcd().await;
    let variables = [("MUSTER_CONTROLLERS", "all"), ("MUSTER_NODES", "2")];
    let _server = plane.start(plane.api_server("").envs(variables)).await;
    plane.post(DEPLOYMENTS, &workload("Deployment", "web", 3)).await;
    eventually(async || plane.get(&format!("{DEPLOYMENTS}/web")).await["status"]["readyReplicas"].clone(), 3).await;
    assert_eq!(plane.get("/api/v1/nodes").await["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn aggregated_discovery_follows_the_definitions_at_once() {
    const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let plane = ControlPlane::install().await;
    let _etcd = plane.start_etcd().await;
    let _server = plane.start(&mut plane.api_server("")).await;
    let discover = async || plane.call("GET /apis", AGGREGATED, &Value::Null).await;
    let before = discover().await;

    plane.post(DEFINITIONS, &app_definition(json!({}), json!({}))).await;
    assert_eq!(discover().await["items"].as_array().unwrap().last().unwrap()["metadata"]["name"], "example.com");
    plane.call(&format!("DELETE {DEFINITIONS}/apps.example.com"), "*/*", &Value::Null).await;
    assert_eq!(discover().await, before);
}
