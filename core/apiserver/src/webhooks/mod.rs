//! Admission and conversion webhooks: which to ask, what to send, and what to make of the reply.
//!
//! Nothing here touches the network. A [`WebhookCall`] says exactly where to connect and whom to trust, and [`Routes`]
//! alone decides whether there is one. No reply is trusted: each is checked as Kubernetes checks it.

mod configuration;
mod conversion;
mod matching;
mod mutating;
mod review;
mod route;
mod validating;
mod verdict;

use std::hash::BuildHasher;

pub(crate) use configuration::Rule;
pub(crate) use conversion::convert_one;
pub use conversion::{Conversion, ConversionWebhook};
pub(crate) use matching::{input_of, resource_named_by, selects_namespace, selects_object};
use muster_model::{Uid, names};
pub(crate) use mutating::{MutatingWebhooks, Reinvocation};
pub(crate) use review::request_for;
pub use route::{ClientConfig, Outgoing, Route, Routes, ServiceRoute, Target, WebhookCall};
pub(crate) use validating::ValidatingWebhooks;

/// The UID of a review. It follows from the write and from what is asked, so that the same question has the same text
/// at every preparation, and another question has another UID.
fn review_uid(seed: u64, webhook: &str, request: &[u8]) -> Uid {
    names::new_uid(&mut fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one((seed, webhook, request))))
}
