//! What a run does to its cluster: the user's steps, and the faults.

use std::time::{Duration, Instant};

use muster_apply::Store;
use muster_client::Client;
use muster_gateway::{FaultRule, Written};
use muster_grpc::from_grpc;
use muster_manifest::{Kind, Manifest, Placement, Report};
use muster_model::{Reason, Status, Time};
use muster_proto::{
    BatchRequest, DeleteRequest, Encoding, PatchRequest, PatchType, Write, write::Request, write_result::Outcome,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    Stop,
    sandbox::{Sandbox, creation_of},
    stop_on,
};
use crate::{
    Config,
    record::{Author, Mark},
    scenario::Phase,
    trouble::{Difference, Symptom, Trouble},
};

/// The annotation with which an object is touched.
pub const TOUCHED: &str = "muster.sim/touched";
/// A run has one FaultRule at a time.
const RULE: &str = "muster-check";
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// An object, as the store names it.
#[derive(Clone, PartialEq, Eq)]
pub struct Applied {
    resource: String,
    namespace: String,
    name: String,
}

impl Applied {
    pub fn new(resource: &str, namespace: &str, name: &str) -> Self {
        Self { resource: resource.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn is_within(&self, namespaces: &[String]) -> bool {
        namespaces.contains(if self.resource == "namespaces" { &self.name } else { &self.namespace })
    }

    fn deletion(&self) -> Request {
        let Self { resource, namespace, name } = self.clone();
        let propagation = muster_proto::Propagation::Background.into();
        let encoding = Encoding::None.into();
        Request::Delete(DeleteRequest { resource, namespace, name, propagation, encoding, ..DeleteRequest::default() })
    }

    fn merge_patch(&self, patch: &Value) -> Request {
        let Self { resource, namespace, name } = self.clone();
        Request::Patch(PatchRequest {
            resource,
            namespace,
            name,
            r#type: PatchType::Merge.into(),
            json: patch.to_string().into(),
            encoding: Encoding::None.into(),
            ..PatchRequest::default()
        })
    }
}

/// What came of applying some manifests.
#[derive(Default)]
pub struct Application {
    objects: Vec<Applied>,
    writes: Vec<Written>,
    pub refusals: Report,
    is_refused_by_webhook: bool,
    /// The kinds that the cluster had.
    kinds: Vec<Kind>,
}

pub async fn apply(client: &Client, manifests: Vec<Manifest>, config: &Config) -> Result<Application, Status> {
    let store = Store::discover(client).await?;
    let mut application = Application { kinds: store.kinds.clone(), ..Application::default() };
    let placement = Placement::Default(&config.namespace);
    let objects = muster_manifest::prepare(manifests, &store.kinds, placement, &mut application.refusals);
    if application.refusals.has_problems() {
        return Ok(application);
    }
    let steps = store.plan(&objects).await?;
    let outcomes = store.write(&steps, drop).await?;
    store.report_refusals(&steps, &outcomes, &mut application.refusals).await?;
    for (object, outcome) in objects.iter().zip(outcomes) {
        let manifest = &object.manifest;
        application.objects.push(Applied::new(&object.kind.resource(), manifest.namespace(), manifest.name()));
        match outcome.result {
            Ok(effect) => {
                let name = manifest.name().into();
                application.writes.push(Written { effect, name, uid: String::new(), revision: outcome.revision });
            }
            Err(status) => application.is_refused_by_webhook |= is_from_webhook(&status),
        }
    }
    Ok(application)
}

/// The operator's webhooks may be starting, or its caches be behind, so such a refusal need not last.
fn is_from_webhook(status: &Status) -> bool {
    status.code >= 500 || status.refuser.as_ref().is_some_and(|refuser| refuser.plugin.ends_with("Webhook"))
}

pub async fn write(client: &Client, request: Request) -> Result<Written, Status> {
    let writes = vec![Write { request: Some(request), ..Write::default() }];
    let response = client.store().batch(BatchRequest { writes, ..BatchRequest::default() }).await;
    match response.map_err(|error| from_grpc(&error))?.into_inner().results.pop().and_then(|result| result.outcome) {
        Some(Outcome::Done(done)) => Ok(Written::of(&done, false)),
        Some(Outcome::Failed(failure)) => Err(failure.into()),
        None => Err(Status::internal("the store gave no result for the write")),
    }
}

impl Sandbox<'_> {
    /// Does what begins a phase.
    pub(super) async fn enter(&mut self, phase: Phase) -> Result<(), Stop> {
        let config = self.config;
        match phase {
            Phase::Start => {
                self.begin(phase, "start");
                Ok(self.start_operator()?)
            }
            Phase::Step(index) => {
                let step = &config.steps[index];
                self.begin(phase, &format!("step {}: {}", index + 1, step.name));
                self.apply(&step.objects).await
            }
            Phase::Deletion => {
                self.begin(phase, "deletion");
                self.delete(&self.applied.clone()).await
            }
        }
    }

    pub(super) fn begin(&self, phase: Phase, title: &str) {
        let mut recording = self.recorder.lock();
        recording.phase = phase;
        recording.mark(Mark::Phase(title.into()));
    }

    pub(super) async fn apply(&mut self, manifests: &[Manifest]) -> Result<(), Stop> {
        let began = Instant::now();
        loop {
            let application = apply(&self.client, manifests.to_vec(), self.config).await?;
            application.writes.iter().for_each(|written| self.recorder.lock().credit(written, Author::Step));
            self.recorder.lock().kinds = application.kinds;
            for object in application.objects {
                if !self.applied.contains(&object) {
                    self.applied.push(object);
                }
            }
            if !application.refusals.has_problems() {
                return Ok(());
            }
            self.retry_or_stop(application.is_refused_by_webhook, began, &application.refusals.to_string()).await?;
        }
    }

    pub(super) async fn delete(&mut self, objects: &[Applied]) -> Result<(), Stop> {
        let began = Instant::now();
        for object in objects {
            while let Err(status) = self.write_as(Author::Step, object.deletion()).await {
                // An earlier deletion may have taken it along.
                if status.reason == Reason::NotFound {
                    break;
                }
                self.retry_or_stop(is_from_webhook(&status), began, &status.message).await?;
            }
        }
        Ok(())
    }

    async fn retry_or_stop(&mut self, may_pass: bool, began: Instant, refusal: &str) -> Result<(), Stop> {
        let has_patience = self.recorder.lock().silence() < self.config.patience;
        if may_pass && has_patience && began.elapsed() < self.config.timeout {
            sleep(RETRY_AFTER).await;
            return self.tend().await;
        }
        let recording = self.recorder.lock();
        let refusal = recording.secrets.hide_in(refusal);
        let actual = match refusal.split_once('\n') {
            Some((first, rest)) => format!("is refused: {first} (and {} more)", rest.lines().count()),
            None => format!("is refused: {refusal}"),
        };
        let refused = Difference::of_object(Symptom::StepRefused, recording.phase.in_words(), "is accepted", actual);
        stop_on(Trouble::of(recording.phase, vec![refused]))
    }

    async fn write_as(&self, author: Author, request: Request) -> Result<(), Status> {
        let written = write(&self.client, request).await?;
        self.recorder.lock().credit(&written, author);
        Ok(())
    }

    /// Annotates the steps' objects, as a person does to wake an operator. It says whether any was there to be touched.
    pub(super) async fn touch(&self) -> bool {
        self.recorder.lock().mark(Mark::Phase("touch".into()));
        let patch = json!({"metadata": {"annotations": {TOUCHED: "true"}}});
        let mut has_touched = false;
        for object in &self.applied {
            has_touched |= self.write_as(Author::Check, object.merge_patch(&patch)).await.is_ok();
        }
        has_touched
    }

    /// Lets the Leases of an operator that has ended run out, so that its successor need not wait for that.
    pub(super) async fn release_leases(&self) -> anyhow::Result<()> {
        self.follower.catch_up().await?;
        let long_ago = Time::wall_clock().plus_seconds(-3600).to_micro_string();
        let patch = json!({"spec": {"holderIdentity": null, "leaseDurationSeconds": 1, "renewTime": long_ago}});
        let leases: Vec<_> = self.recorder.lock().operator_leases().cloned().collect();
        for lease in leases {
            let lease = Applied::new("leases", &lease.namespace, &lease.name);
            // If this is refused, the operator merely starts later.
            self.write_as(Author::Check, lease.merge_patch(&patch)).await.ok();
        }
        Ok(())
    }

    /// Returns when the gateway acts on the rule.
    pub(super) async fn set_rule(&self, rule: &FaultRule) -> anyhow::Result<()> {
        self.write_rule(creation_of(&rule.to_object(RULE))).await
    }

    pub(super) async fn lift_rule(&self) -> anyhow::Result<()> {
        self.write_rule(Applied::new(FaultRule::RESOURCE, "", RULE).deletion()).await
    }

    async fn write_rule(&self, request: Request) -> anyhow::Result<()> {
        self.follower.wait_for(|| self.recorder.lock().rules_read > 0).await?;
        let read_before = self.recorder.lock().rules_read;
        write(&self.client, request).await?;
        // The gateway's stream has nothing but the rules, so its next message is this change.
        self.follower.wait_for(|| self.recorder.lock().rules_read > read_before).await
    }
}
