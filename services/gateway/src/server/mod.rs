//! From a socket to the pipeline: TLS and HTTP, and the count of what was answered.

mod connection;
pub mod metrics;

pub use connection::accept;
