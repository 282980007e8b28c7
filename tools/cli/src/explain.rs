//! `muster tree` and `muster why`, and what they share: finding the object that is meant, and reading the cluster.

mod subject;
pub mod tree;
pub mod why;

use muster_client::Client;
use muster_explain::Snapshot;
use muster_grpc::from_grpc;
use muster_model::{Reason, Status};
use muster_proto::{FollowRequest, FollowResponse, Source};
use tonic::Streaming;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

/// A snapshot, and the stream that keeps it current.
struct Mirror {
    snapshot: Snapshot,
    stream: Streaming<FollowResponse>,
}

impl Mirror {
    /// Returns once the snapshot is whole.
    async fn open(client: &Client, sources: Vec<Source>) -> Result<Self, Status> {
        Self::read(client, sources).await.map_err(|mut status| {
            if matches!(status.reason, Reason::Forbidden) {
                status.message = format!(
                    "why and tree read the whole cluster, so they need the admin's kubeconfig: {}",
                    status.message
                );
            }
            status
        })
    }

    async fn read(client: &Client, sources: Vec<Source>) -> Result<Self, Status> {
        let stream = client.store().follow(FollowRequest { sources, ..FollowRequest::default() }).await;
        let stream = stream.map_err(|error| from_grpc(&error))?.into_inner();
        let mut mirror = Self { snapshot: Snapshot::default(), stream };
        while !mirror.advance().await? {}
        Ok(mirror)
    }

    /// Takes one message, and returns whether the snapshot is whole. Safe to cancel.
    async fn advance(&mut self) -> Result<bool, Status> {
        let message = self.stream.message().await.map_err(|error| from_grpc(&error))?;
        let response = message.ok_or_else(|| from_grpc(&tonic::Status::unavailable("it ended the stream")))?;
        let is_whole = response.revision > 0;
        self.snapshot.apply(response);
        Ok(is_whole)
    }
}
