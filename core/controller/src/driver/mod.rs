//! A controller with its reflector, queue and recorder: one state machine without I/O.

mod machine;
mod parked;
mod progress;
mod rests;
mod retries;
#[cfg(test)]
mod tests;

use muster_model::Time;
use muster_proto::{BatchRequest, BatchResponse, FollowRequest, FollowResponse};

use crate::{Controller, Unreadable};

/// Any controller, ready for `muster-executor` or for anything else that can play the store.
pub struct Driver(Box<dyn Drive>);

impl Driver {
    pub fn new<C: Controller>(controller: C) -> Self {
        Self(Box::new(machine::Machine::new(controller)))
    }
}

impl std::ops::Deref for Driver {
    type Target = dyn Drive;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl std::ops::DerefMut for Driver {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

/// Names a batch that is sent apart from the rounds.
pub type ApartId = u64;

/// What the driver needs done next.
#[derive(Debug)]
pub enum Step {
    /// Drop the stream, and open another with [`Drive::follow`].
    Refollow,
    /// Send this, and give the reply to [`Drive::answered`].
    Send(BatchRequest),
    /// Send this beside any others, and give the reply to [`Drive::answered_apart`]. It may wait for webhooks.
    SendApart(ApartId, BatchRequest),
    /// Nothing, until the store speaks or this time comes.
    Wait(Option<Time>),
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// Keys that are ready to be planned.
    pub queued: usize,
    /// Plans made so far.
    pub planned: u64,
}

pub trait Drive: Send {
    fn name(&self) -> &'static str;

    /// See [`Controller::IS_PERIODIC`].
    fn is_periodic(&self) -> bool {
        false
    }

    /// Has large keys rest between plans. That saves processor time, which a virtual clock does not count.
    fn rest_large_keys(&mut self) {}

    /// Leaves gaps between statuses, as [`Controller::paces_status`] asks. They are for clients, which a virtual clock has none of.
    fn pace_statuses(&mut self) {}

    /// The request for a new stream. `follower` must be unique among the store's clients.
    fn follow(&mut self, follower: &str) -> FollowRequest;

    fn receive(&mut self, response: FollowResponse);

    /// The stream ended. It `is_expired` if the store cannot resume it.
    fn disconnected(&mut self, is_expired: bool);

    fn step(&mut self, now: Time) -> Step;

    /// `None` means that the reply was lost, and so any of the writes may have been made.
    fn answered(&mut self, response: Option<BatchResponse>, now: Time);

    /// The same for a batch that was sent apart.
    fn answered_apart(&mut self, id: ApartId, response: Option<BatchResponse>, now: Time);

    /// Whether everything that was there at the start has been planned once.
    fn has_started(&self) -> bool;

    /// The objects that the controller's views cannot hold at present.
    fn unreadable(&self) -> Vec<Unreadable>;

    fn workload(&self) -> Workload;
}
