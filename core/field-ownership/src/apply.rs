//! Server-side apply.

use muster_model::{Json, Reason, Status, last_applied};
use serde_json::Value;

use crate::{
    check::{check, check_written},
    compare::Difference,
    conflict,
    managers::{Manager, Managers, Operation, Owned},
    merge::merge,
    set::FieldSet,
    walk::{fields_of, remove},
    write::Write,
};

/// The manager that inherits from client-side apply, and keeps its annotation current.
const KUBECTL: &str = "kubectl";
const BEFORE_FIRST_APPLY: &str = "before-first-apply";

impl Write<'_> {
    /// The object once `config` is applied to `live`, or to nothing. It is not yet conformed or defaulted.
    pub fn apply(&self, live: Option<&Value>, config: Value, force: bool) -> Result<Value, Status> {
        let live = live.unwrap_or(self.blank);
        self.check(&config, live)?;
        let mut managers = self.managers_of(live, self.maker.or(Some(BEFORE_FIRST_APPLY)));
        self.drop_forgotten(&mut managers);
        let unconvertible = |what: &str, why: String| Status::new(Reason::Unknown, format!("{what}{why}"));
        self.check_in_other_versions(live, managers.0.values()).map_err(|why| unconvertible("", why))?;
        let applier =
            Manager { name: self.manager.into(), operation: Operation::Apply, subresource: self.subresource.into() };
        let before = managers.0.remove(&applier).unwrap_or_default();
        let claimed = self.ownable(fields_of(&config, self.schema));

        let mut object = live.clone();
        merge(&mut object, &config, self.schema);
        self.check_in_other_versions(&object, [&before].into_iter()).map_err(|why| {
            unconvertible("failed to prune fields: failed to convert merged object to last applied version: ", why)
        })?;
        self.check_in_other_versions(&object, managers.0.values())
            .map_err(|why| unconvertible("failed to convert new object: ", why))?;
        let is_in_another_version = |owned: &Owned| self.other_schema(&owned.api_version).is_some();
        if !before.fields.is_empty() && managers.0.values().chain([&before]).any(is_in_another_version) {
            object = self.pruned_across_versions(&object, &before, &claimed, &managers).unwrap_or(object);
        } else {
            self.prune(&mut object, &before.fields, &claimed, &managers);
        }

        let differences = self.differences(live, &object, &managers);
        if !force {
            conflict::check(&managers, &differences, &self.inherited(live))?;
        }
        managers.give_up(&differences);
        let time = if object == *live { before.time } else { Some(self.now.whole_seconds()) };
        managers.0.insert(applier, Owned { api_version: self.api_version.into(), time, fields: claimed });
        managers.store_in(&mut object);
        if self.manager == KUBECTL && !last_applied::of(&object).is_empty() {
            renew_last_applied(&mut object, config);
        }
        Ok(object)
    }

    fn check(&self, config: &Value, live: &Value) -> Result<(), Status> {
        let api_version = config["apiVersion"].str();
        let kind = config["kind"].str();
        let metadata = &config["metadata"];
        let slash = if api_version.contains('/') { "" } else { "/" };
        if (api_version, kind) != (self.api_version, self.kind) {
            return Err(Status::bad_request(format!("invalid object type: {slash}{api_version}, Kind={kind}")));
        }
        if metadata["managedFields"].is_set() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        let untyped = |what: &str, object: &Value, how: &str, why: String| {
            let namespace = object["metadata"]["namespace"].str();
            let name = object["metadata"]["name"].str();
            let object = format!("{namespace}/{name}; {slash}{api_version}, Kind={kind}");
            Status::new(Reason::Unknown, format!("failed to create {what} object ({object}){how}: {why}"))
        };
        let live_fault = check_written(live, self.schema).err();
        if let Some(why) = live_fault.clone().filter(|_| live["metadata"]["managedFields"].is_null()) {
            return Err(untyped("manager for existing fields: failed to convert new", live, " to smd typed", why));
        }
        check(config, self.schema).map_err(|why| untyped("typed patch", config, "", why))?;
        live_fault.map_or(Ok(()), |why| Err(untyped("typed live", live, "", why)))
    }

    /// Removes what the applier claimed `before` and nobody does now. A struct whose last owned field goes takes
    /// its defaults with it.
    fn prune(&self, object: &mut Value, before: &FieldSet, claimed: &FieldSet, others: &Managers) {
        if before.clone().without(claimed).is_empty() {
            return;
        }
        let with_parents = |fields: FieldSet| fields.with_declared_parents(self.schema);
        let present = fields_of(object, self.schema);
        let unrecorded = present.beneath(&FieldSet::of_paths(self.controlled)).without(before);
        let owned = others.0.values().fold(unrecorded.union(claimed), |all, other| all.union(&other.fields));
        let present = with_parents(present);
        let before = with_parents(before.clone());

        let mut rest = object.clone();
        let never_owned = FieldSet::of_paths(&["metadata"]);
        remove(&mut rest, &before.clone().without(&with_parents(owned)).without(&never_owned), self.schema);
        let gone = present.without(&with_parents(fields_of(&rest, self.schema)));
        remove(object, &gone.intersection(&before), self.schema);
    }

    /// The fields that client-side apply wrote and nobody has changed since, which kubectl takes without force.
    fn inherited(&self, live: &Value) -> FieldSet {
        let last = Some(last_applied::of(live)).filter(|_| self.manager == KUBECTL);
        let last = last.and_then(|text| muster_model::schema::parse(text.as_bytes()).ok()).map(|parsed| parsed.value);
        let Some(last) = last.filter(|last| last["apiVersion"] == self.api_version) else { return FieldSet::default() };
        let Difference { changed, removed } = Difference::between(&last, live, self.schema);
        fields_of(&last, self.schema).without(&changed).without(&removed)
    }
}

fn renew_last_applied(object: &mut Value, mut config: Value) {
    last_applied::remove(&mut config);
    last_applied::set(object, last_applied::text(&config));
    if !last_applied::fits(object) {
        last_applied::remove(object);
    }
}
