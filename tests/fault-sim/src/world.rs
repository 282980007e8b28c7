//! The store, the controllers and the network between them, and the smallest moves that each can make.

use std::{rc::Rc, time::Duration};

use fastrand::Rng;
use muster_model::Time;
use muster_proto::{BatchRequest, Write, write::Request};

use crate::{
    actor::Actor,
    invariants::{Invariants, Verdict},
    store::{Call, Store},
    trace::{START, Trace},
    user::one_of,
};

/// More rounds than this without a pause in time are a livelock.
const MAX_ROUNDS: usize = 2000;

#[derive(Clone, Copy)]
pub enum Move {
    FillStream,
    HearFrame,
    HearReply,
    Think,
    DeliverRequest,
}

impl Move {
    pub const ALL: [Self; 5] = [Self::FillStream, Self::HearFrame, Self::HearReply, Self::Think, Self::DeliverRequest];
}

pub struct World {
    pub rng: Rng,
    pub now: Time,
    pub store: Store,
    pub actors: Vec<Actor>,
    /// Requests that are still in the network, though nobody waits for them.
    pub strays: Vec<Rc<Call>>,
    pub trace: Trace,
    /// The changes so far, but for heartbeats.
    pub changes: usize,
    invariants: Invariants,
}

impl World {
    pub fn new(mut rng: Rng) -> Result<Self, String> {
        let now = Time::from_seconds(START);
        let store = Store::new(&mut rng, now).map_err(|status| status.message)?;
        let trace = Trace::default();
        let invariants = Invariants::default();
        let actors = Actor::all(rng.bool());
        Ok(Self { rng, now, store, actors, strays: Vec::new(), trace, changes: 0, invariants })
    }

    pub fn note(&mut self, who: &str, what: &str) {
        self.trace.note(self.now, who, what);
    }

    /// Sends a user's request, which now and then arrives a second time.
    pub fn act(&mut self, request: Request) {
        let writes = vec![Write { request: Some(request), after_previous: false }];
        let call = Rc::new(Call::by("user", BatchRequest { writes, ..BatchRequest::default() }));
        self.strays.extend((self.rng.u32(..20) == 0).then(|| call.clone()));
        self.store.accept(call);
    }

    /// Returns whether anything happened.
    pub fn make_move(&mut self, position: usize, action: Move) -> bool {
        let actor = &mut self.actors[position];
        match action {
            _ if actor.down_until > self.now => false,
            Move::FillStream => actor.fill_stream(&self.store.published),
            Move::HearFrame => actor.hear_frame(),
            Move::HearReply => actor.hear_reply(self.now),
            Move::Think => actor.think(self.now),
            Move::DeliverRequest => actor.take_request().map(|call| self.store.accept(call)).is_some(),
        }
    }

    pub fn deliver_all_strays(&mut self) {
        std::mem::take(&mut self.strays).into_iter().for_each(|call| self.store.accept(call));
    }

    /// Interleaves batches, and leaves some half made and some writes short of the disk.
    /// `tears` says after each write whether the store crashes there.
    pub fn run_store_unevenly(&mut self, disk_pace: u32, mut tears: impl FnMut() -> bool) -> Verdict {
        self.strays.extract_if(.., |_| self.rng.u32(..100) < 8).for_each(|call| self.store.accept(call));
        while self.rng.u32(..100) < 93 && self.store.take_turn(one_of(&mut self.rng, &[1, 2, 32]), self.now) {}
        if self.rng.u32(..100) < disk_pace {
            while self.rng.u32(..100) < 97 && self.sync_one_write()? {
                if tears() {
                    self.note("store", "FAULT: StoreCrashes, between two writes");
                    self.restart_store(false)?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether there was anything to do.
    fn run_store(&mut self) -> Result<bool, String> {
        let mut has_moved = false;
        while self.store.take_turn(usize::MAX, self.now) {}
        while self.sync_one_write()? {
            has_moved = true;
        }
        Ok(has_moved)
    }

    fn sync_one_write(&mut self) -> Result<bool, String> {
        let Some((write, changes)) = self.store.sync_one(self.now) else { return Ok(false) };
        let author = write.call.author;
        self.trace.digest(&write.body);
        if let Some(refusal) = &write.refusal {
            self.note(author, &format!("refused: {refusal}"));
        }
        for change in &changes {
            self.trace.digest(&change.json);
            if change.latest()["kind"] != "Lease" {
                self.note(author, &change.describe());
                self.changes += 1;
                self.invariants.check(&write, change, &self.store.mirror)?;
            }
        }
        if let Some(reply) = write.reply
            && let Some(actor) = self.actors.iter_mut().find(|actor| actor.awaits(&write.call))
        {
            actor.answer(&write.call, reply);
        }
        Ok(true)
    }

    /// A clean stop finishes its work first. A crash loses all that is not on the disk.
    pub fn restart_store(&mut self, is_clean: bool) -> Verdict {
        if is_clean {
            self.run_store()?;
        }
        self.store.restart(is_clean, &mut self.rng, self.now).map_err(|status| status.message)?;
        for actor in &mut self.actors {
            actor.cut_stream(false);
            actor.give_up(self.now);
        }
        Ok(())
    }

    /// Lets a span of time go by without new faults or lag.
    pub fn pass(&mut self, span: Duration) -> Verdict {
        let end = self.now + span;
        loop {
            self.settle()?;
            let wakes = self.actors.iter().filter_map(|actor| actor.next_move(self.now));
            let next = wakes.chain(self.store.next_tick()).min();
            self.now = next.map_or(end, |next| next.min(end));
            if next.is_none_or(|next| next > end) {
                return Ok(());
            }
        }
    }

    fn settle(&mut self) -> Verdict {
        for _ in 0..MAX_ROUNDS {
            let mut has_moved = self.run_store()?;
            for actor in 0..self.actors.len() {
                has_moved |= Move::ALL.map(|action| self.make_move(actor, action)).contains(&true);
            }
            if !has_moved {
                return Ok(());
            }
        }
        Err("goal: the controllers never come to rest".into())
    }
}
