//! One quota, and what is charged to it.

use std::collections::BTreeSet;

use muster_model::{Name, Quantity};
use muster_placement::ResourceList;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    scope::Scopes,
    usage::{Usage, table_of},
};
use crate::{object::Object, registry::Registry};

#[derive(Default)]
pub struct Ledger {
    stored: Stored,
    /// Has each name of `hard` once it is counted.
    used: Option<ResourceList>,
    /// Where the objects that it counts are kept.
    tables: BTreeSet<Name>,
    /// The names of `hard` whose use nobody has reported. Only a ledger that is read off a status has any.
    unknown: BTreeSet<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    spec: Spec,
    status: Report,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    hard: ResourceList,
    #[serde(flatten)]
    scopes: Scopes,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Report {
    hard: ResourceList,
    used: ResourceList,
}

impl Ledger {
    /// Takes the quota's newest state. If it covers other things now, it must be counted again.
    pub fn read(&mut self, quota: &Object) {
        let stored: Stored = serde_json::from_slice(&quota.json.bytes()).unwrap_or_default();
        let new = &stored.spec;
        let old = &self.stored.spec;
        if new.scopes != old.scopes || !new.hard.keys().eq(old.hard.keys()) {
            self.tables = new.hard.keys().filter_map(|name| table_of(name)).map(Name::from).collect();
            self.used = None;
        }
        self.stored = stored;
    }

    /// The quota as its status has it, whatever its spec says and whatever is really in use.
    pub fn from_status(quota: &Object) -> Self {
        let mut stored: Stored = serde_json::from_slice(&quota.json.bytes()).unwrap_or_default();
        let Report { hard, used } = &stored.status;
        let tables = hard.keys().filter_map(|name| table_of(name)).map(Name::from).collect();
        let unknown = hard.keys().filter(|name| !used.contains_key(*name)).cloned().collect();
        let used = hard.keys().map(|name| (name.clone(), used.get(name).copied().unwrap_or_default())).collect();
        stored.spec.hard = hard.clone();
        Self { stored, used: Some(used), tables, unknown }
    }

    /// Names what this quota bounds in a table, if the use of any of that is unknown.
    pub fn unknown_use(&self, table: &str, usage: &Usage) -> Option<String> {
        let Spec { hard, scopes } = &self.stored.spec;
        let is_of_table = |name: &&Name| table_of(name) == Some(table);
        if !self.unknown.iter().any(|name| is_of_table(&name)) || !scopes.include(&usage.traits) {
            return None;
        }
        Some(hard.keys().filter(is_of_table).map(Name::as_str).collect::<Vec<_>>().join(","))
    }

    /// Charges what a change asks for beyond what it had, and gives nothing back. Returns the amounts that have risen.
    pub fn charge_growth(&mut self, before: Option<&Usage>, after: &Usage) -> ResourceList {
        let scopes = &self.stored.spec.scopes;
        let mut risen = ResourceList::new();
        for (name, used) in self.used.iter_mut().flatten() {
            let more = share(scopes, Some(after), name) - share(scopes, before, name);
            if more > Quantity::ZERO {
                *used = *used + more;
                risen.insert(name.clone(), *used);
            }
        }
        risen
    }

    pub fn covers(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub fn is_counted(&self) -> bool {
        self.used.is_some()
    }

    /// Sets the use to nothing, and returns the tables whose objects must then be charged.
    pub fn start_count(&mut self) -> BTreeSet<Name> {
        self.used = Some(self.stored.spec.hard.keys().map(|name| (name.clone(), Quantity::ZERO)).collect());
        self.tables.clone()
    }

    pub fn charge(&mut self, usage: &Usage) {
        self.book(usage, |used, amount| used + amount);
    }

    pub fn release(&mut self, usage: &Usage) {
        self.book(usage, |used, amount| (used - amount).max(Quantity::ZERO));
    }

    fn book(&mut self, usage: &Usage, apply: fn(Quantity, Quantity) -> Quantity) {
        let Some(used) = self.used.as_mut().filter(|_| self.stored.spec.scopes.include(&usage.traits)) else { return };
        for (name, &amount) in &usage.amounts {
            if let Some(used) = used.get_mut(name) {
                *used = apply(*used, amount);
            }
        }
    }

    /// Names the containers that do not state an amount which this quota bounds.
    pub fn unspecified(&self, usage: &Usage) -> Option<String> {
        let Spec { hard, scopes } = &self.stored.spec;
        let missing = hard.keys().filter(|_| scopes.include(&usage.traits)).filter_map(|name| {
            let containers = usage.containers_without(name);
            (!containers.is_empty()).then(|| format!("{name} for: {}", containers.join(",")))
        });
        let missing: Vec<_> = missing.collect();
        (!missing.is_empty()).then(|| format!("must specify {}", missing.join("; ")))
    }

    /// Says where a change would pass the quota. One that asks for no more is fine even if the quota is passed already.
    pub fn excess(&self, before: Option<&Usage>, after: &Usage) -> Option<String> {
        let Spec { hard, scopes } = &self.stored.spec;
        let figures = self.used.iter().flatten().zip(hard.values()).map(|((name, &used), &limit)| {
            (name, [share(scopes, Some(after), name) - share(scopes, before, name), used, limit])
        });
        let passed: Vec<_> =
            figures.filter(|&(_, [more, used, limit])| more > Quantity::ZERO && used + more > limit).collect();
        let [requested, used, limited] = [0, 1, 2].map(|column| {
            passed.iter().map(|(name, row)| format!("{name}={}", row[column])).collect::<Vec<_>>().join(",")
        });
        (!passed.is_empty()).then(|| format!("requested: {requested}, used: {used}, limited: {limited}"))
    }

    /// The status, if the stored one is out of date. What nothing can be charged to is left out of `used`.
    pub fn new_status(&self, registry: &Registry) -> Option<Value> {
        let is_served =
            |table: &str| registry.named(table).is_ok_and(|found| found.table == table && found.api.namespaced);
        let mut used = self.used.clone()?;
        used.retain(|name, _| table_of(name).is_some_and(is_served));
        let report = Report { hard: self.stored.spec.hard.clone(), used };
        (report != self.stored.status).then(|| json!(report))
    }
}

/// What an object takes of one resource in a quota with these scopes.
fn share(scopes: &Scopes, usage: Option<&Usage>, name: &Name) -> Quantity {
    let usage = usage.filter(|usage| scopes.include(&usage.traits));
    usage.and_then(|usage| usage.amounts.get(name)).copied().unwrap_or_default()
}
