//! The IPAddress of each Service that has a cluster address, and the ServiceCIDRs that those addresses come from.
//!
//! The stored Services say which addresses are in use. An IPAddress only shows that, so one that is deleted comes back.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

use muster_model::{Json, Name, Time};
use serde_json::{Value, json};

use super::{FollowUp, Reactor};
use crate::{
    Cluster, ServiceRange, Settings,
    controllers::SERVICE_CIDR_STATUS,
    object::{Change, Object},
    service_range::{ALLOCATOR, IP_ADDRESSES, MANAGED_BY, SERVICE_CIDRS},
};

const DEFAULT_CIDR: &str = "kubernetes";
const FINALIZER: &str = "networking.k8s.io/service-cidr-finalizer";

pub struct ServiceAddresses {
    default_range: ServiceRange,
    /// Whether the cluster has the controller that guards ServiceCIDRs and reports on them.
    has_controller: bool,
    /// The namespace and name of the Service that has each address.
    holders: BTreeMap<Ipv4Addr, (Name, Name)>,
    unchecked: BTreeSet<Ipv4Addr>,
    are_ranges_unchecked: bool,
}

fn address_of(service: &Object) -> Option<Ipv4Addr> {
    service.value_or_log()?["spec"]["clusterIP"].str().parse().ok()
}

impl ServiceAddresses {
    pub fn new(settings: &Settings) -> Self {
        Self {
            default_range: settings.service_range,
            has_controller: settings.controllers.has(SERVICE_CIDR_STATUS),
            holders: BTreeMap::new(),
            unchecked: BTreeSet::new(),
            are_ranges_unchecked: true,
        }
    }

    fn observe_service(&mut self, change: &Change) {
        let before = change.old.as_deref().and_then(address_of);
        let now = change.new.as_deref().and_then(address_of);
        if before == now {
            return;
        }
        if let Some(released) = before {
            self.holders.remove(&released);
            // It may have been the last address in a range that is being deleted.
            self.are_ranges_unchecked = true;
        }
        if let Some((address, service)) = now.zip(change.new.as_ref()) {
            self.holders.insert(address, (service.meta.namespace.clone(), service.meta.name.clone()));
        }
        self.unchecked.extend(before.into_iter().chain(now));
    }

    fn check_address(&self, address: Ipv4Addr, cluster: &Cluster) -> Option<FollowUp> {
        let parent = self.holders.get(&address).map(
            |(namespace, name)| json!({"resource": "services", "namespace": namespace.as_str(), "name": name.as_str()}),
        );
        let Some(found) = cluster.objects.get(IP_ADDRESSES, "", &address.to_string()) else {
            let labels = json!({"ipaddress.kubernetes.io/ip-family": "IPv4", MANAGED_BY: ALLOCATOR});
            return Some(FollowUp::create(&json!({
                "apiVersion": "networking.k8s.io/v1",
                "kind": "IPAddress",
                "metadata": {"name": address.to_string(), "labels": labels},
                "spec": {"parentRef": parent?},
            })));
        };
        let is_stale = found.meta.labels.get(MANAGED_BY) == Some(ALLOCATOR)
            && Some(&found.value_or_log()?["spec"]["parentRef"]) != parent.as_ref();
        is_stale.then(|| FollowUp::Remove { table: Name::new_static(IP_ADDRESSES), key: found.key.clone() })
    }

    /// Whether some Service would be left with an address that no range covers if this ServiceCIDR went.
    fn is_needed(&self, cidr: &Object, cluster: &Cluster) -> bool {
        let Some(range) = ServiceRange::of_cidr(cidr) else { return false };
        let staying = cluster.objects.in_namespace(SERVICE_CIDRS, "").filter(|other| !other.meta.is_deleting());
        let others: Vec<_> = staying.filter_map(|other| ServiceRange::of_cidr(other)).collect();
        let is_covered = |address: Ipv4Addr| others.iter().any(|other| other.contains(address));
        self.holders.keys().any(|&address| range.contains(address) && !is_covered(address))
    }

    /// The next write that brings a ServiceCIDR's finalizer and condition to what they should be.
    fn check_range(&self, cidr: &Object, cluster: &Cluster, now: Time) -> Option<FollowUp> {
        let meta = &cidr.meta;
        let value = cidr.value_or_log()?;
        let is_guarded = !meta.is_deleting() || (meta.has_finalizer(FINALIZER) && self.is_needed(cidr, cluster));
        if self.has_controller && is_guarded != meta.has_finalizer(FINALIZER) {
            let others =
                value["metadata"]["finalizers"].items().iter().map(Json::str).filter(|name| *name != FINALIZER);
            let finalizers: Vec<_> = others.chain(is_guarded.then_some(FINALIZER)).collect();
            return Some(FollowUp::merge(SERVICE_CIDRS, cidr, "", &json!({"metadata": {"finalizers": finalizers}})));
        }
        // A lone API server reports on its own range and on no other.
        if !self.has_controller && meta.name != DEFAULT_CIDR {
            return None;
        }
        let (state, reason, message) = match meta.is_deleting() {
            false => ("True", "", "Kubernetes Service CIDR is ready"),
            true => (
                "False",
                "Terminating",
                "There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR",
            ),
        };
        let conditions = value["status"]["conditions"].items();
        if conditions.iter().any(|condition| condition["type"] == "Ready" && condition["status"] == state) {
            return None;
        }
        let ready =
            json!({"type": "Ready", "status": state, "reason": reason, "message": message, "lastTransitionTime": now});
        let others = conditions.iter().filter(|condition| condition["type"] != "Ready").cloned();
        Some(FollowUp::status(SERVICE_CIDRS, cidr, &json!({"conditions": Value::from_iter(others.chain([ready]))})))
    }
}

impl Reactor for ServiceAddresses {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        match change.table.as_str() {
            "services" => self.observe_service(change),
            SERVICE_CIDRS => self.are_ranges_unchecked = true,
            IP_ADDRESSES => {
                let object = change.new.as_ref().or(change.old.as_ref());
                self.unchecked.extend(object.and_then(|object| object.meta.name.parse::<Ipv4Addr>().ok()));
            }
            _ => {}
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        while let Some(address) = self.unchecked.pop_first() {
            owed.extend(self.check_address(address, cluster));
        }
        if !std::mem::take(&mut self.are_ranges_unchecked) {
            return owed;
        }
        if cluster.objects.get(SERVICE_CIDRS, "", DEFAULT_CIDR).is_none() {
            owed.push(FollowUp::create(&json!({
                "apiVersion": "networking.k8s.io/v1",
                "kind": "ServiceCIDR",
                "metadata": {"name": DEFAULT_CIDR},
                "spec": {"cidrs": [self.default_range.to_string()]},
            })));
        }
        let cidrs = cluster.objects.in_namespace(SERVICE_CIDRS, "");
        owed.extend(cidrs.filter_map(|cidr| self.check_range(cidr, cluster, now)));
        owed
    }
}
