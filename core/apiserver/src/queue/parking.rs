//! The limits on parked writes. One slow webhook can fill only its own share, so writes that need another go on.

use muster_model::{Name, Reason, Status};
use rustc_hash::FxHashMap;

use crate::{Limits, calls::Calls};

/// Into how many shares the limit is divided.
const SHARES: usize = 8;

pub struct ParkingLot {
    most_writes: usize,
    most_bytes: usize,
    writes: usize,
    bytes: usize,
    /// How many writes wait for each webhook or computation.
    by_addressee: FxHashMap<Name, usize>,
}

/// What one parked write takes up.
pub struct Place {
    bytes: usize,
    addressees: Vec<Name>,
}

impl ParkingLot {
    pub fn new(limits: &Limits) -> Self {
        Self {
            most_writes: limits.parked_writes,
            most_bytes: limits.parked_bytes,
            writes: 0,
            bytes: 0,
            by_addressee: FxHashMap::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.writes
    }

    pub fn take_place(&mut self, calls: &Calls) -> Result<Place, Status> {
        let place = Place { bytes: calls.bytes(), addressees: calls.awaited().cloned().collect() };
        let share = self.most_writes.div_ceil(SHARES);
        let has_its_share = |addressee: &&Name| self.by_addressee.get(*addressee).is_some_and(|count| *count >= share);
        if let Some(addressee) = place.addressees.iter().find(has_its_share) {
            return Err(full(format!("{share} writes that wait for {addressee}")));
        }
        if self.writes >= self.most_writes {
            return Err(full(format!("{} parked writes", self.most_writes)));
        }
        if self.bytes + place.bytes > self.most_bytes {
            return Err(full(format!("{} bytes of parked writes", self.most_bytes)));
        }
        self.writes += 1;
        self.bytes += place.bytes;
        for addressee in &place.addressees {
            *self.by_addressee.entry(addressee.clone()).or_default() += 1;
        }
        Ok(place)
    }

    pub fn give_back(&mut self, place: Place) {
        self.writes -= 1;
        self.bytes -= place.bytes;
        for addressee in &place.addressees {
            self.by_addressee.entry(addressee.clone()).and_modify(|count| *count -= 1);
        }
        self.by_addressee.retain(|_, count| *count > 0);
    }
}

fn full(limit: String) -> Status {
    Status::new(Reason::TooManyRequests, format!("the store is at its limit of {limit}")).retry_after(1)
}
