use super::*;

#[tokio::test]
async fn a_full_quota_is_stuck_at_the_progress_deadline_and_is_named() {
    let report = rehearse(&[quota(3), web("app:1", 3)], &[web("app:2", 3)], "").await;
    assert_eq!(gist(&report), "stuck: web 3 3 601");
    assert_cause(&report, 0, "resourcequota/small");
}

#[tokio::test]
async fn the_counts_and_the_time_follow_the_spec() {
    let partition = json!({"replicas": 4, "updateStrategy": {"rollingUpdate": {"partition": 2}}});
    for (kind, spec, expected) in [
        (
            "Deployment",
            json!({"replicas": 2, "minReadySeconds": 1200, "progressDeadlineSeconds": 1500}),
            "web 2 3 2420",
        ),
        ("Deployment", json!({"replicas": 0}), "web 0 0 0"),
        ("StatefulSet", partition, "web 3 4 20"),
        ("StatefulSet", json!({"replicas": 2, "updateStrategy": {"type": "OnDelete"}}), "web 2 2 0"),
        ("DaemonSet", json!({}), "web 2 3 30"),
        ("ReplicaSet", json!({"replicas": 2}), "web 2 2 0"),
    ] {
        let [from, to] = ["app:1", "app:2"].map(|image| [workload(kind, "web", image, spec.clone())]);
        assert_eq!(gist(&rehearse(&from, &to, "").await), format!("complete: {expected}"), "{kind} {spec}");
    }
}

#[tokio::test]
async fn a_pod_is_not_available_until_it_has_been_ready_for_long_enough() {
    let spec = json!({"replicas": 4, "minReadySeconds": 30, "strategy": {"rollingUpdate": {"maxUnavailable": 1}}});
    let [from, to] = ["app:1", "app:2"].map(|image| [workload("Deployment", "web", image, spec.clone())]);
    assert_eq!(gist(&rehearse(&from, &to, "").await), "complete: web 3 5 80");
}

#[tokio::test]
async fn what_has_no_deadline_is_stuck_at_the_timeout() {
    let paused = with(web("app:2", 3), json!({"spec": {"paused": true}}));
    let report = rehearse(&[web("app:1", 3)], &[paused], "--timeout 2000h").await;
    assert_eq!(gist(&report), "stuck: web 3 3 7200000");
    assert_cause(&report, 0, "paused");

    let [from, to] =
        ["db:1", "db:not-real"].map(|image| [workload("StatefulSet", "db", image, json!({"replicas": 3}))]);
    let report = rehearse(&from, &to, "").await;
    assert_eq!(gist(&report), "stuck: db 2 3 3600");
    assert_cause(&report, 0, "db:not-real");

    let report = rehearse(&[web("app:1", 3)], &[web("app:2", 3)], "--timeout 15s").await;
    assert_eq!(gist(&report), "stuck: web 3 4 15");
    assert_cause(&report, 0, "");
}

#[tokio::test]
async fn workloads_that_are_new_or_left_out_are_listed_in_order() {
    let api = with(
        workload("Deployment", "api", "app:1", json!({"replicas": 2})),
        json!({"metadata": {"namespace": "shop"}}),
    );
    let from = [workload("StatefulSet", "db", "db:1", json!({})), web("app:1", 3)];
    let report = rehearse(&from, &[api, workload("DaemonSet", "logs", "app:1", json!({}))], "").await;
    assert_eq!(gist(&report), "complete: logs 0 3 10, web 3 3 0, api 0 2 10, db 1 1 0");
    assert_eq!(gist(&rehearse(&from, &from, "").await), "complete: web 3 3 0, db 1 1 0");
    assert_eq!(gist(&rehearse(&[], &from, "").await), "complete: web 0 3 10, db 0 1 10");
}

#[tokio::test]
async fn a_first_state_that_never_settles_counts_only_where_the_change_reaches_it() {
    let broken = [web("app:not-real", 2)];
    assert_eq!(gist(&rehearse(&broken, &[web("app:2", 2)], "").await), "complete: web 0 3 20");
    let unchanged = rehearse(&broken, &broken, "").await;
    assert_eq!(unchanged["verdict"], "complete");
    assert!(unchanged["notes"][0].as_str().unwrap().contains("in trouble before the change"), "{unchanged}");
    assert_eq!(rehearse(&broken, &[web("app:not-real", 3)], "").await["verdict"], "stuck");
    assert_eq!(gist(&rehearse(&[quota(1), web("app:1", 2)], &[quota(2)], "").await), "complete: web 1 2 10");

    let report = rehearse(&broken, &[workload("Deployment", "api", "app:1", json!({}))], "").await;
    assert_eq!(gist(&report), "complete: api 0 1 10, web 0 2 0");
    assert_cause(&report, 1, "app:not-real");
}

#[tokio::test]
async fn a_job_must_succeed_and_a_cron_job_need_not_run() {
    let spec = json!({"completions": 4, "parallelism": 2, "ttlSecondsAfterFinished": 0});
    let sums = job("sums", json!({"muster.sim/run-for": "1m"}), spec);
    let cron = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("", json!({}), json!({}))["spec"]}});
    let cron = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "tick"}, "spec": cron});
    assert_eq!(gist(&rehearse(&[cron], &[sums], "").await), "complete: tick 0 4 0, sums 0 4 120");

    let failing = job("sums", json!({"muster.sim/exit-code": "1"}), json!({"backoffLimit": 1}));
    let report = rehearse(&[], &[failing], "").await;
    assert_eq!(gist(&report), "stuck: sums 0 2 10");
    assert_cause(&report, 0, "sums");
}

#[tokio::test]
async fn autoscalers_have_their_say_before_the_change_and_after_it() {
    let metric = json!({"name": "cpu", "target": {"type": "AverageValue", "averageValue": "1"}});
    let spec = json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 10, "metrics": [{"type": "Resource", "resource": metric}],
    });
    let scaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec});
    let loaded = |cpu: &str| {
        let annotations = json!({"muster.sim/load-cpu": cpu});
        with(workload("Deployment", "web", "app:1", json!({})), json!({"metadata": {"annotations": annotations}}))
    };
    let report = rehearse(&[loaded("6"), scaler.clone()], &[loaded("2")], "").await;
    assert!(gist(&report).starts_with("complete: web 2 6 "), "{report}");

    let dumped = with(scaler, json!({"metadata": {"uid": "a"}}));
    let report = rehearse(&[web("app:1", 10), dumped], &[web("app:2", 10)], "").await;
    assert_eq!(gist(&report), "complete: web 8 13 20");
}

#[tokio::test]
async fn pods_that_fail_as_fast_as_they_are_made_end_the_rehearsal() {
    let rejected = json!({"spec": {"template": {"metadata": {"annotations": {"muster.sim/reject": "OutOfcpu"}}}}});
    let report = rehearse(&[web("app:1", 1)], &[with(web("app:2", 1), rejected)], "").await;
    assert_eq!(report["verdict"], "stuck");
    assert_cause(&report, 0, "OutOfcpu");
}

#[tokio::test]
async fn a_thousand_pods_keep_their_bounds() {
    let report = rehearse(&[web("app:1", 1000)], &[web("app:2", 1000)], "--node-pods 500").await;
    assert_eq!(gist(&report), "complete: web 750 1250 20");
}

#[tokio::test]
async fn a_rehearsal_without_an_end_stops_at_its_limits_and_names_them() {
    let endless = [job("endless", json!({}), json!({"completions": 2_000_000_000, "parallelism": 10}))];
    for (flag, told) in [
        ("--max-steps 500", "its limit of 500 steps of work, which --max-steps sets"),
        ("--max-stored-bytes 1Mi", "its limit of 1Mi of stored objects, which --max-stored-bytes sets"),
    ] {
        let ended = run(&[], &endless, &format!("--timeout 1s {flag}")).await;
        assert_eq!((ended.code, ended.stdout.as_str()), (Some(2), ""), "{ended:?}");
        assert!(ended.stderr.contains(told), "{ended:?}");
    }
}
