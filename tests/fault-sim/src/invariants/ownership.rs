//! Who may control an object, and who may delete it.

use std::collections::BTreeSet;

use muster_model::{Json, ORPHAN_FINALIZER};
use serde_json::Value;

use super::{Verdict, require};
use crate::{
    mirror::{Mirror, Object, Transition},
    store::Written,
};

const COLLECTOR: &str = "garbage-collector";

pub fn one_controller(change: &Transition) -> Verdict {
    let object = change.latest();
    let controllers =
        object["metadata"]["ownerReferences"].items().iter().filter(|owner| owner["controller"].is_true());
    require(controllers.count() <= 1, || format!("{} has two", object.title()))
}

/// The object whose deletion this change began, unless it goes with its namespace.
fn condemned<'a>(change: &'a Transition, cluster: &Mirror) -> Option<&'a Value> {
    change.condemned().filter(|object| {
        !cluster.of_kind("Namespace").any(|namespace| namespace.name() == object.namespace() && namespace.is_deleting())
    })
}

pub fn only_garbage_is_collected(author: &str, change: &Transition, cluster: &Mirror) -> Verdict {
    let Some(object) = condemned(change, cluster).filter(|_| author == COLLECTOR) else { return Ok(()) };
    let live = object.owners().filter_map(|owner| cluster.get(owner)).find(|owner| !owner.is_deleting());
    live.map_or(Ok(()), |owner| Err(format!("{} was collected while {} owned it", object.title(), owner.title())))
}

/// The owners that were deleted with the orphan policy.
#[derive(Default)]
pub struct Orphans(BTreeSet<String>);

impl Orphans {
    pub fn survive(&mut self, write: &Written, change: &Transition, cluster: &Mirror) -> Verdict {
        self.note_policy(write, change);
        let (author, Some(object)) = (write.call.author, condemned(change, cluster)) else { return Ok(()) };
        // The store removes these in the write that removes their Service or their definition, whoever makes that.
        if matches!(object["kind"].str(), "IPAddress" | "APIService") {
            return Ok(());
        }
        // A StatefulSet's retention policy gives a claim back to a Pod that has orphaned it.
        let is_retained = object["kind"] == "PersistentVolumeClaim"
            && object["metadata"]["ownerReferences"].items().iter().any(|owner| owner["kind"] == "Pod");
        let was_orphaned = object.controller().is_some_and(|uid| self.0.contains(uid)) && !is_retained;
        let is_orphan = object.owners().next().is_none() || was_orphaned;
        // A dead node's Pods are evicted whoever owns them.
        let is_bound = author == COLLECTOR || (object["kind"] == "Pod" && !matches!(author, "user" | "node-lifecycle"));
        require(!(is_orphan && is_bound), || format!("{author} deleted {}", object.title()))
    }

    /// A second delete can take the orphan policy back. It cannot bring it in: the collector may have read the first.
    fn note_policy(&mut self, write: &Written, change: &Transition) {
        let is_orphaning = change.new.as_deref().is_some_and(|object| object.has_finalizer(ORPHAN_FINALIZER));
        if is_orphaning && change.condemned().is_some() {
            self.0.insert(change.latest().uid().into());
        } else if write.is_delete && !is_orphaning {
            self.0.remove(change.latest().uid());
        }
    }
}
