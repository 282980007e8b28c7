//! Keeps the gateway's rules the same as the store's.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use muster_model::{Json, Revision};
use muster_proto::{BatchRequest, Delta, FollowRequest, Source};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{ActiveRule, Fault, FaultRule, Faults, Rules};

const RECONNECT_AFTER: Duration = Duration::from_millis(250);
/// A write to a rule is answered after this time even if the stream is down, since the write itself has been made.
const LONGEST_CATCHING_UP: Duration = Duration::from_secs(5);
const PAST_CUTS_KEPT: usize = 64;

impl Faults {
    /// Never returns. While the store is away, the rules stay as they were.
    pub async fn follow_rules(&self) {
        loop {
            if let Err(error) = self.follow_once().await {
                tracing::debug!(error = error.message(), "cannot follow the FaultRules");
            }
            sleep(RECONNECT_AFTER).await;
        }
    }

    async fn follow_once(&self) -> Result<(), tonic::Status> {
        let sources = vec![Source { resource: FaultRule::RESOURCE.into(), ..Source::default() }];
        let request = FollowRequest { sources, after_revision: 0, follower: self.follower.clone() };
        let mut responses = self.client.store().follow(request).await?.into_inner();
        // Those that the opening snapshot does not have were deleted while there was no stream.
        let mut missing: BTreeSet<_> = self.rules.borrow().by_uid.keys().cloned().collect();
        while let Some(response) = responses.message().await? {
            for delta in &response.deltas {
                missing.remove(&delta.uid);
                self.rules.send_modify(|rules| rules.take_in(delta));
            }
            if response.revision == 0 {
                continue;
            }
            for uid in std::mem::take(&mut missing) {
                self.rules.send_modify(|rules| rules.remove(&uid, response.revision));
            }
            self.read_up_to.send_replace(response.revision);
            if let Some(observer) = &self.observer {
                observer.read_rules(response.revision);
            }
        }
        Ok(())
    }

    /// Returns when every rule that has been written so far is in force. A test can then rely on the rule that it has made.
    pub(super) async fn catch_up(&self) {
        let catching_up = async {
            let request = BatchRequest { follower: self.follower.clone(), ..BatchRequest::default() };
            let Ok(response) = self.client.store().batch(request).await else { return };
            let latest = response.into_inner().revision;
            self.read_up_to.subscribe().wait_for(|revision| *revision >= latest).await.ok();
        };
        timeout(LONGEST_CATCHING_UP, catching_up).await.ok();
    }
}

impl Rules {
    fn take_in(&mut self, delta: &Delta) {
        if delta.json.is_empty() {
            return self.remove(&delta.uid, delta.revision);
        }
        // A rule's spec cannot change, so one that is known keeps its count.
        if self.by_uid.contains_key(&delta.uid) {
            return;
        }
        let object: Value = serde_json::from_slice(&delta.json).unwrap_or_default();
        let name = object["metadata"]["name"].str();
        match FaultRule::deserialize(&object["spec"]) {
            Ok(spec) => {
                let hits = object["status"]["hits"].int().try_into().unwrap_or_default();
                self.by_uid.insert(delta.uid.clone(), Arc::new(ActiveRule::new(name.into(), spec, hits)));
            }
            Err(error) => tracing::warn!(name, %error, "a FaultRule cannot be read, and has no effect"),
        }
    }

    fn remove(&mut self, uid: &str, revision: Revision) {
        let Some(rule) = self.by_uid.remove(uid) else { return };
        rule.deleted.cancel();
        if rule.spec.fault == Fault::Cut {
            self.past_cuts.push_front((rule, revision));
            self.past_cuts.truncate(PAST_CUTS_KEPT);
        }
    }
}
