//! ResourceQuotas. Use is counted as objects change and the status is written in the same commit, so there is no
//! controller, and nothing for parallel clients to conflict over. So quotas are both a plugin, which refuses, and a
//! reactor, which counts and reports. A bare cluster counts nothing, and goes [by each quota's status](by_status).

mod by_status;
mod ledger;
mod scope;
mod usage;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

pub use by_status::charges;
use ledger::Ledger;
use muster_model::{Name, Status, Time};
use parking_lot::Mutex;
use serde_json::Value;
use usage::Usage;

use super::{Admission, Operation, Plugin, Reads};
use crate::{
    Cluster, Settings, Subresource,
    controllers::QUOTA_STATUS,
    object::{Change, Key, Object},
    reactors::{CONTROLLER_MANAGER, FollowUp, Reactor},
    registry::Registry,
};

pub const QUOTAS: &str = "resourcequotas";
pub const PLUGIN: &str = "ResourceQuota";

/// The half that refuses.
pub fn plugin(settings: &Settings, quotas: &Quotas) -> Box<dyn Plugin> {
    if settings.controllers.has(QUOTA_STATUS) { Box::new(quotas.clone()) } else { Box::new(by_status::Enforcement) }
}

/// The half that writes statuses. Without the controller that is the plugin's doing, so it goes off with the plugin.
pub fn reactor(settings: &Settings, quotas: &Quotas) -> Option<Box<dyn Reactor>> {
    if settings.controllers.has(QUOTA_STATUS) {
        return Some(Box::new(quotas.clone()));
    }
    if settings.disabled_plugins.iter().any(|name| name == PLUGIN) {
        return None;
    }
    Some(Box::<by_status::Charges>::default())
}

/// Only a new object, or a new spec of some kinds, can take more than before.
fn may_grow(table: &str, object: &Value, old: Option<&Value>) -> bool {
    old.is_none_or(|old| usage::reads_body(table) && old["spec"] != object["spec"])
}

/// Judges a write by the quotas that cover its table.
fn judge(ledgers: &[(&Name, &Ledger)], request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Status> {
    let table = request.resource.table.as_str();
    if ledgers.is_empty() || !may_grow(table, object, old) {
        return Ok(());
    }
    let before = old.map(|old| Usage::of(table, old, false));
    let after = Usage::of(table, object, false);
    let refuse = |name: &str, why: String| Err(request.forbid(object, why).due_to("ResourceQuota", name));
    for (name, ledger) in ledgers {
        if old.is_none()
            && let Some(missing) = ledger.unspecified(&after)
        {
            return refuse(name, format!("failed quota: {name}: {missing}"));
        }
        if let Some(resources) = ledger.unknown_use(table, &after) {
            return refuse(name, format!("status unknown for quota: {name}, resources: {resources}"));
        }
    }
    for (name, ledger) in ledgers {
        if let Some(excess) = ledger.excess(before.as_ref(), &after) {
            return refuse(name, format!("exceeded quota: {name}, {excess}"));
        }
    }
    Ok(())
}

/// Its clones share the books. Only the writer ever takes the lock.
#[derive(Clone, Default)]
pub struct Quotas(Arc<Mutex<Books>>);

#[derive(Default)]
struct Books {
    /// By namespace and name.
    ledgers: BTreeMap<Name, BTreeMap<Name, Ledger>>,
    /// The namespaces in which a status may be out of date.
    unreported: BTreeSet<Name>,
    /// Those of them in which more than amounts may have changed. Only there are the status's owners worked out again,
    /// which would otherwise slow every write that a quota counts.
    reshaped: BTreeSet<Name>,
    /// When terminating Pods stop being charged.
    overdue_at: BTreeSet<(Time, Key)>,
    /// The Pods with an earlier time than this are no longer charged.
    swept_to: Time,
    /// The kinds that were served at the last report.
    registry: Weak<Registry>,
}

/// A Pod that is stuck terminating, as on a dead node, gives up its share one grace period after it was due to go.
fn overdue_at(table: &str, object: &Object) -> Option<Time> {
    let due = object.meta.deletion_timestamp.filter(|_| table == "pods")?;
    Some(due.plus_seconds(object.meta.deletion_grace_period_seconds.unwrap_or(0)))
}

fn stored_usage(table: &str, object: &Object, swept_to: Time) -> Usage {
    let body = if usage::reads_body(table) { object.value_or_log().unwrap_or_default() } else { Value::Null };
    Usage::of(table, &body, overdue_at(table, object).is_some_and(|time| time < swept_to))
}

impl Books {
    fn observe_quota(&mut self, change: &Change, quota: &Object) {
        let namespace = &quota.meta.namespace;
        let name = &quota.meta.name;
        let ledgers = self.ledgers.entry(namespace.clone()).or_default();
        if change.new.is_some() {
            ledgers.entry(name.clone()).or_default().read(quota);
            self.reshaped.insert(namespace.clone());
            self.unreported.insert(namespace.clone());
        } else if ledgers.remove(name).is_some() && ledgers.is_empty() {
            self.ledgers.remove(namespace);
        }
    }

    fn transfer(&mut self, namespace: &Name, table: &str, usages: impl Fn() -> [Option<Usage>; 2]) {
        let ledgers = self.ledgers.get_mut(namespace).into_iter().flat_map(BTreeMap::values_mut);
        let ledgers: Vec<_> = ledgers.filter(|ledger| ledger.covers(table)).collect();
        let [before, after] = if ledgers.is_empty() { return } else { usages() };
        for ledger in ledgers {
            before.iter().for_each(|usage| ledger.release(usage));
            after.iter().for_each(|usage| ledger.charge(usage));
        }
        self.unreported.insert(namespace.clone());
    }

    fn release_overdue_pods(&mut self, cluster: &Cluster, now: Time) {
        let before = self.swept_to;
        while self.next_due().is_some_and(|time| time <= now) {
            self.swept_to = now;
            if let Some(pod) = self.overdue_at.pop_first().and_then(|(_, key)| cluster.objects.at("pods", &key)) {
                self.transfer(&pod.meta.namespace, "pods", || {
                    [before, now].map(|to| Some(stored_usage("pods", pod, to)))
                });
            }
        }
    }

    fn check(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        let table = request.resource.table.as_str();
        let in_namespace = self.ledgers.get(&request.namespace).into_iter().flatten();
        let ledgers: Vec<_> = in_namespace.filter(|(_, ledger)| ledger.covers(table)).collect();
        judge(&ledgers, request, object, old)
    }

    fn observe(&mut self, change: &Change) {
        let table = change.table.as_str();
        let swept_to = self.swept_to;
        let Some(object) = change.new.as_ref().or(change.old.as_ref()) else { return };
        if table == QUOTAS {
            self.observe_quota(change, object);
        }
        let states = [change.old.as_deref(), change.new.as_deref()];
        let [was_due, is_due] = states.map(|state| Some((overdue_at(table, state?)?, change.key.clone())));
        was_due.iter().for_each(|entry| _ = self.overdue_at.remove(entry));
        if !self.ledgers.contains_key(&object.meta.namespace) {
            return;
        }
        self.overdue_at.extend(is_due.filter(|(time, _)| *time >= swept_to));
        if !matches!(states, [Some(old), Some(new)] if usage::is_unchanged(table, old, new)) {
            let usages = || states.map(|state| Some(stored_usage(table, state?, swept_to)));
            self.transfer(&object.meta.namespace, table, usages);
        }
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        if self.registry.as_ptr() != Arc::as_ptr(&cluster.registry) {
            self.registry = Arc::downgrade(&cluster.registry);
            self.unreported.extend(self.ledgers.keys().cloned());
            self.reshaped.extend(self.ledgers.keys().cloned());
        }
        for namespace in &self.unreported {
            let ledgers = self.ledgers.get_mut(namespace).into_iter().flat_map(BTreeMap::values_mut);
            for ledger in ledgers.filter(|ledger| !ledger.is_counted()) {
                for table in ledger.start_count() {
                    for object in cluster.objects.in_namespace(&table, namespace) {
                        ledger.charge(&stored_usage(&table, object, self.swept_to));
                        let due = overdue_at(&table, object).filter(|time| *time >= self.swept_to);
                        self.overdue_at.extend(due.map(|time| (time, object.key.clone())));
                    }
                }
            }
        }
        self.release_overdue_pods(cluster, now);
        let mut owed = Vec::new();
        while let Some(namespace) = self.unreported.pop_first() {
            let manager = if self.reshaped.remove(&namespace) { CONTROLLER_MANAGER } else { "" };
            for (name, ledger) in self.ledgers.get(&namespace).into_iter().flatten() {
                let stale = ledger.new_status(&cluster.registry).zip(cluster.objects.get(QUOTAS, &namespace, name));
                let write = stale.map(|(status, quota)| FollowUp::status(QUOTAS, quota, &status));
                owed.extend(write.map(|write| write.managed_by(manager).by_controller("resourcequota-controller")));
            }
        }
        owed
    }

    fn next_due(&self) -> Option<Time> {
        self.overdue_at.first().map(|(time, _)| Time::from_micros(time.micros().saturating_add(1)))
    }
}

impl Plugin for Quotas {
    fn name(&self) -> &'static str {
        PLUGIN
    }

    fn handles(&self, request: &Admission) -> bool {
        request.operation != Operation::Delete && matches!(request.subresource, Subresource::None | Subresource::Resize)
    }

    fn reads(&self) -> Reads {
        Reads::Tables(&[])
    }

    fn check_capacity(&self, request: &Admission, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        self.0.lock().check(request, object, old)
    }
}

impl Reactor for Quotas {
    fn observe(&mut self, change: &Change, _: &Cluster, _: Time) {
        self.0.lock().observe(change);
    }

    fn follow_ups(&mut self, cluster: &Cluster, now: Time) -> Vec<FollowUp> {
        self.0.lock().follow_ups(cluster, now)
    }

    fn next_due(&self) -> Option<Time> {
        self.0.lock().next_due()
    }
}
