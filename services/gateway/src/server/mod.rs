//! From a socket to the router: TLS, HTTP, and the layers that every request passes.

mod connection;
mod layers;
mod metrics;
mod token;

pub use connection::accept;
pub use layers::layered;
