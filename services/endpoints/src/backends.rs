//! The Pods behind a Service, and the slices that list them.

use muster_controller::{Cache, Event};
use muster_model::Name;

use crate::{
    slices::{MANAGED_BY, SERVICE_NAME, Shape, Wanted},
    view::{Address, Endpoint, Hint, Hints, Node, Pod, Readiness, Reference, SERVICE, Service},
};

pub const MANAGER: &str = "endpointslice-controller.k8s.io";
const MAX_ENDPOINTS: usize = 100;

pub fn address_of(service: &Service, pod: &Pod) -> Address {
    let meta = &pod.metadata;
    let spec = &pod.spec;
    let given = |name: &Name| Some(name.clone()).filter(|name| !name.is_empty());
    Address {
        ip: pod.status.address.clone(),
        hostname: given(&spec.hostname).filter(|_| spec.subdomain == service.metadata.name),
        node_name: given(&spec.node_name),
        target_ref: Some(Reference {
            kind: Name::new_static("Pod"),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone(),
        }),
    }
}

pub fn is_ready(service: &Service, pod: &Pod) -> bool {
    service.spec.publish_not_ready_addresses || (pod.status.is_ready && !pod.metadata.is_deleting())
}

pub fn wanted_slices<'a>(service: &'a Service, pods: &[&Pod], nodes: &Cache<Node>) -> Wanted<'a> {
    let meta = &service.metadata;
    let message = format!("Error updating Endpoint Slices for Service {}/{}: {{error}}", meta.namespace, meta.name);
    let mut wanted = Wanted {
        owner: (SERVICE, meta),
        labels: service.labels_with(&[(SERVICE_NAME, &meta.name), (MANAGED_BY, MANAGER)]),
        annotations: None,
        capacity: MAX_ENDPOINTS,
        endpoints: Default::default(),
        on_refusal: Some(Event::warning(&SERVICE, meta, "FailedToUpdateEndpointSlices", message)),
    };
    for pod in pods {
        let ports = service.spec.ports.iter().filter_map(|port| pod.resolve(port)).collect();
        wanted.add(Shape { address_type: "IPv4", ports }, endpoint_of(service, pod, nodes));
    }
    if pods.is_empty() {
        // An empty slice tells readers that the Service has been looked at.
        wanted.endpoints.entry(Shape { address_type: "IPv4", ports: Vec::new() }).or_default();
    }
    wanted
}

fn endpoint_of(service: &Service, pod: &Pod, nodes: &Cache<Node>) -> Endpoint {
    let ready = is_ready(service, pod);
    let conditions = Readiness {
        ready: Some(ready),
        serving: Some(pod.status.is_ready),
        terminating: Some(pod.metadata.is_deleting()),
    };
    let endpoint = Endpoint::at(address_of(service, pod), conditions);
    let zone = nodes.named("", &pod.spec.node_name).and_then(Node::zone).map(Name::from);
    let distribution = &service.spec.traffic_distribution;
    let hint = |name: &Option<Name>, is_wanted: bool| {
        Vec::from_iter(name.clone().filter(|_| ready && is_wanted).map(|name| Hint { name }))
    };
    let hints = Hints {
        for_zones: hint(&zone, !distribution.is_empty()),
        for_nodes: hint(&endpoint.node_name, distribution == "PreferSameNode"),
    };
    Endpoint { zone, hints: (hints != Hints::default()).then_some(hints), ..endpoint }
}
