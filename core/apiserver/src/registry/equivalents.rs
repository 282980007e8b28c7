//! The built-in kinds that are served in two forms, for working out who owns which fields across them.

use muster_field_ownership::{Schema, Translator};
use muster_model::Json;
use serde_json::Value;

use super::{Registry, Resource};

/// Converts between the versions and groups of one built-in resource. It never fails and never waits.
pub struct Equivalents<'a> {
    registry: &'a Registry,
    resource: &'a Resource,
}

impl<'a> Equivalents<'a> {
    /// `None` unless the resource is built in and is served in another form too.
    pub fn of(resource: &'a Resource, registry: &'a Registry) -> Option<Self> {
        let has_others = resource.served_type().is_some() && registry.equivalents(resource).next().is_some();
        has_others.then_some(Self { registry, resource })
    }

    fn in_version(&self, api_version: &str) -> Option<&Resource> {
        let mut all = self.registry.versions_of(&self.resource.table).iter();
        all.find(|resource| resource.api_version == api_version).map(AsRef::as_ref)
    }
}

impl Translator for Equivalents<'_> {
    fn schema(&self, api_version: &str) -> Option<&dyn Schema> {
        Some(self.in_version(api_version)?.ownership_schema())
    }

    fn convert(&self, object: &Value, api_version: &str) -> Option<Value> {
        let from = self.in_version(object["apiVersion"].str()).unwrap_or(self.resource);
        if from.api_version == api_version {
            return Some(object.clone());
        }
        Some(self.in_version(api_version)?.to_served(from.to_stored(object.clone())))
    }

    /// Kubernetes cannot compare across groups, so an Event written through one loses the managers of the other.
    fn forgets(&self, api_version: &str) -> bool {
        self.in_version(api_version).is_some_and(|other| other.api.group != self.resource.api.group)
    }
}
