//! One controller, and the messages on their way to and from it.

use std::{collections::VecDeque, rc::Rc};

use muster_cluster::{CONTROLLERS, Controller, Nodes};
use muster_model::{Reason, Revision, Time};
use muster_proto::{BatchResponse, FollowResponse};
use muster_runtime::{Driver, Step};
use muster_store::{Follower, Published};

use crate::{mirror::Mirror, store::Call};

pub const NODES: Nodes = Nodes { indexes: 0..3, pods_each: 110 };

pub struct Actor {
    pub service: &'static Controller,
    /// Which of its service's drivers it is.
    position: usize,
    crashes: usize,
    driver: Driver,
    stream: Option<Stream>,
    /// The revision of the last whole state that it was told.
    heard: Revision,
    /// What it has been told. Kept only where a check needs it.
    told: Option<Mirror>,
    /// The batch whose reply it waits for.
    pub call: Option<Rc<Call>>,
    is_call_delivered: bool,
    reply: Option<BatchResponse>,
    wake_at: Option<Time>,
    /// Whether it has heard anything since its last step.
    is_stirred: bool,
    /// Until then it does nothing at all.
    pub down_until: Time,
}

struct Stream {
    follower: Follower,
    frames: VecDeque<FollowResponse>,
    /// The revision of the reader's last batch, if the stream was open then.
    awaited: Revision,
    /// The store's revision when there was last nothing to send.
    drained_at: Option<Revision>,
}

impl Actor {
    pub fn all() -> Vec<Self> {
        let of_service = |service: &'static Controller| {
            let drivers = (service.drivers)(&NODES).into_iter().enumerate();
            drivers.map(move |(position, driver)| Self::new(service, position, driver))
        };
        CONTROLLERS.iter().flat_map(of_service).collect()
    }

    fn new(service: &'static Controller, position: usize, driver: Driver) -> Self {
        Self {
            service,
            position,
            crashes: 0,
            driver,
            stream: None,
            heard: 0,
            told: (service.name == "deployment").then(Mirror::default),
            call: None,
            is_call_delivered: false,
            reply: None,
            wake_at: None,
            is_stirred: false,
            down_until: Time::default(),
        }
    }

    pub fn crash(&mut self) {
        let driver = (self.service.drivers)(&NODES).swap_remove(self.position);
        *self = Self { crashes: self.crashes + 1, ..Self::new(self.service, self.position, driver) };
    }

    pub fn cut_stream(&mut self, is_expired: bool) {
        self.stream = None;
        self.driver.disconnected(is_expired);
    }

    /// Stops waiting for its batch, of which the store may have made none, some or all.
    pub fn give_up(&mut self, now: Time) {
        if self.call.take().is_some() {
            self.reply = None;
            self.driver.answered(None, now);
            self.is_stirred = true;
        }
    }

    pub fn next_move(&self, now: Time) -> Option<Time> {
        if self.down_until > now { Some(self.down_until) } else { self.wake_at }
    }

    pub fn take_request(&mut self) -> Option<Rc<Call>> {
        self.call.clone().filter(|_| !std::mem::replace(&mut self.is_call_delivered, true))
    }

    pub fn awaits(&self, call: &Rc<Call>) -> bool {
        self.call.as_ref().is_some_and(|own| Rc::ptr_eq(own, call))
    }

    pub fn answer(&mut self, reply: BatchResponse) {
        if let Some(stream) = &mut self.stream {
            (stream.awaited, stream.drained_at) = (reply.revision, None);
        }
        self.reply = Some(reply);
    }

    /// Has the store put what is new on the wire. Each of these moves returns whether anything happened.
    pub fn fill_stream(&mut self, published: &Published) -> bool {
        let Some(stream) = &mut self.stream else {
            self.open_stream(published);
            return true;
        };
        if stream.drained_at == Some(published.revision()) {
            return false;
        }
        match stream.follower.next(published, stream.awaited) {
            Ok(None) => {
                stream.drained_at = Some(published.revision());
                return false;
            }
            Ok(Some(frame)) => stream.frames.push_back(frame),
            Err(status) => self.cut_stream(status.reason == Reason::Expired),
        }
        true
    }

    fn open_stream(&mut self, published: &Published) {
        let request = self.driver.follow(&format!("{}-{}-{}", self.service.name, self.position, self.crashes));
        if request.after_revision == 0 {
            self.told = self.told.take().map(|_| Mirror::default());
        }
        match Follower::open(request, published) {
            Ok(follower) => {
                self.stream = Some(Stream { follower, frames: VecDeque::new(), awaited: 0, drained_at: None });
                self.fill_stream(published);
            }
            Err(status) => self.cut_stream(status.reason == Reason::Expired),
        }
    }

    pub fn hear_frame(&mut self) -> bool {
        let Some(frame) = self.stream.as_mut().and_then(|stream| stream.frames.pop_front()) else { return false };
        if let Some(told) = &mut self.told {
            frame.deltas.iter().for_each(|delta| drop(told.apply(delta)));
        }
        self.heard = self.heard.max(frame.revision);
        self.driver.receive(frame);
        self.is_stirred = true;
        true
    }

    pub fn hear_reply(&mut self, now: Time) -> bool {
        let Some(reply) = self.reply.take() else { return false };
        self.call = None;
        self.driver.answered(Some(reply), now);
        self.is_stirred = true;
        true
    }

    pub fn think(&mut self, now: Time) -> bool {
        if !std::mem::take(&mut self.is_stirred) && self.wake_at.is_none_or(|time| time > now) {
            return false;
        }
        self.wake_at = None;
        match self.driver.step(now) {
            Step::Refollow => self.stream = None,
            Step::Send(request) => {
                let (heard, read) = (Some(self.heard), self.told.clone());
                self.call = Some(Rc::new(Call { heard, read, ..Call::by(self.service.name, request) }));
                self.is_call_delivered = false;
            }
            Step::Wait(until) => self.wake_at = until,
        }
        true
    }
}
