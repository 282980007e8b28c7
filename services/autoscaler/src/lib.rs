//! The HorizontalPodAutoscaler controller: sizes anything with a scale subresource to its Pods' usage.
//!
//! Usage comes from `muster-pod-behaviour`, which also answers the metrics API, so `kubectl top` and an autoscaler agree.
//! `targets` finds what can be scaled, `metrics` proposes a size, and `history` and `limits` hold that proposal back.

mod controller;
mod history;
mod limits;
mod metrics;
mod plan;
mod targets;
#[cfg(test)]
mod tests;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Autoscalers::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Autoscalers::default())
}
