//! A write's way between the version that it names and the one that is stored. A webhook can make it wait.

use std::cell::OnceCell;

use muster_field_ownership::{Schema, Translator};
use muster_model::{Json, Status};
use serde_json::Value;

use super::Preparation;
use crate::{Halt, object::Object, registry::Equivalents, webhooks};

impl Preparation<'_> {
    /// A stored object, in the form that the rules work on.
    pub(super) fn read(&self, stored: &Object) -> Result<Value, Halt> {
        let resource = &self.attributes.resource;
        let value = resource.read(stored)?;
        if resource.needs_webhook_for(stored) { self.convert(value, &resource.api_version) } else { Ok(value) }
    }

    /// The same for the object that this write is about to store.
    pub(super) fn read_back(&self, written: &Object) -> Result<Value, Halt> {
        let resource = &self.attributes.resource;
        // The revision is not settled until the commit, and would make it a new question at each preparation.
        let mut value = resource.read(written)?;
        let revision = value.field("metadata").unset("resourceVersion");
        let mut value = self.convert(value, &resource.api_version)?;
        value.field("metadata").set("resourceVersion", revision);
        Ok(value)
    }

    /// A custom object in its definition's storage version. That prunes it, which an apply has put off until now.
    /// `None` for a built-in object, which is already as it is stored.
    pub(super) fn in_storage_version(&self, value: &Value) -> Result<Option<Value>, Halt> {
        let Some(versions) = self.attributes.resource.versions() else { return Ok(None) };
        let mut stored = self.convert(value.clone(), &versions.stored)?;
        versions.settle(&mut stored);
        Ok(Some(stored))
    }

    /// Works out who owns which fields, with conversion at hand for the managers that wrote another version.
    pub(super) fn across_versions<T>(
        &self,
        work: impl FnOnce(Option<&dyn Translator>) -> Result<T, Status>,
    ) -> Result<T, Halt> {
        if let Some(equivalents) = Equivalents::of(&self.attributes.resource, &self.cluster.registry) {
            return Ok(work(Some(&equivalents))?);
        }
        if self.attributes.resource.versions().is_none_or(|versions| versions.kinds.len() == 1) {
            return Ok(work(None)?);
        }
        let translator = VersionTranslator { preparation: self, halt: OnceCell::new() };
        let result = work(Some(&translator));
        match translator.halt.into_inner() {
            Some(halt) => Err(halt),
            None => Ok(result?),
        }
    }

    fn convert(&self, value: Value, wanted: &str) -> Result<Value, Halt> {
        let route = |client: &_| self.pipeline.routes.resolve(client, &self.cluster.objects);
        webhooks::convert_one(&self.attributes.resource, value, wanted, route, self.calls, self.seed)
    }
}

struct VersionTranslator<'a> {
    preparation: &'a Preparation<'a>,
    /// Why the first conversion that failed or must wait did so. Nothing is asked after it.
    halt: OnceCell<Halt>,
}

impl Translator for VersionTranslator<'_> {
    fn schema(&self, api_version: &str) -> Option<&dyn Schema> {
        Some(&*self.preparation.attributes.resource.versions()?.kinds.get(api_version)?.schema)
    }

    fn convert(&self, object: &Value, api_version: &str) -> Option<Value> {
        if self.halt.get().is_some() {
            return None;
        }
        if !self.preparation.attributes.resource.has_conversion_webhook() {
            // Kubernetes does not prune here, so an object must fit the version of each of its managers.
            let mut relabelled = object.clone();
            relabelled.set("apiVersion", api_version);
            return Some(relabelled);
        }
        self.preparation.convert(object.clone(), api_version).map_err(|halt| self.halt.set(halt)).ok()
    }
}
