//! The kinds that configure an API server. This module only defaults and checks them.

pub mod admission;
pub mod admission_policy;
pub mod api_service;
pub mod certificate;
pub mod flow_control;
pub mod rbac;
