//! Kubernetes' Status objects as gRPC errors.

use muster_model::{Reason, Status};
use tonic::{Code, metadata::MetadataValue};

const TRAILER: &str = "muster-status-bin";
const NOT_LEADER: &str = "muster-not-leader";
/// HTTP/2 peers commonly refuse more than 8 KiB of trailers, and percent-encoding can triple a message.
const MAX_TRAILER_TEXT: usize = 1500;
const MAX_TRAILER_STATUS: usize = 2400;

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
