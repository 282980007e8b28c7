//! From a request's body to an object with its kind's types and defaults.

use std::collections::BTreeSet;

use muster_custom_resources::Pruning;
use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::{self, Mismatch, Parsed, Type, Unknown},
};
use muster_proto::FieldValidation;
use serde_json::Value;

use super::{Attributes, Verb, faults};

impl Attributes {
    /// The body as an object of the resource, in the stored form and with its defaults.
    pub(crate) fn decode(&self, mut body: Parsed, pruning: Pruning) -> Result<Value, Status> {
        let resource = &self.resource;
        if resource.served_type().is_none() && body.value.is_object() {
            self.check_custom_kind(&body.value)?;
        }
        self.check_kind(&body.value, &resource.api_version, &resource.api.kind)?;
        self.conform(&mut body, &resource.api.version, &resource.api.kind, |object| {
            resource.conform_with(object, pruning)
        })?;
        self.place(&mut body.value)?;
        self.drop_repeated_owners(body.value.field("metadata"));
        let mut object = resource.to_stored(body.value);
        resource.rules().set_defaults(&mut object);
        Ok(object)
    }

    fn drop_repeated_owners(&self, metadata: &mut Value) {
        if metadata["ownerReferences"].items().len() < 2 {
            return;
        }
        let mut seen = BTreeSet::new();
        let mut repeated = Vec::new();
        metadata.list("ownerReferences").retain(|owner| {
            let is_first = seen.insert(owner.to_string());
            repeated.extend((!is_first).then(|| owner["uid"].str().to_owned()));
            is_first
        });
        if !repeated.is_empty() {
            let when = if self.verb == Verb::Patch { " after mutating admission happens" } else { "" };
            self.warn(format!(
                ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, \
                 and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
                repeated.join(", ")
            ));
        }
    }

    /// The body of a subresource that has a kind of its own, such as a Scale.
    pub(crate) fn decode_as(&self, mut body: Parsed, api_version: &str, message: &Type) -> Result<Value, Status> {
        self.check_kind(&body.value, api_version, message.short_name())?;
        self.conform(&mut body, "v1", message.short_name(), |object| schema::conform(object, message))?;
        self.place(&mut body.value)?;
        Ok(body.value)
    }

    /// A custom object has no Go type to fall back on, so it must say what it is. A wrong kind is a fault of validation.
    fn check_custom_kind(&self, object: &Value) -> Result<(), Status> {
        let api = &self.resource.api;
        let kind = object["kind"].str();
        let api_version = object["apiVersion"].str();
        if kind.is_empty() {
            return Err(self.refuse_body(
                &format!("Object 'Kind' is missing in '{object}'"),
                object,
                &api.version,
                &api.kind,
            ));
        }
        let expected = &self.resource.api_version;
        // Kubernetes gives 400 for a whole body of another version, and 422 for a patch that changes the version.
        if api_version != expected && (self.verb != Verb::Patch || api_version.is_empty()) {
            return Err(unexpected_version(api_version, expected));
        }
        let mut errors = Errors::default();
        if kind != api.kind {
            errors.invalid(Path::new("kind"), kind, &format!("must be {}", api.kind));
        }
        if api_version != expected {
            errors.invalid(Path::new("apiVersion"), api_version, &format!("must be {expected}"));
        }
        if errors.is_empty() {
            return Ok(());
        }
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        Err(Status::invalid(GroupName { group, name: kind }, &self.name, &errors))
    }

    fn check_kind(&self, object: &Value, api_version: &str, kind: &str) -> Result<(), Status> {
        let or_expected =
            |field: &str, expected| Some(object[field].str()).filter(|given| !given.is_empty()).unwrap_or(expected);
        let given_version = or_expected("apiVersion", api_version);
        let given_kind = or_expected("kind", kind);
        if !object.is_object() {
            return Err(Status::bad_request(format!("the body is not an object, so it cannot be handled as a {kind}")));
        }
        if let Some(field) =
            ["apiVersion", "kind"].into_iter().find(|&it| object[it].is_set() && !object[it].is_string())
        {
            return Err(Status::bad_request(format!(
                "the body's {field} is not text, so it cannot be handled as a {kind}"
            )));
        }
        if given_kind != kind {
            let version = quote(given_version.rsplit('/').next().unwrap_or_default());
            return Err(Status::bad_request(format!(
                "{given_kind} in version {version} cannot be handled as a {kind}: the request is for {}",
                self.resource.name()
            )));
        }
        if given_version != api_version {
            return Err(unexpected_version(given_version, api_version));
        }
        Ok(())
    }

    /// The refusal of a body that cannot be decoded. For a patch, `object` is its result.
    fn refuse_body(&self, why: &str, object: &Value, version: &str, kind: &str) -> Status {
        if self.verb != Verb::Patch {
            return Status::bad_request(format!(
                "{kind} in version {} cannot be handled as a {kind}: {why}",
                quote(version)
            ));
        }
        let mut errors = Errors::default();
        errors.invalid(Path::new("patch"), object.to_string(), why);
        Status::invalid(GroupName { group: "", name: "" }, "", &errors)
    }

    fn conform(
        &self,
        body: &mut Parsed,
        version: &str,
        kind: &str,
        conform: impl FnOnce(&mut Value) -> Result<Unknown, Mismatch>,
    ) -> Result<(), Status> {
        let refuse = |why: &str, object: &Value| self.refuse_body(why, object, version, kind);
        let unknown = conform(&mut body.value).map_err(|mismatch| refuse(&mismatch.message, &body.value))?;
        // Kubernetes finds a built-in object's faults as it reads the text, and any others after it has.
        let faults = match self.resource.served_type() {
            Some(_) if !self.document.is_empty() => {
                faults::in_document_order(&self.document, &body.duplicates, &unknown)
            }
            _ => faults::duplicates_first(&body.duplicates, &unknown),
        };
        match self.field_validation {
            FieldValidation::Strict if !faults.is_empty() => {
                return Err(refuse(&format!("strict decoding error: {}", faults.join(", ")), &body.value));
            }
            FieldValidation::Warn => faults.into_iter().for_each(|fault| self.warn(fault)),
            FieldValidation::Strict | FieldValidation::Ignore => {}
        }
        Ok(())
    }

    /// Checks that the object is the one that the request names, and gives it the request's namespace.
    pub(crate) fn place(&self, object: &mut Value) -> Result<(), Status> {
        let metadata = object.field("metadata");
        let name = metadata["name"].str();
        if name.is_empty() && !self.name.is_empty() {
            let why = "was undeterminable: name must be provided";
            return Err(Status::bad_request(format!("the name of the object ({} based on URL) {why}", self.name)));
        }
        if name != self.name {
            return Err(Status::bad_request(format!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                self.name
            )));
        }
        self.place_in_namespace(metadata)
    }

    pub(crate) fn place_in_namespace(&self, metadata: &mut Value) -> Result<(), Status> {
        let namespace = metadata["namespace"].str();
        if namespace == self.namespace {
            return Ok(());
        }
        if !namespace.is_empty() && self.resource.api.namespaced {
            let message = "the namespace of the provided object does not match the namespace sent on the request";
            return Err(Status::bad_request(message));
        }
        metadata.set("namespace", Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty()));
        Ok(())
    }
}

fn unexpected_version(given: &str, expected: &str) -> Status {
    Status::bad_request(format!(
        "the API version in the data ({given}) does not match the expected API version ({expected})"
    ))
}
