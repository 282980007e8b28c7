//! The stages that follow once a write has its object, in their order.

use muster_model::{Status, field::Errors};
use serde_json::Value;

use super::Preparation;
use crate::{
    Halt, Subresource, Verb,
    plugins::{Admission, Operation, Plugin, Reads, is_webhook_or_policy},
    registry::{DEFINITIONS, Resource},
};

impl Preparation<'_> {
    /// Built-in mutators, then mutating webhooks. If a webhook changed anything, they all get a second turn, so that
    /// for example an injected container has its default limits.
    pub(super) fn mutate(&self, operation: Operation, object: &mut Value, old: Option<&Value>) -> Result<(), Halt> {
        let request = self.admission(operation);
        self.each_plugin(&request, |plugin| plugin.mutate(&request, object, old))?;
        if request.reinvocation.borrow_mut().begin_second_turn() {
            self.each_plugin(&request, |plugin| plugin.mutate(&request, object, old))?;
        }
        Ok(())
    }

    /// Fills in what the store gives out, such as a Service's address.
    pub(super) fn allocate(&self, operation: Operation, object: &mut Value, old: Option<&Value>) -> Result<(), Halt> {
        let request = self.admission(operation);
        self.each_plugin(&request, |plugin| Ok(plugin.allocate(&request, object, old)?))
    }

    /// The kind's own validation.
    pub(super) fn check_rules(&self, name: &str, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let resource = &self.attributes.resource;
        let errors = self.find_errors(object, old)?;
        errors.warnings().for_each(|warning| self.attributes.warn(warning));
        if !errors.is_empty() {
            return Err(Status::invalid(resource.kind(), name, &errors).into());
        }
        if self.attributes.subresource == Subresource::None {
            resource.rules().warnings(object, old).into_iter().for_each(|warning| self.attributes.warn(warning));
        }
        Ok(())
    }

    /// CEL can take long over a small object. So the writer tries it only briefly, and then leaves it to another thread.
    fn find_errors(&self, object: &Value, old: Option<&Value>) -> Result<Errors, Halt> {
        let resource = &self.attributes.resource;
        let subresource = self.attributes.subresource;
        if !resource.has_costly_rules() {
            return Ok(errors_in(resource, object, old, subresource));
        }
        let is_status = subresource == Subresource::Status;
        if let Some(errors) = resource.custom_kind().and_then(|kind| kind.validate_briefly(object, old, is_status)) {
            return Ok(errors);
        }
        self.calls.compute(&format!("the validation of {}", resource.name()), &(object, old), || {
            let resource = resource.clone();
            let object = object.clone();
            let old = old.cloned();
            move || errors_in(&resource, &object, old.as_ref(), subresource)
        })
    }

    /// Built-in validators, then admission policies, then validating webhooks.
    pub(super) fn validate(&self, operation: Operation, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let request = self.admission(operation);
        self.each_plugin(&request, |plugin| plugin.validate(&request, object, old))
    }

    /// Quota and the limit on Pods. They come last, since they count what is about to be committed.
    pub(super) fn check_capacity(&self, operation: Operation, object: &Value, old: Option<&Value>) -> Result<(), Halt> {
        let request = self.admission(operation);
        self.each_plugin(&request, |plugin| Ok(plugin.check_capacity(&request, object, old)?))?;
        self.charge_quotas(object, old)
    }

    /// Whether a webhook or a policy may want to see this write, if it does not turn out to create its object.
    pub(super) fn is_watched(&self) -> bool {
        let request = self.admission(match self.attributes.verb {
            Verb::Create => Operation::Create,
            Verb::Update | Verb::Patch => Operation::Update,
            Verb::Delete => Operation::Delete,
        });
        self.pipeline.plugins.iter().any(|plugin| is_webhook_or_policy(plugin.name()) && plugin.handles(&request))
    }

    /// Whether any plugin wants to see this write. If none does, the parts of the object that it leaves alone need
    /// not be parsed.
    pub(super) fn is_handled(&self, operation: Operation) -> bool {
        let request = self.admission(operation);
        self.pipeline.plugins.iter().any(|plugin| plugin.handles(&request))
    }

    /// The tables that the plugins read for this write, or `None` if one of them may depend on anything.
    pub(super) fn tables_read(&self, operation: Operation) -> Option<Vec<&'static str>> {
        let request = self.admission(operation);
        let mut tables = Vec::new();
        for plugin in self.pipeline.plugins.iter().filter(|plugin| plugin.handles(&request)) {
            match plugin.reads() {
                Reads::Anything => return None,
                Reads::Tables(read) => tables.extend(read),
            }
        }
        Some(tables)
    }

    fn admission(&self, operation: Operation) -> Admission<'_> {
        Admission {
            attributes: self.attributes,
            operation,
            cluster: self.cluster,
            calls: self.calls,
            routes: &self.pipeline.routes,
            seed: self.seed,
            reinvocation: Default::default(),
        }
    }

    /// Runs a stage of every plugin that handles the write, and puts the plugin's name on a refusal.
    fn each_plugin(
        &self,
        request: &Admission,
        mut stage: impl FnMut(&dyn Plugin) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        for plugin in self.pipeline.plugins.iter().filter(|plugin| plugin.handles(request)) {
            stage(plugin.as_ref()).map_err(|halt| match halt {
                Halt::Refused(status) => Halt::Refused(status.raised_by(plugin.name())),
                Halt::Waiting => Halt::Waiting,
            })?;
        }
        Ok(())
    }
}

fn errors_in(resource: &Resource, object: &Value, old: Option<&Value>, subresource: Subresource) -> Errors {
    let is_status = matches!(subresource, Subresource::Status | Subresource::Approval);
    let mut errors = Errors::default();
    match old {
        Some(old) if is_status => resource.rules().validate_status(object, old, &mut errors),
        _ => resource.rules_for(subresource).validate(object, old, &mut errors),
    }
    let uses_own_rules = matches!(subresource, Subresource::None | Subresource::Scale | Subresource::Finalize);
    if uses_own_rules && old.is_some_and(|old| were_all_stored(resource, &errors, old)) {
        return Errors::default();
    }
    errors
}

/// Whether a built-in object had each of these faults already. An earlier release may have stored what is refused today,
/// and such an object must still take a write that makes it no worse, such as one that removes its last finalizer.
fn were_all_stored(resource: &Resource, errors: &Errors, old: &Value) -> bool {
    // Definitions have rules of their own for this, and the two groups of Events differ in what they take.
    if errors.is_empty()
        || resource.served_type().is_none()
        || [DEFINITIONS, "events"].contains(&resource.table.as_str())
    {
        return false;
    }
    let mut stored = Errors::default();
    resource.rules().validate(old, Some(old), &mut stored);
    errors.iter().all(|error| stored.iter().any(|known| known == error))
}
