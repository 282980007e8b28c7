//! Receives a request's body within the limits, and turns it into JSON.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use muster_manifest::yaml_to_json_with_repeats;
use muster_model::{
    Reason, Status,
    protobuf::{self, DecodeError},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
    time::timeout,
};

use super::{Call, unicode};
use crate::{Limits, MAX_BODY_BYTES, limits::Places};

/// Smaller bodies are neither counted nor queued, so everyday writes go on whatever others send.
const LARGE_BYTES: usize = 64 << 10;
/// A refused body is read and dropped up to here. Many clients look for a reply only once they have sent it all.
const MAX_DISCARDED_BYTES: usize = 16 << 20;
const MAX_REPEATS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Protobuf,
}

impl Format {
    fn of(media_type: &str) -> Result<Self, Status> {
        match media_type {
            "" | "application/json" => Ok(Self::Json),
            "application/yaml" => Ok(Self::Yaml),
            "application/vnd.kubernetes.protobuf" => Ok(Self::Protobuf),
            _ => Err(Status::new(
                Reason::UnsupportedMediaType,
                "the body of the request was in an unknown format - accepted media types include: \
                 application/json, application/yaml, application/vnd.kubernetes.protobuf",
            )),
        }
    }

    /// The JSON, and what is to be said of keys that the YAML repeats.
    fn to_json(self, body: Bytes, failure: &str) -> Result<(Bytes, Vec<String>), Status> {
        let unrecognized = |why| Status::bad_request(format!("{failure}: {why}"));
        let mut repeats = Vec::new();
        let json = match self {
            Self::Json => unicode::repair(body),
            Self::Protobuf => match protobuf::to_json(&body) {
                Err(DecodeError::TooLarge) => return Err(too_large()),
                decoded => decoded.map_err(|why| unrecognized(why.to_string()))?.into(),
            },
            // JSON is YAML too. Passed on as it is, its repeated fields are reported by the store.
            Self::Yaml if serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok() => {
                unicode::check_as_yaml(&body).map_err(|why| unrecognized(format!("yaml: {why}")))?;
                body
            }
            Self::Yaml => {
                let (value, found) =
                    yaml_to_json_with_repeats(&body).map_err(|why| unrecognized(format!("yaml: {why}")))?;
                repeats.extend(found.iter().take(MAX_REPEATS).map(ToString::to_string));
                value.to_string().into()
            }
        };
        if json.len() > MAX_BODY_BYTES { Err(too_large()) } else { Ok((json, repeats)) }
    }
}

/// A body's bytes, with its share of the memory for large ones.
struct Counted {
    bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct BodyReader {
    patience: Duration,
    memory: Places,
    /// Parsing YAML takes many times its size in memory, so large bodies take turns.
    converter: Arc<Semaphore>,
}

impl BodyReader {
    pub fn new(limits: &Limits) -> Self {
        Self {
            patience: limits.patience,
            memory: Places::new(limits.large_body_bytes, "bytes of large requests in flight"),
            converter: Arc::new(Semaphore::new(1)),
        }
    }

    /// The body counts against the limit on memory for as long as the result, or a clone of it, lives.
    pub async fn read(&self, body: Incoming) -> Result<Bytes, Status> {
        timeout(self.patience, self.receive(body)).await.unwrap_or_else(|_| {
            let message = format!("the body of the request did not arrive within {:?}", self.patience);
            Err(Status { code: 408, ..Status::new(Reason::Timeout, message) })
        })
    }

    async fn receive(&self, mut body: Incoming) -> Result<Bytes, Status> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut kept =
            if announced > MAX_BODY_BYTES { Err(too_large()) } else { Ok(Counted { bytes: vec![], share: None }) };
        let mut received = 0;
        while announced.max(received) <= MAX_DISCARDED_BYTES
            && let Some(frame) = body.frame().await
        {
            let frame = frame.map_err(|why| Status::bad_request(format!("the request's body is broken: {why}")))?;
            let data = frame.into_data().unwrap_or_default();
            received += data.len();
            kept = kept.and_then(|counted| self.append(counted, &data));
        }
        kept.map(Bytes::from_owner)
    }

    fn append(&self, mut counted: Counted, data: &[u8]) -> Result<Counted, Status> {
        let size = counted.bytes.len() + data.len();
        if size > MAX_BODY_BYTES {
            return Err(too_large());
        }
        if size > LARGE_BYTES {
            let owed = size - counted.share.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
            let more = self.memory.take_many(owed as u32)?;
            match &mut counted.share {
                Some(share) => share.merge(more),
                none => *none = Some(more),
            }
        }
        counted.bytes.extend_from_slice(data);
        Ok(counted)
    }

    /// The body as JSON, going by its media type. `kind` is what it should hold, for the words of an error.
    pub async fn to_json(&self, call: &Call, body: &Bytes, kind: &str) -> Result<Bytes, Status> {
        let failure = format!("the object provided is unrecognized (must be of type {kind})");
        self.convert(call, body, Format::of(&call.media_type())?, &failure).await
    }

    /// `failure` opens the message if the body is malformed.
    pub async fn convert(&self, call: &Call, body: &Bytes, format: Format, failure: &str) -> Result<Bytes, Status> {
        let (json, repeats) = if format == Format::Json || body.len() <= LARGE_BYTES {
            format.to_json(body.clone(), failure)?
        } else {
            let turn = self.converter.clone().acquire_owned().await.map_err(Status::internal)?;
            let body = body.clone();
            let failure = failure.to_owned();
            spawn_blocking(move || (format.to_json(body, &failure), turn).0).await.map_err(Status::internal)??
        };
        match call.query.text("fieldValidation") {
            "Strict" if !repeats.is_empty() => {
                let message = format!("strict decoding error: yaml: unmarshal errors:\n  {}", repeats.join("\n  "));
                return Err(Status::bad_request(message));
            }
            "Ignore" => {}
            _ => call.warn(repeats),
        }
        Ok(json)
    }
}

fn too_large() -> Status {
    Status::new(Reason::RequestEntityTooLarge, format!("Request entity too large: limit is {MAX_BODY_BYTES}"))
}
