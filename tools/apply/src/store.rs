//! The calls that an apply makes.

use futures_util::{StreamExt, TryStreamExt, stream};
use muster_client::Client;
use muster_grpc::from_grpc;
use muster_manifest::{Kind, Prepared, Report};
use muster_model::{Reason, Status};
use muster_proto::{BatchRequest, DiscoverRequest, Encoding, GetRequest, WriteResult};
use serde_json::{Value, json};

use crate::{Outcome, Step, kinds_of};

const READS_AT_ONCE: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

pub struct Store<'c> {
    client: &'c Client,
    pub kinds: Vec<Kind>,
}

impl<'c> Store<'c> {
    pub async fn discover(client: &'c Client) -> Result<Self, Status> {
        let discovered = client.store().discover(DiscoverRequest {}).await.map_err(|error| from_grpc(&error))?;
        Ok(Self { client, kinds: kinds_of(discovered.into_inner().resources) })
    }

    async fn get(&self, resource: &str, namespace: &str, name: &str) -> Result<Option<Value>, Status> {
        let resource = resource.into();
        let namespace = namespace.into();
        let name = name.into();
        let request =
            GetRequest { resource, namespace, name, encoding: Encoding::Bytes.into(), ..GetRequest::default() };
        match self.client.store().get(request).await.map_err(|error| from_grpc(&error)) {
            Ok(response) => serde_json::from_slice(&response.into_inner().json).map_err(Status::internal),
            Err(status) if matches!(status.reason, Reason::NotFound | Reason::MethodNotAllowed) => Ok(None),
            Err(status) => Err(status),
        }
    }

    /// An object in a version that only the input defines may exist in another.
    async fn live(&self, Prepared { manifest, kind }: &Prepared) -> Result<Option<Value>, Status> {
        let resource =
            if self.kinds.contains(kind) { kind.resource() } else { format!("{}.{}", kind.plural, kind.group) };
        self.get(&resource, manifest.namespace(), manifest.name()).await
    }

    pub async fn plan<'a>(&self, objects: &'a [Prepared]) -> Result<Vec<Step<'a>>, Status> {
        let step = async |object: &'a Prepared| Ok(Step::new(object, self.live(object).await?.as_ref()));
        stream::iter(objects).map(step).buffered(READS_AT_ONCE).try_collect().await
    }

    /// `on_progress` is told how many objects are done. One that has appeared since it was looked for is patched instead.
    pub async fn write(&self, steps: &[Step<'_>], on_progress: impl Fn(usize)) -> Result<Vec<Outcome>, Status> {
        let mut outcomes = self.send(steps, on_progress).await?;
        for (step, outcome) in steps.iter().zip(&mut outcomes).filter(|(_, outcome)| outcome.is_taken()) {
            let live = self.live(step.object).await?.unwrap_or_else(|| json!({}));
            *outcome = self.send(&[Step::new(step.object, Some(&live))], drop).await?.remove(0);
        }
        Ok(outcomes)
    }

    async fn send(&self, steps: &[Step<'_>], on_progress: impl Fn(usize)) -> Result<Vec<Outcome>, Status> {
        let mut results = Vec::new();
        for batch in batches(steps) {
            on_progress(results.len().min(steps.len()));
            let response = self.client.store().batch(batch).await.map_err(|error| from_grpc(&error))?;
            results.extend(response.into_inner().results);
        }
        Ok(outcomes(steps, results))
    }

    pub async fn dry_run(&self, steps: &[Step<'_>]) -> Result<Vec<Outcome>, Status> {
        let response = self.client.store().dry_run(stream::iter(batches(steps))).await;
        Ok(outcomes(steps, response.map_err(|error| from_grpc(&error))?.into_inner().results))
    }

    /// Reports each refusal with its file and line.
    pub async fn report_refusals(
        &self,
        steps: &[Step<'_>],
        outcomes: &[Outcome],
        report: &mut Report,
    ) -> Result<(), Status> {
        for (Step { object, .. }, outcome) in steps.iter().zip(outcomes) {
            let Err(status) = &outcome.result else { continue };
            let name = format!("{}.{}", object.kind.plural, object.kind.group);
            let mut input = steps.iter().map(|step| &step.object.manifest);
            let definition = match input.find(|manifest| manifest.is_definition() && manifest.name() == name) {
                Some(manifest) => manifest.object.clone(),
                None => self.get("customresourcedefinitions", "", &name).await?.unwrap_or_default(),
            };
            object.manifest.refused(status, &definition, report);
        }
        Ok(())
    }
}

fn batches(steps: &[Step]) -> Vec<BatchRequest> {
    let mut batches = vec![BatchRequest::default()];
    let mut bytes = 0;
    for step in steps.iter().filter(|step| !step.is_too_large_to_send()) {
        match batches.last_mut() {
            Some(batch) if bytes < BATCH_BYTES => batch.writes.extend_from_slice(&step.writes),
            _ => {
                batches.push(BatchRequest { writes: step.writes.clone(), ..BatchRequest::default() });
                bytes = 0;
            }
        }
        bytes += step.bytes;
    }
    batches
}

fn outcomes(steps: &[Step], results: Vec<WriteResult>) -> Vec<Outcome> {
    let mut results = results.into_iter();
    steps.iter().map(|step| step.outcome(&mut results)).collect()
}
