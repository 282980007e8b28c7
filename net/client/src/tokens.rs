//! Asking the store for a ServiceAccount's token.

use std::time::Duration;

use muster_model::{Json, Status};
use muster_proto::{Encoding, ReviewRequest};
use serde_json::{Value, json};

use crate::Client;

impl Client {
    pub async fn request_token(&self, namespace: &str, account: &str, lifetime: Duration) -> Result<String, Status> {
        let review = json!({"kind": "TokenRequest", "spec": {"expirationSeconds": lifetime.as_secs()}});
        let request = ReviewRequest {
            json: review.to_string().into(),
            namespace: namespace.into(),
            name: account.into(),
            encoding: Encoding::Bytes.into(),
            ..ReviewRequest::default()
        };
        let answer = self.store().review(request).await.map_err(|error| muster_grpc::from_grpc(&error))?;
        let answer: Value = serde_json::from_slice(&answer.into_inner().json).map_err(Status::internal)?;
        Ok(answer["status"]["token"].str().to_owned())
    }
}
