//! The calls that an apply makes.

use futures_util::{StreamExt, TryStreamExt, stream};
use muster_client::Client;
use muster_grpc::from_grpc;
use muster_manifest::{Change, Kind, Prepared};
use muster_model::{Reason, Status};
use muster_proto::{
    BatchRequest, CreateRequest, DiscoverRequest, Effect, Encoding, FieldValidation, GetRequest, MAX_REQUEST_BYTES,
    ObjectResponse, PatchRequest, PatchType, Resource, Write, WriteOptions, WriteResult, write::Request, write_result,
};
use serde_json::Value;

use crate::progress::Progress;

/// kubectl's own names, so that fields have one owner whichever of the two commands wrote them.
const CLIENT_SIDE_MANAGER: &str = "kubectl-client-side-apply";
const SERVER_SIDE_MANAGER: &str = "kubectl";
const READS_AT_ONCE: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

/// A store, over gRPC or in this process.
pub trait Api {
    async fn resources(&self) -> Result<Vec<Resource>, Status>;
    async fn object(&self, request: GetRequest) -> Result<ObjectResponse, Status>;
    async fn results(&self, batch: BatchRequest) -> Result<Vec<WriteResult>, Status>;
}

impl Api for &Client {
    async fn resources(&self) -> Result<Vec<Resource>, Status> {
        Ok(self.store().discover(DiscoverRequest {}).await.map_err(|error| from_grpc(&error))?.into_inner().resources)
    }

    async fn object(&self, request: GetRequest) -> Result<ObjectResponse, Status> {
        Ok(self.store().get(request).await.map_err(|error| from_grpc(&error))?.into_inner())
    }

    async fn results(&self, batch: BatchRequest) -> Result<Vec<WriteResult>, Status> {
        Ok(self.store().batch(batch).await.map_err(|error| from_grpc(&error))?.into_inner().results)
    }
}

pub struct Store<A> {
    api: A,
    pub kinds: Vec<Kind>,
}

/// The writes for one object: one, or two for a Node and its status.
pub struct Step<'a> {
    pub object: &'a Prepared,
    writes: Vec<Write>,
    bytes: usize,
}

pub struct Outcome {
    pub result: Result<Effect, Status>,
    pub warnings: Vec<String>,
}

impl<A: Api> Store<A> {
    pub async fn discover(api: A) -> Result<Self, Status> {
        let resources = api.resources().await?;
        let kinds = resources.into_iter().map(|Resource { group, version, kind, plural, namespaced, .. }| Kind {
            group,
            version,
            kind,
            plural,
            namespaced,
        });
        Ok(Self { api, kinds: kinds.collect() })
    }

    pub async fn get(&self, resource: &str, namespace: &str, name: &str) -> Result<Option<Value>, Status> {
        let resource = resource.into();
        let namespace = namespace.into();
        let name = name.into();
        let request =
            GetRequest { resource, namespace, name, encoding: Encoding::Bytes.into(), ..GetRequest::default() };
        match self.api.object(request).await {
            Ok(response) => serde_json::from_slice(&response.json).map_err(Status::internal),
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
            results.extend(self.api.results(batch).await?);
        }
        Ok(outcomes(steps, results))
    }
}

impl Store<&Client> {
    pub async fn dry_run(&self, steps: &[Step<'_>]) -> Result<Vec<Outcome>, Status> {
        let _progress = Progress::new(&format!("Checking {} objects", steps.len()));
        let response = self.api.store().dry_run(stream::iter(batches(steps))).await;
        Ok(outcomes(steps, response.map_err(|error| from_grpc(&error))?.into_inner().results))
    }
}

impl<'a> Step<'a> {
    pub fn new(object: &'a Prepared, live: Option<&Value>) -> Self {
        let mut step = Self { object, writes: Vec::new(), bytes: 0 };
        match object.change(live) {
            Change::Create(body) => step.add(None, "", &body),
            Change::StrategicPatch(body) => step.add(Some(PatchType::Strategic), "", &body),
            Change::MergePatch(body) => step.add(Some(PatchType::Merge), "", &body),
            Change::ServerSideApply(body) => step.add(Some(PatchType::Apply), "", &body),
        }
        if let Some(body) = live.and_then(|live| object.status_patch(live)) {
            step.add(Some(PatchType::Merge), "status", &body);
        }
        step
    }

    fn add(&mut self, patch_type: Option<PatchType>, subresource: &str, body: &Value) {
        let manifest = &self.object.manifest;
        let force = patch_type == Some(PatchType::Apply);
        let json = body.to_string();
        let encoding = Encoding::None.into();
        self.bytes += json.len();
        let options = Some(WriteOptions {
            field_validation: FieldValidation::Strict.into(),
            field_manager: if force { SERVER_SIDE_MANAGER } else { CLIENT_SIDE_MANAGER }.into(),
            dry_run: false,
        });
        let request = match patch_type {
            None => Request::Create(CreateRequest { json: json.into(), options, encoding, ..CreateRequest::default() }),
            Some(patch_type) => Request::Patch(PatchRequest {
                resource: self.object.kind.resource(),
                namespace: manifest.namespace().into(),
                name: manifest.name().into(),
                subresource: subresource.into(),
                r#type: patch_type.into(),
                json: json.into(),
                force,
                options,
                encoding,
                ..PatchRequest::default()
            }),
        };
        self.writes.push(Write { request: Some(request), after_previous: !self.writes.is_empty() });
    }

    /// The store would refuse the whole call, without saying which object was at fault.
    fn is_too_large_to_send(&self) -> bool {
        self.bytes > MAX_REQUEST_BYTES / 2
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
    let mut results = results.into_iter().filter_map(|result| result.outcome);
    let outcome = |step: &Step| {
        let mut outcome = Outcome { result: Ok(Effect::Unchanged), warnings: Vec::new() };
        if step.is_too_large_to_send() {
            let message = format!("an object of {} bytes is too large for a request", step.bytes);
            return Outcome { result: Err(Status::new(Reason::RequestEntityTooLarge, message)), ..outcome };
        }
        for written in results.by_ref().take(step.writes.len()) {
            let (result, warnings) = match written {
                write_result::Outcome::Done(done) => (Ok(done.effect()), done.warnings),
                write_result::Outcome::Failed(failure) => (Err(failure.into()), Vec::new()),
            };
            outcome.result = outcome.result.and_then(|first| result.map(|second| first.max(second)));
            outcome.warnings.extend(warnings);
        }
        outcome
    };
    steps.iter().map(outcome).collect()
}
