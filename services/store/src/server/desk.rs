//! The writer with the batches that wait for it. They take turns, so a single write never waits for a long batch.

use std::{
    collections::VecDeque,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc::Sender},
};

use muster_apiserver::{Writer, registry::DEFINITIONS};
use muster_model::{Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Fence, Write, WriteResult, write::Request, write_result::Outcome};
use tokio::sync::oneshot;

use super::{committer::Handover, shared::Shared};

pub const WRITES_A_TURN: usize = 32;

pub struct Job {
    writes: std::vec::IntoIter<Write>,
    follower: String,
    fence: Option<Fence>,
    results: Vec<WriteResult>,
    reply: oneshot::Sender<BatchResponse>,
}

impl Job {
    pub fn new(BatchRequest { writes, follower, fence }: BatchRequest, reply: oneshot::Sender<BatchResponse>) -> Self {
        Self { results: Vec::with_capacity(writes.len()), writes: writes.into_iter(), follower, fence, reply }
    }

    pub fn writes(&self) -> &[Write] {
        self.writes.as_slice()
    }
}

pub struct Desk {
    writer: Writer,
    jobs: VecDeque<Job>,
    shared: Arc<Shared>,
    commits: Sender<Handover>,
}

impl Desk {
    pub fn new(writer: Writer, shared: Arc<Shared>, commits: Sender<Handover>) -> Self {
        Self { writer, jobs: VecDeque::new(), shared, commits }
    }

    pub fn accept(&mut self, job: Job) {
        self.jobs.push_back(job);
    }

    pub fn is_clear(&self) -> bool {
        self.jobs.is_empty()
    }

    /// A definition, and the CEL rules of a custom resource, can take long over a small object.
    pub fn needs_only_built_in_rules(&self, job: &Job) -> bool {
        job.writes().iter().filter_map(|write| write.request.as_ref()).all(|request| {
            let name = match request {
                Request::Create(create) => &create.resource,
                Request::Update(update) => &update.resource,
                Request::Patch(patch) => &patch.resource,
                Request::Delete(delete) => &delete.resource,
            };
            let resource = self.writer.cluster().registry.named(name);
            resource.is_ok_and(|resource| resource.served_type().is_some() && resource.table != DEFINITIONS)
        })
    }

    /// When there is next something to do without a batch.
    pub fn next_tick(&self) -> Option<Time> {
        self.writer.next_tick()
    }

    /// Gives one batch a turn, or with none does what has fallen due. Breaks if the committer has ended.
    pub fn work(&mut self) -> ControlFlow<()> {
        let reply = match self.jobs.pop_front().map(|job| self.take_turn(job)) {
            Some(Some(job)) => {
                Some((job.reply, BatchResponse { results: job.results, revision: self.writer.revision() }))
            }
            Some(None) => return ControlFlow::Continue(()),
            None => {
                self.writer.tick(Time::wall_clock());
                None
            }
        };
        let commit = self.writer.take_commit();
        self.shared.announce(&commit);
        self.commits.send(Handover { commit, reply }).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    /// Gives the job back if this turn finished it.
    fn take_turn(&mut self, mut job: Job) -> Option<Job> {
        let Self { writer, jobs, .. } = self;
        // An empty batch asks where its sender's earlier batches ended, so it must not overtake them.
        let must_wait =
            job.writes.len() == 0 && jobs.iter().any(|other| other.follower == job.follower && other.writes.len() > 0);
        if let Some(Err(lost)) = job.fence.as_ref().map(|fence| writer.check_fence(fence)) {
            let refusal = WriteResult { outcome: Some(Outcome::Failed(lost.into())) };
            job.results.extend(job.writes.by_ref().map(|_| refusal.clone()));
        }
        let now = Time::wall_clock();
        for write in job.writes.by_ref().take(WRITES_A_TURN) {
            // Rules run before anything is changed, so a fault in one costs only its own write.
            let result = catch_unwind(AssertUnwindSafe(|| writer.write(write, job.results.last(), now)));
            let fault =
                || Outcome::Failed(Status::internal("the store's rules failed on this write; see its log").into());
            job.results.push(result.unwrap_or_else(|_| WriteResult { outcome: Some(fault()) }));
        }
        if must_wait || job.writes.len() > 0 {
            jobs.push_back(job);
            return None;
        }
        Some(job)
    }
}
