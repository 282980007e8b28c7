//! The batches that wait for the writer, and the writes that wait for an answer.
//!
//! Batches take turns, so a single write never waits for a long batch. A write that needs a webhook or a costly
//! computation is parked, and the others go on. Nothing of a parked write is in the cluster, so a crash simply loses it,
//! like any request that was not answered.
//!
//! Whoever drives the queue must send a turn's callouts and its reply only once the commits so far are durable.
//! Otherwise a webhook or a client could see what a crash then undoes.

mod job;
mod parking;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use job::{Job, Next, Sender};
use muster_model::{Reason, Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Parking, Write, WriteResult, write_result::Outcome};
use parking::ParkingLot;
use rustc_hash::FxHashMap;

use crate::{
    Answer, Caller, Callout, Limits, Writer,
    pipeline::{Progress, Step},
};

type JobId = u64;

/// `T` is whatever the driver needs in order to answer a batch.
pub struct WriteQueue<T> {
    pub writer: Writer,
    jobs: FxHashMap<JobId, Job<T>>,
    /// The jobs that can go on, in the order of their turns.
    ready: VecDeque<JobId>,
    /// Empty batches that wait for their sender's earlier ones to end.
    barriers: Vec<JobId>,
    last_id: JobId,
    lot: ParkingLot,
}

/// Says which question of which write an answer is for.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    job: JobId,
    write: usize,
    question: usize,
}

/// What a turn leaves for the driver to do.
pub struct Turn<T> {
    pub callouts: Vec<(Ticket, Callout)>,
    /// The batch, if this turn ended it.
    pub finished: Option<(T, BatchResponse)>,
}

/// A write that has just been made or refused.
pub struct Made<'a, T> {
    /// The store's own errands have none.
    pub tag: Option<&'a T>,
    pub write: &'a Write,
    pub result: &'a WriteResult,
    pub writer: &'a mut Writer,
}

impl<T> WriteQueue<T> {
    pub fn new(writer: Writer, limits: &Limits) -> Self {
        Self {
            writer,
            jobs: FxHashMap::default(),
            ready: VecDeque::new(),
            barriers: Vec::new(),
            last_id: 0,
            lot: ParkingLot::new(limits),
        }
    }

    pub fn accept(&mut self, batch: BatchRequest, caller: Caller, tag: T) {
        let job = match crate::access::sender_of(&batch, &caller, &self.writer.cluster().policy) {
            Ok(sender) => Job::new(batch, sender, None, Sender::Client(tag)),
            Err(refusal) => Job::new(batch, caller, Some(refusal), Sender::Client(tag)),
        };
        self.add(job);
    }

    fn accept_errands(&mut self, now: Time) {
        for errand in self.writer.take_due_errands(now) {
            let writes = vec![Write { request: Some(errand.request.clone()), after_previous: false }];
            let batch = BatchRequest { writes, ..BatchRequest::default() };
            self.add(Job::new(batch, errand.caller.clone(), None, Sender::Store(errand.into())));
        }
    }

    fn add(&mut self, job: Job<T>) {
        self.last_id += 1;
        self.jobs.insert(self.last_id, job);
        self.wake(self.last_id);
    }

    /// Whether [`WriteQueue::take_turn`] has anything to do.
    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// How many writes wait for an answer.
    pub fn parked(&self) -> usize {
        self.lot.len()
    }

    /// Gives the next batch a turn of up to `most_writes`. `after_each` sees each write that ends, before the next.
    pub fn take_turn(&mut self, most_writes: usize, now: Time, mut after_each: impl FnMut(Made<T>)) -> Option<Turn<T>> {
        self.accept_errands(now);
        let id = self.ready.pop_front()?;
        let mut job = self.jobs.remove(&id)?;
        job.is_ready = false;
        let mut callouts = Vec::new();
        let span = tracing::debug_span!("request", id = %job.caller.id, user = %job.caller.user.name);
        let _entered = span.enter();

        // The fence is checked in every turn, so it also holds for a write that was parked.
        let refusal = job.refusal.clone().or_else(|| self.writer.check_fence(job.fence.as_ref()?).err());
        for _ in 0..most_writes {
            let Some((position, next)) = job.take_next() else { break };
            let progress = match next {
                Next::Start => Ok(self.writer.begin(now)),
                Next::Resume(progress) => Ok(progress),
                Next::Skip => Err(Status::new(Reason::Skipped, "the write before it failed")),
            };
            let outcome = match refusal.clone().map_or(progress, Err) {
                Ok(progress) => self.advance(id, &mut job, position, progress, now, &mut callouts),
                Err(status) => Some(Outcome::Failed(status.into())),
            };
            if let Some(outcome) = outcome {
                job.finish(position, outcome);
                let write = &job.writes[position];
                let result = &job.results[position];
                after_each(Made { tag: job.tag(), write, result, writer: &mut self.writer });
            }
        }
        Some(Turn { callouts, finished: self.put_back(id, job, now) })
    }

    /// Takes one write as far as it can go. `None` means that it is parked.
    fn advance(
        &mut self,
        id: JobId,
        job: &mut Job<T>,
        position: usize,
        progress: Progress,
        now: Time,
        callouts: &mut Vec<(Ticket, Callout)>,
    ) -> Option<Outcome> {
        let refuse = |status: Status| Some(Outcome::Failed(status.into()));
        let Some(request) = &job.writes[position].request else {
            return refuse(Status::bad_request("a write needs one of create, update, patch and delete"));
        };
        match self.writer.prepare(request, &job.caller, progress, now) {
            Step::Ready(prepared) => Some(Outcome::Done(self.writer.commit(*prepared, now))),
            Step::Refused(failure) => Some(Outcome::Failed(failure)),
            Step::Charged(failure, charges) => {
                self.writer.commit_own(&charges, now);
                Some(Outcome::Failed(failure))
            }
            Step::Call(..) if job.parking == Parking::Never => refuse(Status::new(
                Reason::WouldWait,
                "the write needs a webhook or a computation, and its batch may not wait",
            )),
            Step::Call(asked, progress) => match self.lot.take_place(&progress.calls) {
                Ok(place) => {
                    let ticket = |question| Ticket { job: id, write: position, question };
                    callouts.extend(asked.into_iter().map(|(question, callout)| (ticket(question), callout)));
                    job.park(position, progress, place);
                    None
                }
                Err(full) => refuse(full),
            },
        }
    }

    /// Ends a job's turn, and gives its reply if it is done.
    fn put_back(&mut self, id: JobId, job: Job<T>, now: Time) -> Option<(T, BatchResponse)> {
        // An empty batch asks where its sender's earlier batches ended, so it must not overtake them.
        let is_earlier = |(other_id, other): (&JobId, &Job<T>)| *other_id < id && other.follower == job.follower;
        let is_barrier = job.writes.is_empty() && !job.follower.is_empty() && self.jobs.iter().any(is_earlier);
        if is_barrier {
            self.barriers.push(id);
        }
        if is_barrier || !job.is_done() {
            let can_go_on = job.can_go_on();
            self.jobs.insert(id, job);
            if can_go_on {
                self.wake(id);
            }
            return None;
        }
        for barrier in std::mem::take(&mut self.barriers) {
            self.wake(barrier);
        }
        match job.sender {
            Sender::Client(tag) => {
                Some((tag, BatchResponse { results: job.results, revision: self.writer.revision() }))
            }
            Sender::Store(errand) => {
                if let [WriteResult { outcome: Some(Outcome::Failed(failure)) }] = job.results.as_slice() {
                    self.writer.errand_failed(*errand, failure, now);
                }
                None
            }
        }
    }

    /// Fails what is left of a parked batch if its sender has gone, as Kubernetes drops a request whose client hangs up.
    pub fn abandon_if(&mut self, ticket: Ticket, has_gone: impl FnOnce(&T) -> bool) {
        if let Some(job) = self.jobs.get_mut(&ticket.job).filter(|job| job.tag().is_some_and(has_gone)) {
            job.refusal = Some(Status::new(Reason::Timeout, "the client has gone"));
        }
    }

    /// Takes the answer to a callout. Its write goes on in a later turn, once it has all its answers.
    pub fn answer(&mut self, ticket: Ticket, answer: Answer) {
        let Some(job) = self.jobs.get_mut(&ticket.job) else { return };
        if let Some(place) = job.answer(ticket.write, ticket.question, answer) {
            self.lot.give_back(place);
            self.wake(ticket.job);
        }
    }

    fn wake(&mut self, id: JobId) {
        if let Some(job) = self.jobs.get_mut(&id).filter(|job| !job.is_ready) {
            job.is_ready = true;
            self.ready.push_back(id);
        }
    }
}

impl WriteQueue<()> {
    /// Makes one batch to its end, for a driver that has no other and gets each answer on the spot.
    pub fn run(
        &mut self,
        batch: BatchRequest,
        caller: Caller,
        now: Time,
        mut answer: impl FnMut(Callout) -> Answer,
    ) -> BatchResponse {
        self.accept(BatchRequest { parking: Parking::InOrder.into(), ..batch }, caller, ());
        while let Some(turn) = self.take_turn(usize::MAX, now, |_| {}) {
            if let Some(((), response)) = turn.finished {
                return response;
            }
            for (ticket, callout) in turn.callouts {
                self.answer(ticket, answer(callout));
            }
        }
        BatchResponse { results: Vec::new(), revision: self.writer.revision() }
    }
}
