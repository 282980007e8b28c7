//! Wires the sources to the planner.

use muster_controller::{Change, Clock, Controller, Kind, Plan, Queue, Source, Unreadable};

use crate::{plan::Planner, view::Reader, volumes::CLAIM};

#[derive(Default)]
pub struct Scheduler {
    reader: Reader,
    pub planner: Planner,
    /// Whether a Pod has ever asked for devices, whose four resources are followed only then.
    follows_devices: bool,
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Pods,
    Nodes,
    Namespaces,
    Budgets,
    Claims,
    Volumes,
    Classes,
    DeviceClaims,
    DeviceTemplates,
    DeviceClasses,
    DeviceSlices,
}

impl Controller for Scheduler {
    /// Pods compete for the same room, so they are planned as one, in the waitlist's order.
    type Key = ();
    type Input = Input;
    const NAME: &'static str = crate::NAME;
    const ACCOUNT: &'static str = "system:kube-scheduler";
    const PLANS_SHARE_ASSUMPTIONS: bool = true;

    fn sources(&self) -> Vec<(Input, Source)> {
        let of_devices = |resource| Source::resource(resource).only_if(self.follows_devices);
        vec![
            (Input::Pods, Source::of(&Kind::POD).with_fields("status.phase!=Succeeded,status.phase!=Failed")),
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.planner.cluster.nodes)),
            (Input::Namespaces, Source::of(&Kind::NAMESPACE)),
            (Input::Budgets, Source::resource("poddisruptionbudgets.policy")),
            (Input::Claims, Source::of(&CLAIM)),
            (Input::Volumes, Source::resource("persistentvolumes")),
            (Input::Classes, Source::resource("storageclasses.storage.k8s.io")),
            (Input::DeviceClaims, of_devices("resourceclaims.resource.k8s.io")),
            (Input::DeviceTemplates, of_devices("resourceclaimtemplates.resource.k8s.io")),
            (Input::DeviceClasses, of_devices("deviceclasses.resource.k8s.io")),
            (Input::DeviceSlices, of_devices("resourceslices.resource.k8s.io")),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<()>) {
        let Planner { cluster, volumes, devices, waitlist, .. } = &mut self.planner;
        match input {
            Input::Pods => {
                let earlier = cluster.pod(&change.uid).map(AsRef::as_ref);
                if let Ok(pod) = self.reader.read(change, earlier) {
                    self.follows_devices |= pod.iter().flat_map(|pod| &pod.claims).any(|it| !it.is_for_a_volume());
                    self.planner.observe_pod(&change.uid, pod);
                }
            }
            Input::Nodes => cluster.observe_node(change),
            Input::Namespaces => cluster.observe_namespace(change),
            Input::Budgets => drop(cluster.budgets.apply(change)),
            Input::Claims => {
                if let Some(claim) = volumes.claims.apply(change).latest() {
                    waitlist.claim_changed(&claim.metadata.namespace, &claim.metadata.name);
                }
            }
            Input::Volumes => {
                for volume in volumes.volumes.apply(change).both() {
                    match &volume.spec.claim_ref {
                        free if free.name.is_empty() => waitlist.all_claims_changed(),
                        held => waitlist.claim_changed(&held.namespace, &held.name),
                    }
                }
            }
            Input::Classes => {
                volumes.classes.apply(change);
                waitlist.all_claims_changed();
            }
            Input::DeviceClaims | Input::DeviceTemplates => {
                let cache = if *input == Input::DeviceClaims { &mut devices.claims } else { &mut devices.templates };
                if let Some(claim) = cache.apply(change).latest() {
                    waitlist.claim_changed(&claim.metadata.namespace, &claim.metadata.name);
                }
            }
            Input::DeviceClasses | Input::DeviceSlices => {
                let cache = if *input == Input::DeviceClasses { &mut devices.classes } else { &mut devices.slices };
                cache.apply(change);
                waitlist.all_claims_changed();
            }
        }
        queue.add(());
    }

    /// All Pods are planned as one, so none waits. An object counts as it last was, and a node checks each Pod for room itself.
    fn depends_on(&self, (): &(), _: &Input, _: &Unreadable) -> bool {
        false
    }

    fn plan(&mut self, (): &(), clock: Clock) -> Plan {
        self.planner.plan(clock)
    }
}
