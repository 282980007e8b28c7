//! The state that the cluster must reach once faults and users stop. It reads only JSON, and calls no planner.

use std::{collections::BTreeSet, time::Duration};

use muster_model::{Json, Quantity, Time};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    actor::NODES,
    invariants::{Verdict, require, used},
    mirror::{Mirror, Object},
    user::{CRON_SECONDS, CUSTOM_KIND, DEFINITION},
};

pub fn check(cluster: &Mirror, now: Time) -> Verdict {
    require(cluster.of_kind("Node").count() == NODES as usize, || "a Node is missing".into())?;
    let check = |object: &Value| check_object(object, cluster, now).map_err(|why| format!("{} {why}", object.title()));
    cluster.all().try_for_each(check)
}

/// Whether a CronJob rightly ends the stillness within this span.
pub fn is_cron_due(cluster: &Mirror, now: Time, span: Duration) -> bool {
    cluster.of_kind("CronJob").next().is_some() && last_cron_time(now + span) != last_cron_time(now)
}

fn last_cron_time(now: Time) -> Time {
    Time::from_seconds(now.seconds() - now.seconds() % CRON_SECONDS)
}

fn check_object(object: &Value, cluster: &Mirror, now: Time) -> Verdict {
    if object.is_deleting() {
        return require(may_linger(object, cluster), || "is still being deleted".into());
    }
    // As in Kubernetes, an owner whose kind is no longer defined cannot be known to be gone.
    let is_defined = cluster.of_kind(DEFINITION).next().is_some();
    let mut owners = object["metadata"]["ownerReferences"].items().iter();
    let may_exist =
        |owner: &Value| cluster.get(owner["uid"].str()).is_some() || (owner["kind"] == CUSTOM_KIND && !is_defined);
    require(owners.all(may_exist), || "has an owner that is gone".into())?;
    match object["kind"].str() {
        CUSTOM_KIND => require(is_defined, || "has outlived its definition".into()),
        "Node" => require(object.holds("Ready") && !object["spec"]["taints"].is_set(), || "has not recovered".into()),
        "Pod" => pod(object),
        "ReplicaSet" | "ReplicationController" => replica_set(object, cluster),
        "Deployment" => deployment(object, cluster),
        "StatefulSet" => stateful_set(object, cluster),
        "DaemonSet" => daemon_set(object, cluster),
        "Job" => job(object, cluster),
        "CronJob" => cron_job(object, cluster, now),
        "ResourceQuota" => object["spec"]["hard"].entries().try_for_each(|(resource, _)| {
            let (used, reported) = (used(object, resource, cluster, now), &object["status"]["used"][resource]);
            require(used == Quantity::of(reported), || format!("reports {reported} of {resource}, and {used} are used"))
        }),
        "Service" if object["spec"]["selector"].is_set() => {
            let slices = cluster.controlled_by(object, "EndpointSlice");
            let listed: usize = slices.map(|slice| slice["endpoints"].items().len()).sum();
            require(selected(object, "Pod", cluster).count() == listed, || format!("lists {listed} endpoints"))
        }
        "PodDisruptionBudget" => {
            let healthy = selected(object, "Pod", cluster).count();
            require(object["status"]["currentHealthy"] == healthy, || format!("reports {}", object["status"]))
        }
        _ => Ok(()),
    }
}

/// A claim rightly waits for the Pods that use it, which may be strays that stay for ever, and its owner for it.
fn may_linger(object: &Value, cluster: &Mirror) -> bool {
    let claims = || cluster.of_kind("PersistentVolumeClaim").filter(|claim| claim.is_deleting());
    let is_mounted = |volume: &Value| volume["persistentVolumeClaim"]["claimName"] == object.name();
    match object["kind"].str() {
        "PersistentVolumeClaim" => {
            cluster.beside(object, "Pod").any(|pod| pod["spec"]["volumes"].items().iter().any(is_mounted))
        }
        _ => claims().any(|claim| claim.owners().any(|owner| owner == object.uid())),
    }
}

fn pod(pod: &Value) -> Verdict {
    if pod.is_finished_pod() {
        return require(!pod["metadata"]["finalizers"].is_set(), || "is still tracked".into());
    }
    // A stray may have lost its claim.
    let may_wait = pod.mounts_a_claim() && pod.controller().is_none();
    require(pod.holds("Ready") || may_wait, || "is not ready".into())
}

/// The unfinished objects of a kind that have the labels of the owner's selector.
fn selected<'a>(owner: &'a Value, kind: &'a str, cluster: &'a Mirror) -> impl Iterator<Item = &'a Value> {
    cluster.beside(owner, kind).filter(|object| owner.selects(object) && !object.is_finished_pod())
}

/// What it controls, which must be all that it selects and no other controls.
fn members<'a>(owner: &'a Value, kind: &'a str, cluster: &'a Mirror) -> Result<Vec<&'a Value>, String> {
    let is_free = |object: &&Value| object.controller().is_none_or(|controller| controller == owner.uid());
    let members: Vec<_> = cluster.controlled_by(owner, kind).filter(|object| !object.is_finished_pod()).collect();
    let uids = members.iter().map(|member| member.uid());
    require(selected(owner, kind, cluster).filter(is_free).map(Object::uid).eq(uids), || {
        format!("has a {kind} to adopt or release")
    })?;
    Ok(members)
}

fn replica_set(set: &Value, cluster: &Mirror) -> Verdict {
    has_ready(set, &members(set, "Pod", cluster)?, set["spec"]["replicas"].int(), "availableReplicas")
}

fn deployment(deployment: &Value, cluster: &Mirror) -> Verdict {
    let sets = members(deployment, "ReplicaSet", cluster)?;
    let replicas = deployment["spec"]["replicas"].int();
    let pods = sets.iter().flat_map(|set| cluster.controlled_by(set, "Pod")).filter(|pod| !pod.is_finished_pod());
    has_ready(deployment, &pods.collect::<Vec<_>>(), replicas, "availableReplicas")?;
    let is_old = |set: &Value| image(&set["spec"]["template"]) != image(&deployment["spec"]["template"]);
    let has_rolled = sets.iter().all(|set| !is_old(set) || set["spec"]["replicas"] == 0);
    require(
        has_rolled && deployment["status"]["updatedReplicas"].int() == replicas && deployment.holds("Available"),
        || "has not rolled out".into(),
    )
}

fn stateful_set(set: &Value, cluster: &Mirror) -> Verdict {
    let replicas = set["spec"]["replicas"].int();
    let names: BTreeSet<_> = (0..replicas).map(|ordinal| format!("{}-{ordinal}", set.name())).collect();
    // Like Kubernetes', it waits for ever on a stranger that holds one of its names.
    let is_own = |pod: &Value| selected(set, "Pod", cluster).any(|own| own.uid() == pod.uid());
    if cluster
        .beside(set, "Pod")
        .any(|pod| pod.name().starts_with(set.name()) && !is_own(pod) && pod.controller() != Some(set.uid()))
    {
        return Ok(());
    }
    let pods: Vec<_> = cluster.controlled_by(set, "Pod").collect();
    has_ready(set, &pods, replicas, "availableReplicas")?;
    require(pods.iter().all(|pod| names.contains(pod.name())), || "has a Pod outside its ordinals".into())?;
    runs_template(set, &pods)
}

fn daemon_set(set: &Value, cluster: &Mirror) -> Verdict {
    let pods = members(set, "Pod", cluster)?;
    has_ready(set, &pods, NODES.into(), "numberAvailable")?;
    let nodes: BTreeSet<_> = pods.iter().map(|pod| pod["spec"]["nodeName"].str()).collect();
    require(nodes.len() == pods.len(), || "has two Pods on a node".into())?;
    runs_template(set, &pods)
}

fn job(job: &Value, cluster: &Mirror) -> Verdict {
    let status = &job["status"];
    let is_complete = job.holds("Complete") && status["succeeded"].int() >= job["spec"]["completions"].int();
    let has_counted = status["uncountedTerminatedPods"].entries().all(|(_, pods)| !pods.is_set());
    let has_stopped = cluster.controlled_by(job, "Pod").all(Object::is_finished_pod);
    require((is_complete || job.holds("Failed")) && has_counted && has_stopped, || {
        format!("has not finished: {status}")
    })?;
    require(!job["spec"]["ttlSecondsAfterFinished"].is_number(), || "has outlived its time".into())
}

fn cron_job(cron_job: &Value, cluster: &Mirror, now: Time) -> Verdict {
    let status = &cron_job["status"];
    let time = |time: &Value| Time::deserialize(time).ok();
    let due = Some(last_cron_time(now)).filter(|due| Some(*due) > time(&cron_job["metadata"]["creationTimestamp"]));
    let has_run = due.is_none() || time(&status["lastScheduleTime"]) == due;
    require(has_run && !status["active"].is_set(), || format!("reports {status}"))?;
    let kept = |ending| cluster.controlled_by(cron_job, "Job").filter(|job| job.holds(ending)).count() as i64;
    let limit = |name: &str| cron_job["spec"][name].int();
    require(
        kept("Complete") <= limit("successfulJobsHistoryLimit") && kept("Failed") <= limit("failedJobsHistoryLimit"),
        || "keeps too many Jobs".into(),
    )
}

fn has_ready(owner: &Value, pods: &[&Value], wanted: i64, reported: &str) -> Verdict {
    let status = &owner["status"];
    let ready = pods.iter().filter(|pod| pod.holds("Ready")).count();
    require([pods.len(), ready] == [wanted as usize; 2], || {
        format!("has {} Pods, {ready} of them ready, and wants {wanted}", pods.len())
    })?;
    require(status[reported].int() == wanted && status["observedGeneration"] == owner["metadata"]["generation"], || {
        format!("reports {status}")
    })
}

fn image(pod: &Value) -> &Value {
    &pod["spec"]["containers"][0]["image"]
}

fn runs_template(owner: &Value, pods: &[&Value]) -> Verdict {
    require(pods.iter().all(|pod| image(pod) == image(&owner["spec"]["template"])), || "has an outdated Pod".into())
}
