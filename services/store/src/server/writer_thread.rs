//! The thread that works through the queue of writes. It never waits for the disk, a webhook or a reader.

use std::{
    io,
    ops::ControlFlow,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use muster_apiserver::{Answer, Caller, Callout, Ticket, Turn, WriteQueue};
use muster_model::Time;
use muster_proto::{BatchRequest, BatchResponse};
use tokio::{runtime::Handle, sync::oneshot};

use super::{committer::Handover, metrics, shared::Shared};
use crate::STACK_BYTES;

/// Batches take turns of this many writes, so that a single write never waits for a long batch.
const WRITES_A_TURN: usize = 32;

pub type ReplyTo = oneshot::Sender<BatchResponse>;

enum Order {
    Batch(BatchRequest, Caller, ReplyTo),
    Answer(Ticket, Answer),
    Stop,
}

#[derive(Clone)]
pub struct Batches(Sender<Order>);

impl Batches {
    /// If the thread has ended, the batch is dropped unanswered.
    pub fn submit(&self, batch: BatchRequest, caller: Caller, reply: ReplyTo) {
        drop(self.0.send(Order::Batch(batch, caller, reply)));
    }
}

/// Dropping it stops the thread, whoever else can still send to it.
pub struct Running(Sender<Order>);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.send(Order::Stop));
    }
}

/// Callouts run on the caller's tokio runtime.
pub fn spawn(
    queue: WriteQueue<ReplyTo>,
    shared: Arc<Shared>,
    commits: Sender<Handover>,
) -> io::Result<(Running, Batches)> {
    let (sender, orders) = mpsc::channel();
    let dispatcher = Dispatcher { runtime: Handle::current(), shared: shared.clone(), answers: sender.clone() };
    let worker = Worker { queue, shared, commits, dispatcher };
    let thread = std::thread::Builder::new().name("store-writer".into()).stack_size(STACK_BYTES);
    thread.spawn(move || worker.run(&orders))?;
    Ok((Running(sender.clone()), Batches(sender)))
}

struct Worker {
    queue: WriteQueue<ReplyTo>,
    shared: Arc<Shared>,
    commits: Sender<Handover>,
    dispatcher: Dispatcher,
}

impl Worker {
    /// It takes in every order that has come, and works only when there is none.
    fn run(mut self, orders: &Receiver<Order>) {
        loop {
            let patience = match self.queue.writer.next_tick() {
                _ if self.queue.has_ready() => Duration::ZERO,
                Some(time) => time.since(Time::wall_clock()),
                None => Duration::MAX,
            };
            match orders.recv_timeout(patience) {
                Ok(Order::Batch(batch, caller, reply)) => self.queue.accept(batch, caller, reply),
                Ok(Order::Answer(ticket, answer)) => {
                    self.queue.abandon_if(ticket, ReplyTo::is_closed);
                    self.queue.answer(ticket, answer);
                }
                Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) if self.work().is_break() => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Gives one batch a turn, or with none does what has fallen due. Breaks if the committer has ended.
    fn work(&mut self) -> ControlFlow<()> {
        let now = Time::wall_clock();
        let Turn { mut callouts, finished } = self.queue.take_turn(WRITES_A_TURN, now, |_| {}).unwrap_or_else(|| {
            self.queue.writer.tick(now);
            Turn { callouts: Vec::new(), finished: None }
        });
        metrics::set_parked(self.queue.parked());
        // A computation shows nothing to anyone, so it need not wait for the disk.
        self.dispatcher.send(callouts.extract_if(.., |(_, callout)| matches!(callout, Callout::Computation(_))));
        if finished.is_none() && callouts.is_empty() && self.queue.has_ready() {
            // Nobody waits for these changes yet, so they share the commit of a later turn.
            return ControlFlow::Continue(());
        }

        let commit = self.queue.writer.take_commit();
        if finished.is_none() && callouts.is_empty() && commit.changes.is_empty() {
            return ControlFlow::Continue(());
        }
        self.shared.announce(&commit);
        let dispatcher = (!callouts.is_empty()).then(|| self.dispatcher.clone());
        let when_durable = Box::new(move || {
            if let Some((caller, response)) = finished {
                drop(caller.send(response));
            }
            if let Some(dispatcher) = dispatcher {
                dispatcher.send(callouts);
            }
        });
        self.commits.send(Handover { commit, when_durable }).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }
}

/// Starts callouts, and brings their answers back to the thread.
#[derive(Clone)]
struct Dispatcher {
    runtime: Handle,
    shared: Arc<Shared>,
    answers: Sender<Order>,
}

impl Dispatcher {
    fn send(&self, callouts: impl IntoIterator<Item = (Ticket, Callout)>) {
        for (ticket, callout) in callouts {
            let Self { shared, answers, .. } = self.clone();
            self.runtime.spawn(async move {
                if let Some(answer) = shared.stop.run_until_cancelled(shared.callouts.answer(callout)).await {
                    drop(answers.send(Order::Answer(ticket, answer)));
                }
            });
        }
    }
}
