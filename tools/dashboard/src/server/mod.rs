//! The web server.

mod access;
mod connection;
mod page;
mod reply;
mod router;
mod stream;

pub use access::link_token;
pub use connection::accept;
pub use router::Router;
