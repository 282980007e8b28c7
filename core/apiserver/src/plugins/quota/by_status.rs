//! Quotas without their controller, as a lone kube-apiserver has them.
//!
//! Admission reads only a quota's status, so a quota with none is not enforced. Once a client has written one, what is
//! admitted is added to `status.used`, and nothing is ever taken off.

use std::collections::BTreeMap;

use muster_model::{Name, Status, Time};
use muster_placement::ResourceList;
use muster_proto::{PatchType, write::Request};
use serde_json::{Value, json};

use super::{Ledger, PLUGIN, QUOTAS, Usage, judge, may_grow};
use crate::{
    Attributes, Cluster, Subresource,
    object::{Change, Object},
    plugins::{Admission, Operation, Plugin, Reads},
    reactors::{API_SERVER, FollowUp, Reactor, patch_request, set_manager},
};

/// The writes by which Kubernetes' admission adds an object to the statuses of its quotas.
pub fn charges(cluster: &Cluster, attributes: &Attributes, object: &Value, old: Option<&Value>) -> Vec<Request> {
    let table = attributes.resource.table.as_str();
    let mut quotas = cluster.objects.in_namespace(QUOTAS, &attributes.namespace).peekable();
    let is_counted =
        attributes.resource.api.namespaced && matches!(attributes.subresource, Subresource::None | Subresource::Resize);
    if !is_counted || quotas.peek().is_none() || !may_grow(table, object, old) {
        return Vec::new();
    }
    let growth = [(old.map(|old| Usage::of(table, old, false)), Usage::of(table, object, false))];
    quotas.filter_map(|quota| charge(quota, &growth)).collect()
}

/// The write that adds some changes to a quota, if it counts any of them. Each is what an object took and what it takes.
fn charge(quota: &Object, changes: &[(Option<Usage>, Usage)]) -> Option<Request> {
    let mut ledger = Ledger::from_status(quota);
    let mut risen = ResourceList::new();
    for (before, after) in changes {
        risen.extend(ledger.charge_growth(before.as_ref(), after));
    }
    if risen.is_empty() {
        return None;
    }
    let mut request = patch_request(QUOTAS, quota, "status", PatchType::Merge, &json!({"status": {"used": risen}}));
    set_manager(&mut request, API_SERVER);
    Some(request)
}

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
            let writes = cluster.objects.in_namespace(QUOTAS, &namespace).filter_map(|quota| charge(quota, &changes));
            owed.extend(writes.map(|write| FollowUp::Write(write.into())));
        }
        owed
    }
}
