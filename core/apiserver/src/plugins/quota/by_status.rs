//! Quotas without their controller, as a lone kube-apiserver has them.
//!
//! Admission reads only a quota's status, so a quota with none is not enforced. Once a client has written one, what is
//! admitted is added to `status.used`, and nothing is ever taken off.

use std::collections::BTreeMap;

use muster_model::{Name, Status, Time};
use muster_placement::ResourceList;
use serde_json::{Value, json};

use super::{Ledger, PLUGIN, QUOTAS, Usage, judge, may_grow};
use crate::{
    Cluster, Subresource,
    object::Change,
    plugins::{Admission, Operation, Plugin, Reads},
    reactors::{FollowUp, Reactor},
};

pub struct Enforcement;

impl Plugin for Enforcement {
    fn name(&self) -> &'static str {
        PLUGIN
    }

    fn handles(&self, request: &Admission) -> bool {
        request.operation != Operation::Delete && request.subresource == Subresource::None
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn check_capacity(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        let quotas = request.cluster.objects.in_namespace(QUOTAS, &request.namespace);
        let ledgers: Vec<_> = quotas.map(|quota| (&quota.meta.name, Ledger::from_status(quota))).collect();
        let covering = ledgers.iter().filter(|(_, ledger)| ledger.covers(&request.resource.table));
        let covering: Vec<_> = covering.map(|(name, ledger)| (*name, ledger)).collect();
        judge(&covering, request, object, old)
    }
}

#[derive(Default)]
pub struct Charges {
    /// What a start reads from the disk has been charged before.
    has_started: bool,
    /// By namespace, what each changed object took before and takes now.
    uncharged: BTreeMap<Name, Vec<(Option<Usage>, Usage)>>,
}

impl Reactor for Charges {
    fn observe(&mut self, change: &Change, cluster: &Cluster, _: Time) {
        let Some(new) = &change.new else { return };
        let namespace = &new.meta.namespace;
        if !self.has_started || cluster.objects.in_namespace(QUOTAS, namespace).next().is_none() {
            return;
        }
        let table = change.table.as_str();
        let object = new.value_or_log().unwrap_or_default();
        let old = change.old.as_ref().map(|old| old.value_or_log().unwrap_or_default());
        if may_grow(table, &object, old.as_ref()) {
            let before = old.map(|old| Usage::of(table, &old, false));
            self.uncharged.entry(namespace.clone()).or_default().push((before, Usage::of(table, &object, false)));
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, _: Time) -> Vec<FollowUp> {
        self.has_started = true;
        let mut owed = Vec::new();
        while let Some((namespace, changes)) = self.uncharged.pop_first() {
            for quota in cluster.objects.in_namespace(QUOTAS, &namespace) {
                let mut ledger = Ledger::from_status(quota);
                let mut risen = ResourceList::new();
                for (before, after) in &changes {
                    risen.extend(ledger.charge_growth(before.as_ref(), after));
                }
                if !risen.is_empty() {
                    owed.push(FollowUp::merge(QUOTAS, quota, "status", &json!({"status": {"used": risen}})));
                }
            }
        }
        owed
    }
}
