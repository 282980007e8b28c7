//! The calls of `muster.v1.Store`.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use muster_apiserver::reads::Page;
use muster_grpc::{store_server::Store, to_grpc};
use muster_model::{Reason, Status, Time};
use muster_proto::{
    BatchRequest, BatchResponse, Conditions, CreateRequest, DeleteCollectionRequest, DeleteRequest, DiscoverRequest,
    DiscoverResponse, Encoding, FollowRequest, FollowResponse, Form, GetRequest, ListRequest, ListResponse,
    ObjectResponse, PatchRequest, READ_AHEAD, SnapshotPiece, SnapshotRequest, UpdateRequest, WatchRequest,
    WatchResponse, Write, write, write_result::Outcome,
};
use tonic::{Request, Response, Streaming};

use super::{
    dry_run::DryRuns,
    guard::{Trusted, unauthorized},
    incoming::Origin,
    intake::Intake,
    shared::Shared,
    streams::{self, Stream, stopping},
};
use crate::snapshot;

/// A longer page is rendered off the threads that serve calls.
const SHORT_PAGE: usize = 256;

pub struct Service {
    pub shared: Arc<Shared>,
    pub intake: Intake,
    pub dry_runs: DryRuns,
}

type Reply<T> = Result<Response<T>, tonic::Status>;

fn reply<T>(result: Result<T, Status>) -> Reply<T> {
    result.map(Response::new).map_err(to_grpc)
}

impl Service {
    /// Even a Secret's metadata needs the token, because `kubectl apply` keeps a copy of the data there.
    fn allow_read<T>(&self, request: &Request<T>, resource: &str) -> Result<(), tonic::Status> {
        let has_secrets = || {
            resource == "*"
                || self.shared.published.read().registry().named(resource).is_ok_and(|found| found.table == "secrets")
        };
        if request.extensions().get::<Trusted>().is_none() && has_secrets() {
            return Err(to_grpc(unauthorized("reading Secrets")));
        }
        Ok(())
    }

    async fn submit_all(
        &self,
        requests: impl IntoIterator<Item = write::Request>,
    ) -> Result<Vec<Result<ObjectResponse, Status>>, Status> {
        let writes =
            requests.into_iter().map(|request| Write { request: Some(request), after_previous: false }).collect();
        let results = self.intake.submit(BatchRequest { writes, ..BatchRequest::default() }).await?.results;
        let result = |outcome| match outcome {
            Outcome::Done(response) => Ok(response),
            Outcome::Failed(failure) => Err(failure.into()),
        };
        Ok(results.into_iter().filter_map(|written| written.outcome).map(result).collect())
    }

    async fn submit_one(&self, request: write::Request) -> Reply<ObjectResponse> {
        reply(self.submit_all([request]).await.and_then(|mut results| results.pop().unwrap_or_else(|| Err(stopping()))))
    }

    async fn delete_matching(&self, request: DeleteCollectionRequest) -> Result<ListResponse, Status> {
        let each = request.each.unwrap_or_default();
        let resource = self.shared.published.read().registry().named(&each.resource)?.clone();
        resource.allow("deletecollection", "")?;
        let page = self.shared.published.read().list(&ListRequest {
            resource: each.resource.clone(),
            namespace: resource.namespace_for(&each.namespace).to_owned(),
            label_selector: request.label_selector,
            field_selector: request.field_selector,
            ..ListRequest::default()
        })?;
        page.check_readable()?;
        let deletes: Vec<_> = (page.objects.iter())
            .map(|object| {
                let listed = || Conditions { uid: object.meta.uid.to_string(), ..Conditions::default() };
                write::Request::Delete(DeleteRequest {
                    name: object.meta.name.to_string(),
                    conditions: Some(each.conditions.clone().unwrap_or_else(listed)),
                    encoding: Encoding::None.into(),
                    ..each.clone()
                })
            })
            .collect();
        let is_gone = |status: &Status| {
            status.reason == Reason::NotFound || (status.reason == Reason::Conflict && each.conditions.is_none())
        };
        match self.submit_all(deletes).await?.into_iter().filter_map(Result::err).find(|status| !is_gone(status)) {
            Some(refusal) => Err(refusal),
            None => render(page, Form::Object, each.encoding()).await,
        }
    }
}

/// `grpcurl` for the user agent `grpcurl/v1.9.3 grpc-go/1.61.0`.
fn name_client(request: &mut DeleteRequest, metadata: &tonic::metadata::MetadataMap) {
    if request.client.is_empty() {
        let product = metadata.get("user-agent").and_then(|agent| agent.to_str().ok()?.split('/').next());
        request.client = product.filter(|name| !name.is_empty()).unwrap_or("a client").into();
    }
}

async fn render(page: Page, form: Form, encoding: Encoding) -> Result<ListResponse, Status> {
    if page.objects.len() <= SHORT_PAGE {
        return Ok(page.render(form, encoding, Time::wall_clock()));
    }
    tokio::task::spawn_blocking(move || page.render(form, encoding, Time::wall_clock())).await.map_err(Status::internal)
}

#[tonic::async_trait]
impl Store for Service {
    type StreamListStream = Stream<ListResponse>;
    type StreamBatchesStream = Stream<BatchResponse>;
    type WatchStream = Stream<WatchResponse>;
    type FollowStream = Stream<FollowResponse>;
    type SnapshotStream = Stream<SnapshotPiece>;

    async fn get(&self, request: Request<GetRequest>) -> Reply<ObjectResponse> {
        self.allow_read(&request, &request.get_ref().resource)?;
        reply(self.shared.published.read().get(request.get_ref(), Time::wall_clock()))
    }

    async fn list(&self, request: Request<ListRequest>) -> Reply<ListResponse> {
        self.allow_read(&request, &request.get_ref().resource)?;
        let page = self.shared.published.read().list(request.get_ref()).map_err(to_grpc)?;
        page.check_readable().map_err(to_grpc)?;
        reply(render(page, request.get_ref().form(), request.get_ref().encoding()).await)
    }

    async fn stream_list(&self, request: Request<ListRequest>) -> Reply<Self::StreamListStream> {
        self.allow_read(&request, &request.get_ref().resource)?;
        let (form, encoding) = (request.get_ref().form(), request.get_ref().encoding());
        let page = self.shared.published.read().list(request.get_ref()).map_err(to_grpc)?;
        page.check_readable().map_err(to_grpc)?;
        let parts = futures_util::stream::iter(page.parts(encoding));
        reply(Ok(parts.then(move |part| render(part, form, encoding)).map_err(to_grpc).boxed()))
    }

    async fn create(&self, request: Request<CreateRequest>) -> Reply<ObjectResponse> {
        self.submit_one(write::Request::Create(request.into_inner())).await
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<ObjectResponse> {
        self.submit_one(write::Request::Update(request.into_inner())).await
    }

    async fn patch(&self, request: Request<PatchRequest>) -> Reply<ObjectResponse> {
        self.submit_one(write::Request::Patch(request.into_inner())).await
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Reply<ObjectResponse> {
        let (metadata, _, mut request) = request.into_parts();
        name_client(&mut request, &metadata);
        self.submit_one(write::Request::Delete(request)).await
    }

    async fn delete_collection(&self, request: Request<DeleteCollectionRequest>) -> Reply<ListResponse> {
        let (metadata, _, mut request) = request.into_parts();
        name_client(request.each.get_or_insert_default(), &metadata);
        reply(self.delete_matching(request).await)
    }

    async fn batch(&self, request: Request<BatchRequest>) -> Reply<BatchResponse> {
        reply(self.intake.submit(request.into_inner()).await)
    }

    async fn stream_batches(&self, request: Request<Streaming<BatchRequest>>) -> Reply<Self::StreamBatchesStream> {
        reply(self.intake.clone().submit_each(request.into_inner()))
    }

    async fn dry_run(&self, request: Request<Streaming<BatchRequest>>) -> Reply<BatchResponse> {
        reply(self.dry_runs.run(&self.shared, request.into_inner()).await)
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        self.allow_read(&request, &request.get_ref().resource)?;
        reply(streams::watch(self.shared.clone(), request.get_ref()))
    }

    async fn follow(&self, request: Request<FollowRequest>) -> Reply<Self::FollowStream> {
        request.get_ref().sources.iter().try_for_each(|source| self.allow_read(&request, &source.resource))?;
        let is_inside = matches!(request.extensions().get(), Some(Origin::ThisProcess));
        let ahead = self.shared.ahead.as_ref().filter(|_| is_inside && request.metadata().contains_key(READ_AHEAD));
        let request = request.into_inner();
        if ahead.is_some_and(|ahead| !ahead.lock().is_empty()) {
            // Its last stream may have shown these commits, and this one must not start before them.
            let barrier = BatchRequest { follower: request.follower.clone(), ..BatchRequest::default() };
            self.intake.submit(barrier).await.map_err(to_grpc)?;
        }
        reply(streams::follow(self.shared.clone(), request, ahead.is_some()))
    }

    async fn snapshot(&self, _: Request<SnapshotRequest>) -> Reply<Self::SnapshotStream> {
        let (objects, revision) = self.shared.published.read().copy();
        let pieces = snapshot::encode(&objects, revision).map(|data| Ok(SnapshotPiece { data }));
        reply(Ok(futures_util::stream::iter(pieces).boxed()))
    }

    async fn discover(&self, _: Request<DiscoverRequest>) -> Reply<DiscoverResponse> {
        reply(Ok(DiscoverResponse { resources: self.shared.published.read().resources() }))
    }
}
