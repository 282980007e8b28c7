//! The one thread that makes writes. Batches take turns, so a single write never waits for a long one.

use std::{
    collections::VecDeque,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use muster_model::{Status, Time};
use muster_proto::{BatchRequest, BatchResponse, Fence, Write, WriteResult, write_result::Outcome};
use tokio::sync::oneshot;

use super::{committer::Handover, shared::Shared};
use crate::Writer;

const WRITES_A_TURN: usize = 32;
/// Validation and patching recurse as deep as objects nest.
pub const STACK_BYTES: usize = 16 << 20;

pub enum Order {
    Batch(BatchRequest, oneshot::Sender<BatchResponse>),
    Stop,
}

/// Dropping it stops the thread, whoever else can still send to it.
pub struct Jobs(Sender<Order>);

impl Jobs {
    pub fn sender(&self) -> Sender<Order> {
        self.0.clone()
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        drop(self.0.send(Order::Stop));
    }
}

struct Job {
    writes: std::vec::IntoIter<Write>,
    follower: String,
    fence: Option<Fence>,
    results: Vec<WriteResult>,
    reply: oneshot::Sender<BatchResponse>,
}

pub fn spawn(writer: Writer, shared: Arc<Shared>, commits: Sender<Handover>) -> io::Result<Jobs> {
    let (sender, orders) = mpsc::channel();
    let thread = std::thread::Builder::new().name("store-writer".into()).stack_size(STACK_BYTES);
    thread.spawn(move || run(writer, &shared, &orders, &commits))?;
    Ok(Jobs(sender))
}

fn run(mut writer: Writer, shared: &Shared, orders: &Receiver<Order>, commits: &Sender<Handover>) {
    let mut jobs = VecDeque::new();
    loop {
        let patience = match writer.next_tick() {
            _ if !jobs.is_empty() => Duration::ZERO,
            Some(time) => time.since(Time::wall_clock()),
            None => Duration::MAX,
        };
        let reply = match orders.recv_timeout(patience) {
            Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            Ok(Order::Batch(BatchRequest { writes, follower, fence }, reply)) => {
                let results = Vec::with_capacity(writes.len());
                jobs.push_back(Job { writes: writes.into_iter(), follower, fence, results, reply });
                continue;
            }
            Err(RecvTimeoutError::Timeout) if jobs.is_empty() => {
                writer.tick(Time::wall_clock());
                None
            }
            Err(RecvTimeoutError::Timeout) => match take_turn(&mut writer, &mut jobs) {
                Some(job) => Some((job.reply, BatchResponse { results: job.results, revision: writer.revision() })),
                None => continue,
            },
        };
        let commit = writer.take_commit();
        shared.announce(&commit);
        if commits.send(Handover { commit, reply }).is_err() {
            return;
        }
    }
}

/// Gives the job back if this turn finished it.
fn take_turn(writer: &mut Writer, jobs: &mut VecDeque<Job>) -> Option<Job> {
    let mut job = jobs.pop_front()?;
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
        let fault = || Outcome::Failed(Status::internal("the store's rules failed on this write; see its log").into());
        job.results.push(result.unwrap_or_else(|_| WriteResult { outcome: Some(fault()) }));
    }
    if must_wait || job.writes.len() > 0 {
        jobs.push_back(job);
        return None;
    }
    Some(job)
}
