//! Watch and Follow as streams. Each is polled only when its reader has room, so no writer ever waits for one.

use std::{sync::Arc, time::Duration};

use futures_util::{
    FutureExt, StreamExt,
    stream::{BoxStream, try_unfold},
};
use muster_apiserver::reads::{Follower, Watcher};
use muster_grpc::to_grpc;
use muster_model::{Reason, Revision, Status, Time};
use muster_proto::{FollowRequest, FollowResponse, WatchRequest, WatchResponse};
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep},
};

use super::{
    metrics,
    shared::{Changes, Shared},
    stream_limit::StreamLimit,
};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(5);
/// The garbage collector gets ordinary changes in batches this far apart. Waking it for each makes a write a fifth dearer.
const UNHURRIED_DELAY: Duration = Duration::from_millis(20);

pub type Stream<T> = BoxStream<'static, Result<T, tonic::Status>>;

pub fn stopping() -> Status {
    Status::new(Reason::ServiceUnavailable, "the store is stopping, or is not the leader any more")
}

type Permit = (OwnedSemaphorePermit, metrics::Watching);

fn permit(limit: &StreamLimit) -> Result<Permit, Status> {
    Ok((limit.take()?, metrics::Watching::begin()))
}

struct Watching {
    shared: Arc<Shared>,
    watcher: Watcher,
    changes: watch::Receiver<()>,
    bookmarks: Interval,
    _permit: Permit,
}

pub fn watch(shared: Arc<Shared>, request: &WatchRequest) -> Result<Stream<WatchResponse>, Status> {
    let _permit = permit(&shared.watches)?;
    let watcher = Watcher::open(request, &shared.published.read())?;
    let mut bookmarks = interval_at(Instant::now() + BOOKMARK_INTERVAL, BOOKMARK_INTERVAL);
    bookmarks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let state = Watching { changes: shared.changes_to(watcher.table()), shared, watcher, bookmarks, _permit };
    Ok(try_unfold(state, |mut state| async { Ok(Some((state.next().await.map_err(to_grpc)?, state))) }).boxed())
}

impl Watching {
    async fn next(&mut self) -> Result<WatchResponse, Status> {
        let mut wants_bookmark = false;
        loop {
            self.changes.mark_unchanged();
            let mut events = self.watcher.take(&self.shared.published.read())?;
            if self.watcher.resource().has_conversion_webhook() {
                self.shared.convert(self.watcher.resource(), self.watcher.states(&mut events)).await?;
            }
            let had_events = !events.is_empty();
            if let Some(response) = self.watcher.render(events, wants_bookmark, Time::wall_clock())? {
                return Ok(response);
            }
            if had_events {
                // None of them matched once it was converted, and more may be waiting.
                continue;
            }
            wants_bookmark = tokio::select! {
                () = self.shared.stop.cancelled() => return Err(stopping()),
                _ = self.changes.changed() => false,
                _ = self.bookmarks.tick() => true,
            };
        }
    }
}

struct Following {
    shared: Arc<Shared>,
    follower: Follower,
    reads_ahead: bool,
    changes: Changes,
    awaited: watch::Receiver<Revision>,
    _permit: Permit,
}

pub fn follow(
    shared: Arc<Shared>,
    request: FollowRequest,
    reads_ahead: bool,
) -> Result<Stream<FollowResponse>, Status> {
    let _permit = permit(&shared.follows)?;
    let awaited = shared.awaited_by(&request.follower);
    let follower = Follower::open(request, &shared.published.read())?;
    let changes = shared.changes_for(&follower, reads_ahead);
    let state = Following { shared, follower, reads_ahead, changes, awaited, _permit };
    Ok(try_unfold(state, |mut state| async { Ok(Some((state.next().await.map_err(to_grpc)?, state))) }).boxed())
}

impl Following {
    async fn next(&mut self) -> Result<FollowResponse, Status> {
        loop {
            self.changes.pressing.mark_unchanged();
            self.changes.unhurried.mark_unchanged();
            let awaited = *self.awaited.borrow_and_update();
            if let Some(response) = self.take(awaited)? {
                return Ok(FollowResponse { speed: self.shared.speed, ..response });
            }
            tokio::select! {
                () = self.shared.stop.cancelled() => return Err(stopping()),
                _ = self.changes.pressing.changed() => {}
                () = self.changes.unhurried.changed().then(|_| sleep(UNHURRIED_DELAY)) => {}
                _ = self.awaited.changed() => {}
            }
        }
    }

    fn take(&mut self, awaited: Revision) -> Result<Option<FollowResponse>, Status> {
        // While this is held nothing is published, so no commit can fall between the two.
        let published = self.shared.published.read();
        let ahead = self.shared.ahead.as_ref().filter(|_| self.reads_ahead);
        let ahead = ahead.map(|ahead| ahead.lock().beyond(&published)).unwrap_or_default();
        self.follower.next_with(&published, &ahead, awaited)
    }
}
