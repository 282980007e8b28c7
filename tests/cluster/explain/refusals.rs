//! That `why` names what refuses a controller's write, whatever the refusal's words are.

use muster_testkit::{
    objects::{bare, template, with, workload},
    webhook::{WebhookServer, allow, deny},
};
use serde_json::{Value, json};

use super::{container, pods, web};
use crate::scene::Scene;

const GATE: &str = "ValidatingWebhookConfiguration/gate";

fn job_spec() -> Value {
    json!({"template": with(template("batch"), json!({"spec": {"restartPolicy": "Never"}}))})
}

#[tokio::test]
async fn a_webhook_that_denies_the_pods_of_each_kind_in_the_words_of_a_quota() {
    let words = "x is forbidden: exceeded quota: small";
    let server = WebhookServer::start(move |_, _| deny(words)).await;
    let gate = server.configuration("Validating", "gate", "pods", json!({}));
    let job = with(bare("batch/v1", "Job", "batch"), json!({"spec": job_spec()}));
    let agent = json!({"spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": template("agent")}});
    let agent = with(bare("apps/v1", "DaemonSet", "agent"), agent);
    let scene = Scene::with("", [gate, web(1), workload("StatefulSet", "db", 1), agent, job]).await;
    for subject in ["deploy/web", "sts/db", "ds/agent", "job/batch"] {
        scene.blames(subject, "WebhookDenied", GATE, words, "kubectl edit validatingwebhookconfiguration/gate").await;
    }
    assert!(server.requests().iter().all(|request| request["dryRun"] == false), "why asked the webhook");
}

#[tokio::test]
async fn a_webhook_that_denies_a_replica_set_a_job_or_a_claim() {
    let server = WebhookServer::start(|_, _| deny("no")).await;
    let resources = ["replicasets", "jobs", "persistentvolumeclaims"];
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": resources, "operations": ["CREATE"]});
    let gate = server.configuration("Validating", "gate", "", json!({"rules": [rule]}));
    let schedule = json!({"spec": {"schedule": "* * * * *", "jobTemplate": {"spec": job_spec()}}});
    let cron_job = with(bare("batch/v1", "CronJob", "often"), schedule);
    let size = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": size}]}});
    let scene =
        Scene::with("--speed 60", [gate, web(1), cron_job, with(workload("StatefulSet", "db", 1), claims)]).await;
    for subject in ["deploy/web", "sts/db", "cronjob/often"] {
        scene.blames(subject, "WebhookDenied", GATE, "gate.example.com denies", "exempt").await;
    }
}

#[tokio::test]
async fn a_webhook_that_cannot_be_called() {
    let server = WebhookServer::start(|_, _| "no review".into()).await;
    let scene = Scene::with("", [server.configuration("Validating", "gate", "pods", json!({})), web(1)]).await;
    scene.blames("deploy/web", "WebhookUnreachable", GATE, "cannot be called", &server.address.to_string()).await;

    let missing = json!({"clientConfig": {"url": null, "service": {"namespace": "default", "name": "gone"}}});
    scene.apply(server.configuration("Mutating", "first", "pods", missing)).await;
    let first = "MutatingWebhookConfiguration/first";
    scene.blames("deploy/web", "WebhookUnreachable", first, "first.example.com", "--webhook-route default/gone=").await;
}

#[tokio::test]
async fn a_quota_behind_a_webhook_that_allows() {
    let server = WebhookServer::start(|_, _| allow()).await;
    let quota = with(bare("v1", "ResourceQuota", "cpu"), json!({"spec": {"hard": {"limits.cpu": "1"}}}));
    let scene = Scene::with("", [server.configuration("Validating", "gate", "pods", json!({})), quota, web(1)]).await;
    scene.blames("deploy/web", "Quota", "ResourceQuota/cpu", "must specify", "set those requests and limits").await;
}

#[tokio::test]
async fn a_default_limit_below_the_request() {
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}});
    let large = with(web(1), pods(container(json!({"resources": {"requests": {"cpu": "2"}}}))));
    let scene = Scene::with("", [with(bare("v1", "LimitRange", "low"), limits), large]).await;
    scene.blames("deploy/web", "LimitRange", "LimitRange/low", "cpu limit of 1", "widen").await;
}

#[tokio::test]
async fn the_limit_on_pods() {
    let scene = Scene::with("--max-pods 1", [web(2)]).await;
    scene.blames("deploy/web", "Refused", "ReplicaSet/web-", "limit of 1 Pods", "raise --max-pods").await;
}

#[tokio::test]
async fn pod_security() {
    let level = |level: &str| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        with(bare("v1", "Namespace", "default"), labels)
    };
    let scene = Scene::with("", []).await;
    scene.apply(level("restricted")).await;
    scene.apply(web(1)).await;
    scene.blames("deploy/web", "PodSecurity", "Namespace/default", "runAsNonRoot != true", "enforce=LEVEL").await;
    scene.apply(level("baseline")).await;
    scene.is_healthy("deploy/web").await;
}

#[tokio::test]
async fn an_admission_policy() {
    let api = "admissionregistration.k8s.io/v1";
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let spec = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "params.data.gate == 'open'", "message": "the gate is shut"}],
    });
    let policy = with(bare(api, "ValidatingAdmissionPolicy", "gate"), json!({"spec": spec}));
    let reference = json!({"name": "gate", "parameterNotFoundAction": "Deny"});
    let spec = json!({"policyName": "gate", "validationActions": ["Deny"], "paramRef": reference});
    let binding = with(bare(api, "ValidatingAdmissionPolicyBinding", "gate"), json!({"spec": spec}));
    let gate = |state: &str| with(bare("v1", "ConfigMap", "gate"), json!({"data": {"gate": state}}));
    let scene = Scene::with("", [gate("shut"), policy, binding, web(1)]).await;
    scene.blames("deploy/web", "PolicyDenied", "ValidatingAdmissionPolicy/gate", "the gate is shut", "binding").await;
    scene.apply(gate("open")).await;
    scene.is_healthy("deploy/web").await;
}

#[tokio::test]
async fn a_runtime_class_that_is_missing_or_conflicts() {
    let boxed = with(web(1), pods(json!({"spec": {"runtimeClassName": "box", "nodeSelector": {"pool": "a"}}})));
    let scene = Scene::with("", [boxed]).await;
    scene.blames("deploy/web", "MissingRuntimeClass", "RuntimeClass/box", "not found", "create the RuntimeClass").await;
    let class = json!({"handler": "box", "scheduling": {"nodeSelector": {"pool": "b"}}});
    scene.apply(with(bare("node.k8s.io/v1", "RuntimeClass", "box"), class)).await;
    scene.blames("deploy/web", "RuntimeClassConflict", "RuntimeClass/box", "conflict", "node selector").await;
}

#[tokio::test]
async fn a_secret_that_the_account_does_not_list() {
    let strict = json!({"metadata": {"annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}}});
    let spec = json!({"serviceAccountName": "robot", "volumes": [{"name": "key", "secret": {"secretName": "key"}}]});
    let objects = [with(bare("v1", "ServiceAccount", "robot"), strict), with(web(1), pods(json!({"spec": spec})))];
    let scene = Scene::with("", objects).await;
    scene
        .blames("deploy/web", "SecretNotMountable", "ServiceAccount/robot", "does not reference", "list the Secret")
        .await;
}

fn rule(operation: &str, resource: &str) -> Value {
    json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]})
}

/// A cluster with a Deployment, and a policy that denies every such request.
async fn denying(operation: &str, resource: &str) -> Scene {
    let api = "admissionregistration.k8s.io/v1";
    let spec = json!({
        "matchConstraints": {"resourceRules": [rule(operation, resource)]},
        "validations": [{"expression": "false", "message": "the gate is shut"}],
    });
    let policy = with(bare(api, "ValidatingAdmissionPolicy", "gate"), json!({"spec": spec}));
    let spec = json!({"policyName": "gate", "validationActions": ["Deny"]});
    let binding = with(bare(api, "ValidatingAdmissionPolicyBinding", "gate"), json!({"spec": spec}));
    Scene::with("", [policy, binding, web(1)]).await
}

async fn blames_the_policy(scene: &Scene, subject: &str) {
    scene.blames(subject, "PolicyDenied", "ValidatingAdmissionPolicy/gate", "the gate is shut", "exempt").await;
}

#[tokio::test]
async fn a_denied_binding_leaves_an_event() {
    let scene = denying("CREATE", "pods/binding").await;
    scene.tells("FailedScheduling", "the gate is shut").await;
}

#[tokio::test]
async fn a_policy_that_denies_a_deletion() {
    let scene = denying("DELETE", "pods").await;
    scene.is_healthy("deploy/web").await;
    scene.apply(web(0)).await;
    blames_the_policy(&scene, "deploy/web").await;
}
