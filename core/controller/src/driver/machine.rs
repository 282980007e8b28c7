use std::time::Duration;

use muster_model::{Meta, Name, Reason, Revision, Time};
use muster_proto::{BatchRequest, BatchResponse, FollowRequest, FollowResponse, MESSAGE_BYTES, Parking};
use serde::Deserialize;

use super::{
    ApartId, Drive, Step, Workload,
    parked::{ParkedPlans, would_wait},
    progress::Progress,
    rests::Rests,
    retries::Retries,
};
use crate::{
    Action, Backoff, Clock, Controller, Culprit, Event, Outcome, Plan, Queue, Source, Unreadable, Write,
    recorder::Recorder, reflector::Reflector, slots::Slots, unreadable::Unreadables,
};

/// A round takes no more keys once it has this many writes. More would save little, and lengthen every commit.
const ROUND_WRITES: usize = 192;
/// Nor once it has planned this many, so that an idle sweep of a large cache does not hold up its thread.
const ROUND_KEYS: usize = 4096;
/// A bound on what a write adds to a batch beside its body.
const WRITE_OVERHEAD: usize = 256;
const RESEND: Backoff = Backoff { first: Duration::from_millis(10), longest: Duration::from_secs(1) };

pub(super) struct Machine<C: Controller> {
    controller: C,
    reflector: Reflector,
    slots: Slots<Followed<C::Input>>,
    queue: Queue<C::Key>,
    retries: Retries<C::Key>,
    unreadables: Unreadables<C::Key, C::Input>,
    rests: Option<Rests<C::Key>>,
    progress: Option<Progress<C::Key>>,
    recorder: Recorder,
    follower: String,
    speed: f64,
    link: Link,
    /// The plans of the batch that is on its way.
    in_flight: Option<Vec<Sent<C::Key>>>,
    /// The Events of that batch.
    events_in_flight: Vec<muster_proto::Write>,
    parked: ParkedPlans<C::Key>,
    horizon: Horizon,
    /// A probe is an empty batch that asks the store for its revision. This is true if more writes may have been made
    /// since the probe was sent, so that its answer may be too low and another is needed.
    is_probe_outdated: bool,
    /// Whether a change or a failure has come since the sources were last worked out.
    has_news: bool,
    lost_replies: u32,
    /// How many of the keys that were there at the start are still to be planned.
    starting: Option<usize>,
    has_started: bool,
    planned: u64,
}

/// Why a source is followed.
#[derive(PartialEq)]
enum Followed<I> {
    Input(I),
    /// It is at this place in [`Controller::RETRIES_ON`].
    Admission(usize),
    /// A refusal has said that it depends on this resource.
    Dependency(Name),
}

/// An object that is followed only to learn that it has changed.
#[derive(Deserialize)]
struct Changed {
    metadata: Meta,
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Down,
    /// The store has answered, and the controller has not been told yet.
    Fresh,
    Up,
}

/// How far the stream must get before the next round.
#[derive(Clone, Copy)]
enum Horizon {
    Known(Revision),
    /// An empty batch will tell, once this time has come.
    Unknown(Time),
}

struct Sent<K> {
    key: K,
    writes: Vec<Write>,
}

impl<C: Controller> Machine<C> {
    pub fn new(controller: C) -> Self {
        let mut machine = Self {
            controller,
            reflector: Reflector::default(),
            slots: Slots::new(),
            queue: Queue::default(),
            retries: Retries::new(),
            unreadables: Unreadables::new(C::NAME),
            rests: None,
            progress: None,
            recorder: Recorder::new(C::NAME),
            follower: String::new(),
            speed: 1.0,
            link: Link::Down,
            in_flight: None,
            events_in_flight: Vec::new(),
            parked: ParkedPlans::new(),
            is_probe_outdated: false,
            horizon: Horizon::Known(0),
            has_news: false,
            lost_replies: 0,
            starting: None,
            has_started: false,
            planned: 0,
        };
        machine.update_sources();
        machine
    }

    fn update_sources(&mut self) -> bool {
        let mut sources = Vec::new();
        for (place, resource) in C::RETRIES_ON.iter().enumerate() {
            sources.push((Followed::Admission(place), Source::resource(resource)));
        }
        sources.extend(self.controller.sources().into_iter().map(|(input, source)| (Followed::Input(input), source)));
        for resource in self.retries.dependencies() {
            sources.push((Followed::Dependency(resource.clone()), Source::resource(resource).trimmed_to::<Changed>()));
        }
        self.reflector.set_sources(self.slots.arrange(sources))
    }

    fn observe(&mut self, clock: Clock) {
        self.controller.begin_round();
        let changes = self.reflector.take_changes();
        self.has_news |= !changes.is_empty();
        for (slot, change) in changes {
            match self.slots.name(slot) {
                Some(Followed::Input(input)) => {
                    self.controller.observe(input, &change, clock, &mut self.queue);
                    if let Some(warning) = self.unreadables.note(input, &change, &mut self.queue) {
                        self.recorder.record(warning, clock.now);
                    }
                }
                Some(Followed::Admission(_)) if self.retries.has_forbidden() => {
                    let namespace = change.decode::<Changed>().ok().flatten().map(|object| object.metadata.namespace);
                    self.queue.extend(self.retries.forbidden_in(&namespace.unwrap_or_default()));
                }
                Some(Followed::Dependency(resource)) => self.queue.extend(self.retries.depending_on(resource)),
                Some(Followed::Admission(_)) | None => {}
            }
        }
    }

    fn plan_round(&mut self, clock: Clock) -> (Vec<Sent<C::Key>>, Vec<muster_proto::Write>) {
        let mut sent = Vec::new();
        let mut requests = Vec::new();
        let mut bytes = 0;
        let mut unfinished = None;
        for _ in 0..ROUND_KEYS {
            let has_room = requests.len() < ROUND_WRITES && bytes < MESSAGE_BYTES && unfinished.is_none();
            let Some(key) = has_room.then(|| self.queue.pop(clock.now)).flatten() else { break };
            if self.parked.holds(&key) {
                continue;
            }
            if let Some(rests) = &mut self.rests {
                if let Some(time) = rests.until(&key, clock.now) {
                    self.queue.add_at(key, time);
                    continue;
                }
                rests.planned(&key, self.controller.size(&key), clock.now);
            }
            self.starting = self.starting.map(|left| left.saturating_sub(1));
            if self.unreadables.iter().any(|(input, object)| self.controller.depends_on(&key, input, object)) {
                self.unreadables.hold(key);
                continue;
            }
            self.planned += 1;
            let mut plan = self.controller.plan(&key, clock);
            if let Some(waiting) = &plan.waiting {
                tracing::debug!(controller = C::NAME, ?key, ?waiting, "waiting");
            }
            let is_held_back = self.pace_status(&key, &mut plan, clock.now);
            plan.events.into_iter().for_each(|event| self.recorder.record(event, clock.now));
            if let Some(time) = plan.wake_at {
                // A time that has passed would plan the key again in this round, on the same state.
                self.queue.add_at(key.clone(), time.max(clock.now + Duration::from_micros(1)));
            }
            let fits = |write: &&Write| {
                let had_room = bytes < 2 * MESSAGE_BYTES;
                bytes += write.json().len() + WRITE_OVERHEAD;
                had_room
            };
            let fitting = plan.writes.iter().take_while(fits).count();
            if fitting < plan.writes.len() {
                plan.writes.truncate(fitting);
                unfinished = Some(key.clone());
            }
            let Some(first) = plan.writes.first_mut() else {
                // A status that is being refused keeps its back-off.
                if !is_held_back {
                    self.retries.forget(&key);
                }
                continue;
            };
            first.after_previous = false;
            requests.extend(plan.writes.iter().map(Write::to_request));
            sent.push(Sent { key, writes: plan.writes });
        }
        self.queue.extend(unfinished);
        (sent, requests)
    }

    /// Whether the plan's status was held back. If so, the key is queued for the end of the gap.
    fn pace_status(&mut self, key: &C::Key, plan: &mut Plan, now: Time) -> bool {
        let Some(progress) = &mut self.progress else { return false };
        if !self.controller.paces_status(key) {
            progress.forget(key);
            return false;
        }
        let Some(time) = progress.hold_back(key, plan, now) else { return false };
        self.queue.add_at(key.clone(), time);
        true
    }

    /// Events take the room that the round's own writes left. Warnings have some room in any case.
    fn add_events(&mut self, requests: &mut Vec<muster_proto::Write>, now: Time) {
        const EVENTS: usize = 64;
        const WARNINGS: usize = 16;
        if requests.is_empty() && !self.recorder.is_due(now) {
            return;
        }
        let room = ROUND_WRITES.saturating_sub(requests.len());
        self.events_in_flight = self.recorder.take(room.clamp(WARNINGS, EVENTS), room > 0, now);
        requests.extend(self.events_in_flight.iter().cloned());
    }

    fn send(&mut self, sent: Vec<Sent<C::Key>>, writes: Vec<muster_proto::Write>) -> Step {
        self.in_flight = Some(sent);
        self.is_probe_outdated = false;
        Step::Send(self.batch(writes, Parking::Never))
    }

    fn batch(&self, writes: Vec<muster_proto::Write>, parking: Parking) -> BatchRequest {
        let user = match C::ACCOUNT {
            user if user.starts_with("system:") => user.to_owned(),
            account => format!("system:serviceaccount:kube-system:{account}"),
        };
        BatchRequest { writes, follower: self.follower.clone(), fence: None, parking: parking.into(), user }
    }

    /// Some writes may have been made at a revision that nobody has told, so an empty batch must find out.
    fn lose_horizon(&mut self, probe_at: Time) {
        self.horizon = Horizon::Unknown(probe_at);
        self.is_probe_outdated = true;
    }

    fn note_lost_reply(&mut self, now: Time) {
        self.lost_replies = self.lost_replies.saturating_add(1);
        self.lose_horizon(now + RESEND.after(self.lost_replies));
    }

    /// The next round must see the writes that a batch made up to this revision.
    fn extend_horizon(&mut self, revision: Revision) {
        match self.horizon {
            Horizon::Known(wanted) => self.horizon = Horizon::Known(wanted.max(revision)),
            Horizon::Unknown(time) => self.lose_horizon(time),
        }
    }

    fn settle(&mut self, key: C::Key, mut outcomes: Vec<Outcome>, clock: Clock) {
        for outcome in &mut outcomes {
            if let Some(refusal) = outcome.refusal() {
                tracing::debug!(controller = C::NAME, ?key, refusal = ?refusal.message, "a write was refused");
            }
            events_of(outcome).into_iter().for_each(|event| self.recorder.record(event, clock.now));
        }
        self.controller.settled(&key, &outcomes, clock, &mut self.queue);
        // An object that is deleted before the next round never reaches the cache, so nothing else would queue the key.
        let is_creation = |write: &Write| matches!(write.action, Action::Create(_)) && write.subresource.is_empty();
        if outcomes.iter().any(|outcome| outcome.result.is_ok() && is_creation(&outcome.write)) {
            self.queue.add(key.clone());
        }
        if let Some(time) = self.retries.note(&key, &outcomes, clock) {
            // A refusal may have named a resource that is not followed yet.
            self.has_news = true;
            self.queue.add_at(key, time);
        }
    }
}

fn events_of(outcome: &mut Outcome) -> Vec<Event> {
    let fill = |mut event: Event, mark: &str, text: &str| {
        if event.message.contains(mark) {
            event.message = event.message.replacen(mark, text, 1).into();
        }
        event
    };
    let on_success = std::mem::take(&mut outcome.write.on_success);
    let on_failure = outcome.write.on_failure.take();
    match (&outcome.result, outcome.refusal().zip(on_failure)) {
        (Ok(name), _) => on_success.into_iter().map(|event| fill(event, Write::NAME, name)).collect(),
        (_, Some((refusal, mut event))) => {
            event.culprit = Culprit::of(refusal).map(Box::new);
            vec![fill(fill(*event, Write::NAME, &outcome.write.name), Write::ERROR, &refusal.message)]
        }
        _ => Vec::new(),
    }
}

impl<C: Controller> Drive for Machine<C> {
    fn is_periodic(&self) -> bool {
        C::IS_PERIODIC
    }

    fn name(&self) -> &'static str {
        C::NAME
    }

    fn rest_large_keys(&mut self) {
        self.rests = Some(Rests::new());
    }

    fn pace_statuses(&mut self) {
        self.progress = Some(Progress::new());
    }

    fn follow(&mut self, follower: &str) -> FollowRequest {
        follower.clone_into(&mut self.follower);
        self.reflector.request(follower)
    }

    fn receive(&mut self, response: FollowResponse) {
        if response.speed > 0.0 {
            self.speed = response.speed;
        }
        if self.link == Link::Down {
            self.link = Link::Fresh;
        }
        self.reflector.receive(response);
    }

    fn disconnected(&mut self, is_expired: bool) {
        self.link = Link::Down;
        if is_expired {
            self.reflector.relist();
            // This may be another store, whose revisions say nothing of the last one's.
            self.lose_horizon(Time::default());
        }
    }

    fn step(&mut self, now: Time) -> Step {
        let clock = Clock { now, speed: self.speed };
        if self.link == Link::Down || self.in_flight.is_some() {
            return Step::Wait(None);
        }
        if let Some((id, writes)) = self.parked.next_batch() {
            return Step::SendApart(id, self.batch(writes, Parking::Overlapping));
        }
        if C::PLANS_SHARE_ASSUMPTIONS && self.parked.may_take_something() {
            return Step::Wait(None);
        }
        let Some(reached) = self.reflector.revision() else {
            self.observe(clock);
            return Step::Wait(None);
        };
        match self.horizon {
            Horizon::Unknown(time) if time > now => return Step::Wait(Some(time)),
            Horizon::Unknown(_) => return self.send(Vec::new(), Vec::new()),
            Horizon::Known(wanted) if reached < wanted => return Step::Wait(None),
            Horizon::Known(_) => {}
        }
        self.observe(clock);
        if std::mem::take(&mut self.has_news) && self.update_sources() {
            return Step::Refollow;
        }
        if std::mem::replace(&mut self.link, Link::Up) == Link::Fresh {
            self.controller.connected(clock, &mut self.queue);
        }
        self.starting.get_or_insert(self.queue.ready_count());
        let (sent, mut requests) = self.plan_round(clock);
        self.add_events(&mut requests, now);
        if !requests.is_empty() {
            return self.send(sent, requests);
        }
        self.has_started |= self.starting == Some(0);
        let next_plan = if self.queue.ready_count() > 0 { Some(now) } else { self.queue.next_timer() };
        Step::Wait(next_plan.into_iter().chain(self.recorder.next_due()).min())
    }

    fn answered(&mut self, response: Option<BatchResponse>, now: Time) {
        let plans = self.in_flight.take().unwrap_or_default();
        let events = std::mem::take(&mut self.events_in_flight);
        let Some(response) = response else {
            self.note_lost_reply(now);
            return self.queue.extend(plans.into_iter().map(|sent| sent.key));
        };
        self.lost_replies = 0;
        let is_probe = response.results.is_empty();
        if is_probe && !self.is_probe_outdated {
            self.horizon = Horizon::Known(response.revision);
        } else if !plans.is_empty() {
            self.extend_horizon(response.revision);
        }
        let mut results = response.results.into_iter().map(Outcome::result_of);
        for Sent { key, writes } in plans {
            let outcomes: Vec<_> =
                writes.into_iter().zip(&mut results).map(|(write, result)| Outcome { write, result }).collect();
            if outcomes.iter().any(would_wait) {
                self.parked.park(key, outcomes);
            } else {
                self.settle(key, outcomes, Clock { now, speed: self.speed });
            }
        }
        for (event, result) in events.into_iter().zip(results) {
            if result.is_err_and(|status| status.reason == Reason::WouldWait) {
                self.parked.park_event(event);
            }
        }
        self.has_started |= self.starting == Some(0);
    }

    fn answered_apart(&mut self, id: ApartId, response: Option<BatchResponse>, now: Time) {
        let Some((mut plan, is_wanted)) = self.parked.release(id) else { return };
        if is_wanted || response.is_none() {
            self.queue.add(plan.key.clone());
        }
        let Some(response) = response else { return self.note_lost_reply(now) };
        self.extend_horizon(response.revision);
        plan.complete(response.results);
        self.settle(plan.key, plan.outcomes, Clock { now, speed: self.speed });
    }

    fn has_started(&self) -> bool {
        self.has_started
    }

    fn unreadable(&self) -> Vec<Unreadable> {
        self.unreadables.iter().map(|(_, object)| object.clone()).collect()
    }

    fn workload(&self) -> Workload {
        Workload { queued: self.queue.ready_count(), planned: self.planned }
    }
}
