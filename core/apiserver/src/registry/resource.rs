//! One served version of one kind.

use std::sync::Arc;

use bytes::Bytes;
use muster_custom_resources::{CustomKind, DefinitionRules, PrinterColumn, Pruning};
use muster_kinds::{Conversion, Rules};
use muster_model::{
    GroupName, Json, Name, Reason, Revision, Status,
    schema::{self, Mismatch, Type, Unknown, table},
};
use serde_json::Value;

use super::{DEFINITIONS, ScalePaths, Versions, custom::Custom};
use crate::{Subresource, object::Object, plugins::POLICIES};

/// The subresources that the store or the gateway answers.
const SUBRESOURCES: [&str; 13] = [
    "status",
    "scale",
    "finalize",
    "approval",
    "binding",
    "eviction",
    "ephemeralcontainers",
    "resize",
    "log",
    "exec",
    "attach",
    "portforward",
    "proxy",
];

pub struct Resource {
    /// Its entry in discovery.
    pub api: muster_proto::Resource,
    pub api_version: Name,
    /// Where its objects are kept. All versions of a kind share one.
    pub table: Name,
    pub scale: Option<ScalePaths>,
    pub(super) definition: Definition,
}

pub(super) enum Definition {
    BuiltIn {
        rules: &'static dyn Rules,
        served: &'static Type,
        stored: &'static Type,
        conversion: Option<&'static Conversion>,
    },
    Custom(Custom),
}

fn api_version(group: &str, version: &str) -> Name {
    if group.is_empty() { version.into() } else { format!("{group}/{version}").into() }
}

impl Resource {
    pub(super) fn built_in(entry: &schema::Resource) -> Option<Self> {
        let rules = match DEFINITIONS.split_once('.') == Some((entry.plural, entry.group)) {
            true => &DefinitionRules,
            false => muster_kinds::rules(entry.group, entry.version, entry.plural)?,
        };
        Self::with_rules(entry, rules)
    }

    pub(crate) fn with_rules(entry: &schema::Resource, rules: &'static dyn Rules) -> Option<Self> {
        let conversion = muster_kinds::conversion(entry.group, entry.version, entry.plural);
        let (stored_group, stored_version) = conversion.map_or((entry.group, entry.version), |way| way.stored_as);
        let served = table().kind(&api_version(entry.group, entry.version), entry.kind)?;
        let stored = table().kind(&api_version(stored_group, stored_version), entry.kind)?;
        let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
        let subresources = entry.subresources.iter().filter(|sub| SUBRESOURCES.contains(&sub.name));
        let api = muster_proto::Resource {
            group: entry.group.into(),
            version: entry.version.into(),
            kind: entry.kind.into(),
            plural: entry.plural.into(),
            singular: entry.singular.into(),
            namespaced: entry.namespaced,
            verbs: owned(&entry.verbs),
            short_names: owned(&entry.short_names),
            categories: owned(&entry.categories),
            list_kind: format!("{}List", entry.kind),
            deprecation_warning: String::new(),
            storage_version_hash: entry.storage_version_hash.into(),
            subresources: subresources
                .map(|sub| muster_proto::Subresource {
                    name: sub.name.into(),
                    group: sub.group.into(),
                    version: sub.version.into(),
                    kind: sub.kind.into(),
                    verbs: owned(&sub.verbs),
                })
                .collect(),
        };
        Some(Self {
            api_version: api_version(entry.group, entry.version),
            table: GroupName { group: stored_group, name: entry.plural }.to_string().into(),
            scale: entry.subresources.iter().any(|sub| sub.name == "scale").then(ScalePaths::built_in),
            definition: Definition::BuiltIn { rules, served, stored, conversion },
            api,
        })
    }

    /// As in `deployments.apps`.
    pub fn name(&self) -> GroupName<'_> {
        GroupName { group: &self.api.group, name: &self.api.plural }
    }

    /// As in `deployments.v1.apps`. No other resource answers to it.
    pub fn full_name(&self) -> String {
        format!("{}.{}.{}", self.api.plural, self.api.version, self.api.group)
    }

    /// As in `Deployment.apps`. The group is that of the stored form, as it is in Kubernetes' errors.
    pub fn kind(&self) -> GroupName<'_> {
        GroupName { group: self.table.split_once('.').unwrap_or_default().1, name: &self.api.kind }
    }

    pub fn has_subresource(&self, name: &str) -> bool {
        self.api.subresources.iter().any(|subresource| subresource.name == name)
    }

    /// Checks that the resource, or one of its subresources, has a verb.
    pub fn allow(&self, verb: &str, subresource: &str) -> Result<(), Status> {
        let verbs = match self.api.subresources.iter().find(|known| known.name == subresource) {
            Some(known) => &known.verbs,
            None if subresource.is_empty() => &self.api.verbs,
            None => return Err(Status::new(Reason::NotFound, "the server could not find the requested resource")),
        };
        if verbs.iter().any(|allowed| allowed == verb) { Ok(()) } else { Err(Self::method_not_allowed()) }
    }

    pub fn method_not_allowed() -> Status {
        Status::new(Reason::MethodNotAllowed, "the server does not allow this method on the requested resource")
    }

    /// The namespace that a call about one object means.
    pub fn namespace_for<'a>(&self, given: &'a str) -> &'a str {
        match given {
            _ if !self.api.namespaced => "",
            "" => "default",
            given => given,
        }
    }

    pub fn rules(&self) -> &dyn Rules {
        match &self.definition {
            Definition::BuiltIn { rules, .. } => *rules,
            Definition::Custom(custom) => &*custom.served,
        }
    }

    /// The rules for a write through this subresource.
    pub fn rules_for(&self, subresource: Subresource) -> &dyn Rules {
        muster_kinds::subresource_rules(subresource.as_str()).unwrap_or_else(|| self.rules())
    }

    /// The rules by which [`Object::fields`] are filled in.
    pub fn indexing_rules(&self) -> Option<&dyn Rules> {
        self.served_type().map(|_| self.rules())
    }

    pub fn selectable_position(&self, field: &str) -> Option<usize> {
        match &self.definition {
            Definition::BuiltIn { rules, .. } => rules.selectable_fields().iter().position(|known| *known == field),
            Definition::Custom(custom) => custom.served.selectable.iter().position(|known| known == field),
        }
    }

    /// The columns that follow those of [`Resource::rules`].
    pub fn printer_columns(&self) -> &[PrinterColumn] {
        match &self.definition {
            Definition::BuiltIn { .. } => &[],
            Definition::Custom(custom) => &custom.served.printer_columns,
        }
    }

    /// The field table's type for the served form. A custom resource has none.
    pub fn served_type(&self) -> Option<&'static Type> {
        match &self.definition {
            Definition::BuiltIn { served, .. } => Some(served),
            Definition::Custom(_) => None,
        }
    }

    /// How the served form's lists and maps are owned and merged.
    pub fn ownership_schema(&self) -> &dyn muster_field_ownership::Schema {
        match &self.definition {
            Definition::BuiltIn { served, .. } => *served,
            Definition::Custom(custom) => &*custom.served.schema,
        }
    }

    /// Checks the types of an object in the served form, and drops the fields that it does not have.
    pub fn conform(&self, object: &mut Value) -> Result<Unknown, Mismatch> {
        self.conform_with(object, Pruning::AsItIsRead)
    }

    /// The same, with a choice of when a custom resource is pruned. A built-in type always drops its unknown fields here.
    pub fn conform_with(&self, object: &mut Value, pruning: Pruning) -> Result<Unknown, Mismatch> {
        object.set("apiVersion", self.api_version.as_str());
        object.set("kind", self.api.kind.as_str());
        match &self.definition {
            Definition::BuiltIn { served, .. } => schema::conform(object, served),
            Definition::Custom(custom) => custom.served.conform(object, pruning),
        }
    }

    /// From the served form to the one that the rules work on and that is stored.
    pub fn to_stored(&self, object: Value) -> Value {
        match &self.definition {
            Definition::BuiltIn { conversion: Some(conversion), stored, .. } => {
                let (group, version) = conversion.stored_as;
                convert(object, conversion.to_stored, &api_version(group, version), stored)
            }
            _ => object,
        }
    }

    pub fn to_served(&self, object: Value) -> Value {
        match &self.definition {
            Definition::BuiltIn { conversion: Some(conversion), served, .. } => {
                convert(object, conversion.from_stored, &self.api_version, served)
            }
            _ => object,
        }
    }

    /// The versions of a custom resource's definition.
    pub fn versions(&self) -> Option<&Arc<Versions>> {
        match &self.definition {
            Definition::BuiltIn { .. } => None,
            Definition::Custom(custom) => Some(&custom.versions),
        }
    }

    /// The revision at which its definition last changed. It is zero for a built-in resource.
    pub fn defined_at(&self) -> Revision {
        match &self.definition {
            Definition::BuiltIn { .. } => 0,
            Definition::Custom(custom) => custom.defined_at,
        }
    }

    /// Whether an object has the field that its Scale shows. In a built-in kind that has a default.
    pub fn has_replicas(&self, object: &Value) -> bool {
        match &self.definition {
            Definition::BuiltIn { .. } => true,
            Definition::Custom(custom) => custom.served.has_replicas(object),
        }
    }

    /// Whether validating an object runs or compiles CEL.
    pub fn has_costly_rules(&self) -> bool {
        match &self.definition {
            Definition::BuiltIn { .. } => self.table == DEFINITIONS || self.table == POLICIES,
            Definition::Custom(custom) => custom.served.has_rules,
        }
    }

    /// The rules of a custom resource.
    pub fn custom_kind(&self) -> Option<&CustomKind> {
        match &self.definition {
            Definition::BuiltIn { .. } => None,
            Definition::Custom(custom) => Some(&custom.served),
        }
    }

    pub fn has_conversion_webhook(&self) -> bool {
        self.versions().is_some_and(|versions| versions.webhook.is_some())
    }

    /// Whether a webhook stands between this version and the one that objects are written in.
    pub fn is_served_through_webhook(&self) -> bool {
        self.has_conversion_webhook() && self.versions().is_some_and(|versions| versions.stored != self.api_version)
    }

    /// Whether only a webhook can bring a stored object into this version.
    pub fn needs_webhook_for(&self, object: &Object) -> bool {
        self.has_conversion_webhook() && object.api_version() != self.api_version.as_bytes()
    }

    /// A stored object, in the version that it is stored in.
    pub fn load(&self, object: &Object) -> Result<Value, Status> {
        match &self.definition {
            Definition::BuiltIn { .. } => object.value(),
            Definition::Custom(custom) => custom.load(object),
        }
    }

    /// A stored object, in the form that the rules work on. One that needs a webhook stays in its own version, whole.
    pub fn read(&self, object: &Object) -> Result<Value, Status> {
        let mut value = self.load(object)?;
        if let Some(versions) = self.versions()
            && versions.webhook.is_none()
            && value["apiVersion"] != self.api_version.as_str()
        {
            versions.relabel(&mut value, &self.api_version);
        }
        Ok(value)
    }

    /// A custom object must be in the version that it is to be stored in.
    pub fn encode_stored(&self, object: &Value, out: &mut Vec<u8>) {
        match &self.definition {
            Definition::BuiltIn { stored, .. } => schema::encode(object, stored, out),
            Definition::Custom(_) => super::custom::encode(object, out),
        }
    }

    pub fn encode_served(&self, object: &Value) -> Bytes {
        let mut json = Vec::new();
        match &self.definition {
            Definition::BuiltIn { served, .. } => schema::encode(object, served, &mut json),
            Definition::Custom(_) => super::custom::encode(object, &mut json),
        }
        json.into()
    }

    /// The text of a stored object in the served form.
    pub fn present(&self, object: &Object) -> Result<Bytes, Status> {
        let is_as_served = match &self.definition {
            Definition::BuiltIn { conversion, .. } => conversion.is_none(),
            Definition::Custom(custom) => {
                custom.is_settled(object) && object.api_version() == self.api_version.as_bytes()
            }
        };
        if is_as_served {
            return Ok(object.json.bytes());
        }
        Ok(self.encode_served(&self.to_served(self.read(object)?)))
    }
}

fn convert(object: Value, way: fn(Value) -> Value, api_version: &str, into: &Type) -> Value {
    let mut object = way(object);
    object.set("apiVersion", api_version);
    if let Err(mismatch) = schema::conform(&mut object, into) {
        tracing::warn!(%mismatch, "a conversion gave a value of the wrong type");
    }
    object
}
