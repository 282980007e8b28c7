//! Plays the cloud that gives a LoadBalancer its address, where a simulation rule asks for that.

use std::net::{IpAddr, Ipv4Addr};

use muster_controller::{Cache, Change, Clock, Controller, Event, Plan, Queue, Source, Unreadable, Write};
use muster_model::{Json, Meta, Uid};
use muster_pod_behaviour::Rules;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::view::SERVICE;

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
        let meta = &service.metadata;
        let ingress = wanted.map(|ip| [json!({"ip": ip})]);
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

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Services,
    Rules,
}

impl Controller for LoadBalancers {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "service-controller";

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![
            (Input::Services, Source::of(&SERVICE).with_fields("spec.type=LoadBalancer")),
            (Input::Rules, Rules::source()),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Services => {
                self.services.apply(change);
                queue.add(change.uid.clone());
            }
            Input::Rules => {
                if self.rules.observe(change) {
                    queue.extend(self.services.iter().map(|service| service.metadata.uid.clone()));
                }
            }
        }
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.metadata.uid == *uid
    }

    fn plan(&mut self, uid: &Uid, _: Clock) -> Plan {
        let plan = |service: &Balancer| plan(service, self.rules.gives_load_balancer_address(&service.metadata));
        self.services.get(uid).and_then(plan).into()
    }
}
