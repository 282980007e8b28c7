//! What the control plane keeps for itself: the default FlowSchemas and PriorityLevelConfigurations, and in `kube-system`
//! the API server's Lease and ConfigMaps and the controllers' ServiceAccounts. One that is deleted comes back.
//!
//! Muster uses none of them. They are there for the charts and operators that read them.

use muster_model::{Json, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{Cluster, Controllers, Settings, object::Change};

const NAMESPACE: &str = "kube-system";
const FLOW_SCHEMAS: &str = "flowschemas.flowcontrol.apiserver.k8s.io";
const PRIORITY_LEVELS: &str = "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io";
const LEASES: &str = "leases.coordination.k8s.io";

/// The kind, name and spec of one object on each line.
const FLOW_CONTROL: &str = include_str!("flow_control.jsonl");

const AUTHENTICATION: &str = "extension-apiserver-authentication";
const TOKEN_TRACKING: &str = "kube-apiserver-legacy-service-account-token-tracking";
const HOST: &str = "muster";
/// Kubernetes names its Lease after a hash of its host's name. This is the one for [`HOST`].
const LEASE: &str = "apiserver-ep34kitpg26uhpurrul3534gzu";

/// The accounts that kube-controller-manager makes for the controllers that it runs by default.
const CONTROLLER_ACCOUNTS: [&str; 34] = [
    "attachdetach-controller",
    "certificate-controller",
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "disruption-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "endpointslicemirroring-controller",
    "ephemeral-volume-controller",
    "expand-controller",
    "generic-garbage-collector",
    "horizontal-pod-autoscaler",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "resource-claim-controller",
    "resourcequota-controller",
    "root-ca-cert-publisher",
    "service-account-controller",
    "service-cidrs-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
    "ttl-controller",
    "validatingadmissionpolicy-status-controller",
    "volumeattributesclass-protection-controller",
];

pub struct ServerObjects {
    client_ca_pem: String,
    has_controllers: bool,
    is_unchecked: bool,
}

impl ServerObjects {
    pub fn new(settings: &Settings) -> Self {
        Self {
            client_ca_pem: settings.signing.client_ca_pem.clone(),
            has_controllers: settings.controllers == Controllers::All,
            is_unchecked: true,
        }
    }

    fn furnish_namespace(&self, cluster: &Cluster, now: Time, owed: &mut Vec<FollowUp>) {
        let Some(namespace) = cluster.objects.get("namespaces", "", NAMESPACE) else { return };
        if namespace.meta.is_deleting() {
            return;
        }
        let authorities = json!({"data": {"client-ca-file": self.client_ca_pem}});
        if let Some(found) = cluster.objects.get("configmaps", NAMESPACE, AUTHENTICATION)
            && !self.client_ca_pem.is_empty()
            && found.value().is_ok_and(|found| !found["data"]["client-ca-file"].str().contains(&self.client_ca_pem))
        {
            owed.push(FollowUp::merge("configmaps", found, "", &authorities));
        }

        let mut ensure = |table: &'static str, name: &str, mut object: Value| {
            if cluster.objects.get(table, NAMESPACE, name).is_none() {
                object.field("metadata").set("namespace", NAMESPACE);
                object.field("metadata").set("name", name);
                owed.push(FollowUp::Put { table, object });
            }
        };
        ensure("configmaps", AUTHENTICATION, authorities);
        let today = Value::from(now);
        ensure("configmaps", TOKEN_TRACKING, json!({"data": {"since": today.str().split('T').next()}}));
        ensure(LEASES, LEASE, lease(&namespace.meta.uid, now));
        if self.has_controllers {
            CONTROLLER_ACCOUNTS.iter().for_each(|name| ensure("serviceaccounts", name, Value::Null));
        }
    }
}

impl Reactor for ServerObjects {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        let meta = &object.meta;
        self.is_unchecked |= match change.table.as_str() {
            "namespaces" => meta.name == NAMESPACE,
            FLOW_SCHEMAS | PRIORITY_LEVELS => change.new.is_none(),
            "configmaps" if meta.name == AUTHENTICATION => change.old.is_some(),
            "configmaps" | "serviceaccounts" | LEASES => change.new.is_none() && meta.namespace == NAMESPACE,
            _ => false,
        };
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        if std::mem::take(&mut self.is_unchecked) {
            owed.extend(FLOW_CONTROL.lines().filter_map(|line| missing_flow_control(line, cluster)));
            self.furnish_namespace(cluster, now, &mut owed);
        }
        owed
    }
}

fn missing_flow_control(line: &str, cluster: &Cluster) -> Option<FollowUp> {
    // The line opens with `{"kind":"KIND","name":"NAME"`, so it need not be parsed unless the object is missing.
    let mut texts = line.split('"').skip(3).step_by(4);
    let table = if texts.next()? == "FlowSchema" { FLOW_SCHEMAS } else { PRIORITY_LEVELS };
    let name = texts.next()?;
    if cluster.objects.get(table, "", name).is_some() {
        return None;
    }
    let object = json!({
        "metadata": {"name": name, "generation": 1, "annotations": {"apf.kubernetes.io/autoupdate-spec": "true"}},
        "spec": serde_json::from_str::<Value>(line).ok()?.unset("spec"),
    });
    Some(FollowUp::Put { table, object })
}

/// Nothing renews it, because an idle cluster makes no writes.
fn lease(cluster_id: &str, now: Time) -> Value {
    json!({
        "metadata": {"labels": {"apiserver.kubernetes.io/identity": "kube-apiserver", "kubernetes.io/hostname": HOST}},
        "spec": {
            "holderIdentity": format!("{LEASE}_{cluster_id}"),
            "leaseDurationSeconds": 3600,
            "renewTime": now.to_micro_string(),
        },
    })
}
