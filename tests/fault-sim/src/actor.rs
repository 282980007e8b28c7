//! One controller, and the batches that are on their way from it to the store and back.

use std::rc::Rc;

use muster_apiserver::Published;
use muster_catalog::{CONTROLLERS, Nodes};
use muster_controller::ApartId;
use muster_model::{Revision, Time};
use muster_proto::BatchResponse;

use crate::{mirror::Mirror, store::Call};

pub const NODES: u32 = 3;

pub struct Actor {
    core: muster_lockstep::Actor,
    /// The revision of the last whole state that it was told.
    heard: Revision,
    /// What it has been told. Kept only where a check needs it.
    told: Option<Mirror>,
    /// The batch whose reply it waits for.
    pub call: Option<Rc<Call>>,
    is_call_delivered: bool,
    reply: Option<BatchResponse>,
    apart: Vec<Apart>,
    /// Whether it rests large keys and paces statuses, as on a real clock.
    is_paced: bool,
    /// Until then it does nothing at all.
    pub down_until: Time,
}

/// A batch that it has sent apart from its rounds, because the writes wait for webhooks.
struct Apart {
    id: ApartId,
    call: Rc<Call>,
    is_delivered: bool,
    reply: Option<BatchResponse>,
}

impl Actor {
    pub fn all(is_paced: bool) -> Vec<Self> {
        let cores = muster_lockstep::Actor::all(CONTROLLERS.iter(), &Nodes::exactly(NODES, 110));
        cores.into_iter().map(|core| Self::new(core, is_paced)).collect()
    }

    fn new(mut core: muster_lockstep::Actor, is_paced: bool) -> Self {
        if is_paced {
            core.pace();
        }
        let told = (core.service.name == "deployment").then(Mirror::default);
        Self {
            core,
            heard: 0,
            told,
            call: None,
            is_call_delivered: false,
            reply: None,
            apart: Vec::new(),
            is_paced,
            down_until: Time::default(),
        }
    }

    pub fn service(&self) -> &'static str {
        self.core.service.name
    }

    pub fn crash(&mut self) {
        *self = Self::new(self.core.successor(), self.is_paced);
    }

    pub fn cut_stream(&mut self, is_expired: bool) {
        self.core.cut_stream(is_expired);
    }

    /// Stops waiting for its batches, of which the store may have made none, some or all.
    pub fn give_up(&mut self, now: Time) {
        for Apart { id, .. } in self.apart.drain(..) {
            self.core.hear_reply_apart(id, None, now);
        }
        if self.call.take().is_some() {
            self.reply = None;
            self.core.hear_reply(None, now);
        }
    }

    pub fn next_move(&self, now: Time) -> Option<Time> {
        if self.down_until > now { Some(self.down_until) } else { self.core.wake_at }
    }

    pub fn take_request(&mut self) -> Option<Rc<Call>> {
        if self.call.is_some() && !self.is_call_delivered {
            self.is_call_delivered = true;
            return self.call.clone();
        }
        let apart = self.apart.iter_mut().find(|apart| !apart.is_delivered)?;
        apart.is_delivered = true;
        Some(apart.call.clone())
    }

    pub fn awaits(&self, call: &Rc<Call>) -> bool {
        self.call.iter().chain(self.apart.iter().map(|apart| &apart.call)).any(|own| Rc::ptr_eq(own, call))
    }

    pub fn answer(&mut self, call: &Rc<Call>, reply: BatchResponse) {
        self.core.batch_ended(reply.revision);
        match self.apart.iter_mut().find(|apart| Rc::ptr_eq(&apart.call, call)) {
            Some(apart) => apart.reply = Some(reply),
            None => self.reply = Some(reply),
        }
    }

    /// Each of these moves returns whether anything happened.
    pub fn fill_stream(&mut self, published: &Published) -> bool {
        let relists = self.core.relists;
        let has_moved = self.core.fill_stream(published);
        if self.core.relists > relists {
            self.told = self.told.take().map(|_| Mirror::default());
        }
        has_moved
    }

    pub fn hear_frame(&mut self) -> bool {
        let Some(frame) = self.core.next_frame() else { return false };
        if let Some(told) = &mut self.told {
            frame.deltas.iter().for_each(|delta| drop(told.apply(delta)));
        }
        self.heard = self.heard.max(frame.revision);
        self.core.hear_frame()
    }

    pub fn hear_reply(&mut self, now: Time) -> bool {
        if let Some(position) = self.apart.iter().position(|apart| apart.reply.is_some()) {
            let Apart { id, reply, .. } = self.apart.remove(position);
            self.core.hear_reply_apart(id, reply, now);
            return true;
        }
        let Some(reply) = self.reply.take() else { return false };
        self.call = None;
        self.core.hear_reply(Some(reply), now);
        true
    }

    pub fn think(&mut self, now: Time) -> bool {
        let has_moved = self.core.think(now);
        if let Some(request) = self.core.request.take() {
            let heard = Some(self.heard);
            let read = self.told.clone();
            self.call = Some(Rc::new(Call { heard, read, ..Call::by(self.service(), request) }));
            self.is_call_delivered = false;
        }
        for (id, request) in std::mem::take(&mut self.core.requests_apart) {
            let call = Rc::new(Call::by(self.service(), request));
            self.apart.push(Apart { id, call, is_delivered: false, reply: None });
        }
        has_moved
    }
}
