//! The client and server stubs of `muster.v1.Store`, and Kubernetes' errors as gRPC statuses.
//!
//! They are apart from the messages in `muster-proto`, so that code which only plans or validates links no gRPC stack.

mod failure;

tonic::include_proto!("muster.v1");

pub use failure::{from_grpc, is_not_leader, not_leader, to_grpc};
