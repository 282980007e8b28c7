//! Runs a controller against a real store: the I/O around a [`Driver`].
//!
//! It feeds the driver the store's changes and the time, and sends the batches that the driver asks for. It must decide
//! nothing itself, because the simulator runs the same driver without it, and would not test such a decision.

mod batches;
mod metrics;
mod next_work;

use std::{future::pending, mem::take, pin::Pin, time::Duration};

use muster_client::Client;
use muster_controller::{Backoff, Driver, Step};
use muster_model::Time;
use muster_proto::{BatchRequest, BatchResponse, FollowRequest, FollowResponse, READ_AHEAD};
use tokio::{sync::watch, task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Request, Status, Streaming, metadata::MetadataValue};

pub use crate::next_work::NextWork;
use crate::{batches::Batches, metrics::Meter};

const RECONNECT: Backoff = Backoff { first: Duration::from_millis(5), longest: Duration::from_secs(1) };
/// Services start in any order, so the first few failures to connect are no news.
pub const QUIET_FAILURES: u32 = 10;
const BATCH_TIMEOUT: Duration = Duration::from_secs(60);
/// Timers stand still while a machine sleeps, so a long wait looks at the wall clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

enum Stream {
    Opening(Pending<Result<Streaming<FollowResponse>, Status>>),
    Open(Box<Streaming<FollowResponse>>),
}

impl Stream {
    fn open(client: &Client, request: FollowRequest, delay: Duration) -> Self {
        let mut store = client.store();
        let mut request = Request::new(request);
        request.metadata_mut().insert(READ_AHEAD, MetadataValue::from_static("true"));
        Self::Opening(Box::pin(async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            Ok(store.follow(request).await?.into_inner())
        }))
    }

    /// Safe to cancel.
    async fn next(&mut self) -> Result<FollowResponse, Status> {
        loop {
            match self {
                Self::Opening(opening) => *self = Self::Open(Box::new(opening.await?)),
                Self::Open(stream) => {
                    return stream.message().await?.ok_or_else(|| Status::unavailable("the store ended the stream"));
                }
            }
        }
    }
}

/// Runs a controller until `stop`, through any outage of the store. `synced` turns true once it has started.
pub async fn run(driver: Driver, client: Client, stop: CancellationToken, synced: watch::Sender<bool>) {
    run_reporting(driver, client, stop, synced, NextWork::default()).await;
}

/// The same, and keeps `next_work` up to date.
pub async fn run_reporting(
    mut driver: Driver,
    client: Client,
    stop: CancellationToken,
    synced: watch::Sender<bool>,
    next_work: NextWork,
) {
    driver.rest_large_keys();
    driver.pace_statuses();
    let controller = driver.name();
    let follower = format!("{controller}-{:016x}", fastrand::u64(..));
    let mut stream = Stream::open(&client, driver.follow(&follower), Duration::ZERO);
    let mut batches = Batches::default();
    let mut batch: Option<Pending<Option<(BatchResponse, Batches)>>> = None;
    let mut apart = JoinSet::new();
    let mut failures = 0;
    let mut meter = Meter::new(controller);
    loop {
        let mut wake_at = None;
        next_work.set_to_now();
        match meter.step(&mut driver, Time::wall_clock()) {
            Step::Refollow => stream = Stream::open(&client, driver.follow(&follower), Duration::ZERO),
            Step::Send(request) => batch = Some(send(take(&mut batches), &client, request, controller)),
            Step::SendApart(id, request) => {
                // Each has a stream of its own, since the store answers a stream's batches one after another.
                let sending = send(Batches::default(), &client, request, controller);
                apart.spawn(async move { (id, sending.await.map(|(response, _)| response)) });
                continue;
            }
            Step::Wait(until) => wake_at = until,
        }
        if driver.has_started() && !*synced.borrow() {
            synced.send_replace(true);
        }
        if batch.is_none() && apart.is_empty() {
            next_work.set(wake_at.filter(|_| !driver.is_periodic()));
        }
        tokio::select! {
            biased;
            () = stop.cancelled() => return,
            answer = reply(&mut batch) => {
                let (response, still_open) = answer.unzip();
                batches = still_open.unwrap_or_default();
                response.iter().for_each(|response| meter.replied(response.revision));
                driver.answered(response, Time::wall_clock());
            }
            Some(Ok((id, response))) = apart.join_next() => driver.answered_apart(id, response, Time::wall_clock()),
            message = stream.next() => match message {
                Ok(response) => {
                    failures = 0;
                    meter.streamed(response.revision);
                    driver.receive(response);
                }
                Err(error) => {
                    // Whatever ended one stream has probably ended both.
                    batches = Batches::default();
                    failures += 1;
                    if failures == QUIET_FAILURES {
                        tracing::warn!(controller, error = error.message(), "cannot follow the store; still trying");
                    }
                    driver.disconnected(error.code() == Code::OutOfRange);
                    stream = Stream::open(&client, driver.follow(&follower), RECONNECT.after(failures));
                }
            },
            () = sleep_until(wake_at) => {}
        }
    }
}

fn send(
    batches: Batches,
    client: &Client,
    request: BatchRequest,
    controller: &'static str,
) -> Pending<Option<(BatchResponse, Batches)>> {
    let (client, request) = (client.clone(), BatchRequest { fence: client.fence(), ..request });
    Box::pin(async move {
        let reply = tokio::time::timeout(BATCH_TIMEOUT, batches.send(&client, request)).await;
        match reply.unwrap_or_else(|_| Err(Status::deadline_exceeded("no reply in time"))) {
            Ok(answer) => return Some(answer),
            Err(error) if matches!(error.code(), Code::Unavailable | Code::Cancelled | Code::Unknown) => {
                tracing::debug!(controller, error = error.message(), "the store is out of reach");
            }
            Err(error) => tracing::warn!(controller, error = error.message(), "a batch of writes failed"),
        }
        None
    })
}

async fn reply<T>(call: &mut Option<Pending<T>>) -> T {
    let Some(future) = call else { return pending().await };
    let output = future.await;
    *call = None;
    output
}

async fn sleep_until(time: Option<Time>) {
    match time.map(|time| time.since(Time::wall_clock())) {
        None => pending().await,
        Some(Duration::ZERO) => tokio::task::yield_now().await,
        Some(wait) => sleep(wait.min(LONGEST_SLEEP)).await,
    }
}
