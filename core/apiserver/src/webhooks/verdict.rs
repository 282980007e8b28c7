//! An admission webhook's reply, checked as Kubernetes checks it and refused in the same words.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::{Details, Reason, Status, quote, schema};
use serde::Deserialize;
use serde_json::Value;

use super::configuration::Webhook;

pub struct Verdict {
    is_allowed: bool,
    result: Refusal,
    /// The operations of a JSON patch. There may be none.
    pub patch: Vec<Value>,
    pub warnings: Vec<String>,
}

/// Go reads `null` as a field's zero value, so every field here is optional.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    allowed: Option<bool>,
    status: Option<Refusal>,
    patch: Option<String>,
    patch_type: Option<String>,
    warnings: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
struct Refusal {
    code: Option<i32>,
    reason: Option<String>,
    message: Option<String>,
    details: Option<Box<Details>>,
}

impl Verdict {
    /// An error is a failed call, to which the webhook's `failurePolicy` applies.
    pub fn read(body: &[u8], version: &str, uid: &str, may_patch: bool) -> Result<Self, String> {
        let invalid = |why: String| format!("received invalid webhook response: {why}");
        let envelope: Envelope = serde_json::from_slice(body)
            .map_err(|error| format!("failed to call webhook: the reply is no AdmissionReview: {error}"))?;
        let response = envelope.response.ok_or_else(|| invalid("webhook response was absent".into()))?;
        let patch = BASE64_STANDARD
            .decode(response.patch.as_deref().unwrap_or_default())
            .map_err(|error| format!("failed to call webhook: response.patch is not base64: {error}"))?;
        // Kubernetes holds only replies of version v1 to these rules.
        if version == "v1" {
            check_identity(envelope.api_version, envelope.kind, &response, uid).map_err(invalid)?;
            check_patch_fields(!patch.is_empty(), response.patch_type.as_deref(), may_patch)
                .map_err(|why| invalid(why.into()))?;
        }
        let is_allowed = response.allowed.unwrap_or(false);
        let has_patch = is_allowed && may_patch && !patch.is_empty();
        if has_patch && let Some(kind) = response.patch_type.filter(|kind| kind != "JSONPatch" && version == "v1") {
            return Err(format!("unsupported patch type {}", quote(&kind)));
        }
        Ok(Self {
            is_allowed,
            result: response.status.unwrap_or_default(),
            patch: if has_patch { operations(&patch)? } else { Vec::new() },
            warnings: response.warnings.into_iter().flatten().filter(|warning| fits_a_header(warning)).collect(),
        })
    }

    /// Fails with the webhook's own refusal, if it gave one.
    pub fn require_allowed(&self, webhook: &Webhook) -> Result<(), Status> {
        if self.is_allowed {
            return Ok(());
        }
        let Refusal { code, reason, message, details } = &self.result;
        let denied = format!("admission webhook {} denied the request", quote(&webhook.name));
        let explanation = [message, reason].into_iter().flatten().find(|text| !text.is_empty());
        let message =
            explanation.map_or_else(|| format!("{denied} without explanation"), |why| format!("{denied}: {why}"));
        let mut status = Status::new(Reason::named(reason.as_deref().unwrap_or_default()), message);
        // A refusal must never look like a success.
        status.code =
            code.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..1000).contains(code)).unwrap_or(400);
        status.details = details.clone();
        status.refuser.get_or_insert_default().reason = reason.clone().unwrap_or_default();
        Err(webhook.blame(status, false))
    }
}

/// Kubernetes drops the other warnings.
fn fits_a_header(warning: &str) -> bool {
    !warning.is_empty() && !warning.contains(char::is_control)
}

fn check_identity(
    api_version: Option<String>,
    kind: Option<String>,
    response: &Response,
    uid: &str,
) -> Result<(), String> {
    let given = response.uid.as_deref().unwrap_or_default();
    if given != uid {
        return Err(format!("expected response.uid={}, got {}", quote(uid), quote(given)));
    }
    let api_version = api_version.unwrap_or_default();
    let kind = kind.unwrap_or_default();
    if api_version != "admission.k8s.io/v1" || kind != "AdmissionReview" {
        let slash = if api_version.contains('/') { "" } else { "/" };
        return Err(format!(
            "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {slash}{api_version}, Kind={kind}"
        ));
    }
    Ok(())
}

fn check_patch_fields(has_patch: bool, patch_type: Option<&str>, may_patch: bool) -> Result<(), &'static str> {
    match (may_patch, has_patch, patch_type) {
        (false, true, _) => Err("validating webhook may not return response.patch"),
        (false, false, Some(_)) => Err("validating webhook may not return response.patchType"),
        (true, true, None) => Err("webhook returned response.patch but not response.patchType"),
        (true, false, Some(_)) => Err("webhook returned response.patchType but not response.patch"),
        (true, true, Some("")) => Err("webhook returned invalid response.patchType of \"\""),
        _ => Ok(()),
    }
}

/// A patch is held to the same limits on nesting and on the number of values as a request's body.
fn operations(patch: &[u8]) -> Result<Vec<Value>, String> {
    let undecodable = |why: &dyn std::fmt::Display| format!("received undecodable patch in webhook response: {why}");
    schema::check_values(patch).map_err(|status| undecodable(&status))?;
    match schema::parse(patch).map_err(|error| undecodable(&error))?.value {
        Value::Array(operations) => Ok(operations),
        Value::Null => Ok(Vec::new()),
        _ => Err(undecodable(&"it is not a list of operations")),
    }
}
