//! The thread that makes commits durable. All that gather during one sync share the next.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::Instant,
};

use muster_apiserver::Commit;
use tokio::sync::oneshot;

use super::{ServeError, metrics, shared::Shared};
use crate::backend::Backend;

pub struct Handover {
    pub commit: Commit,
    /// Sends replies and webhook calls. Even a refusal waits, because it may rest on writes that are not yet durable.
    pub when_durable: Box<dyn FnOnce() + Send>,
}

/// The thread ends when the sender is dropped or the backend fails, and then ends the term.
pub fn spawn(
    backend: Option<Box<dyn Backend>>,
    shared: Arc<Shared>,
    closed: oneshot::Sender<Result<(), ServeError>>,
) -> io::Result<Sender<Handover>> {
    let (sender, handovers) = mpsc::channel();
    std::thread::Builder::new().name("store-committer".into()).spawn(move || {
        let was_asked_to_stop = {
            let _stop_on_exit = shared.stop.clone().drop_guard();
            run(backend, &shared, &handovers).map(|()| shared.stop.is_cancelled())
        };
        drop(closed.send(match was_asked_to_stop {
            Ok(true) => Ok(()),
            Ok(false) => Err(ServeError::Crashed),
            Err(error) => Err(ServeError::Disk(error)),
        }));
    })?;
    Ok(sender)
}

fn run(mut backend: Option<Box<dyn Backend>>, shared: &Shared, handovers: &Receiver<Handover>) -> io::Result<()> {
    while let Some(first) = next(&mut backend, handovers)? {
        let timer = metrics::COMMIT_SECONDS.start_timer();
        let (commits, waiting): (Vec<_>, Vec<_>) = [first]
            .into_iter()
            .chain(handovers.try_iter())
            .map(|handover| (handover.commit, handover.when_durable))
            .unzip();
        if let Some(backend) = &mut backend {
            backend.commit(&commits)?;
        }
        shared.publish(commits, || {
            timer.observe_duration();
            waiting.into_iter().for_each(|when_durable| when_durable());
        });
        if let Some(backend) = &mut backend {
            backend.offer_checkpoint(shared.published.read().objects())?;
        }
    }
    let published = shared.published.read();
    backend.map_or(Ok(()), |backend| backend.close(published.objects(), published.revision()))
}

/// Waits for a commit, and writes Events when they are due, even if a commit is waiting.
/// `None` means that there will be no more.
fn next(backend: &mut Option<Box<dyn Backend>>, handovers: &Receiver<Handover>) -> io::Result<Option<Handover>> {
    if let Some(backend) = backend
        && let Some(due) = backend.deferred_until()
    {
        if let Some(patience) = due.checked_duration_since(Instant::now()) {
            match handovers.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return Ok(received.ok()),
            }
        }
        backend.write_deferred()?;
    }
    Ok(handovers.recv().ok())
}
