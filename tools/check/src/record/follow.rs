//! Follows every object of a run's cluster.

use std::{collections::BTreeSet, time::Duration};

use anyhow::ensure;
use muster_client::Client;
use muster_proto::{BatchRequest, Delta, FollowRequest, Source};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tonic::Code;

use super::Recorder;

const NAME: &str = "muster-check";
const POLL: Duration = Duration::from_millis(1);

pub struct Follower {
    client: Client,
    recorder: Recorder,
    task: AbortOnDropHandle<()>,
}

impl Follower {
    /// Returns when it has the objects that are there now. Those are the run's originals.
    pub async fn start(client: &Client, recorder: &Recorder) -> anyhow::Result<Self> {
        let task = AbortOnDropHandle::new(tokio::spawn(follow(client.apart(), recorder.clone())));
        let follower = Self { client: client.clone(), recorder: recorder.clone(), task };
        follower.wait_for(|| recorder.lock().followed > 0).await?;
        Ok(follower)
    }

    /// Returns when every change so far is recorded.
    pub async fn catch_up(&self) -> anyhow::Result<()> {
        let request = BatchRequest { follower: NAME.into(), ..BatchRequest::default() };
        let latest = self.client.store().batch(request).await?.into_inner().revision;
        self.wait_for(|| self.recorder.lock().followed >= latest).await
    }

    pub async fn wait_for(&self, holds: impl Fn() -> bool) -> anyhow::Result<()> {
        while !holds() {
            ensure!(!self.task.is_finished(), "the cluster of a run has stopped");
            sleep(POLL).await;
        }
        Ok(())
    }
}

/// A stream expires when a definition is removed, or when it falls too far behind. It then starts afresh.
async fn follow(client: Client, recorder: Recorder) {
    while follow_once(&client, &recorder).await.is_err_and(|error| error.code() == Code::OutOfRange) {}
}

async fn follow_once(client: &Client, recorder: &Recorder) -> Result<(), tonic::Status> {
    let sources = vec![Source { resource: "*".into(), ..Source::default() }];
    let request = FollowRequest { sources, after_revision: 0, follower: NAME.into() };
    let mut responses = client.store().follow(request).await?.into_inner();
    // Those that the opening snapshot does not have were deleted while there was no stream.
    let mut missing: BTreeSet<_> = recorder.lock().live_uids().cloned().collect();
    while let Some(response) = responses.message().await? {
        let mut recording = recorder.lock();
        for delta in response.deltas {
            missing.remove(&delta.uid);
            recording.take_in(delta);
        }
        if response.revision == 0 {
            continue;
        }
        for uid in std::mem::take(&mut missing) {
            recording.take_in(Delta { uid, revision: response.revision, ..Delta::default() });
        }
        recording.followed = response.revision;
    }
    Ok(())
}
