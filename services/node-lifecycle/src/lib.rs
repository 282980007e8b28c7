//! Node lifecycle: notices silent nodes, evicts Pods from tainted ones, and collects Pods that nothing else will remove.
//!
//! These are three controllers, `health`, `eviction` and `collection`, which share no memory. The first tells the second of
//! a lost node only through the node's conditions and taints.

mod collection;
mod eviction;
mod health;
mod view;

use muster_controller::Driver;

/// Past this many Succeeded and Failed Pods, the oldest are deleted.
const FINISHED_PODS_KEPT: usize = 12_500;

pub fn drivers() -> Vec<Driver> {
    drivers_keeping(FINISHED_PODS_KEPT)
}

/// The same with another bound on finished Pods.
pub fn drivers_keeping(finished_pods: usize) -> Vec<Driver> {
    vec![
        Driver::new(health::Health::default()),
        Driver::new(eviction::Evictions::default()),
        Driver::new(collection::Collector::keeping(finished_pods)),
    ]
}
