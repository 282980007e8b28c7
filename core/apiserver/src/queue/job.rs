//! One batch in the queue, and which of its writes may go next.
//!
//! Writes start in their order. While one is parked the next waits for it, unless the batch lets them overlap.

use std::collections::{BTreeMap, VecDeque};

use muster_model::Status;
use muster_proto::{BatchRequest, Fence, Parking, Write, WriteResult, write::Request, write_result::Outcome};

use super::parking::Place;
use crate::{Answer, Caller, pipeline::Progress, writer::Errand};

/// The most writes of one batch that wait at the same time.
const MOST_OVERLAPPING: usize = 32;

/// Who is told how a batch went.
pub enum Sender<T> {
    Client(T),
    Store(Box<Errand>),
}

pub struct Job<T> {
    pub sender: Sender<T>,
    pub caller: Caller,
    /// Why every write of the batch fails, if the caller may not send it or has gone.
    pub refusal: Option<Status>,
    pub follower: String,
    pub fence: Option<Fence>,
    pub parking: Parking,
    pub writes: Vec<Write>,
    /// One for each write that has started. It has no outcome while the write is parked.
    pub results: Vec<WriteResult>,
    /// Whether the job has a place among those that wait for a turn.
    pub is_ready: bool,
    parked: BTreeMap<usize, (Progress, Place)>,
    /// Writes that were parked and now have their answers.
    answered: VecDeque<(usize, Progress)>,
}

pub enum Next {
    Start,
    Resume(Progress),
    /// The write depends on one that failed.
    Skip,
}

impl<T> Job<T> {
    pub fn new(batch: BatchRequest, caller: Caller, refusal: Option<Status>, sender: Sender<T>) -> Self {
        Self {
            sender,
            caller,
            refusal,
            parking: batch.parking(),
            follower: batch.follower,
            fence: batch.fence,
            results: Vec::with_capacity(batch.writes.len()),
            writes: batch.writes,
            is_ready: false,
            parked: BTreeMap::new(),
            answered: VecDeque::new(),
        }
    }

    pub fn tag(&self) -> Option<&T> {
        match &self.sender {
            Sender::Client(tag) => Some(tag),
            Sender::Store(_) => None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.results.len() == self.writes.len() && self.unfinished().next().is_none()
    }

    pub fn can_go_on(&self) -> bool {
        !self.answered.is_empty() || self.next_to_start().is_some()
    }

    /// The position of the write to work on, and what to do with it.
    pub fn take_next(&mut self) -> Option<(usize, Next)> {
        if let Some((position, progress)) = self.answered.pop_front() {
            return Some((position, Next::Resume(progress)));
        }
        let next = self.next_to_start()?;
        self.results.push(WriteResult::default());
        Some((self.results.len() - 1, next))
    }

    pub fn finish(&mut self, position: usize, outcome: Outcome) {
        self.results[position].outcome = Some(outcome);
    }

    pub fn park(&mut self, position: usize, progress: Progress, place: Place) {
        self.parked.insert(position, (progress, place));
    }

    /// Gives back the write's place in the parking lot, if this was the last answer that it needed.
    pub fn answer(&mut self, position: usize, question: usize, answer: Answer) -> Option<Place> {
        let (progress, _) = self.parked.get_mut(&position)?;
        progress.calls.answer(question, answer);
        if progress.calls.awaited().next().is_some() {
            return None;
        }
        let (progress, place) = self.parked.remove(&position)?;
        self.answered.push_back((position, progress));
        Some(place)
    }

    /// The positions of the writes that have started and not ended.
    fn unfinished(&self) -> impl Iterator<Item = usize> {
        self.parked.keys().copied().chain(self.answered.iter().map(|(position, _)| *position))
    }

    fn next_to_start(&self) -> Option<Next> {
        let position = self.results.len();
        let write = self.writes.get(position)?;
        let waiting = self.unfinished().count();
        if waiting > 0 {
            let is_same_object = |other| target(write).is_some() && target(write) == target(&self.writes[other]);
            if self.parking != Parking::Overlapping
                || waiting >= MOST_OVERLAPPING
                || self.unfinished().any(is_same_object)
            {
                return None;
            }
        }
        if position == 0 || !write.after_previous {
            return Some(Next::Start);
        }
        match self.results[position - 1].outcome {
            Some(Outcome::Done(_)) => Some(Next::Start),
            Some(Outcome::Failed(_)) => Some(Next::Skip),
            None => self.may_start_replica(position).then_some(Next::Start),
        }
    }

    /// Replicas are chained so that one refusal stops the rest. To keep that without asking a slow webhook about one at
    /// a time, as many may wait as have succeeded already: one, one, two, four and so on, much as in Kubernetes.
    fn may_start_replica(&self, position: usize) -> bool {
        let is_equal = |other: &usize| self.writes[*other].request == self.writes[position].request;
        let mut succeeded = 0;
        let mut waiting = 0;
        for other in (0..position).rev().take_while(is_equal) {
            match self.results[other].outcome {
                Some(Outcome::Done(_)) => succeeded += 1,
                Some(Outcome::Failed(_)) => return false,
                None => waiting += 1,
            }
        }
        waiting < succeeded
    }
}

/// The resource, namespace and name that a write is aimed at, if the request gives the name.
fn target(write: &Write) -> Option<[&String; 3]> {
    let target = match write.request.as_ref()? {
        Request::Create(create) => [&create.resource, &create.namespace, &create.name],
        Request::Update(update) => [&update.resource, &update.namespace, &update.name],
        Request::Patch(patch) => [&patch.resource, &patch.namespace, &patch.name],
        Request::Delete(delete) => [&delete.resource, &delete.namespace, &delete.name],
    };
    (!target[2].is_empty()).then_some(target)
}
