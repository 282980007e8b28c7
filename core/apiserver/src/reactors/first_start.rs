//! The PriorityClasses and the StorageClass that a cluster starts with.

use muster_model::Time;
use serde_json::json;

use super::{FollowUp, Reactor};
use crate::{
    Cluster, Settings,
    controllers::VOLUMES,
    plugins::{IS_DEFAULT_CLASS, PRIORITY_CLASSES, SYSTEM_PRIORITY_CLASSES},
};

pub struct Classes {
    has_started: bool,
    /// A StorageClass is of use only where something provisions its volumes.
    has_volumes: bool,
}

impl Classes {
    pub fn new(settings: &Settings) -> Self {
        Self { has_started: false, has_volumes: settings.controllers.has(VOLUMES) }
    }
}

impl Reactor for Classes {
    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        if std::mem::replace(&mut self.has_started, true) {
            return Vec::new();
        }
        let mut owed = Vec::new();
        for (name, value, description) in SYSTEM_PRIORITY_CLASSES {
            if cluster.objects.get(PRIORITY_CLASSES, "", name).is_none() {
                owed.push(FollowUp::create(&json!({
                    "apiVersion": "scheduling.k8s.io/v1",
                    "kind": "PriorityClass",
                    "metadata": {"name": name},
                    "value": value,
                    "description": description,
                })));
            }
        }
        // Only a cluster's very first start makes this one, so if it is deleted or changed it stays so.
        if self.has_volumes && cluster.objects.count("namespaces") == 0 {
            owed.push(FollowUp::create(&json!({
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": {"name": "standard", "annotations": {IS_DEFAULT_CLASS[0]: "true"}},
                "provisioner": "muster.sim/volumes",
                "reclaimPolicy": "Delete",
                "volumeBindingMode": "Immediate",
            })));
        }
        owed
    }
}
