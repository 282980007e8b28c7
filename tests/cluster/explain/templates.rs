//! What a node refuses, what it assumes, and the templates whose next Pod could not run.

use muster_testkit::objects::{app_definition, bare, pod, template, with, workload};
use serde_json::{Value, json};

use super::{
    causes::of_spec,
    container, pods,
    survey::{binding, service},
    web,
};
use crate::scene::Scene;

fn reading(secret: &str) -> Value {
    container(json!({"envFrom": [{"secretRef": {"name": secret}}]}))
}

/// A Pod that runs with one rule.
fn operator(group: &str, resource: &str, verb: &str) -> [Value; 4] {
    let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
    [
        bare("v1", "ServiceAccount", "operator"),
        with(bare("rbac.authorization.k8s.io/v1", "Role", "operator"), json!({"rules": [rule]})),
        binding("RoleBinding", "operator", "operator", "operator"),
        with(pod("operator"), json!({"spec": {"serviceAccountName": "operator"}})),
    ]
}

#[tokio::test]
async fn each_mistake_that_only_a_node_sees_is_named_with_its_field() {
    let probe = json!({"httpGet": {"port": "web"}});
    let cases = [
        ("tag", json!({"image": "shop:"}), "ImagePull", r#"invalid image name, "shop:""#, "set image"),
        ("memory", json!({"resources": {"limits": {"memory": "512m"}}}), "PodDefect", "too small", "limits.memory"),
        (
            "root",
            json!({"securityContext": {"runAsNonRoot": true, "runAsUser": 0}}),
            "PodDefect",
            "non-root",
            "runAsUser",
        ),
        ("ready", json!({"readinessProbe": probe}), "PodDefect", "does not declare", "readinessProbe"),
        ("live", json!({"livenessProbe": probe}), "PodDefect", "does not declare", "livenessProbe"),
    ];
    let deployment = |name, patch| with(workload("Deployment", name, 1), pods(patch));
    let scene = Scene::with("", cases.clone().map(|(name, patch, ..)| deployment(name, container(patch)))).await;
    for (name, _, kind, message, fix) in cases {
        scene.blames(&format!("deploy/{name}"), kind, "", message, fix).await;
    }
    let sysctls = json!([{"name": "net.core.somaxconn", "value": "1024"}]);
    scene.apply(deployment("tuned", json!({"spec": {"securityContext": {"sysctls": sysctls}}}))).await;
    scene.blames("deploy/tuned", "PodFailed", "Pod/tuned-", "SysctlForbidden", "allowed-unsafe-sysctls").await;
    let claims = json!([{"name": "gpu", "resourceClaimName": "absent"}]);
    scene.apply(deployment("gpu", json!({"spec": {"resourceClaims": claims}}))).await;
    scene.blames("deploy/gpu", "UnboundClaim", "ResourceClaim/absent", "not found", "create").await;
}

#[tokio::test]
async fn a_pod_that_waits_for_a_volume_is_failing_in_the_tree_and_so_is_its_service() {
    let volumes = json!({"spec": {"volumes": [{"name": "tls", "secret": {"secretName": "absent"}}]}});
    let mounting = with(container(json!({"volumeMounts": [{"name": "tls", "mountPath": "/tls"}]})), volumes);
    let scene = Scene::with("", [with(web(1), pods(mounting)), service("web", json!({"app": "web"}), json!(80))]).await;
    scene.tells("FailedMount", "absent").await;
    let roots: Value = serde_json::from_str(&scene.tree("-o json").await[0]).unwrap();
    assert_eq!([&roots[0]["children"][0]["children"][0]["health"], &roots[1]["health"]], ["Failing"; 2]);
}

#[tokio::test]
async fn what_is_deleted_under_running_pods_is_a_finding() {
    let in_account = with(workload("Deployment", "bot", 1), pods(json!({"spec": {"serviceAccountName": "bot"}})));
    let objects = [
        bare("v1", "Secret", "db"),
        bare("v1", "ServiceAccount", "bot"),
        with(web(2), pods(reading("db"))),
        in_account,
    ];
    let scene = Scene::with("", objects).await;
    scene.surveys("", &[], &[]).await;
    scene.delete("secrets", "db").await;
    scene.delete("serviceaccounts", "bot").await;
    scene.surveys("", &["Deployment/bot MissingServiceAccount", "Deployment/web MissingConfiguration"], &[]).await;
    scene.blames("deploy/web", "MissingConfiguration", "Secret/db", "the next Pod of deployment/web", "").await;
    assert_eq!(scene.tree("deploy/web").await[1], "deployment/web 1 2/2 ready, new Pods cannot run");
}

#[tokio::test]
async fn a_cron_job_is_judged_before_its_first_job() {
    let cron_job = |name, patch| {
        let once = with(with(template(name), patch), json!({"spec": {"restartPolicy": "Never"}}));
        of_spec(
            "batch/v1",
            "CronJob",
            name,
            json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": once}}}),
        )
    };
    let objects = [
        cron_job("class", json!({"spec": {"priorityClassName": "absent"}})),
        cron_job("fine", json!({})),
        cron_job("image", container(json!({"image": "app:not-real"}))),
        cron_job("secret", reading("absent")),
    ];
    let findings =
        ["CronJob/class MissingPriorityClass", "CronJob/image ImagePull", "CronJob/secret MissingConfiguration"];
    Scene::with("", objects).await.surveys("", &findings, &[]).await;
}

#[tokio::test]
async fn a_secret_that_a_container_could_have_made_is_a_note() {
    let scene = Scene::with("", [with(web(2), pods(reading("tls")))]).await;
    scene.surveys("", &["Deployment/web MissingConfiguration"], &[]).await;
    for object in operator("", "secrets", "create") {
        scene.apply(object).await;
    }
    scene.surveys("", &[], &["Deployment/web Assumed"]).await;
    let text = scene.folder.run("why").await.stdout;
    assert!(text.starts_with(r#"Note:  deployment/web: Secret "tls" is assumed to exist: pod/operator"#), "{text}");
}

#[tokio::test]
async fn an_operator_excuses_only_the_services_of_its_custom_resources() {
    let services =
        [service("db", json!({"instance": "db"}), json!(80)), service("typo", json!({"app": "wbe"}), json!(80))];
    let objects = operator("apps", "statefulsets", "create").into_iter().chain(services);
    let scene = Scene::with("", objects.chain([app_definition(json!({}), json!({}))])).await;
    scene.surveys("", &["Service/db NoEndpoints", "Service/typo NoEndpoints"], &[]).await;
    scene.apply(bare("example.com/v1", "App", "db")).await;
    scene.surveys("", &["Service/typo NoEndpoints"], &["Service/db Assumed"]).await;
}

#[tokio::test]
async fn a_label_that_a_pod_may_give_itself_is_a_note() {
    let leader = service("leader", json!({"app": "operator", "role": "leader"}), json!(80));
    let scene = Scene::with("", operator("", "pods", "patch").into_iter().chain([leader])).await;
    scene.surveys("", &[], &["Service/leader Assumed"]).await;
}
