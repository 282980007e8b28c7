//! Asks a controller what it would do about an object, and does none of it. `muster why` is built on this.
//!
//! An adviser runs the real controller, so an explanation cannot disagree with what the controller does. It starts with
//! empty caches, and so knows nothing that a running controller merely remembers, such as a back-off.

use bytes::Bytes;
use muster_model::Uid;

use crate::{Change, Clock, Controller, Plan, Queue};

/// Gives the objects of one source, each with its UID.
pub type Fetch<'a> = &'a dyn Fn(&muster_proto::Source) -> Vec<(Uid, Bytes)>;

/// A controller with no memory and no store.
pub struct Adviser(Box<dyn Advise>);

impl Adviser {
    /// For a controller that plans by UID.
    pub fn new<C: Controller<Key = Uid>>(controller: C) -> Self {
        Self::asking(controller, C::plan)
    }

    /// For one whose plans are not each about one object.
    pub fn asking<C: Controller>(controller: C, ask: fn(&mut C, &Uid, Clock) -> Plan) -> Self {
        Self(Box::new(Asked { controller, ask }))
    }

    /// Shows the controller its sources, and then those that it wants for having seen them.
    pub fn load(&mut self, fetch: Fetch, clock: Clock) {
        self.0.load(fetch, clock);
    }

    pub fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        self.0.plan(uid, clock)
    }
}

trait Advise {
    fn load(&mut self, fetch: Fetch, clock: Clock);
    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan;
}

struct Asked<C> {
    controller: C,
    ask: fn(&mut C, &Uid, Clock) -> Plan,
}

impl<C: Controller> Advise for Asked<C> {
    fn load(&mut self, fetch: Fetch, clock: Clock) {
        let mut loaded = Vec::new();
        let mut queue = Queue::default();
        // What one source holds can switch another on, so the controller is asked again after each.
        loop {
            let mut unloaded = self.controller.sources().into_iter().filter(|(input, _)| !loaded.contains(input));
            let next = unloaded.find_map(|(input, source)| Some((input, source.request()?)));
            let Some((input, request)) = next else { return };
            for (uid, json) in fetch(&request) {
                self.controller.observe(&input, &Change::new(uid, Some(json)), clock, &mut queue);
            }
            loaded.push(input);
        }
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        self.controller.begin_round();
        (self.ask)(&mut self.controller, uid, clock)
    }
}
