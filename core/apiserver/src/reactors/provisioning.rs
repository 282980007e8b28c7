//! The objects that every cluster and every namespace has. One that is deleted comes back.

use std::collections::BTreeSet;

use muster_model::{Name, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster, ServiceRange, Settings,
    controllers::{DEFAULT_ACCOUNTS, ROOT_CA_PUBLISHER},
    object::Change,
};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
const ROOT_CA: &str = "kube-root-ca.crt";
/// The ServiceAccounts of the controllers that do this in Kubernetes.
const ACCOUNT_MAKER: &str = "service-account-controller";
const CA_PUBLISHER: &str = "root-ca-cert-publisher";
const SLICES: &str = "endpointslices.discovery.k8s.io";
/// Where the `kubernetes` Service says that the API is. An endpoint may not be on loopback, so this is an address that is
/// kept for documentation and leads nowhere.
const API_ADDRESS: &str = "203.0.113.1";
const API_PORT: u16 = 6443;

pub struct Provisioning {
    /// What to publish in each namespace, if anything.
    ca_pem: Option<String>,
    makes_accounts: bool,
    service_range: ServiceRange,
    is_cluster_unchecked: bool,
    unchecked_namespaces: BTreeSet<Name>,
}

impl Provisioning {
    pub fn new(settings: &Settings) -> Self {
        Self {
            ca_pem: settings.controllers.has(ROOT_CA_PUBLISHER).then(|| settings.ca_pem.clone()),
            makes_accounts: settings.controllers.has(DEFAULT_ACCOUNTS),
            service_range: settings.service_range,
            is_cluster_unchecked: true,
            unchecked_namespaces: BTreeSet::new(),
        }
    }

    fn furnish(&self, namespace: &str, cluster: &Cluster, owed: &mut Vec<FollowUp>) {
        let find = |table, name| cluster.objects.get(table, namespace, name);
        if cluster.objects.get("namespaces", "", namespace).is_none_or(|found| found.meta.is_deleting()) {
            return;
        }
        if self.makes_accounts && find("serviceaccounts", "default").is_none() {
            owed.push(FollowUp::create(&object("ServiceAccount", namespace, "default")).by_controller(ACCOUNT_MAKER));
        }
        if namespace == "default" && find("services", "kubernetes").is_none() {
            owed.push(FollowUp::create(&api_service(self.service_range)));
        }
        if namespace == "default" && find("endpoints", "kubernetes").is_none() {
            owed.push(FollowUp::create(&api_endpoints()));
        }
        if namespace == "default" && find(SLICES, "kubernetes").is_none() {
            owed.push(FollowUp::create(&api_endpoint_slice()));
        }
        let Some(ca_pem) = &self.ca_pem else { return };
        let data = json!({"ca.crt": ca_pem});
        match find("configmaps", ROOT_CA) {
            Some(found) if found.value().is_ok_and(|bundle| bundle["data"]["ca.crt"] == *ca_pem) => {}
            Some(found) => {
                owed.push(FollowUp::merge("configmaps", found, "", &json!({"data": data})).by_controller(CA_PUBLISHER))
            }
            None => {
                let mut bundle = object("ConfigMap", namespace, ROOT_CA);
                bundle["metadata"]["annotations"] =
                    json!({"kubernetes.io/description": "The CA that signed the API's certificate."});
                bundle["data"] = data;
                owed.push(FollowUp::create(&bundle).by_controller(CA_PUBLISHER));
            }
        }
    }
}

impl Reactor for Provisioning {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        match (change.table.as_str(), object.meta.name.as_str()) {
            ("namespaces", _) if change.new.is_none() => self.is_cluster_unchecked = true,
            ("namespaces", name) if change.old.is_none() => drop(self.unchecked_namespaces.insert(name.into())),
            ("serviceaccounts", "default")
            | ("services" | "endpoints" | SLICES, "kubernetes")
            | ("configmaps", ROOT_CA)
                if change.old.is_some() =>
            {
                self.unchecked_namespaces.insert(object.meta.namespace.clone());
            }
            _ => {}
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        if std::mem::take(&mut self.is_cluster_unchecked) {
            let missing =
                SYSTEM_NAMESPACES.into_iter().filter(|name| cluster.objects.get("namespaces", "", name).is_none());
            owed.extend(missing.map(|name| FollowUp::create(&object("Namespace", "", name))));
        }
        while let Some(namespace) = self.unchecked_namespaces.pop_first() {
            self.furnish(&namespace, cluster, &mut owed);
        }
        owed
    }
}

fn object(kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn api_service(range: ServiceRange) -> Value {
    let address = range.first().to_string();
    let mut service = object("Service", "default", "kubernetes");
    service["metadata"]["labels"] = json!({"component": "apiserver", "provider": "kubernetes"});
    service["spec"] = json!({
        "clusterIP": address, "clusterIPs": [address], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
        "ports": [{"name": "https", "port": 443, "targetPort": API_PORT}],
    });
    service
}

fn api_endpoints() -> Value {
    let mut endpoints = object("Endpoints", "default", "kubernetes");
    endpoints["metadata"]["labels"] = json!({"endpointslice.kubernetes.io/skip-mirror": "true"});
    endpoints["subsets"] =
        json!([{"addresses": [{"ip": API_ADDRESS}], "ports": [{"name": "https", "port": API_PORT}]}]);
    endpoints
}

fn api_endpoint_slice() -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"namespace": "default", "name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [API_ADDRESS], "conditions": {"ready": true}}],
        "ports": [{"name": "https", "port": API_PORT}],
    })
}
