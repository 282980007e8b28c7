use std::marker::PhantomData;

use muster_controller::{Conditions, Kind, View};
use muster_model::{Labels, Meta, selector::Selector};
use muster_workload::{Owner, Template};
use serde::{Deserialize, Deserializer, Serialize};

/// A kind that the planner can serve.
pub trait Flavour: Send + Sync + 'static {
    const KIND: Kind;
    const CONTROLLER: &'static str;

    fn read_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error>;
}

pub struct AppsReplicaSet;

impl Flavour for AppsReplicaSet {
    const KIND: Kind = Kind::REPLICA_SET;
    const CONTROLLER: &'static str = "replicaset-controller";

    fn read_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error> {
        Selector::deserialize(deserializer)
    }
}

/// Differs only in its selector, which is a plain map.
pub struct ReplicationController;

impl Flavour for ReplicationController {
    const KIND: Kind = Kind::new("v1", "ReplicationController", "replicationcontrollers");
    const CONTROLLER: &'static str = "replication-controller";

    fn read_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error> {
        Labels::deserialize(deserializer).map(|labels| Selector::from(&labels))
    }
}

#[derive(Deserialize)]
#[serde(bound = "F: Flavour")]
pub struct ReplicaSet<F> {
    pub metadata: Meta,
    pub spec: Spec<F>,
    #[serde(default)]
    pub status: Status,
}

#[derive(Deserialize)]
#[serde(bound = "F: Flavour", rename_all = "camelCase")]
pub struct Spec<F> {
    pub replicas: usize,
    #[serde(default)]
    pub min_ready_seconds: i32,
    #[serde(deserialize_with = "F::read_selector")]
    pub selector: Selector,
    pub template: Template,
    #[serde(skip)]
    flavour: PhantomData<F>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub replicas: usize,
    pub fully_labeled_replicas: usize,
    pub ready_replicas: usize,
    pub available_replicas: usize,
    pub observed_generation: i64,
    pub conditions: Conditions,
}

impl<F: Flavour> View for ReplicaSet<F> {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl<F: Flavour> Owner for ReplicaSet<F> {
    const KIND: Kind = F::KIND;

    fn selector(&self) -> &Selector {
        &self.spec.selector
    }
}
