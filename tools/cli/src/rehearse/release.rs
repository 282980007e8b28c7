//! Carries out the stages of a release, and records what each did to the cluster.

use std::collections::BTreeSet;

use muster_apply::Step;
use muster_manifest::{Prepared, Report};
use muster_model::{Reason, Status, last_applied};
use muster_proto::{DeleteRequest, Propagation, Write, write::Request, write_result::Outcome};
use muster_rehearsal::{Change, Id, OnRound, RehearsalCluster};
use serde::Serialize;
use serde_json::Value;

use super::{
    diff,
    input::id_of,
    stages::{Method, Stage, Stages, is_hook},
};

#[derive(Default)]
pub struct Release {
    pub changes: Vec<ObjectChange>,
    /// All that the server took, changed or not.
    pub applied: BTreeSet<Id>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectChange {
    #[serde(flatten)]
    pub object: Id,
    pub action: Action,
    /// The paths of the fields that differ. Their values are left out, because they may be secret.
    pub fields: Vec<String>,
    pub restarted_pods: i64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Created,
    Changed,
    Removed,
    /// It was applied as a hook, and may be gone again.
    Hook,
}

impl Release {
    /// Returns the stages that were not reached, because a hook or a wave did not arrive.
    pub fn carry_out<'a>(
        &mut self,
        mut stages: Stages<'a>,
        change: &mut Change,
        cluster: &mut RehearsalCluster,
        report: &mut Report,
        on_round: OnRound,
    ) -> anyhow::Result<Stages<'a>> {
        while let Some(stage) = stages.0.pop_front() {
            match stage {
                Stage::Apply(object, method) => self.apply(object, method, cluster, report)?,
                Stage::Remove(object) => self.remove(object, cluster, report)?,
                Stage::Clear(object) => {
                    delete(object, cluster, report)?;
                    change.wait_until(cluster, |cluster| live(object, cluster).is_none(), on_round)?;
                }
                Stage::Await(objects) => {
                    if !change.wait_for(cluster, &objects.into_iter().map(id_of).collect(), on_round)? {
                        break;
                    }
                }
            }
        }
        Ok(stages)
    }

    /// Applies, without waiting, what a release did not reach. Hooks stay out, since their predecessors are in the way.
    pub fn apply_rest(
        &mut self,
        rest: Stages,
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        for stage in rest.0 {
            if let Stage::Apply(object, method) = stage
                && !is_hook(&object.manifest)
            {
                self.apply(object, method, cluster, report)?;
            }
        }
        Ok(())
    }

    pub fn apply_all(
        &mut self,
        objects: &[Prepared],
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        objects.iter().try_for_each(|object| self.apply(object, Method::ClientSide, cluster, report))
    }

    fn apply(
        &mut self,
        object: &Prepared,
        method: Method,
        cluster: &mut RehearsalCluster,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        let manifest = &object.manifest;
        let id = id_of(object);
        // The store would only repeat what the check of the manifest has said in better words.
        if report.faults().iter().any(|it| id == Id::new(&it.kind, &it.namespace, &it.name)) {
            return Ok(());
        }
        let before = live(object, cluster);
        let step = match method {
            Method::ClientSide => Step::new(object, before.as_ref()),
            Method::ServerSide { manager, force } => Step::server_side(object, manager, force),
        };
        let outcome = step.outcome(&mut cluster.write(step.writes.clone())?.results.into_iter());
        outcome.warnings.iter().for_each(|warning| manifest.note(warning, report));
        if let Err(refusal) = outcome.result {
            let definition = cluster.get("customresourcedefinitions", "", &resource_in_any_version(object));
            manifest.refused(&refusal, &definition.unwrap_or_default(), report);
            return Ok(());
        }
        self.applied.insert(id.clone());
        let after = live(object, cluster).unwrap_or_default();
        if method == Method::ClientSide && last_applied::of(&after).is_empty() {
            manifest.note("too large for a client-side apply, so it was applied server-side", report);
        }
        match before {
            _ if is_hook(manifest) => self.record(id, Action::Hook, Vec::new()),
            None => self.record(id, Action::Created, Vec::new()),
            Some(before) => {
                let fields = diff::changed_fields(before, after);
                if !fields.is_empty() {
                    self.record(id, Action::Changed, fields);
                }
            }
        }
        Ok(())
    }

    fn remove(&mut self, object: &Prepared, cluster: &mut RehearsalCluster, report: &mut Report) -> anyhow::Result<()> {
        if delete(object, cluster, report)? && !is_hook(&object.manifest) {
            self.record(id_of(object), Action::Removed, Vec::new());
        }
        Ok(())
    }

    fn record(&mut self, object: Id, action: Action, fields: Vec<String>) {
        // A hook can run in several phases.
        if action != Action::Hook || !self.changes.iter().any(|change| change.object == object) {
            self.changes.push(ObjectChange { object, action, fields, restarted_pods: 0 });
        }
    }
}

/// Such as `deployments.apps`, which is also the name of a custom kind's definition.
fn resource_in_any_version(object: &Prepared) -> String {
    format!("{}.{}", object.kind.plural, object.kind.group).trim_end_matches('.').into()
}

pub fn live(object: &Prepared, cluster: &RehearsalCluster) -> Option<Value> {
    cluster.get(&object.kind.resource(), object.manifest.namespace(), object.manifest.name())
}

/// Returns whether there was such an object.
fn delete(object: &Prepared, cluster: &mut RehearsalCluster, report: &mut Report) -> anyhow::Result<bool> {
    let request = DeleteRequest {
        resource: resource_in_any_version(object),
        namespace: object.manifest.namespace().into(),
        name: object.manifest.name().into(),
        propagation: Propagation::Background.into(),
        ..DeleteRequest::default()
    };
    let write = Write { request: Some(Request::Delete(request)), after_previous: false };
    let result = cluster.write(vec![write])?.results.pop().and_then(|result| result.outcome);
    let Some(Outcome::Failed(failure)) = result else { return Ok(true) };
    let refusal = Status::from(failure);
    if refusal.reason != Reason::NotFound {
        object.manifest.problem("", format_args!("it cannot be removed: {refusal}"), report);
    }
    Ok(false)
}
