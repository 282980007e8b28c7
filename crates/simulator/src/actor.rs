//! One controller, and the messages on their way to and from it.

use std::collections::VecDeque;

use muster_cluster::{CONTROLLERS, Controller, Nodes};
use muster_model::{Reason, Revision, Time};
use muster_proto::{BatchRequest, BatchResponse, FollowResponse};
use muster_runtime::{Driver, Step};
use muster_store::{Follower, Published};

use crate::mirror::Mirror;

pub const NODES: Nodes = Nodes { indexes: 0..3, pods_each: 110 };

pub struct Actor {
    pub service: &'static Controller,
    /// Which of its service's drivers it is.
    position: usize,
    driver: Driver,
    stream: Option<Follower>,
    frames: VecDeque<FollowResponse>,
    pub request: Option<BatchRequest>,
    pub reply: Option<BatchResponse>,
    awaited: Revision,
    pub wake_at: Option<Time>,
    /// Whether it has heard anything since its last step.
    is_stirred: bool,
    /// What it has been told. Kept only where a check needs it.
    pub told: Option<Mirror>,
    /// What it had been told when it made its request.
    pub basis: Option<Mirror>,
}

impl Actor {
    pub fn all() -> Vec<Self> {
        let of_service = |service: &'static Controller| {
            (service.drivers)(&NODES)
                .into_iter()
                .enumerate()
                .map(move |(position, driver)| Self::new(service, position, driver))
        };
        CONTROLLERS.iter().flat_map(of_service).collect()
    }

    fn new(service: &'static Controller, position: usize, driver: Driver) -> Self {
        Self {
            service,
            position,
            driver,
            stream: None,
            frames: VecDeque::new(),
            request: None,
            reply: None,
            awaited: 0,
            wake_at: None,
            is_stirred: false,
            told: (service.name == "deployment").then(Mirror::default),
            basis: None,
        }
    }

    pub fn crash(&mut self) {
        *self = Self::new(self.service, self.position, (self.service.drivers)(&NODES).swap_remove(self.position));
    }

    pub fn cut_stream(&mut self, is_expired: bool) {
        (self.stream, self.frames) = (None, VecDeque::new());
        self.driver.disconnected(is_expired);
    }

    /// Loses the batch that is in flight, before or after the store has made its writes.
    pub fn lose_batch(&mut self, now: Time) {
        if self.request.take().is_some() || self.reply.take().is_some() {
            self.driver.answered(None, now);
            self.is_stirred = true;
        }
    }

    /// Has the store put what is new on the wire. Each of these moves returns whether anything happened.
    pub fn fill_stream(&mut self, published: &Published) -> bool {
        let next = match &mut self.stream {
            Some(stream) => stream.next(published, self.awaited),
            None => {
                let request = self.driver.follow(self.service.name);
                if request.after_revision == 0 {
                    self.told = self.told.take().map(|_| Mirror::default());
                }
                Follower::open(request, published)
                    .and_then(|stream| self.stream.insert(stream).next(published, self.awaited))
            }
        };
        match next {
            Ok(None) => return false,
            Ok(Some(frame)) => self.frames.push_back(frame),
            Err(status) => self.cut_stream(status.reason == Reason::Expired),
        }
        true
    }

    pub fn hear_frame(&mut self) -> bool {
        let Some(frame) = self.frames.pop_front() else { return false };
        if let Some(told) = &mut self.told {
            frame.deltas.iter().for_each(|delta| drop(told.apply(delta)));
        }
        self.driver.receive(frame);
        self.is_stirred = true;
        true
    }

    pub fn answer(&mut self, reply: BatchResponse) {
        self.awaited = reply.revision;
        self.reply = Some(reply);
    }

    pub fn hear_reply(&mut self, now: Time) -> bool {
        let Some(reply) = self.reply.take() else { return false };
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
            Step::Refollow => (self.stream, self.frames) = (None, VecDeque::new()),
            Step::Send(request) => (self.request, self.basis) = (Some(request), self.told.clone()),
            Step::Wait(until) => self.wake_at = until,
        }
        true
    }
}
