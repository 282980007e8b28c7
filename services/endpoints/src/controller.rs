//! Wires the caches to the planners. They share a controller because they share a stream of Pods.

use muster_controller::{
    Cache, Change, Clock, Controller, Index, Kind, LabelIndex, Plan, Queue, SelectorIndex, Source, Unreadable, Update,
};
use muster_model::{Meta, Name};

use crate::{
    backends, endpoints, mirror,
    slices::{self, MANAGED_BY, SERVICE_NAME},
    view::{ENDPOINTS, Endpoints, Node, Pod, SERVICE, SLICE, Service, Slice},
};

/// A Service's namespace and name, which its Endpoints share.
type Key = (Name, Name);

pub struct Services {
    services: Cache<Service>,
    selectors: SelectorIndex<Service>,
    /// How many Services select Pods. While none does, Pods are not followed.
    selecting: usize,
    endpoints: Cache<Endpoints>,
    slices: Cache<Slice>,
    slices_by_service: Index<Key, Slice>,
    pods: Cache<Pod>,
    pods_by_label: LabelIndex<Pod>,
    pods_by_node: Index<Name, Pod>,
    nodes: Cache<Node>,
}

impl Default for Services {
    fn default() -> Self {
        Self {
            services: Cache::default(),
            selectors: SelectorIndex::new(Service::selector),
            selecting: 0,
            endpoints: Cache::default(),
            slices: Cache::default(),
            slices_by_service: Index::default(),
            pods: Cache::default(),
            pods_by_label: LabelIndex::default(),
            pods_by_node: Index::default(),
            nodes: Cache::default(),
        }
    }
}

fn key_of(meta: &Meta) -> Key {
    (meta.namespace.clone(), meta.name.clone())
}

fn service_of(slice: &Slice) -> Option<Key> {
    Some((slice.metadata.namespace.clone(), slice.metadata.labels.get(SERVICE_NAME)?.into()))
}

impl Services {
    fn queue_services_of(&self, Pod { metadata, .. }: &Pod, queue: &mut Queue<Key>) {
        let services = self.selectors.selecting(&metadata.namespace, &metadata.labels);
        queue.extend(services.map(|service| key_of(&service.metadata)));
    }

    fn note_pod(&mut self, update: &Update<Pod>, queue: &mut Queue<Key>) {
        self.pods_by_label.update(update);
        self.pods_by_node.update(update, |pod| [pod.spec.node_name.clone()]);
        if update.changes(|pod| (&pod.metadata.labels, pod.metadata.is_deleting(), &pod.spec, &pod.status)) {
            update.both().for_each(|pod| self.queue_services_of(pod, queue));
        }
    }

    fn slices_of(&self, key: &Key, manager: &'static str) -> impl Iterator<Item = &Slice> {
        let is_managed = move |meta: &Meta| meta.labels.get(MANAGED_BY) == Some(manager) && !meta.is_deleting();
        self.slices_by_service.get(key).filter(move |slice| is_managed(&slice.metadata))
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Services,
    Endpoints,
    Slices,
    Pods,
    Nodes,
}

impl Controller for Services {
    type Key = Key;
    type Input = Input;
    const NAME: &'static str = "endpoint-slice-controller";
    const ACCOUNT: &'static str = "endpointslice-controller";
    const RETRIES_ON: &'static [&'static str] = &["resourcequotas"];

    fn sources(&self) -> Vec<(Input, Source)> {
        let addressed = "status.podIP!=,status.phase!=Succeeded,status.phase!=Failed";
        vec![
            (Input::Services, Source::of(&SERVICE)),
            (Input::Endpoints, Source::of(&ENDPOINTS)),
            (Input::Slices, Source::of(&SLICE)),
            (Input::Pods, Source::of(&Kind::POD).with_fields(addressed).only_if(self.selecting > 0)),
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes).only_if(self.selecting > 0)),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Key>) {
        match input {
            Input::Services => {
                let update = self.services.apply(change);
                self.selectors.update(&update);
                let Update { old, new } = update.only(|service| service.selector().is_some());
                self.selecting = self.selecting + usize::from(new.is_some()) - usize::from(old.is_some());
                queue.extend(update.latest().map(|service| key_of(&service.metadata)));
            }
            Input::Endpoints => {
                queue.extend(self.endpoints.apply(change).latest().map(|found| key_of(&found.metadata)))
            }
            Input::Slices => {
                let update = self.slices.apply(change);
                self.slices_by_service.update(&update, service_of);
                queue.extend(update.both().filter_map(service_of));
            }
            Input::Pods => {
                let update = self.pods.apply(change);
                self.note_pod(&update, queue);
            }
            Input::Nodes => {
                let update = self.nodes.apply(change);
                if let Some(node) = update.latest().filter(|_| update.changes(Node::zone)) {
                    self.pods_by_node.get(&node.metadata.name).for_each(|pod| self.queue_services_of(pod, queue));
                }
            }
        }
    }

    /// Each change rewrites the whole Endpoints object, so a Service of some dozens of Pods already gathers its changes.
    fn size(&self, key: &Key) -> usize {
        /// Writing one address costs the store and its readers about as much as reading this many Pods.
        const ADDRESS_WEIGHT: usize = 32;
        let slices = self.slices_of(key, backends::MANAGER);
        let pods: usize = slices.map(|slice| slice.endpoints.as_ref().map_or(0, Vec::len)).sum();
        pods + ADDRESS_WEIGHT * pods.min(endpoints::MAX_ADDRESSES)
    }

    fn depends_on(&self, key: &Key, input: &Input, object: &Unreadable) -> bool {
        let meta = &object.metadata;
        let selects = |pod: &Meta| {
            self.selectors.selecting(&pod.namespace, &pod.labels).any(|service| key_of(&service.metadata) == *key)
        };
        match input {
            Input::Services | Input::Endpoints => key_of(meta) == *key,
            Input::Slices => meta.namespace == key.0 && meta.labels.get(SERVICE_NAME) == Some(&key.1),
            Input::Pods => selects(meta),
            Input::Nodes => self.pods_by_node.get(&meta.name).any(|pod| selects(&pod.metadata)),
        }
    }

    fn plan(&mut self, key: &Key, clock: Clock) -> Plan {
        let (namespace, name) = key;
        let service = self.services.named(namespace, name);
        let current = self.endpoints.named(namespace, name);
        let mirrors = self.slices_of(key, mirror::MANAGER);
        let mirroring = match service.zip(current).and_then(|(service, source)| mirror::wanted_slices(service, source))
        {
            Some(wanted) => slices::plan(wanted, mirrors, clock.now),
            None => mirrors.map(slices::delete).collect(),
        };
        let Some((service, selector)) = service.zip(service.and_then(Service::selector)) else { return mirroring };
        let is_ipv4 = |pod: &&Pod| !pod.status.address.contains(':');
        let pods: Vec<_> = self.pods_by_label.select(namespace, selector).filter(is_ipv4).collect();
        let wanted = backends::wanted_slices(service, &pods, &self.nodes);
        slices::plan(wanted, self.slices_of(key, backends::MANAGER), clock.now)
            .and(endpoints::plan(service, &pods, current, clock.now))
            .and(mirroring)
    }
}
