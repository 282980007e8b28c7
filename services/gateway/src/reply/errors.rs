//! The failures that several routes share.

use muster_model::{Reason, Status};

pub fn no_such_path() -> Status {
    with_empty_details(Reason::NotFound, "the server could not find the requested resource")
}

pub fn wrong_method() -> Status {
    with_empty_details(Reason::MethodNotAllowed, "the server does not allow this method on the requested resource")
}

pub fn timed_out() -> Status {
    with_empty_details(Reason::Timeout, "Timeout: request did not complete within the allotted timeout")
}

fn with_empty_details(reason: Reason, message: &str) -> Status {
    Status { details: Some(Box::default()), ..Status::new(reason, message) }
}

pub fn from_store(error: tonic::Status) -> Status {
    muster_grpc::from_grpc(&error)
}

/// For reads, which clients repeat by themselves when told to. A write may have landed, so it gets no such advice.
pub fn from_store_read(error: tonic::Status) -> Status {
    match from_store(error) {
        status if status.reason == Reason::ServiceUnavailable => status.retry_after(1),
        status => status,
    }
}
