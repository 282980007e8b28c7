//! Services, their endpoints, and the kinds of `networking.k8s.io`.

pub mod addresses;
pub mod endpoints;
pub mod ingress;
pub mod policy;
pub mod service;
mod service_validation;

pub const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];
