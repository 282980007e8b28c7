//! Wires the sources to the planner.

use muster_controller::{Change, Clock, Controller, Kind, Plan, Queue, Source, Unreadable};

use crate::{plan::Planner, view::Reader, volumes::CLAIM};

pub const PODS: usize = 0;
pub const NODES: usize = 1;
pub const NAMESPACES: usize = 2;
pub const BUDGETS: usize = 3;
pub const CLAIMS: usize = 4;
pub const VOLUMES: usize = 5;

#[derive(Default)]
pub struct Scheduler {
    reader: Reader,
    pub planner: Planner,
}

impl Controller for Scheduler {
    /// Pods compete for the same room, so they are planned as one, in the waitlist's order.
    type Key = ();
    const NAME: &'static str = crate::NAME;

    fn sources(&self) -> Vec<Source> {
        vec![
            Source::of(&Kind::POD).with_fields("status.phase!=Succeeded,status.phase!=Failed"),
            Source::of(&Kind::NODE).reading(&["metadata", "spec", "status.allocatable"]),
            Source::of(&Kind::NAMESPACE),
            Source::resource("poddisruptionbudgets.policy"),
            Source::of(&CLAIM),
            Source::resource("persistentvolumes"),
            Source::resource("storageclasses.storage.k8s.io"),
        ]
    }

    fn observe(&mut self, change: &Change, _: Clock, queue: &mut Queue<()>) {
        let Planner { cluster, volumes, waitlist, .. } = &mut self.planner;
        match change.source {
            PODS => {
                let earlier = cluster.pod(&change.uid).map(AsRef::as_ref);
                if let Ok(pod) = self.reader.read(change, earlier) {
                    self.planner.observe_pod(&change.uid, pod);
                }
            }
            NODES => cluster.observe_node(change),
            NAMESPACES => cluster.observe_namespace(change),
            BUDGETS => drop(cluster.budgets.apply(change)),
            CLAIMS => {
                if let Some(claim) = volumes.claims.apply(change).latest() {
                    waitlist.claim_changed(&claim.metadata.namespace, &claim.metadata.name);
                }
            }
            VOLUMES => {
                for volume in volumes.volumes.apply(change).both() {
                    match &volume.spec.claim_ref {
                        free if free.name.is_empty() => waitlist.all_claims_changed(),
                        held => waitlist.claim_changed(&held.namespace, &held.name),
                    }
                }
            }
            _ => {
                volumes.classes.apply(change);
                waitlist.all_claims_changed();
            }
        }
        queue.add(());
    }

    /// All Pods are planned as one, so none waits. An object counts as it last was, and a node checks each Pod for room itself.
    fn depends_on(&self, (): &(), _: &Unreadable) -> bool {
        false
    }

    fn plan(&mut self, (): &(), clock: Clock) -> Plan {
        self.planner.plan(clock)
    }
}
