//! The questions behind `kubectl auth`. There is one user, who may do everything.

use bytes::Bytes;
use http::{HeaderName, StatusCode};
use muster_model::{
    GroupName, Json, Status,
    field::{Errors, Path},
    quote,
    schema::{check_values, conform, parse},
};
use serde_json::{Value, json};

use super::Target;
use crate::{
    catalog::{api_version, built_in_type},
    reply::{self, Outcome, errors},
    request::{Call, Caller},
    state::Gateway,
};

const IMPERSONATE_USER: HeaderName = HeaderName::from_static("impersonate-user");
const NO_RBAC: &str = "Muster does not enforce RBAC, so every user is allowed everything";

pub async fn answer(gateway: &Gateway, call: &Call, target: &Target<'_>, body: &Bytes) -> Outcome {
    let mut review = decode(target, &gateway.bodies.to_json(call, body, target.kind).await?)?;
    let spec = &review["spec"];
    let status = match target.kind {
        "SelfSubjectReview" => json!({"userInfo": call.caller.user_info()}),
        "TokenReview" => match spec["token"].str() {
            "" => return Err(Status::bad_request("token is required for TokenReview in authentication")),
            token if gateway.credentials.accepts(token.as_bytes()) => {
                json!({"authenticated": true, "user": Caller::Admin.user_info()})
            }
            _ => json!({"user": {}, "error": "invalid bearer token"}),
        },
        "SelfSubjectRulesReview" if spec["namespace"].str().is_empty() => {
            return Err(Status::bad_request("no namespace on request"));
        }
        "SelfSubjectRulesReview" => json!({
            "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}],
            "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
            "incomplete": false,
        }),
        _ => check_access_review(target, spec).map(|()| json!({"allowed": true}))?,
    };
    review.set("status", status);

    // An answer about somebody else would be taken for a verdict of RBAC.
    let is_about_another = matches!(target.kind, "SubjectAccessReview" | "LocalSubjectAccessReview")
        || !call.header(IMPERSONATE_USER).is_empty();
    call.warn(is_about_another.then(|| NO_RBAC.to_owned()));
    Ok(reply::object(StatusCode::CREATED, &review))
}

fn decode(target: &Target, json: &[u8]) -> Result<Value, Status> {
    let kind = target.kind;
    let resource = target.resource;
    let unusable = |why: String| {
        Status::bad_request(format!(
            "{kind} in version {} cannot be handled as a {kind}: {why}",
            quote(&resource.version)
        ))
    };
    check_values(json)?;
    let mut review = parse(json).map_err(|why| unusable(why.to_string()))?.value;
    conform(&mut review, built_in_type(resource).ok_or_else(errors::no_such_path)?)
        .map_err(|why| unusable(why.message))?;
    if review["kind"].is_set() && review["kind"] != kind {
        return Err(unusable(format!("its kind is {}", review["kind"])));
    }
    review.set("kind", kind);
    review.set("apiVersion", api_version(&resource.group, &resource.version));
    Ok(review)
}

fn check_access_review(target: &Target, spec: &Value) -> Result<(), Status> {
    let mut errors = Errors::default();
    let at = Path::new("spec");
    match (spec["resourceAttributes"].is_set(), spec["nonResourceAttributes"].is_set()) {
        (true, true) => errors.invalid(
            at.child("nonResourceAttributes"),
            &spec["nonResourceAttributes"],
            "cannot be specified in combination with resourceAttributes",
        ),
        (false, false) => errors.invalid(
            at.child("resourceAttributes"),
            Value::Null,
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        ),
        _ => {}
    }
    if target.kind != "SelfSubjectAccessReview" && !spec["user"].is_set() && !spec["groups"].is_set() {
        errors.invalid(at.child("user"), "", "at least one of user or group must be specified");
    }
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(GroupName { group: &target.resource.group, name: "" }, "", &errors))
}
