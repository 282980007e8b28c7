//! Kubernetes' Status objects as gRPC errors.

use muster_model::{Reason, Status};
use tonic::{Code, metadata::MetadataValue};

use crate::Failure;

const TRAILER: &str = "muster-status-bin";
const NOT_LEADER: &str = "muster-not-leader";
/// HTTP/2 peers commonly refuse more than 8 KiB of trailers, and percent-encoding can triple a message.
const MAX_TRAILER_TEXT: usize = 1500;
const MAX_TRAILER_STATUS: usize = 2400;

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let details = status.details.as_ref().and_then(|details| serde_json::to_string(details).ok());
        Failure {
            code: status.code.into(),
            reason: status.reason.as_str().to_owned(),
            message: status.message,
            details: details.unwrap_or_default(),
            warnings: Vec::new(),
        }
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        Status {
            code: failure.code.try_into().unwrap_or(500),
            reason: Reason::named(&failure.reason),
            message: failure.message,
            details: serde_json::from_str(&failure.details).ok(),
        }
    }
}

/// The gRPC error for a Status. What does not fit in trailers is cut; `Batch` gives it whole.
pub fn to_grpc(mut status: Status) -> tonic::Status {
    if status.message.len() > MAX_TRAILER_TEXT {
        status.message.truncate(status.message.floor_char_boundary(MAX_TRAILER_TEXT));
        status.message.push_str("...");
    }
    let mut json = status.to_json().to_string();
    if json.len() > MAX_TRAILER_STATUS {
        status.details = None;
        json = status.to_json().to_string();
    }
    let mut error = tonic::Status::new(grpc_code(&status), status.message);
    error.metadata_mut().insert_bin(TRAILER, MetadataValue::from_bytes(json.as_bytes()));
    error
}

/// The Status that a gRPC error carries, or the nearest one if the transport raised it.
pub fn from_grpc(error: &tonic::Status) -> Status {
    let carried = error.metadata().get_bin(TRAILER).and_then(|value| value.to_bytes().ok());
    carried.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_else(|| match error.code() {
        Code::Unauthenticated => Status::new(Reason::Unauthorized, error.message()),
        Code::ResourceExhausted => Status::new(Reason::TooManyRequests, error.message()),
        Code::OutOfRange => Status::new(Reason::RequestEntityTooLarge, error.message()),
        Code::DeadlineExceeded => Status::new(Reason::Timeout, error.message()),
        _ => Status::new(Reason::ServiceUnavailable, format!("the store cannot be reached: {}", error.message())),
    })
}

/// The refusal of a store that does not lead, and has not begun the call.
pub fn not_leader(why: &str) -> tonic::Status {
    let mut error = to_grpc(Status::new(Reason::ServiceUnavailable, format!("this store is not the leader: {why}")));
    error.metadata_mut().insert(NOT_LEADER, MetadataValue::from_static("true"));
    error
}

/// Whether a call had no effect, and can be sent to another store.
pub fn is_not_leader(error: &tonic::Status) -> bool {
    error.metadata().contains_key(NOT_LEADER)
}

fn grpc_code(status: &Status) -> Code {
    match status.code {
        400 | 406 | 413 | 415 | 422 => Code::InvalidArgument,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        404 => Code::NotFound,
        405 => Code::Unimplemented,
        409 if status.reason == Reason::AlreadyExists => Code::AlreadyExists,
        409 | 424 => Code::Aborted,
        410 => Code::OutOfRange,
        429 => Code::ResourceExhausted,
        503 => Code::Unavailable,
        504 => Code::DeadlineExceeded,
        _ => Code::Internal,
    }
}
