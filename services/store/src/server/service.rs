//! The calls of `muster.v1.Store`.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use muster_apiserver::{Caller, reads::Page};
use muster_grpc::{store_server::Store, to_grpc};
use muster_model::{Reason, Status, Time};
use muster_proto::{
    AuthorizeRequest, AuthorizeResponse, BatchRequest, BatchResponse, Conditions, CreateRequest,
    DeleteCollectionRequest, DeleteRequest, DescribeRequest, DescribeResponse, DiscoverRequest, DiscoverResponse,
    Encoding, FollowRequest, FollowResponse, Form, GetRequest, ListRequest, ListResponse, ObjectResponse, PatchRequest,
    READ_AHEAD, ReviewRequest, SnapshotPiece, SnapshotRequest, UpdateRequest, WatchRequest, WatchResponse, Write,
    write, write_result::Outcome,
};
use muster_rbac::Action;
use tonic::{Request, Response, Streaming};

use super::{
    access::{Access, credential_of},
    dry_run::DryRuns,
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
    pub access: Access,
    pub intake: Intake,
    pub dry_runs: DryRuns,
}

type Reply<T> = Result<Response<T>, tonic::Status>;

fn reply<T>(result: Result<T, Status>) -> Reply<T> {
    result.map(Response::new).map_err(to_grpc)
}

impl Service {
    fn allow_list(&self, request: &Request<ListRequest>) -> Result<(), tonic::Status> {
        let ListRequest { resource, namespace, field_selector, .. } = request.get_ref();
        self.access.allow_read(request, [resource.as_str()], |published, user| {
            published.authorize_collection(user, "list", resource, namespace, field_selector)
        })
    }

    async fn submit_all(
        &self,
        caller: Caller,
        requests: impl IntoIterator<Item = write::Request>,
    ) -> Result<Vec<Result<ObjectResponse, Status>>, Status> {
        let writes =
            requests.into_iter().map(|request| Write { request: Some(request), after_previous: false }).collect();
        let results = self.intake.submit(BatchRequest { writes, ..BatchRequest::default() }, caller).await?.results;
        let result = |outcome| match outcome {
            Outcome::Done(response) => Ok(response),
            Outcome::Failed(failure) => Err(failure.into()),
        };
        Ok(results.into_iter().filter_map(|written| written.outcome).map(result).collect())
    }

    async fn submit_one<T>(&self, request: Request<T>, as_write: fn(T) -> write::Request) -> Reply<ObjectResponse> {
        let (caller, request) = self.access.with_caller(request)?;
        let mut results = self.submit_all(caller, [as_write(request)]).await.map_err(to_grpc)?;
        reply(results.pop().unwrap_or_else(|| Err(stopping())))
    }

    async fn admit_and_answer(&self, caller: Caller, request: ReviewRequest) -> Result<ObjectResponse, Status> {
        let mut question = self.shared.published.read().question(&request, &caller.user)?;
        let admission = self.shared.published.read().admission_of(&question);
        let mut warnings = Vec::new();
        if let Some(write) = admission {
            let asker = Caller { only_asks: true, ..caller.clone() };
            let admitted = self.submit_all(asker, [write]).await?.pop().ok_or_else(stopping)??;
            question.admitted_as(&admitted.json)?;
            warnings = admitted.warnings;
        }
        Ok(ObjectResponse { warnings, ..self.access.answer(question, &caller.user, request.encoding())? })
    }

    async fn delete_matching(&self, caller: Caller, request: DeleteCollectionRequest) -> Result<ListResponse, Status> {
        let each = request.each.unwrap_or_default();
        self.shared.published.read().authorize_delete_collection(&caller.user, &each)?;
        let caller = Caller { is_preauthorized: true, ..caller };
        let resource = self.shared.published.read().registry().named(&each.resource)?.clone();
        resource.allow("deletecollection", "")?;
        let mut page = self.shared.published.read().list(&ListRequest {
            resource: each.resource.clone(),
            namespace: resource.namespace_for(&each.namespace).to_owned(),
            label_selector: request.label_selector,
            field_selector: request.field_selector,
            limit: request.limit,
            r#continue: request.r#continue,
            ..ListRequest::default()
        })?;
        convert(&self.shared, &mut page).await?;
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
            let is_replaced = status.reason == Reason::Conflict && each.conditions.is_none();
            status.refuser.is_none() && (status.reason == Reason::NotFound || is_replaced)
        };
        match self
            .submit_all(caller, deletes)
            .await?
            .into_iter()
            .filter_map(Result::err)
            .find(|status| !is_gone(status))
        {
            Some(refusal) => Err(refusal),
            None => render(page, each.form(), each.encoding()).await,
        }
    }
}

/// `grpcurl` for the user agent `grpcurl/v1.9.3 grpc-go/1.61.0`.
fn client_name(metadata: &tonic::metadata::MetadataMap) -> String {
    let product = metadata.get("user-agent").and_then(|agent| agent.to_str().ok()?.split('/').next());
    product.filter(|name| !name.is_empty()).unwrap_or("a client").into()
}

fn name_client(request: &mut DeleteRequest, client: String) {
    if request.client.is_empty() {
        request.client = client;
    }
}

async fn convert(shared: &Shared, page: &mut Page) -> Result<(), Status> {
    if page.resource.has_conversion_webhook() {
        shared.convert(&page.resource, page.objects.iter_mut().collect()).await?;
        page.filter_converted();
    }
    Ok(())
}

async fn render(page: Page, form: Form, encoding: Encoding) -> Result<ListResponse, Status> {
    if page.objects.len() <= SHORT_PAGE {
        return page.render(form, encoding, Time::wall_clock());
    }
    tokio::task::spawn_blocking(move || page.render(form, encoding, Time::wall_clock()))
        .await
        .map_err(Status::internal)?
}

#[tonic::async_trait]
impl Store for Service {
    type StreamListStream = Stream<ListResponse>;
    type StreamBatchesStream = Stream<BatchResponse>;
    type WatchStream = Stream<WatchResponse>;
    type FollowStream = Stream<FollowResponse>;
    type SnapshotStream = Stream<SnapshotPiece>;

    async fn get(&self, request: Request<GetRequest>) -> Reply<ObjectResponse> {
        let get = request.get_ref();
        self.access
            .allow_read(&request, [get.resource.as_str()], |published, user| published.authorize_get(user, get))?;
        self.shared.wait_for(&get.resource_version).await;
        let mut found = self.shared.published.read().find(request.get_ref()).map_err(to_grpc)?;
        if found.resource.needs_webhook_for(&found.object) {
            self.shared.convert(&found.resource, vec![&mut found.object]).await.map_err(to_grpc)?;
        }
        reply(found.render(request.get_ref(), Time::wall_clock()))
    }

    async fn list(&self, request: Request<ListRequest>) -> Reply<ListResponse> {
        self.allow_list(&request)?;
        self.shared.wait_for(&request.get_ref().resource_version).await;
        let mut page = self.shared.published.read().list(request.get_ref()).map_err(to_grpc)?;
        convert(&self.shared, &mut page).await.map_err(to_grpc)?;
        reply(render(page, request.get_ref().form(), request.get_ref().encoding()).await)
    }

    async fn stream_list(&self, request: Request<ListRequest>) -> Reply<Self::StreamListStream> {
        self.allow_list(&request)?;
        self.shared.wait_for(&request.get_ref().resource_version).await;
        let form = request.get_ref().form();
        let encoding = request.get_ref().encoding();
        let mut page = self.shared.published.read().list(request.get_ref()).map_err(to_grpc)?;
        // The whole page is converted first, so that a failure is an error and not a list that breaks off.
        convert(&self.shared, &mut page).await.map_err(to_grpc)?;
        let parts = futures_util::stream::iter(page.parts(encoding));
        reply(Ok(parts.then(move |part| render(part, form, encoding)).map_err(to_grpc).boxed()))
    }

    async fn create(&self, request: Request<CreateRequest>) -> Reply<ObjectResponse> {
        self.submit_one(request, write::Request::Create).await
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<ObjectResponse> {
        self.submit_one(request, write::Request::Update).await
    }

    async fn patch(&self, request: Request<PatchRequest>) -> Reply<ObjectResponse> {
        self.submit_one(request, write::Request::Patch).await
    }

    async fn delete(&self, mut request: Request<DeleteRequest>) -> Reply<ObjectResponse> {
        let client = client_name(request.metadata());
        name_client(request.get_mut(), client);
        self.submit_one(request, write::Request::Delete).await
    }

    async fn delete_collection(&self, request: Request<DeleteCollectionRequest>) -> Reply<ListResponse> {
        let client = client_name(request.metadata());
        let (caller, mut request) = self.access.with_caller(request)?;
        name_client(request.each.get_or_insert_default(), client);
        reply(self.delete_matching(caller, request).await)
    }

    async fn batch(&self, request: Request<BatchRequest>) -> Reply<BatchResponse> {
        let (caller, batch) = self.access.with_caller(request)?;
        reply(self.intake.submit(batch, caller).await)
    }

    async fn stream_batches(&self, request: Request<Streaming<BatchRequest>>) -> Reply<Self::StreamBatchesStream> {
        let credential = credential_of(&request).map_err(to_grpc)?.clone();
        let access = self.access.clone();
        access.caller(&credential).map_err(to_grpc)?;
        reply(self.intake.clone().submit_each(request.into_inner(), move || access.caller(&credential)))
    }

    async fn dry_run(&self, request: Request<Streaming<BatchRequest>>) -> Reply<BatchResponse> {
        let (caller, batches) = self.access.with_caller(request)?;
        reply(self.dry_runs.run(&self.shared, batches, caller).await)
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let WatchRequest { resource, namespace, field_selector, .. } = request.get_ref();
        self.access.allow_read(&request, [resource.as_str()], |published, user| {
            published.authorize_collection(user, "watch", resource, namespace, field_selector)
        })?;
        if request.get_ref().send_initial_events == Some(true) {
            self.shared.wait_for(&request.get_ref().resource_version).await;
        }
        reply(streams::watch(self.shared.clone(), request.get_ref()))
    }

    async fn follow(&self, request: Request<FollowRequest>) -> Reply<Self::FollowStream> {
        let sources = &request.get_ref().sources;
        self.access.allow_read(
            &request,
            sources.iter().map(|source| source.resource.as_str()),
            |published, user| sources.iter().try_for_each(|source| published.authorize_follow(user, source)),
        )?;
        let is_inside = matches!(request.extensions().get(), Some(Origin::ThisProcess));
        let ahead = self.shared.ahead.as_ref().filter(|_| is_inside && request.metadata().contains_key(READ_AHEAD));
        let request = request.into_inner();
        if ahead.is_some_and(|ahead| !ahead.lock().is_empty()) {
            // Its last stream may have shown these commits, and this one must not start before them.
            self.intake.submit(BatchRequest::default(), Caller::admin()).await.map_err(to_grpc)?;
        }
        reply(streams::follow(self.shared.clone(), request, ahead.is_some()))
    }

    async fn snapshot(&self, request: Request<SnapshotRequest>) -> Reply<Self::SnapshotStream> {
        let everything = Action::on("list", "*", "*");
        self.access.allow_read(&request, ["*"], |published, user| published.policy().authorize(user, &everything))?;
        let (objects, revision) = self.shared.published.read().copy();
        let pieces = snapshot::encode(&objects, revision).map(|data| Ok(SnapshotPiece { data }));
        reply(Ok(futures_util::stream::iter(pieces).boxed()))
    }

    async fn review(&self, request: Request<ReviewRequest>) -> Reply<ObjectResponse> {
        let (caller, review) = self.access.with_caller(request)?;
        reply(self.admit_and_answer(caller, review).await)
    }

    async fn authorize(&self, request: Request<AuthorizeRequest>) -> Reply<AuthorizeResponse> {
        reply(self.access.authorize(&request))
    }

    async fn describe(&self, request: Request<DescribeRequest>) -> Reply<DescribeResponse> {
        let (caller, _) = self.access.with_caller(request)?;
        if !caller.is_privileged() {
            let everything = Action::on("list", "*", "*");
            self.shared.published.read().policy().authorize(&caller.user, &everything).map_err(to_grpc)?;
        }
        let signing = &self.access.tokens.signing;
        reply(Ok(DescribeResponse {
            issuer: signing.issuer().into(),
            public_keys: signing.keys.iter().flat_map(|keys| keys.public_keys()).map(|key| key.to_string()).collect(),
            followers: self.shared.follower_names(),
        }))
    }

    async fn discover(&self, request: Request<DiscoverRequest>) -> Reply<DiscoverResponse> {
        let discovery = Action::on_path("get", "/apis");
        self.access.allow_read(&request, [], |published, user| published.policy().authorize(user, &discovery))?;
        reply(Ok(DiscoverResponse { resources: self.shared.published.read().resources() }))
    }
}
