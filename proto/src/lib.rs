//! The messages of the `muster.v1` gRPC API. Every other crate may use them, so this one uses none of Muster's.

mod plain_json;

#[allow(clippy::large_enum_variant, reason = "generated")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/muster.v1.rs"));
}

pub use generated::*;
pub use plain_json::{from_struct, from_value, to_struct, to_value};

/// The compiled protos with their comments, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Where the Lease of a [`Fence`] is.
pub const ELECTION_NAMESPACE: &str = "kube-system";

/// With this header, a `Follow` through a pipe of a store that is not on etcd gets each commit before it is durable.
/// It is for controllers, whose only effect is to write to that store.
pub const READ_AHEAD: &str = "muster-read-ahead";

/// The largest request that the store reads: a 3 MiB body, with room for its `Struct` form.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;

/// Batches stop growing here, which with one more object stays under gRPC's usual 4 MiB.
pub const MESSAGE_BYTES: usize = 1 << 20;

/// The header that carries a request's ID from the gateway to the store.
pub const REQUEST_ID: &str = "muster-request-id";

/// The header in which a gateway names the user that it calls for, as the JSON of a UserInfo. It counts only beside the
/// cluster's token, whose holder may act as anyone.
pub const USER: &str = "muster-user-bin";

/// The most that a call's headers may take. A user in many groups needs more than gRPC's usual 16 KiB.
pub const MAX_HEADER_BYTES: usize = 256 << 10;
