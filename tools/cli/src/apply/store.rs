//! The calls that an apply makes.

use futures_util::{StreamExt, TryStreamExt, stream};
use muster_client::Client;
use muster_grpc::from_grpc;
use muster_manifest::{Kind, Prepared};
use muster_model::{Reason, Status};
use muster_proto::{BatchRequest, DiscoverRequest, Encoding, GetRequest, WriteResult};
use serde_json::Value;

use super::{Outcome, Step, kinds_of};
use crate::progress::Progress;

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

    pub async fn get(&self, resource: &str, namespace: &str, name: &str) -> Result<Option<Value>, Status> {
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
    pub async fn live(&self, Prepared { manifest, kind }: &Prepared) -> Result<Option<Value>, Status> {
        let resource =
            if self.kinds.contains(kind) { kind.resource() } else { format!("{}.{}", kind.plural, kind.group) };
        self.get(&resource, manifest.namespace(), manifest.name()).await
    }

    pub async fn plan<'a>(&self, objects: &'a [Prepared]) -> Result<Vec<Step<'a>>, Status> {
        let _progress = Progress::new(&format!("Comparing {} objects", objects.len()));
        let step = async |object: &'a Prepared| Ok(Step::new(object, self.live(object).await?.as_ref()));
        stream::iter(objects).map(step).buffered(READS_AT_ONCE).try_collect().await
    }

    pub async fn write(&self, steps: &[Step<'_>]) -> Result<Vec<Outcome>, Status> {
        let mut results = Vec::new();
        let progress = Progress::new("Applying");
        for batch in batches(steps) {
            progress.show(|| format!("Applying: {} of {} objects", results.len().min(steps.len()), steps.len()));
            let response = self.client.store().batch(batch).await.map_err(|error| from_grpc(&error))?;
            results.extend(response.into_inner().results);
        }
        Ok(outcomes(steps, results))
    }

    pub async fn dry_run(&self, steps: &[Step<'_>]) -> Result<Vec<Outcome>, Status> {
        let _progress = Progress::new(&format!("Checking {} objects", steps.len()));
        let response = self.client.store().dry_run(stream::iter(batches(steps))).await;
        Ok(outcomes(steps, response.map_err(|error| from_grpc(&error))?.into_inner().results))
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
