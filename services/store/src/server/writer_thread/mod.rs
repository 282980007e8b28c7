//! The thread that works through the desk. While it has nothing to do, a caller makes a brief batch itself, because
//! waking the thread and being woken again would take longer.

#[cfg(test)]
mod tests;

use std::{
    io,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use muster_model::Time;
use prost::Message;

use super::{
    desk::{Desk, Job, WRITES_A_TURN},
    threads,
};

/// A caller's thread serves others too, so it takes on only what is soon done.
const BRIEF_WRITES: usize = WRITES_A_TURN / 4;
const BRIEF_BYTES: usize = 16 << 10;

enum Order {
    Job(Job),
    /// A caller's own work has changed what the thread waits for.
    Look,
    Stop,
}

struct Seat {
    /// `None` once the thread has ended. A panic poisons the lock, which ends it.
    desk: Mutex<Option<Desk>>,
    /// Jobs that are sent and not yet on the desk. No caller may overtake them.
    on_their_way: AtomicUsize,
}

impl Seat {
    fn new(desk: Desk) -> Arc<Self> {
        Arc::new(Self { desk: Mutex::new(Some(desk)), on_their_way: AtomicUsize::new(0) })
    }
}

#[derive(Clone)]
pub struct Jobs {
    orders: Sender<Order>,
    seat: Arc<Seat>,
}

impl Jobs {
    /// If the thread has ended, the job is dropped unanswered.
    pub fn submit(&self, job: Job) {
        if let Some(job) = self.try_here(job) {
            self.seat.on_their_way.fetch_add(1, SeqCst);
            drop(self.orders.send(Order::Job(job)));
        }
    }

    /// Gives the job back if it is one for the thread.
    fn try_here(&self, job: Job) -> Option<Job> {
        if !threads::this_one_can_write() || !is_small(&job) {
            return Some(job);
        }
        let Ok(mut desk) = self.seat.desk.try_lock() else { return Some(job) };
        let is_next = |desk: &Desk| desk.is_clear() && self.seat.on_their_way.load(SeqCst) == 0;
        let Some(desk) = desk.as_mut().filter(|desk| is_next(desk) && desk.needs_only_built_in_rules(&job)) else {
            return Some(job);
        };
        let awaited = desk.next_tick();
        desk.accept(job);
        if desk.work().is_break() || desk.next_tick() != awaited {
            drop(self.orders.send(Order::Look));
        }
        None
    }
}

fn is_small(job: &Job) -> bool {
    job.writes().len() <= BRIEF_WRITES && job.writes().iter().map(Message::encoded_len).sum::<usize>() <= BRIEF_BYTES
}

/// Dropping it stops the thread, whoever else can still send to it.
pub struct Running(Sender<Order>);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.send(Order::Stop));
    }
}

/// Takes the desk away when the thread ends in any way, which lets the committer end.
struct Occupied(Arc<Seat>);

impl Drop for Occupied {
    fn drop(&mut self) {
        self.0.desk.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

pub fn spawn(desk: Desk) -> io::Result<(Running, Jobs)> {
    let (sender, orders) = mpsc::channel();
    let seat = Seat::new(desk);
    let occupied = Occupied(seat.clone());
    let thread = std::thread::Builder::new().name("store-writer".into()).stack_size(threads::STACK_BYTES);
    thread.spawn(move || run(&occupied, &orders))?;
    Ok((Running(sender.clone()), Jobs { orders: sender, seat }))
}

fn run(Occupied(seat): &Occupied, orders: &Receiver<Order>) {
    let mut order = Ok(Order::Look);
    loop {
        let Ok(mut guard) = seat.desk.lock() else { return };
        let Some(desk) = guard.as_mut() else { return };
        match order {
            Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            Ok(Order::Look) => {}
            Ok(Order::Job(job)) => {
                desk.accept(job);
                seat.on_their_way.fetch_sub(1, SeqCst);
            }
            Err(RecvTimeoutError::Timeout) if desk.work().is_break() => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let patience = match desk.next_tick() {
            _ if !desk.is_clear() => Duration::ZERO,
            Some(time) => time.since(Time::wall_clock()),
            None => Duration::MAX,
        };
        drop(guard);
        order = orders.recv_timeout(patience);
    }
}
