//! What is refused, and what `why` reports only after the change.

use super::*;

#[tokio::test]
async fn every_refusal_is_a_finding_with_its_file_line_and_field() {
    let folder = Folder::new();
    let to = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
dta: {}
---
apiVersion: v1
kind: Servise
metadata: {name: front}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: 'app:1'}]}
";
    std::fs::write(folder.path("from.json"), list(&[web("app:1", 1)])).unwrap();
    std::fs::write(folder.path("to.yaml"), to).unwrap();
    let ended = folder.run("rehearse --from from.json --to to.yaml -o json").await;
    let report: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, found(&report)), (Some(1), "refused: Refused settings, Refused front, Refused web".into()));
    let place = |it: &Value| format!("{}:{} {}", it["file"], it["line"], it["field"]).replace('"', "");
    let places: Vec<_> = report["findings"].as_array().unwrap().iter().map(place).collect();
    assert_eq!(places, ["to.yaml:4 dta", "to.yaml:7 kind", "to.yaml:14 spec.selector"]);
}

#[tokio::test]
async fn a_change_that_mends_a_refused_object_passes() {
    let report = rehearse(&[with(web("app:1", 1), json!({"spec": {"replica": 2}}))], &[web("app:1", 2)], "").await;
    assert_eq!(found(&report), "complete: ");
    assert!(report["notes"][0].as_str().unwrap().contains("was refused before the change"), "{report}");
}

#[tokio::test]
async fn a_service_that_loses_its_endpoints_is_a_finding_and_one_that_had_none_is_a_note() {
    let with_service = |image: &str, app: &str| [web(image, 2), service(app)];
    let lost = rehearse(&with_service("app:1", "web"), &with_service("app:1", "wbe"), "").await;
    assert_eq!(found(&lost), "broken: NoEndpoints front");
    let untouched = rehearse(&with_service("app:1", "wbe"), &with_service("app:2", "wbe"), "").await;
    assert_eq!(found(&untouched), "complete: ");
    assert!(untouched["notes"][0].as_str().unwrap().starts_with("service/front was in trouble"), "{untouched}");
    let still_wrong = rehearse(&with_service("app:1", "wbe"), &with_service("app:1", "wab"), "").await;
    assert_eq!(found(&still_wrong), "broken: NoEndpoints front");
}

#[tokio::test]
async fn pods_that_crash_soon_after_the_rollout_are_a_finding() {
    let annotations = json!({"muster.sim/run-for": "5m", "muster.sim/exit-code": "1"});
    let crashing = with_template(web("app:2", 2), json!({"metadata": {"annotations": annotations}}));
    assert_eq!(found(&rehearse(&[web("app:1", 2)], &[crashing], "").await), "broken: CrashLoop web");
}

#[tokio::test]
async fn a_probe_s_delay_counts() {
    let probe = json!({"tcpSocket": {"port": 80}, "initialDelaySeconds": 900});
    let slow = with_template(
        web("app:2", 2),
        json!({"spec": {"containers": [{"name": "app", "image": "app:2", "readinessProbe": probe}]}}),
    );
    assert_eq!(rehearse(&[web("app:1", 2)], &[slow], "").await["verdict"], "stuck");
}

#[tokio::test]
async fn a_cron_job_whose_next_job_cannot_run_is_a_finding_though_it_is_not_due() {
    let yearly = |pod: Value| {
        let template = job("", json!({}), json!({"template": {"spec": pod}}))["spec"].take();
        let spec = json!({"schedule": "0 0 1 7 *", "jobTemplate": {"spec": template}});
        [json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"}, "spec": spec})]
    };
    let report = rehearse(&yearly(json!({})), &yearly(json!({"serviceAccountName": "absent"})), "").await;
    assert_eq!(found(&report), "broken: MissingServiceAccount report");
    let report = rehearse(&yearly(json!({})), &yearly(json!({"nodeSelector": {"pool": "none"}})), "").await;
    assert_eq!(found(&report), "broken: Unschedulable report");
}

#[tokio::test]
async fn a_rule_that_would_refuse_every_later_pod_is_a_finding_and_a_full_quota_is_not() {
    let from = [web("app:1", 2)];
    let needs_limits = with(quota(5), json!({"spec": {"hard": {"limits.cpu": "4"}}}));
    assert_eq!(found(&rehearse(&from, &[needs_limits], "").await), "broken: NextPodRefused web");
    assert_eq!(found(&rehearse(&from, &[quota(2)], "").await), "complete: ");
}

#[tokio::test]
async fn a_secret_must_be_in_the_context_unless_a_dump_shows_that_it_exists() {
    let needing = |image: &str, secret: &str| {
        let variable = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": secret, "key": "key"}}});
        with_template(
            web(image, 2),
            json!({"spec": {"containers": [{"name": "app", "image": image, "env": [variable]}]}}),
        )
    };
    let to = [needing("app:2", "key")];
    assert_eq!(found(&rehearse(&[web("app:1", 2)], &to, "").await), "stuck: MissingConfiguration web");

    let folder = Folder::new();
    std::fs::write(folder.path("context"), object("Secret", "key", json!({"data": {"key": ""}})).to_string()).unwrap();
    let flags = format!("--with helm --context {}", folder.path("context").display());
    assert_eq!(found(&rehearse(&[web("app:1", 2)], &to, &flags).await), "complete: ");

    let dumped = |object: Value| [with(object, json!({"metadata": {"uid": "a"}}))];
    let dump = dumped(needing("app:1", "key"));
    assert_eq!(found(&rehearse(&dump, &to, "").await), "complete: ");
    assert_eq!(rehearse(&dump, &dumped(needing("app:2", "kye")), "").await["verdict"], "stuck");
}
