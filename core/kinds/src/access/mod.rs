//! The kinds that configure an API server. Muster stores and checks them, and acts on none.

pub mod admission;
pub mod api_service;
pub mod certificate;
pub mod flow_control;
pub mod rbac;
