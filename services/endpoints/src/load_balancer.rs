//! Plays the cloud that gives a LoadBalancer its address, where a simulation rule asks for that.

use std::net::{IpAddr, Ipv4Addr};

use muster_controller::{Cache, Change, Clock, Controller, Event, Plan, Queue, Source, Unreadable, Write};
use muster_model::{Json, Meta, Uid};
use muster_pod_behaviour::Rules;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::view::SERVICE;

const SERVICES: usize = 0;
/// As large as the range of cluster addresses, so that each of those has a counterpart and nothing is allocated.
const EXTERNAL_NETWORK: Ipv4Addr = Ipv4Addr::new(172, 16, 0, 0);
const HOST_MASK: Ipv4Addr = Ipv4Addr::new(0, 15, 255, 255);

#[derive(Deserialize)]
pub struct Balancer {
    metadata: Meta,
    spec: Value,
    #[serde(default)]
    status: Value,
}
muster_controller::view!(Balancer);

/// An address that someone else wrote is left alone.
pub fn plan(service: &Balancer, gets_address: bool) -> Option<Write> {
    let own = IpAddr::V4(EXTERNAL_NETWORK | (service.spec["clusterIP"].str().parse::<Ipv4Addr>().ok()? & HOST_MASK));
    let wanted = gets_address.then(|| service.spec["loadBalancerIP"].str().parse().unwrap_or(own));
    let current = match service.status["loadBalancer"]["ingress"].items() {
        [] => None,
        [only] if only["ip"] == own.to_string() => Some(own),
        _ => return None,
    };
    (wanted != current).then(|| {
        let (meta, ingress) = (&service.metadata, wanted.map(|ip| [json!({"ip": ip})]));
        let (reason, message) = match wanted {
            Some(_) => ("EnsuredLoadBalancer", "Ensured load balancer"),
            None => ("DeletedLoadBalancer", "Deleted load balancer"),
        };
        Write::merge(&SERVICE, meta, &json!({"status": {"loadBalancer": {"ingress": ingress}}}))
            .on("status")
            .if_unchanged(meta)
            .reporting(Event::normal(&SERVICE, meta, reason, message))
    })
}

#[derive(Default)]
pub struct LoadBalancers {
    services: Cache<Balancer>,
    rules: Rules,
}

impl Controller for LoadBalancers {
    type Key = Uid;
    const NAME: &'static str = "service-controller";

    fn sources(&self) -> Vec<Source> {
        vec![Source::of(&SERVICE).with_fields("spec.type=LoadBalancer"), Rules::source()]
    }

    fn observe(&mut self, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        if change.source == SERVICES {
            self.services.apply(change);
            queue.add(change.uid.clone());
        } else if self.rules.observe(change) {
            queue.extend(self.services.iter().map(|service| service.metadata.uid.clone()));
        }
    }

    fn depends_on(&self, uid: &Uid, object: &Unreadable) -> bool {
        object.metadata.uid == *uid
    }

    fn plan(&mut self, uid: &Uid, _: Clock) -> Plan {
        let plan = |service: &Balancer| plan(service, self.rules.gives_load_balancer_address(&service.metadata));
        self.services.get(uid).and_then(plan).into()
    }
}
