//! One controller, and its stream from the store.

use std::collections::VecDeque;

use muster_apiserver::{Follower, Published};
use muster_catalog::{Controller, Nodes};
use muster_controller::{ApartId, Driver, Step};
use muster_model::{Reason, Revision, Time};
use muster_proto::{BatchRequest, BatchResponse, FollowResponse};

pub struct Actor {
    pub service: &'static Controller,
    /// Which of its service's drivers it is.
    position: usize,
    nodes: Nodes,
    crashes: usize,
    driver: Driver,
    stream: Option<Stream>,
    /// How often it has asked for all its objects anew.
    pub relists: usize,
    /// The batch that it wants sent.
    pub request: Option<BatchRequest>,
    /// The batches that it wants sent apart. It has some only if the store turned writes back, which [`Store`](crate::Store) never does.
    pub requests_apart: Vec<(ApartId, BatchRequest)>,
    pub wake_at: Option<Time>,
    /// Whether it has heard anything since its last step.
    is_stirred: bool,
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
    /// One for each driver of these services.
    pub fn all(services: impl IntoIterator<Item = &'static Controller>, nodes: &Nodes) -> Vec<Self> {
        let of_service = |service: &'static Controller| {
            let drivers = (service.drivers)(nodes).into_iter().enumerate();
            drivers.map(move |(position, driver)| Self::new(service, position, nodes.clone(), driver))
        };
        services.into_iter().flat_map(of_service).collect()
    }

    fn new(service: &'static Controller, position: usize, nodes: Nodes, driver: Driver) -> Self {
        Self {
            service,
            position,
            nodes,
            crashes: 0,
            driver,
            stream: None,
            relists: 0,
            request: None,
            requests_apart: Vec::new(),
            wake_at: None,
            is_stirred: false,
        }
    }

    /// What takes its place after a crash, and knows nothing.
    #[must_use]
    pub fn successor(&self) -> Self {
        let driver = (self.service.drivers)(&self.nodes).swap_remove(self.position);
        Self { crashes: self.crashes + 1, ..Self::new(self.service, self.position, self.nodes.clone(), driver) }
    }

    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    pub fn cut_stream(&mut self, is_expired: bool) {
        self.stream = None;
        self.driver.disconnected(is_expired);
    }

    /// Has the store put what is new on the wire. Each move that returns a `bool` says whether anything happened.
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
        self.relists += usize::from(request.after_revision == 0);
        match Follower::open(request, published) {
            Ok(follower) => {
                self.stream = Some(Stream { follower, frames: VecDeque::new(), awaited: 0, drained_at: None });
                self.fill_stream(published);
            }
            Err(status) => self.cut_stream(status.reason == Reason::Expired),
        }
    }

    /// What it will hear next.
    pub fn next_frame(&self) -> Option<&FollowResponse> {
        self.stream.as_ref()?.frames.front()
    }

    /// The same, for a test that plays a fault in the store.
    pub fn next_frame_mut(&mut self) -> Option<&mut FollowResponse> {
        self.stream.as_mut()?.frames.front_mut()
    }

    pub fn hear_frame(&mut self) -> bool {
        let Some(frame) = self.stream.as_mut().and_then(|stream| stream.frames.pop_front()) else { return false };
        self.driver.receive(frame);
        self.is_stirred = true;
        true
    }

    /// The store has ended its batch at this revision, and so must say when the stream has passed it.
    pub fn batch_ended(&mut self, revision: Revision) {
        if let Some(stream) = &mut self.stream {
            stream.awaited = stream.awaited.max(revision);
            stream.drained_at = None;
        }
    }

    /// `None` means that the reply was lost.
    pub fn hear_reply(&mut self, reply: Option<BatchResponse>, now: Time) {
        self.driver.answered(reply, now);
        self.is_stirred = true;
    }

    pub fn hear_reply_apart(&mut self, id: ApartId, reply: Option<BatchResponse>, now: Time) {
        self.driver.answered_apart(id, reply, now);
        self.is_stirred = true;
    }

    /// Rests large keys and paces statuses, as a controller does on a real clock.
    pub fn pace(&mut self) {
        self.driver.rest_large_keys();
        self.driver.pace_statuses();
    }

    pub fn think(&mut self, now: Time) -> bool {
        if !std::mem::take(&mut self.is_stirred) && self.wake_at.is_none_or(|time| time > now) {
            return false;
        }
        self.wake_at = None;
        match self.driver.step(now) {
            Step::Refollow => self.stream = None,
            Step::Send(request) => self.request = Some(request),
            Step::SendApart(id, request) => {
                self.requests_apart.push((id, request));
                self.is_stirred = true;
            }
            Step::Wait(until) => self.wake_at = until,
        }
        true
    }
}
