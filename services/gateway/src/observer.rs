//! Tells an observer in the same process what becomes of each request. `muster check` watches an operator this way.
//!
//! A gateway without an observer does none of this work.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use http::request::Parts;
use memchr::memmem;
use muster_model::{Revision, Status};
use muster_proto::{Action, Effect, EventType, ListResponse, ObjectResponse, WatchResponse};

use crate::{
    Fault,
    reply::Reply,
    request::{Caller, action_of},
};

/// It is called on the request's own task, so it must not wait.
pub trait Observer: Debug + Send + Sync {
    /// All observations of one request have the same number.
    fn observe(&self, request: u64, observation: Observation);

    /// The FaultRules as of this revision are now in force.
    fn read_rules(&self, revision: Revision);
}

/// What can happen to a request, in the order in which it does.
#[derive(Debug)]
pub enum Observation {
    Began(Action),
    /// The user is known, and may make the request.
    Admitted {
        user: String,
    },
    /// Its body has a `resourceVersion`, so it fails if the object has changed meanwhile.
    IsConditional,
    Wrote(Written),
    Hit(Fault),
    /// For a watch, this is only the start of the reply.
    Answered {
        code: u16,
        failure: Option<Status>,
    },
    /// A watch was sent the changes with these revisions.
    Delivered(Vec<Revision>),
    /// The reply is complete, or the client has gone.
    Ended,
}

/// What a write did. The reply carries it as an extension.
#[derive(Clone, Debug)]
pub struct Written {
    pub effect: Effect,
    /// The object's name and UID. They are empty for a collection.
    pub name: String,
    pub uid: String,
    pub revision: Revision,
}

impl Written {
    pub fn of(done: &ObjectResponse, is_dry_run: bool) -> Self {
        let effect = if is_dry_run { Effect::Unchanged } else { done.effect() };
        Self { effect, name: done.name.clone(), uid: done.uid.clone(), revision: done.revision }
    }

    pub(crate) fn of_collection(deleted: &ListResponse, is_dry_run: bool) -> Self {
        let effect = if is_dry_run || deleted.items.is_empty() { Effect::Unchanged } else { Effect::Removed };
        Self { effect, name: String::new(), uid: String::new(), revision: deleted.revision }
    }
}

/// One request's line to the observer. The request has ended when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Observed(Option<Arc<Line>>);

struct Line {
    observer: Arc<dyn Observer>,
    request: u64,
}

impl Drop for Line {
    fn drop(&mut self) {
        self.observer.observe(self.request, Observation::Ended);
    }
}

impl Observed {
    pub fn begin(observer: Option<&Arc<dyn Observer>>, head: &Parts) -> Self {
        static REQUESTS: AtomicU64 = AtomicU64::new(0);
        let line = |observer: &Arc<dyn Observer>| {
            Arc::new(Line { observer: observer.clone(), request: REQUESTS.fetch_add(1, Ordering::Relaxed) })
        };
        let observed = Self(observer.map(line));
        observed.tell(|| Some(Observation::Began(action_of(head))));
        observed
    }

    pub fn admitted(&self, caller: &Caller) {
        self.tell(|| Some(Observation::Admitted { user: caller.user().name.to_string() }));
    }

    pub fn received(&self, body: &[u8]) {
        self.tell(|| memmem::find(body, b"resourceVersion").map(|_| Observation::IsConditional));
    }

    pub fn wrote(&self, written: &Written) {
        self.tell(|| Some(Observation::Wrote(written.clone())));
    }

    pub fn hit(&self, fault: Fault) {
        self.tell(|| Some(Observation::Hit(fault)));
    }

    pub fn answered(&self, reply: &Reply) {
        let failure = || reply.extensions().get::<Status>().cloned();
        self.tell(|| Some(Observation::Answered { code: reply.status().as_u16(), failure: failure() }));
    }

    pub fn delivered(&self, response: &WatchResponse) {
        self.tell(|| {
            let changes = response.events.iter().filter(|event| event.r#type() != EventType::Bookmark);
            let revisions: Vec<_> = changes.map(|event| event.revision).collect();
            (!revisions.is_empty()).then_some(Observation::Delivered(revisions))
        });
    }

    fn tell(&self, observation: impl FnOnce() -> Option<Observation>) {
        if let Some(line) = &self.0
            && let Some(observation) = observation()
        {
            line.observer.observe(line.request, observation);
        }
    }
}
