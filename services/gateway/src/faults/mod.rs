//! The layer that makes requests go wrong, as FaultRules ask. `docs/faults.md` describes them.
//!
//! Only what Kubernetes could really do is possible. A write fails, or is made and its reply lost. A watch is late, or
//! ends; it never skips an event or changes their order.
//!
//! With no rule, a request pays for one look at an empty list.

mod follow;
mod rule;
mod watches;
mod writes;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use muster_client::Client;
use muster_model::Revision;
pub use rule::{Fault, FaultRule, RequestMatch, resource_of};
use tokio::sync::{Mutex, watch};

use self::rule::ActiveRule;
use crate::Observer;

pub struct Faults {
    client: Client,
    /// The name of this gateway's stream of rules.
    follower: String,
    rules: watch::Sender<Rules>,
    /// The revision up to which the rules have been read.
    read_up_to: watch::Sender<Revision>,
    status_writes: Mutex<()>,
    observer: Option<Arc<dyn Observer>>,
}

#[derive(Default)]
struct Rules {
    by_uid: BTreeMap<String, Arc<ActiveRule>>,
    /// The latest Cuts that have been deleted, each with the revision of its deletion. A watch that one of them
    /// matches cannot be resumed from before that, as if the history had been compacted there.
    past_cuts: VecDeque<(Arc<ActiveRule>, Revision)>,
}

impl Faults {
    pub fn new(client: Client, observer: Option<Arc<dyn Observer>>) -> Self {
        Self {
            client,
            follower: format!("gateway-{:016x}", fastrand::u64(..)),
            rules: watch::Sender::default(),
            read_up_to: watch::Sender::default(),
            status_writes: Mutex::default(),
            observer,
        }
    }
}
