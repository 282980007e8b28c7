//! The ID by which one request can be followed from its client, through the gateway's log, to the store's.

use std::fmt;

use http::{HeaderMap, HeaderName, HeaderValue};
use muster_model::names::new_uid;
use tonic::metadata::AsciiMetadataValue;

pub const AUDIT_ID: HeaderName = HeaderName::from_static("audit-id");
/// An ID goes into logs and into each call to the store, so a client may not make it as large as it likes.
const MAX_BYTES: usize = 128;

/// It is always printable ASCII, and so fits any header.
#[derive(Clone, Debug)]
pub struct RequestId(AsciiMetadataValue);

impl RequestId {
    /// The client's own `Audit-Id`, as in Kubernetes, or else a new UUID.
    pub fn of(headers: &HeaderMap) -> Self {
        let given = headers.get(AUDIT_ID).and_then(|value| value.to_str().ok());
        let id = match given.filter(|id| (1..=MAX_BYTES).contains(&id.len())) {
            Some(given) => given.parse(),
            None => new_uid(&mut fastrand::Rng::new()).parse(),
        };
        Self(id.expect("text from a header, and a UUID, are printable ASCII"))
    }

    pub fn to_header(&self) -> HeaderValue {
        HeaderValue::from_bytes(self.0.as_bytes()).expect("what gRPC metadata can carry, a header can")
    }

    pub fn to_metadata(&self) -> AsciiMetadataValue {
        self.0.clone()
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_str().unwrap_or_default())
    }
}
