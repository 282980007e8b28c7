//! Cluster addresses and node ports. What is in use is read off the stored Services, so there is no record to drift.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
    ops::RangeInclusive,
};

use muster_model::{
    Json, Name, Status,
    field::{Errors, Path},
};
use serde_json::Value;

use super::{Admission, Plugin};
use crate::{
    Attributes, Cluster, ServiceRange,
    object::{Change, Object},
    service_range::{ALLOCATOR, IP_ADDRESSES, MANAGED_BY, SERVICE_CIDRS},
};

const NODE_PORTS: Range = Range { all: 30000..=32767, reserved: 86 };
const TAKEN: &str = "provided port is already allocated";

struct Range {
    all: RangeInclusive<i64>,
    /// This many at the start are given out last, so that a manifest that names one of them finds it free.
    reserved: i64,
}

impl Range {
    /// The search starts at a place that the seed picks, so that what was just released is seldom next.
    fn find(&self, seed: u32, is_free: impl Fn(&i64) -> bool) -> Option<i64> {
        let first = *self.all.start();
        let last = *self.all.end();
        let open = first + self.reserved;
        let start = open + i64::from(seed) % (last - open + 1);
        (start..=last).chain(open..start).chain(first..open).find(is_free)
    }
}

pub struct ServiceAllocation {
    range: Range,
    /// The ranges of ServiceCIDRs, by name. One that is being deleted gives out no more.
    added_ranges: BTreeMap<Name, Range>,
    addresses: BTreeSet<i64>,
    /// The addresses that users have set aside with IPAddresses of their own.
    set_aside: BTreeSet<i64>,
    node_ports: BTreeSet<i64>,
}

impl ServiceAllocation {
    pub fn new(range: ServiceRange) -> Self {
        Self {
            range: range.into(),
            added_ranges: BTreeMap::new(),
            addresses: BTreeSet::new(),
            set_aside: BTreeSet::new(),
            node_ports: BTreeSet::new(),
        }
    }

    fn ranges(&self) -> impl Iterator<Item = &Range> {
        std::iter::once(&self.range).chain(self.added_ranges.values())
    }

    fn is_free(&self, address: &i64) -> bool {
        !self.addresses.contains(address) && !self.set_aside.contains(address)
    }

    fn observe_cidr(&mut self, change: &Change) {
        if let Some(old) = &change.old {
            self.added_ranges.remove(&old.meta.name);
        }
        if let Some(new) = change.new.as_ref().filter(|new| !new.meta.is_deleting()) {
            self.added_ranges.extend(ServiceRange::of_cidr(new).map(|range| (new.meta.name.clone(), range.into())));
        }
    }

    fn observe_ip_address(&mut self, change: &Change) {
        let users_own = |object: &Object| {
            let address = object.meta.name.parse::<Ipv4Addr>().ok()?;
            (object.meta.labels.get(MANAGED_BY) != Some(ALLOCATOR)).then_some(i64::from(address.to_bits()))
        };
        if let Some(released) = change.old.as_deref().and_then(users_own) {
            self.set_aside.remove(&released);
        }
        self.set_aside.extend(change.new.as_deref().and_then(users_own));
    }
}

impl From<ServiceRange> for Range {
    fn from(range: ServiceRange) -> Self {
        Self { all: range.usable(), reserved: range.reserved() }
    }
}

fn address_of(spec: &Value) -> Option<i64> {
    spec["clusterIP"].str().parse::<Ipv4Addr>().ok().map(|address| address.to_bits().into())
}

fn node_ports_of(spec: &Value) -> impl Iterator<Item = i64> {
    let numbers = spec["ports"].items().iter().map(|port| &port["nodePort"]);
    numbers.chain([&spec["healthCheckNodePort"]]).filter_map(Value::as_i64)
}

/// One write's part in the allocation. A value that is malformed or may not change is left for validation to refuse.
struct Claim<'a> {
    used: &'a ServiceAllocation,
    attributes: &'a Attributes,
    name: String,
    seed: u32,
    /// The spec before this write, or `null`.
    old: &'a Value,
}

impl Claim<'_> {
    fn invalid(&self, at: Path, value: &Value, why: &str) -> Status {
        let mut errors = Errors::default();
        errors.invalid(at, value, why);
        Status::invalid(self.attributes.resource.kind(), &self.name, &errors)
    }

    fn address(&self, spec: &mut Value) -> Result<(), Status> {
        if spec["type"] == "ExternalName" || self.old["clusterIP"].is_set() {
            return Ok(());
        }
        let at = Path::new("spec.clusterIPs");
        let asked = &spec["clusterIPs"];
        if asked.is_null() {
            let free = self.used.ranges().find_map(|range| range.find(self.seed, |address| self.used.is_free(address)));
            let free = free.and_then(|free| u32::try_from(free).ok()).map(Ipv4Addr::from_bits);
            let free = free.ok_or_else(|| Status::internal("failed to allocate a serviceIP: range is full"))?;
            spec.set("clusterIP", free.to_string());
            spec.set("clusterIPs", [free.to_string()]);
            return Ok(());
        }
        let is_ipv6 = |address: &Value| matches!(address.str().parse(), Ok(IpAddr::V6(_)));
        if let Some(position) = asked.items().iter().position(is_ipv6) {
            return Err(self.invalid(at.index(position), asked, "IPv6 is not configured on this cluster"));
        }
        let why = match address_of(spec) {
            Some(address) if !self.used.ranges().any(|range| range.all.contains(&address)) => {
                "the provided network does not match the current range"
            }
            Some(address) if !self.used.is_free(&address) => "provided IP is already allocated",
            _ => return Ok(()),
        };
        Err(self.invalid(at, asked, &format!("failed to allocate IP {}: {why}", spec["clusterIP"].str())))
    }

    /// Why this Service cannot have a node port that it names.
    fn refusal(&self, number: i64) -> Option<String> {
        // Kubernetes checks the range only as it really allocates.
        if !NODE_PORTS.all.contains(&number) && !self.attributes.dry_run {
            let (first, last) = NODE_PORTS.all.into_inner();
            return Some(format!(
                "provided port is not in the valid range. The range of valid ports is {first}-{last}"
            ));
        }
        let is_anothers = self.used.node_ports.contains(&number) && !node_ports_of(self.old).any(|own| own == number);
        is_anothers.then(|| TAKEN.to_owned())
    }

    fn free_port(&self, own: &mut BTreeSet<i64>) -> Result<i64, Status> {
        let free = NODE_PORTS.find(self.seed, |number| !self.used.node_ports.contains(number) && !own.contains(number));
        let free = free.ok_or_else(|| Status::internal("failed to allocate a nodePort: range is full"))?;
        own.insert(free);
        Ok(free)
    }

    fn node_ports(&self, spec: &mut Value) -> Result<(), Status> {
        let is_balancer = spec["type"] == "LoadBalancer";
        if !is_balancer && spec["type"] != "NodePort" {
            return Ok(());
        }
        // In a new Service a node port stands for one port number, in all the protocols that it has.
        let is_new = self.old.is_null();
        let mut by_port = BTreeMap::new();
        let mut port_of = BTreeMap::new();
        for (position, port) in spec["ports"].items().iter().enumerate() {
            let Some(number) = port["nodePort"].as_i64() else { continue };
            by_port.entry(port["port"].int()).or_insert(number);
            let is_doubled = *port_of.entry(number).or_insert(&port["port"]) != &port["port"] && is_new;
            if let Some(why) = self.refusal(number).or(is_doubled.then(|| TAKEN.to_owned())) {
                return Err(self.invalid(
                    Path::new("spec.ports").index(position).child("nodePort"),
                    &port["nodePort"],
                    &why,
                ));
            }
        }

        let mut own = node_ports_of(spec).collect();
        if spec["allocateLoadBalancerNodePorts"] != false && spec["ports"].is_set() {
            for port in spec.list("ports").iter_mut().filter(|port| port["nodePort"].is_null()) {
                let shared = by_port.get(&port["port"].int()).filter(|_| is_new);
                let number = shared.map_or_else(|| self.free_port(&mut own), |number| Ok(*number))?;
                by_port.insert(port["port"].int(), number);
                port.set("nodePort", number);
            }
        }
        if is_balancer && spec["externalTrafficPolicy"] == "Local" {
            self.health_check_port(spec, &mut own)?;
        }
        Ok(())
    }

    fn health_check_port(&self, spec: &mut Value, own: &mut BTreeSet<i64>) -> Result<(), Status> {
        let Some(number) = spec["healthCheckNodePort"].as_i64() else {
            spec.set("healthCheckNodePort", self.free_port(own)?);
            return Ok(());
        };
        let is_doubled = spec["ports"].items().iter().any(|port| port["nodePort"] == number);
        match self.refusal(number).or(is_doubled.then(|| TAKEN.to_owned())) {
            Some(why) => {
                Err(Status::internal(format!("failed to allocate requested HealthCheck NodePort {number}: {why}")))
            }
            None => Ok(()),
        }
    }
}

impl Plugin for ServiceAllocation {
    fn name(&self) -> &'static str {
        "ServiceAllocation"
    }

    fn handles(&self, request: &Admission) -> bool {
        request.writes("services")
    }

    fn allocate(&self, request: &Admission, service: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let metadata = &service["metadata"];
        let claim = Claim {
            used: self,
            attributes: request,
            name: metadata["name"].str().to_owned(),
            // A UID opens with eight random hexadecimal digits.
            seed: metadata["uid"].str().get(..8).and_then(|digits| u32::from_str_radix(digits, 16).ok()).unwrap_or(0),
            old: old.map_or(&Value::Null, |old| &old["spec"]),
        };
        claim.address(service.field("spec"))?;
        claim.node_ports(service.field("spec"))
    }

    fn observe(&mut self, change: &Change, _: &Cluster) {
        match change.table.as_str() {
            "services" => {}
            SERVICE_CIDRS => return self.observe_cidr(change),
            IP_ADDRESSES => return self.observe_ip_address(change),
            _ => return,
        }
        if let Some(old) = change.old.as_ref().and_then(|old| old.value_or_log()) {
            address_of(&old["spec"]).iter().for_each(|address| _ = self.addresses.remove(address));
            node_ports_of(&old["spec"]).for_each(|number| _ = self.node_ports.remove(&number));
        }
        if let Some(new) = change.new.as_ref().and_then(|new| new.value_or_log()) {
            self.addresses.extend(address_of(&new["spec"]));
            self.node_ports.extend(node_ports_of(&new["spec"]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gives_out_every_number_once_and_the_reserved_ones_last() {
        let range = Range { all: 10..=15, reserved: 2 };
        let mut given = Vec::new();
        while let Some(number) = range.find(6, |number| !given.contains(number)) {
            given.push(number);
        }
        assert_eq!(given, [14, 15, 12, 13, 10, 11]);
    }
}
