//! The AdmissionReview that one webhook is sent, with the objects in the version that it asked for.

use std::{sync::Arc, time::Duration};

use muster_model::{
    Json, Status, quote,
    schema::{self, Type, table},
};
use muster_proto::{FieldValidation, Propagation};
use serde_json::{Value, json};

use super::{Route, configuration::Webhook, convert_one, review_uid, verdict::Verdict};
use crate::{
    Halt, Reply, Verb,
    object::parse_stored,
    plugins::{Admission, Operation},
    registry::Resource,
};

const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];

pub struct Review<'a> {
    pub webhook: &'a Webhook,
    admission: &'a Admission<'a>,
    /// The version that the webhook's rule names.
    resource: &'a Arc<Resource>,
    /// The review's `request`, without its UID.
    pub request: Value,
}

impl<'a> Review<'a> {
    pub fn new(
        webhook: &'a Webhook,
        admission: &'a Admission<'a>,
        resource: &'a Arc<Resource>,
        object: &Value,
        old: Option<&Value>,
    ) -> Result<Self, Halt> {
        let request = request_for(admission, resource, object, old)?;
        Ok(Self { webhook, admission, resource, request })
    }

    /// From what a webhook's patch has made back to the form that the rules work on, with its defaults.
    pub fn take_back(&self, mut patched: Value) -> Result<Value, Halt> {
        let malformed =
            |why: &dyn std::fmt::Display| Status::internal(format!("the patched object cannot be decoded: {why}"));
        if !patched.is_object() {
            return Err(malformed(&"it is not an object").into());
        }
        for field in ["apiVersion", "kind"] {
            if patched[field].is_set() && patched[field] != self.request["object"][field] {
                return Err(malformed(&format_args!("its {field} was changed to {}", patched[field])).into());
            }
        }
        if self.admission.operation == Operation::Connect {
            return Ok(patched);
        }
        let view = View { admission: self.admission, resource: self.resource };
        if let Some(message) = view.own_type() {
            schema::conform(&mut patched, message).map_err(|mismatch| malformed(&mismatch))?;
            return Ok(patched);
        }
        self.resource.conform(&mut patched).map_err(|mismatch| malformed(&mismatch))?;
        let mut object = self.resource.to_stored(patched);
        self.resource.rules().set_defaults(&mut object);
        view.convert(object, &self.admission.resource)
    }

    /// Asks the webhook. `None` means that it was passed over, or failed and may be ignored.
    pub fn send(&self, may_patch: bool) -> Result<Option<Verdict>, Halt> {
        let Self { webhook, admission, .. } = self;
        let route = admission.routes.resolve(&webhook.client_config, &admission.cluster.objects);
        if let Route::Simulated(service) = &route {
            admission.warn(format!(
                "webhook {} was not called, because the Pods behind its Service are simulated; to reach it, start Muster \
                 with --webhook-route {service}=HOST:PORT",
                quote(&webhook.name)
            ));
        }
        let known =
            webhook.admission_review_versions.iter().find(|version| REVIEW_VERSIONS.contains(&version.as_str()));
        let Some(version) = known else {
            return self.failed("could not create admission objects: webhook does not accept known AdmissionReview versions (v1, v1beta1)");
        };
        let request = self.request.to_string();
        let uid =
            review_uid(admission.seed, &format!("{}/{}", webhook.configuration.1, webhook.name), request.as_bytes());
        // The request's text is an object, so the UID goes in right after its opening brace.
        let fields = request.get(1..).unwrap_or_default();
        let body = format!(
            r#"{{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/{version}","request":{{"uid":"{uid}",{fields}}}"#
        );

        let timeout = Duration::from_secs(webhook.timeout_seconds);
        let verdict = match admission.calls.ask(route.carry(&webhook.name, timeout, body.into()))? {
            Reply::NotCalled => return Ok(None),
            Reply::Failed(why) => Err(format!("failed to call webhook: {why}")),
            Reply::Body(body) => Verdict::read(&body, version, &uid, may_patch),
        };
        match verdict {
            Ok(mut verdict) => {
                verdict.warnings.drain(..).for_each(|warning| admission.warn(warning));
                Ok(Some(verdict))
            }
            Err(why) => self.failed(&why),
        }
    }

    /// Applies the webhook's `failurePolicy`.
    fn failed(&self, why: &str) -> Result<Option<Verdict>, Halt> {
        let webhook = self.webhook;
        if webhook.fails_open() {
            tracing::debug!(webhook = %webhook.name, why, "a failed call is ignored");
            return Ok(None);
        }
        let cause = format!("failed calling webhook {}: {why}", quote(&webhook.name));
        let status = Status::internal(&cause).caused_by(muster_model::Cause { message: cause, ..Default::default() });
        Err(webhook.blame(status, true).into())
    }
}

/// The AdmissionRequest without its UID, with the objects in the version of `resource`. Policies are given the same.
pub fn request_for(
    admission: &Admission,
    resource: &Resource,
    object: &Value,
    old: Option<&Value>,
) -> Result<Value, Halt> {
    let view = View { admission, resource };
    let mut request = view.attributes(object, old);
    request["object"] = view.show(object)?;
    request["oldObject"] = view.show(old.unwrap_or(&Value::Null))?;
    Ok(request)
}

/// A write as it looks in one version of its resource.
struct View<'a> {
    admission: &'a Admission<'a>,
    resource: &'a Resource,
}

impl View<'_> {
    fn attributes(&self, object: &Value, old: Option<&Value>) -> Value {
        let admission = self.admission;
        let mut request = json!({
            "kind": self.kind_of(self.resource),
            "resource": group_version_resource(self.resource),
            "requestKind": self.kind_of(&admission.resource),
            "requestResource": group_version_resource(&admission.resource),
            "operation": admission.operation.as_str(),
            "userInfo": user_info(admission, old.unwrap_or(object)),
            "dryRun": is_dry_run(admission),
            "options": options(admission, old),
        });
        // A validating webhook is told the name that was generated, and a Namespace counts as being in itself.
        let name = if admission.name.is_empty() { object["metadata"]["name"].str() } else { &admission.name };
        let namespace = if admission.resource.table == "namespaces" { &admission.name } else { &admission.namespace };
        let subresource = admission.subresource.as_str();
        for (field, text) in [
            ("name", name),
            ("namespace", namespace),
            ("subResource", subresource),
            ("requestSubResource", subresource),
        ] {
            if !text.is_empty() {
                request.set(field, text);
            }
        }
        request
    }

    fn kind_of(&self, resource: &Resource) -> Value {
        let (api_version, kind) =
            self.admission.subresource.own_kind().unwrap_or((&resource.api_version, &resource.api.kind));
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        json!({"group": group, "version": version, "kind": kind})
    }

    /// The type of a Scale, a Binding, an Eviction or a TokenRequest.
    fn own_type(&self) -> Option<&'static Type> {
        self.admission.subresource.own_kind().and_then(|(api_version, kind)| table().kind(api_version, kind))
    }

    /// An object as Go would encode it, with the empty fields that a webhook's patch may count on.
    fn show(&self, object: &Value) -> Result<Value, Halt> {
        if object.is_null() || self.admission.operation == Operation::Connect {
            return Ok(object.clone());
        }
        if let Some((message, (api_version, kind))) = self.own_type().zip(self.admission.subresource.own_kind()) {
            let mut object = object.clone();
            object.set("apiVersion", api_version);
            object.set("kind", kind);
            let mut text = Vec::new();
            schema::encode(&object, message, &mut text);
            return Ok(parse_stored(&text)?);
        }
        let served = self.resource.to_served(self.convert(object.clone(), self.resource)?);
        Ok(parse_stored(&self.resource.encode_served(&served))?)
    }

    /// Brings a custom object into another version. Built-in ones have one form for all their versions.
    fn convert(&self, object: Value, into: &Resource) -> Result<Value, Halt> {
        let Admission { routes, cluster, calls, seed, .. } = self.admission;
        convert_one(into, object, &into.api_version, |client| routes.resolve(client, &cluster.objects), calls, *seed)
    }
}

fn group_version_resource(resource: &Resource) -> Value {
    json!({"group": resource.api.group, "version": resource.api.version, "resource": resource.api.plural})
}

fn is_dry_run(admission: &Admission) -> bool {
    admission.dry_run || admission.caller.writes_to_a_copy
}

fn user_info(admission: &Admission, object: &Value) -> Value {
    let user = &admission.caller.user;
    let mut name = user.name.to_string();
    // One kubelet plays many nodes, so it leaves the node's name to the object that it writes.
    if name == "system:node:" {
        let own = [&object["spec"]["nodeName"], &object["source"]["host"], &object["metadata"]["name"]];
        name.push_str(own.into_iter().find_map(Value::as_str).unwrap_or_default());
    }
    json!(crate::User { name: name.into(), ..crate::User::clone(user) })
}

fn options(admission: &Admission, old: Option<&Value>) -> Value {
    let kind = match admission.operation {
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
        Operation::Connect => return Value::Null,
    };
    let mut options = json!({"kind": kind, "apiVersion": "meta.k8s.io/v1"});
    options.set("dryRun", is_dry_run(admission).then(|| json!(["All"])));
    if admission.verb == Verb::Delete {
        let policy = match admission.delete_options.propagation {
            Propagation::Default => None,
            Propagation::Background => Some("Background"),
            Propagation::Foreground => Some("Foreground"),
            Propagation::Orphan => Some("Orphan"),
        };
        options.set("propagationPolicy", policy);
        // Kubernetes has worked out a Pod's grace period by the time that it asks.
        let grace = match old {
            Some(pod) if admission.is_for("pods") => Some(admission.delete_options.grace_of_pod(pod)),
            _ => admission.delete_options.grace_seconds,
        };
        options.set("gracePeriodSeconds", grace);
        return options;
    }
    let validation = match admission.field_validation {
        FieldValidation::Warn => None,
        FieldValidation::Strict => Some("Strict"),
        FieldValidation::Ignore => Some("Ignore"),
    };
    options.set("fieldValidation", validation);
    options.set("fieldManager", Some(admission.field_manager.as_str()).filter(|manager| !manager.is_empty()));
    options
}
