//! Addresses of nodes and Pods. Each kubelet draws from its own part of a range, so none needs to ask another.

use std::{net::Ipv4Addr, ops::Range};

use rustc_hash::FxHashMap;

use crate::fleet::Fleet;

const fn block(first: [u8; 4], prefix_bits: u32) -> Range<u64> {
    let start = u32::from_be_bytes(first) as u64;
    start..start + (1 << (32 - prefix_bits))
}

const NODES: Range<u64> = block([172, 16, 0, 0], 13);
const FAKE_NODES: Range<u64> = block([172, 24, 0, 0], 13);
const PODS: Range<u64> = block([10, 128, 0, 0], 9);
const PODS_OF_FAKE_NODES: Range<u64> = block([100, 64, 0, 0], 10);
/// The least that each node adds to its kubelet's part of `PODS`.
const ADDRESSES_A_NODE: u64 = 512;
/// Addresses that end in 0 or 255 look wrong, and are left out.
const HOSTS: u64 = 254;

fn address(number: u64) -> Ipv4Addr {
    Ipv4Addr::from_bits(number as u32)
}

pub fn of_node(number: u32) -> Ipv4Addr {
    let number = u64::from(number);
    address(NODES.start + number / HOSTS * 256 + number % HOSTS + 1)
}

/// Hands out addresses in turn, so that one that is given back rests for as long as it can.
#[derive(Debug)]
pub struct Pool {
    range: Range<u64>,
    next: u64,
    /// Counted, because a user can write any address into a status.
    holders: FxHashMap<Ipv4Addr, u32>,
}

impl Pool {
    fn new(range: Range<u64>) -> Self {
        Self { next: range.start, range, holders: FxHashMap::default() }
    }

    pub fn for_fake_nodes() -> Self {
        Self::new(FAKE_NODES)
    }

    pub fn for_pods_of_fake_nodes() -> Self {
        Self::new(PODS_OF_FAKE_NODES)
    }

    pub fn for_pods(fleet: &Fleet) -> Self {
        let share = (2 * u64::from(fleet.node_pods)).next_power_of_two().max(ADDRESSES_A_NODE);
        let edge = |node: u32| PODS.start.saturating_add(share.saturating_mul(node.into())).min(PODS.end);
        Self::new(edge(fleet.nodes.start)..edge(fleet.nodes.end))
    }

    /// The next address that nobody holds. The caller is to [`hold`](Self::hold) it.
    pub fn next_free(&mut self) -> Option<Ipv4Addr> {
        let is_free =
            |number: &u64| (1..=HOSTS).contains(&(number % 256)) && !self.holders.contains_key(&address(*number));
        let found = (self.next..self.range.end).chain(self.range.start..self.next).find(is_free)?;
        self.next = found + 1;
        Some(address(found))
    }

    /// Goes on from an address that an earlier run handed out.
    pub fn resume_after(&mut self, given: Ipv4Addr) {
        let number = given.to_bits().into();
        if self.range.contains(&number) {
            self.next = self.next.max(number + 1);
        }
    }

    pub fn hold(&mut self, held: Ipv4Addr) {
        *self.holders.entry(held).or_default() += 1;
    }

    pub fn release(&mut self, held: Ipv4Addr) {
        if let Some(count) = self.holders.remove(&held).filter(|count| *count > 1) {
            self.holders.insert(held, count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn drain(pool: &mut Pool) -> Vec<Ipv4Addr> {
        std::iter::from_fn(|| pool.next_free().inspect(|found| pool.hold(*found))).collect()
    }

    #[test]
    fn kubelets_have_ample_addresses_and_share_none() {
        for node_pods in [1, 110, 1000] {
            let pools = [0..1, 1..2, 2..5].map(|nodes| drain(&mut Pool::for_pods(&Fleet { nodes, node_pods })));
            assert!(pools[0].len() > node_pods as usize);
            assert_eq!(
                pools.iter().flatten().collect::<BTreeSet<_>>().len(),
                pools.iter().map(Vec::len).sum::<usize>()
            );
        }
    }

    #[test]
    fn an_address_is_free_again_once_its_last_holder_has_gone() {
        let mut pool = Pool::for_pods(&Fleet::default());
        let taken = drain(&mut pool)[7];
        pool.hold(taken);
        pool.release(taken);
        assert_eq!(pool.next_free(), None);
        pool.release(taken);
        assert_eq!(pool.next_free(), Some(taken));
    }

    #[test]
    fn absurd_sizes_give_an_empty_pool() {
        let fleet = Fleet { nodes: u32::MAX - 1..u32::MAX, node_pods: u32::MAX };
        assert_eq!(Pool::for_pods(&fleet).next_free(), None);
    }
}
