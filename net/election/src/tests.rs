use std::time::Duration;

use muster_model::{Json, Time};
use serde_json::Value;

use super::candidate::{Call, Candidate, Election};

/// A store of one Lease.
#[derive(Default)]
struct Store(Option<Value>);

impl Store {
    fn serve(&mut self, call: Call) -> Result<Option<Value>, ()> {
        let version = |lease: &Value| lease["metadata"]["resourceVersion"].int();
        let mut written = match (call, &self.0) {
            (Call::Read, _) => return Ok(self.0.clone()),
            (Call::Create(lease), None) => lease,
            (Call::Update(lease), Some(stored)) if version(&lease) == version(stored) => lease,
            _ => return Err(()),
        };
        written["metadata"]["resourceVersion"] = (version(&written) + 1).into();
        self.0 = Some(written);
        Ok(self.0.clone())
    }
}

struct Replica {
    candidate: Candidate,
    /// Its own clock, which agrees with nobody's.
    now: Time,
}

impl Replica {
    fn new(identity: &str, second: i64) -> Self {
        let election = Election { lease: "job".into(), identity: identity.into(), duration: Duration::from_secs(8) };
        Self { candidate: Candidate::new(election), now: Time::from_seconds(second) }
    }

    fn step(&mut self, store: &mut Store) {
        let wait = match store.serve(self.candidate.call(self.now)) {
            Ok(lease) => self.candidate.answered(lease, self.now),
            Err(()) => self.candidate.failed(),
        };
        self.now = self.now + wait;
    }

    fn term(&self) -> Option<i64> {
        self.candidate.fence().map(|fence| fence.term)
    }

    /// Gives the seconds until its claim.
    fn win(&mut self, store: &mut Store) -> u64 {
        let (began, mut claimed) = (self.now, self.now);
        while self.term().is_none() {
            claimed = self.now;
            self.step(store);
        }
        claimed.since(began).as_secs()
    }
}

fn led_by_a() -> (Store, Replica, Replica) {
    let (mut store, mut a) = (Store::default(), Replica::new("a", 0));
    assert_eq!((a.win(&mut store), a.term()), (0, Some(0)));
    (store, a, Replica::new("b", 1_000_000))
}

#[test]
fn a_leader_that_renews_keeps_the_lead_whatever_the_clocks_say() {
    let (mut store, mut a, mut b) = led_by_a();
    for _ in 0..50 {
        a.step(&mut store);
        (0..7).for_each(|_| b.step(&mut store));
        assert_eq!((a.term(), b.term()), (Some(0), None));
    }
}

#[test]
fn a_silent_leader_is_replaced_after_the_duration_and_then_stands_by() {
    let (mut store, mut a, mut b) = led_by_a();
    assert_eq!((b.win(&mut store), b.term()), (8, Some(1)));
    (0..2).for_each(|_| a.step(&mut store));
    assert_eq!(a.term(), None);
    assert_eq!((a.win(&mut store), a.term()), (7, Some(2)));
}

#[test]
fn an_outage_of_the_store_does_not_count_against_the_leader() {
    let (mut store, _, mut b) = led_by_a();
    b.step(&mut store);
    b.now = b.now.plus_seconds(60);
    assert_eq!(b.win(&mut store), 6);
}

#[test]
fn a_leader_that_resigns_is_replaced_at_once() {
    let (mut store, a, mut b) = led_by_a();
    let lease = store.0.clone().unwrap();
    assert!(b.candidate.resignation(lease.clone()).is_none());
    store.serve(a.candidate.resignation(lease).unwrap()).unwrap();
    assert_eq!((b.win(&mut store), b.term()), (0, Some(1)));
}

#[test]
fn through_lost_calls_and_pauses_no_term_has_two_leaders() {
    for seed in 0..50 {
        let (mut rng, mut store) = (fastrand::Rng::with_seed(seed), Store::default());
        let mut replicas = ["a", "b", "c"].map(|name| Replica::new(name, rng.i64(0..1000)));
        let mut leaders = std::collections::BTreeMap::new();
        for _ in 0..100 {
            let which = rng.usize(..replicas.len());
            let replica = &mut replicas[which];
            for _ in 0..rng.u32(1..20) {
                if rng.u8(..20) > 0 {
                    replica.step(&mut store);
                } else {
                    if rng.bool() {
                        store.serve(replica.candidate.call(replica.now)).ok();
                    }
                    replica.candidate.failed();
                }
                let leader = replica.term().map(|term| *leaders.entry(term).or_insert(which));
                assert!(leader.is_none_or(|leader| leader == which), "seed {seed}");
            }
        }
        assert!(leaders.len() > 1, "seed {seed}");
    }
}
