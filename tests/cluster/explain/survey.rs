//! `muster why` over a namespace or the cluster: what is broken in silence, and what only looks so.

use muster_model::Json;
use muster_testkit::objects::{bare, namespace, with, workload};
use serde_json::{Value, json};

use super::{
    causes::{autoscaler, of_spec},
    container, pods, web,
};
use crate::{harness::eventually, scene::Scene};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Scene {
    /// Waits for just these findings and notes, each given as `SUBJECT KIND`, and checks the exit code.
    pub async fn surveys(&self, flags: &str, findings: &[&str], notes: &[&str]) {
        let lines = |list: &Value| -> Vec<String> {
            let line = |it: &Value| {
                format!("{}/{} {}", it["subject"]["kind"].str(), it["subject"]["name"].str(), it["kind"].str())
            };
            list.items().iter().map(line).collect()
        };
        let survey = async || {
            let (code, answer) = self.why(flags).await;
            json!([code, lines(&answer["findings"]), lines(&answer["notes"])])
        };
        eventually(survey, json!([i32::from(!findings.is_empty()), findings, notes])).await;
    }
}

/// The Deployment `web`, whose Pods name their port.
fn listening() -> Value {
    with(web(2), pods(container(json!({"ports": [{"name": "http", "containerPort": 8080}]}))))
}

pub fn service(name: &str, selector: Value, target_port: Value) -> Value {
    of_spec("v1", "Service", name, json!({"selector": selector, "ports": [{"port": 80, "targetPort": target_port}]}))
}

fn ingress(name: &str, service: &str, port: i64) -> Value {
    let backend = json!({"service": {"name": service, "port": {"number": port}}});
    let rule = json!({"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    of_spec("networking.k8s.io/v1", "Ingress", name, json!({"rules": [rule]}))
}

fn budget(name: &str, app: &str) -> Value {
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}});
    of_spec("policy/v1", "PodDisruptionBudget", name, spec)
}

/// Binds a role to an account of the namespace `default`.
pub fn binding(kind: &str, name: &str, role: &str, account: &str) -> Value {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind.trim_end_matches("Binding"), "name": role});
    let subject = json!({"kind": "ServiceAccount", "name": account, "namespace": "default"});
    with(bare(RBAC, kind, name), json!({"roleRef": role, "subjects": [subject]}))
}

#[tokio::test]
async fn sound_objects_draw_no_alarm() {
    let objects = [
        listening(),
        service("web", json!({"app": "web"}), json!("http")),
        of_spec("v1", "Service", "outside", json!({"type": "ExternalName", "externalName": "db.test"})),
        ingress("web", "web", 80),
        ingress("outside", "outside", 5432),
        budget("web", "web"),
        bare(RBAC, "Role", "reader"),
        binding("RoleBinding", "reader", "reader", "default"),
        with(binding("RoleBinding", "viewer", "view", "default"), json!({"roleRef": {"kind": "ClusterRole"}})),
    ];
    let scene = Scene::with("", objects).await;
    scene.surveys("", &[], &[]).await;
    scene.surveys("-A", &[], &[]).await;
    assert_eq!(scene.folder.run("why").await.stdout, "Namespace default has no findings.\n");
    let tree = scene.tree("").await;
    assert!(!tree.concat().contains("missing"), "{tree:?}");
}

#[tokio::test]
async fn each_silent_fault_is_found_and_the_tree_agrees() {
    let objects = [
        listening(),
        service("named", json!({"app": "web"}), json!("metrics")),
        service("typo", json!({"app": "wbe"}), json!("http")),
        ingress("lost", "absent", 80),
        ingress("inner", "named", 8080),
        budget("idle", "wbe"),
        binding("RoleBinding", "unbound", "absent", "default"),
        binding("ClusterRoleBinding", "wide", "absent", "default"),
        autoscaler("Deployment", "web"),
    ];
    let scene = Scene::with("", objects).await;
    let findings = [
        "ClusterRoleBinding/wide MissingRole",
        "HorizontalPodAutoscaler/scaler AutoscalerCannotScale",
        "Ingress/inner UnknownPort",
        "Ingress/lost MissingService",
        "PodDisruptionBudget/idle EmptyBudget",
        "RoleBinding/unbound MissingRole",
        "Service/named UnknownPort",
        "Service/typo NoEndpoints",
    ];
    scene.surveys("", &findings, &[]).await;
    scene.blames("svc/named", "UnknownPort", "Service/named", r#""metrics" names no TCP port"#, "deployment/web").await;
    scene.blames("ing/lost", "MissingService", "Service/absent", "ingress/lost", "create the Service").await;
    scene.blames("ing/inner", "UnknownPort", "Ingress/inner", "port 8080 of service/named", "targetPort").await;
    scene.blames("pdb/idle", "EmptyBudget", "PodDisruptionBudget/idle", "app=wbe matches no Pod", "selector").await;
    scene.blames("rolebinding/unbound", "MissingRole", "Role/absent", "nothing is granted", "roleRef").await;

    let tree = scene.tree("").await;
    for line in
        ["service/typo ClusterIP, no endpoints", "ingress/lost missing Service", "rolebinding/unbound missing role"]
    {
        assert!(tree.iter().any(|row| row == line), "{line} in {tree:?}");
    }
    let roots: Value = serde_json::from_str(&scene.tree("svc/named -o json").await[0]).unwrap();
    assert_eq!(roots[0]["health"], "Failing");
}

#[tokio::test]
async fn what_may_be_meant_is_a_note() {
    let metric = json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "5"}}});
    let objects = [
        listening(),
        workload("Deployment", "spare", 0),
        service("spare", json!({"app": "spare"}), json!(80)),
        budget("spare", "spare"),
        service("undeclared", json!({"app": "web"}), json!(9090)),
        with(autoscaler("Deployment", "web"), json!({"spec": {"metrics": [metric]}})),
    ];
    let notes = ["HorizontalPodAutoscaler/scaler Assumed", "Service/spare NoEndpoints", "Service/undeclared Assumed"];
    Scene::with("", objects).await.surveys("", &[], &notes).await;
}

#[tokio::test]
async fn a_cause_is_told_once_and_only_in_its_own_namespace() {
    let broken = with(workload("Deployment", "shop/web", 3), pods(container(json!({"image": "app:not-real"}))));
    let scene =
        Scene::with("", [namespace("shop"), broken, service("shop/web", json!({"app": "web"}), json!(80))]).await;
    let findings = ["Deployment/web ImagePull", "Service/web NoEndpoints"];
    scene.surveys("-n shop", &findings, &[]).await;
    scene.surveys("-A", &findings, &[]).await;
    scene.surveys("", &[], &[]).await;
    let text = scene.folder.run("why -A").await.stdout;
    assert!(text.starts_with("deployment/web in namespace shop is in trouble\nCause: pod/web-"), "{text}");
    assert!(text.ends_with("\n\nThe cluster has 2 findings.\n"), "{text}");
}
