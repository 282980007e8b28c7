//! A CertificateSigningRequest goes an hour after it was signed, denied or failed, and after a day of waiting for that.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{Json, Time};

use super::{FollowUp, Reactor, certificate_signer::ACCOUNT};
use crate::{
    Cluster,
    object::{Change, Key, Object},
    plugins::SIGNING_REQUESTS,
};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

#[derive(Default)]
pub struct CertificateCleaner {
    due: BTreeSet<(Time, Key)>,
    /// The same by request.
    due_at: BTreeMap<Key, Time>,
}

impl Reactor for CertificateCleaner {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        if change.table != SIGNING_REQUESTS {
            return;
        }
        if let Some(time) = self.due_at.remove(&change.key) {
            self.due.remove(&(time, change.key.clone()));
        }
        if let Some(time) = change.new.as_deref().and_then(end_of) {
            self.due.insert((time, change.key.clone()));
            self.due_at.insert(change.key.clone(), time);
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        let mut owed = Vec::new();
        while self.next_due().is_some_and(|time| time <= now) {
            let request = self.due.pop_first().and_then(|(_, key)| cluster.objects.at(SIGNING_REQUESTS, &key));
            owed.extend(request.map(|request| FollowUp::delete(SIGNING_REQUESTS, request).by_controller(ACCOUNT)));
        }
        owed
    }

    fn next_due(&self) -> Option<Time> {
        self.due.first().map(|(time, _)| *time)
    }
}

/// When a request is to be deleted.
fn end_of(stored: &Object) -> Option<Time> {
    if stored.meta.is_deleting() {
        return None;
    }
    let status = stored.value_or_log()?.unset("status");
    let conditions = status["conditions"].items();
    if conditions.is_empty() {
        return Some(stored.meta.creation_timestamp.plus_seconds(DAY));
    }
    let ends = conditions.iter().filter_map(|condition| {
        let seconds = match condition["type"].str() {
            "Approved" if !status["certificate"].is_set() => DAY,
            "Approved" | "Denied" | "Failed" => HOUR,
            _ => return None,
        };
        Some(condition["lastUpdateTime"].str().parse::<Time>().ok()?.plus_seconds(seconds))
    });
    ends.min()
}
