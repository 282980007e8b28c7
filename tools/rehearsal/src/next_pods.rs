//! The Pods that workloads will make later. What stops those shows in no status until a node is lost or a schedule is due.

use std::collections::BTreeMap;

use muster_catalog::{Runs, WorkloadKind};
use muster_model::{Json, Reason, Status};
use muster_proto::{CreateRequest, Encoding, Write, WriteOptions, write::Request, write_result::Outcome};
use serde_json::{Value, json};

use crate::{Id, RehearsalCluster};

impl RehearsalCluster {
    /// Why admission would refuse a replacement Pod, for each workload that keeps Pods running.
    pub fn next_pod_refusals(&mut self) -> Result<BTreeMap<Id, String>, Status> {
        let running = self.census.tallies.iter().filter(|(_, tally)| tally.replicas.is_some_and(|count| count > 0));
        let pods: Vec<_> = running
            .filter_map(|(uid, tally)| {
                Some((tally.id.clone(), next_pod(&tally.id, &self.census.owners.get(uid)?.spec)))
            })
            .collect();
        let results = self.write(pods.iter().map(|(_, pod)| create(pod, true)).collect())?.results;
        let mut refusals = BTreeMap::new();
        for ((workload, _), result) in pods.into_iter().zip(results) {
            let Some(Outcome::Failed(failure)) = result.outcome else { continue };
            let refusal = Status::from(failure);
            let is_admission = refusal.reason == Reason::Forbidden || refusal.refuser.is_some();
            // A replacement takes the room of the Pod that it replaces, so a quota that is merely full does not stop it.
            if is_admission && !refusal.message.contains("exceeded quota") {
                refusals.insert(workload, refusal.message);
            }
        }
        Ok(refusals)
    }

    /// Starts a Job of each CronJob that the change has made or altered, as `kubectl create job --from` does.
    pub fn run_changed_cron_jobs(&mut self) -> Result<(), Status> {
        let mut jobs = Vec::new();
        for (uid, tally) in self.census.tallies.iter().filter(|(_, tally)| tally.has_new_spec) {
            let kind = WorkloadKind::named(&tally.id.kind).filter(|kind| kind.runs == Runs::OnSchedule);
            let Some((kind, cron_job)) = kind.zip(self.census.owners.get(uid)) else { continue };
            if cron_job.spec["suspend"].is_true() {
                continue;
            }
            let Id { namespace, name, .. } = &tally.id;
            let mut job = cron_job.spec["jobTemplate"].clone();
            job.set("apiVersion", "batch/v1");
            job.set("kind", "Job");
            let owner =
                json!({"apiVersion": "batch/v1", "kind": kind.kind, "name": name, "uid": uid, "controller": true});
            let metadata = job.field("metadata");
            metadata.set("name", format!("{name}-next"));
            metadata.set("namespace", namespace.as_str());
            metadata.set("ownerReferences", json!([owner]));
            jobs.push(create(&job, false));
        }
        self.write(jobs)?;
        self.come_to_rest(&mut |_| {}).map(drop)
    }
}

fn next_pod(workload: &Id, spec: &Value) -> Value {
    let mut pod = spec["template"].clone();
    pod.set("apiVersion", "v1");
    pod.set("kind", "Pod");
    pod.field("metadata").set("name", format!("{}-next", workload.name));
    pod.field("metadata").set("namespace", workload.namespace.as_str());
    for claim in spec["volumeClaimTemplates"].items() {
        let name = &claim["metadata"]["name"];
        pod.field("spec").list("volumes").push(json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    }
    pod
}

fn create(object: &Value, dry_run: bool) -> Write {
    let request = CreateRequest {
        json: object.to_string().into(),
        options: Some(WriteOptions { dry_run, ..WriteOptions::default() }),
        encoding: Encoding::None.into(),
        ..CreateRequest::default()
    };
    Write { request: Some(Request::Create(request)), after_previous: false }
}
