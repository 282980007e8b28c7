//! A thread that does one job at a time beside its owner.
//!
//! It outlives its jobs because sled keeps some of what each allocates, and the pages of a thread that ended are reused poorly.

use std::{
    io,
    sync::mpsc::{self, Receiver, Sender, TryRecvError},
    thread::{self, JoinHandle},
};

pub struct Worker<Job> {
    /// Both are taken only in `drop`.
    running: Option<(Sender<Job>, JoinHandle<()>)>,
    outcomes: Receiver<io::Result<()>>,
    is_busy: bool,
}

impl<Job: Send + 'static> Worker<Job> {
    pub fn spawn(name: &str, work: impl Fn(Job) -> io::Result<()> + Send + 'static) -> io::Result<Self> {
        let (jobs, inbox) = mpsc::channel();
        let (outbox, outcomes) = mpsc::channel();
        let serve = move || drop(inbox.into_iter().try_for_each(|job| outbox.send(work(job))));
        let thread = thread::Builder::new().name(name.into()).spawn(serve)?;
        Ok(Self { running: Some((jobs, thread)), outcomes, is_busy: false })
    }

    /// Waits for the job before, if there is one.
    pub fn start(&mut self, job: Job) -> io::Result<()> {
        self.finish()?;
        self.running.as_ref().and_then(|(jobs, _)| jobs.send(job).ok()).ok_or_else(died)?;
        self.is_busy = true;
        Ok(())
    }

    /// This and [`Self::finish`] give the error of a job that failed.
    pub fn is_idle(&mut self) -> io::Result<bool> {
        if !self.is_busy {
            return Ok(true);
        }
        let outcome = match self.outcomes.try_recv() {
            Err(TryRecvError::Empty) => return Ok(false),
            Err(TryRecvError::Disconnected) => Err(died()),
            Ok(outcome) => outcome,
        };
        self.is_busy = false;
        outcome.map(|()| true)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_busy) { self.outcomes.recv().map_err(|_| died())? } else { Ok(()) }
    }
}

impl<Job> Drop for Worker<Job> {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            drop(thread.join());
        }
    }
}

fn died() -> io::Error {
    io::Error::other("sled failed on an internal error")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_busy_until_its_job_ends_and_then_gives_the_error() {
        let mut worker = Worker::spawn("test", |gate: Receiver<io::Result<()>>| gate.recv().unwrap()).unwrap();
        let (open, gate) = mpsc::channel();
        worker.start(gate).unwrap();
        assert!(!worker.is_idle().unwrap());
        open.send(Err(io::Error::other("no room"))).unwrap();
        assert_eq!(worker.finish().unwrap_err().to_string(), "no room");
        assert!(worker.is_idle().unwrap());
    }

    #[test]
    fn a_job_that_panics_is_an_error() {
        let mut worker = Worker::spawn("test", |()| panic!("planted")).unwrap();
        worker.start(()).unwrap();
        assert_eq!(worker.finish().unwrap_err().to_string(), died().to_string());
    }

    #[test]
    fn dropping_waits_for_the_job() {
        let mut worker = Worker::spawn("test", |done: Sender<()>| done.send(()).map_err(io::Error::other)).unwrap();
        let (done, seen) = mpsc::channel();
        worker.start(done).unwrap();
        drop(worker);
        assert_eq!(seen.try_recv(), Ok(()));
    }
}
