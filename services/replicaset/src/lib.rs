//! The ReplicaSet controller: keeps a number of Pods in being.
//!
//! The same code serves ReplicationControllers. Pods are created in batches that double, so that Pods which the store
//! refuses are found out while they are few. `ranking` chooses which Pods a scale-down deletes.

mod controller;
mod memory;
mod plan;
mod ranking;
mod status;
mod view;

use muster_controller::{Adviser, Driver};

pub fn drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Replicas::<view::AppsReplicaSet>::default())]
}

/// The service `replication-controller`: the same planner behind another view.
pub fn replication_controller_drivers() -> Vec<Driver> {
    vec![Driver::new(controller::Replicas::<view::ReplicationController>::default())]
}

pub fn adviser() -> Adviser {
    Adviser::new(controller::Replicas::<view::AppsReplicaSet>::default())
}

pub fn replication_controller_adviser() -> Adviser {
    Adviser::new(controller::Replicas::<view::ReplicationController>::default())
}
