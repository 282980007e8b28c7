//! Slices for the Endpoints that a user wrote for a Service without a selector.

use std::net::IpAddr;

use crate::{
    slices::{MANAGED_BY, SERVICE_NAME, Shape, Wanted},
    view::{CHANGE_TIME, ENDPOINTS, Endpoint, Endpoints, Readiness, Service, pairs},
};

pub const MANAGER: &str = "endpointslicemirroring-controller.k8s.io";
const MAX_PER_SUBSET: usize = 1000;
const NOT_INHERITED: [&str; 2] = ["kubectl.kubernetes.io/last-applied-configuration", CHANGE_TIME];

/// `None` if they are not to be mirrored.
pub fn wanted_slices<'a>(service: &Service, source: &'a Endpoints) -> Option<Wanted<'a>> {
    let meta = &source.metadata;
    if service.spec.selector.is_some()
        || meta.labels.get("endpointslice.kubernetes.io/skip-mirror") == Some("true")
        || meta.annotations.get("control-plane.alpha.kubernetes.io/leader").is_some()
    {
        return None;
    }
    let mut wanted = Wanted {
        owner: (ENDPOINTS, meta),
        labels: pairs(&meta.labels).chain([(SERVICE_NAME, meta.name.as_str()), (MANAGED_BY, MANAGER)]).collect(),
        annotations: Some(pairs(&meta.annotations).filter(|(key, _)| !NOT_INHERITED.contains(key)).collect()),
        capacity: MAX_PER_SUBSET,
        endpoints: Default::default(),
        on_refusal: None,
    };
    for subset in &source.subsets {
        let ready = subset.addresses.iter().map(|address| (address, true));
        let all = ready.chain(subset.not_ready_addresses.iter().map(|address| (address, false)));
        for (address, is_ready) in all.take(MAX_PER_SUBSET) {
            let Ok(ip) = address.ip.parse::<IpAddr>() else { continue };
            let shape = Shape { address_type: if ip.is_ipv4() { "IPv4" } else { "IPv6" }, ports: subset.ports.clone() };
            wanted
                .add(shape, Endpoint::at(address.clone(), Readiness { ready: Some(is_ready), ..Readiness::default() }));
        }
    }
    Some(wanted)
}
