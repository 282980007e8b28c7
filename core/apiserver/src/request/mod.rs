//! A write as the pipeline sees it: who asks, what it is aimed at, on which terms, and with what body.
//!
//! Everything here reads only the request and the object that it is aimed at.

mod attributes;
mod caller;
mod conditions;
mod decode;
mod faults;
mod ownership;
mod parse;

pub use attributes::{Attributes, DeleteOptions, Subresource, Verb};
pub use caller::{Caller, RequestId};
pub use muster_rbac::User;
pub use ownership::owned_scale_of;
pub use parse::{Body, parse, parse_body};
