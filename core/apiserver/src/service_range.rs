//! The network from which Services get their cluster addresses.

use std::{fmt, net::Ipv4Addr, ops::RangeInclusive, str::FromStr};

use muster_model::Json;

use crate::object::Object;

pub(crate) const SERVICE_CIDRS: &str = "servicecidrs.networking.k8s.io";
pub(crate) const IP_ADDRESSES: &str = "ipaddresses.networking.k8s.io";
/// An IPAddress that the store made for a Service has this label, with the value [`ALLOCATOR`].
pub(crate) const MANAGED_BY: &str = "ipaddress.kubernetes.io/managed-by";
pub(crate) const ALLOCATOR: &str = "ipallocator.k8s.io";

/// An IPv4 network, as `--service-cluster-ip-range` takes it. The default is `10.96.0.0/12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServiceRange {
    network: Ipv4Addr,
    prefix: u32,
}

/// Kubernetes wants at least eight addresses.
const LONGEST_PREFIX: u32 = 29;

impl Default for ServiceRange {
    fn default() -> Self {
        Self { network: Ipv4Addr::new(10, 96, 0, 0), prefix: 12 }
    }
}

impl ServiceRange {
    /// The IPv4 network of a stored ServiceCIDR, if it has one with any address to give out.
    pub(crate) fn of_cidr(cidr: &Object) -> Option<Self> {
        cidr.value_or_log()?["spec"]["cidrs"].items().iter().find_map(|text| {
            let (network, prefix) = text.str().split_once('/')?;
            Some(Self { network: network.parse().ok()?, prefix: prefix.parse().ok().filter(|prefix| *prefix <= 30)? })
        })
    }

    pub(crate) fn contains(self, address: Ipv4Addr) -> bool {
        self.usable().contains(&address.to_bits().into())
    }

    /// The address of the `kubernetes` Service.
    pub fn first(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.network.to_bits() + 1)
    }

    /// The addresses that a Service may have, as numbers: all but the network's first and last.
    pub(crate) fn usable(self) -> RangeInclusive<i64> {
        let network = i64::from(self.network.to_bits());
        network + 1..=network + self.size() - 2
    }

    /// How many addresses at the start are left for Services that name theirs: a sixteenth, from 16 to 256.
    pub(crate) fn reserved(self) -> i64 {
        if self.size() <= 16 { 0 } else { (self.size() / 16).clamp(16, 256) }
    }

    fn size(self) -> i64 {
        1 << (32 - self.prefix)
    }
}

impl FromStr for ServiceRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().split_once('/');
        let parts = parts.and_then(|(address, prefix)| Some((address.parse::<Ipv4Addr>().ok()?, prefix.parse().ok()?)));
        let Some((address, prefix @ 1..=LONGEST_PREFIX)) = parts else {
            return Err("expected one IPv4 network of at least 8 addresses, such as 10.0.0.0/24".into());
        };
        let network = Ipv4Addr::from_bits(address.to_bits() & (u32::MAX << (32 - prefix)));
        Ok(Self { network, prefix })
    }
}

impl fmt::Display for ServiceRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.network, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_one_ipv4_network_with_room_beyond_its_reserved_addresses() {
        for (text, first, usable, reserved) in [
            ("10.96.0.0/12", "10.96.0.1", 1_048_574, 256),
            ("10.0.0.77/24", "10.0.0.1", 254, 16),
            ("10.0.0.32/27", "10.0.0.33", 30, 16),
            ("255.255.255.255/29", "255.255.255.249", 6, 0),
        ] {
            let range: ServiceRange = text.parse().unwrap();
            assert_eq!(range.first().to_string(), first);
            assert_eq!((range.usable().count(), range.reserved()), (usable, reserved), "{text}");
        }
        for text in ["", "10.0.0.0", "10.0.0.0/30", "10.0.0.0/0", "fd00::/108", "10.0.0.0/24,fd00::/108"] {
            assert!(text.parse::<ServiceRange>().is_err(), "{text}");
        }
    }
}
