//! The zone and region labels of a PersistentVolume, an older way than node affinity to say where it can be reached.

use muster_model::{Labels, Name};

use crate::view::ZONE;

const REGION: &str = "topology.kubernetes.io/region";

/// Each label, with the one that stands in for it on a node that lacks it.
const LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    (ZONE, ZONE),
    (REGION, REGION),
];

/// What the labels of a Pod's volumes ask of a node.
#[derive(Default)]
pub struct Zones(Vec<Allowed>);

struct Allowed {
    label: &'static str,
    stand_in: &'static str,
    values: Vec<Name>,
}

impl Zones {
    /// A label can name several zones, as in `a__b`. Kubernetes ignores one that names an empty zone.
    pub fn add(&mut self, volume: &Labels) {
        for (label, stand_in) in LABELS {
            let Some(text) = volume.get(label) else { continue };
            let values: Vec<_> = text.split("__").map(Name::from).collect();
            if !values.iter().any(Name::is_empty) {
                self.0.push(Allowed { label, stand_in, values });
            }
        }
    }

    /// A node with none of the labels is taken to be in a cluster of one zone.
    pub fn allow(&self, node: &Labels) -> bool {
        let is_met = |allowed: &Allowed| {
            let value = node.get(allowed.label).or_else(|| node.get(allowed.stand_in));
            value.is_some_and(|value| allowed.values.iter().any(|it| it == value))
        };
        self.0.iter().all(is_met) || LABELS.iter().all(|(label, _)| node.get(label).is_none())
    }
}
