//! Conversion webhooks: the review that is sent, and what of the reply is believed.
//!
//! A webhook may change anything but an object's metadata, of which it may change only labels and annotations. Where it
//! cannot be called because its Pods are simulated, a conversion goes ahead only if no field would be lost.

use std::{sync::Arc, time::Duration};

use muster_model::{Json, Name, Reason, Status, Uid, field::Errors, quote, schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ClientConfig, Outgoing, Route, review_uid};
use crate::{
    Halt, Reply,
    calls::Calls,
    registry::{Resource, Versions},
};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The most lost fields that a refusal names.
const FIELDS_NAMED: usize = 5;

/// A definition's `spec.conversion.webhook`.
pub struct ConversionWebhook {
    /// The definition's name.
    name: Name,
    pub client: ClientConfig,
    review_version: &'static str,
}

impl ConversionWebhook {
    pub fn of(name: &str, conversion: &Value) -> Option<Self> {
        if conversion["strategy"] != "Webhook" {
            return None;
        }
        let webhook = &conversion["webhook"];
        let mut versions = webhook["conversionReviewVersions"].items().iter();
        let known = versions.find_map(|given| ["v1", "v1beta1"].into_iter().find(|known| given == known));
        Some(Self {
            name: name.into(),
            client: ClientConfig::deserialize(&webhook["clientConfig"]).unwrap_or_default(),
            review_version: known.unwrap_or("v1"),
        })
    }
}

/// One call's worth of objects on their way to another version.
pub struct Conversion {
    versions: Arc<Versions>,
    originals: Vec<Value>,
    wanted: Name,
    uid: Uid,
    review_version: &'static str,
    /// The Service, if its Pods are simulated.
    simulated: Option<String>,
}

/// Brings a write's object into the version `wanted`, with a webhook if its definition has one.
pub fn convert_one(
    resource: &Resource,
    mut object: Value,
    wanted: &str,
    route: impl FnOnce(&ClientConfig) -> Route,
    calls: &Calls,
    seed: u64,
) -> Result<Value, Halt> {
    let Some(versions) = resource.versions() else { return Ok(object) };
    if object["apiVersion"] == wanted {
        return Ok(object);
    }
    let Some(webhook) = &versions.webhook else {
        versions.relabel(&mut object, wanted);
        return Ok(object);
    };
    let (conversion, outgoing) =
        Conversion::begin(versions, webhook, vec![object], wanted, route(&webhook.client), seed);
    Ok(conversion.finish(calls.ask(outgoing)?)?.pop().unwrap_or_default())
}

impl Conversion {
    /// Gives the review to send as well. `seed` makes its UID.
    pub fn begin(
        versions: &Arc<Versions>,
        webhook: &ConversionWebhook,
        originals: Vec<Value>,
        wanted: &str,
        route: Route,
        seed: u64,
    ) -> (Self, Outgoing) {
        let objects = json!(originals).to_string();
        let uid = review_uid(seed, wanted, objects.as_bytes());
        let review_version = webhook.review_version;
        let request = format!(r#"{{"uid":"{uid}","desiredAPIVersion":{},"objects":{objects}}}"#, json!(wanted));
        let body = format!(
            r#"{{"kind":"ConversionReview","apiVersion":"apiextensions.k8s.io/{review_version}","request":{request}}}"#
        );
        let simulated = if let Route::Simulated(service) = &route { Some(service.clone()) } else { None };
        let conversion =
            Self { versions: versions.clone(), originals, wanted: wanted.into(), uid, review_version, simulated };
        (conversion, route.carry(&webhook.name, TIMEOUT, body.into()))
    }

    /// The converted objects, in the order of the originals.
    pub fn finish(self, reply: Reply) -> Result<Vec<Value>, Status> {
        let converted = match reply {
            Reply::Body(body) => self.read(&body),
            Reply::Failed(why) => Err(format!("failed: {why}")),
            Reply::NotCalled => self.originals.iter().map(|object| self.without_webhook(object)).collect(),
        };
        converted.map_err(|why| {
            let first = self.originals.first().unwrap_or(&Value::Null);
            let message =
                format!("conversion webhook for {}, Kind={} {why}", first["apiVersion"].str(), first["kind"].str());
            Status::new(Reason::Unknown, message)
        })
    }

    fn without_webhook(&self, object: &Value) -> Result<Value, String> {
        self.versions.relabel_without_loss(object, &self.wanted).map_err(|lost| {
            let fields: Vec<_> = lost.iter().take(FIELDS_NAMED).map(|path| quote(path)).collect();
            let name = quote(object["metadata"]["name"].str());
            let loss = format!("without it {name} would lose {} in {}", fields.join(", "), self.wanted);
            match &self.simulated {
                Some(service) => format!(
                    "failed: the Pods behind its Service are simulated, and {loss}; to reach it, start Muster with \
                     --webhook-route {service}=HOST:PORT"
                ),
                None => format!("failed: no webhook is called here, and {loss}"),
            }
        })
    }

    fn read(&self, body: &[u8]) -> Result<Vec<Value>, String> {
        let mut review =
            schema::parse(body).map_err(|error| format!("failed: the reply is not valid JSON: {error}"))?.value;
        let mut response = review.unset("response");
        if self.review_version == "v1"
            && (review["apiVersion"] != "apiextensions.k8s.io/v1" || review["kind"] != "ConversionReview")
        {
            let api_version = review["apiVersion"].str();
            let kind = review["kind"].str();
            return Err(format!(
                "failed: expected webhook response of apiextensions.k8s.io/v1, Kind=ConversionReview, got {api_version}, Kind={kind}"
            ));
        }
        if !response.is_object() {
            return Err("failed: no response provided".into());
        }
        if self.review_version == "v1" && response["uid"] != self.uid.as_str() {
            return Err(format!(
                "failed: expected response.uid={}, got {}",
                quote(&self.uid),
                quote(response["uid"].str())
            ));
        }
        let result = &response["result"];
        if result["status"] != "Success" {
            return Err(match result["message"].str() {
                "" => format!("failed: response.result.status was '{}', not 'Success'", result["status"].str()),
                message => format!("failed: {message}"),
            });
        }
        let mut objects = std::mem::take(response.list("convertedObjects"));
        if objects.len() != self.originals.len() {
            return Err(format!("returned {} objects, expected {}", objects.len(), self.originals.len()));
        }
        for (index, (object, original)) in objects.iter_mut().zip(&self.originals).enumerate() {
            self.accept(object, original)
                .map_err(|why| format!("returned invalid converted object at index {index}: {why}"))?;
        }
        Ok(objects)
    }

    /// Checks that an object is the original in the wanted version, and gives it back the metadata that it must keep.
    fn accept(&self, object: &mut Value, original: &Value) -> Result<(), String> {
        if object["apiVersion"] != self.wanted.as_str() {
            return Err(format!(
                "invalid groupVersion (expected {}, received {})",
                self.wanted,
                object["apiVersion"].str()
            ));
        }
        if object["kind"] != original["kind"] {
            return Err(format!("must have the same kind: {} != {}", original["kind"].str(), object["kind"].str()));
        }
        let mut given = object.unset("metadata");
        for (field, noun) in [("name", "name"), ("namespace", "namespace"), ("uid", "UID")] {
            let before = original["metadata"][field].str();
            let after = given[field].str();
            if before != after {
                return Err(format!("must have the same {noun}: {before} != {after}"));
            }
        }
        let mut metadata = original["metadata"].clone();
        for field in ["labels", "annotations"] {
            let entries = given.unset(field);
            if entries.is_set() && !entries.as_object().is_some_and(|entries| entries.values().all(Value::is_string)) {
                return Err(format!("invalid metadata.{field}: it is not a map of strings"));
            }
            metadata.set(field, entries);
        }
        object.set("metadata", metadata);
        check_new_metadata(object, original)?;
        self.versions.relabel(object, &self.wanted);
        Ok(())
    }
}

/// Only what the webhook changed is its fault.
fn check_new_metadata(object: &Value, original: &Value) -> Result<(), String> {
    let mut changed = json!({"metadata": {"name": "any", "namespace": "any"}});
    for field in ["labels", "annotations"] {
        if object["metadata"][field] != original["metadata"][field] {
            changed.field("metadata").set(field, object["metadata"][field].clone());
        }
    }
    let mut errors = Errors::default();
    muster_kinds::validate_metadata(&changed, None, &mut errors);
    if errors.is_empty() { Ok(()) } else { Err(format!("invalid metadata: {errors}")) }
}
