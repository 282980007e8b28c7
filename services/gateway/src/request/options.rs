//! The options of each verb, checked as Kubernetes checks them.

use std::time::Duration;

use http::header::USER_AGENT;
use muster_model::{
    GroupName, Reason, Status,
    field::{Errors, Path, Verbatim},
    quote, time,
};
use muster_proto::{Conditions, DeleteRequest, FieldValidation, Propagation, WriteOptions};
use serde::Deserialize;

use super::{Call, Query};

const MAX_MANAGER_BYTES: usize = 128;

/// Fails with all the errors, if there are any. `kind` is such as `ListOptions`.
pub fn check(kind: &str, errors: &Errors) -> Result<(), Status> {
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(GroupName { group: "meta.k8s.io", name: kind }, "", errors))
}

#[derive(Debug, Default)]
pub struct ListOptions {
    pub label_selector: String,
    pub field_selector: String,
    pub resource_version: String,
    pub resource_version_match: String,
    pub limit: i64,
    pub r#continue: String,
    pub send_initial_events: Option<bool>,
    pub allow_bookmarks: bool,
    pub timeout: Option<Duration>,
}

impl ListOptions {
    pub fn read(query: &Query, is_watch: bool) -> Result<Self, Status> {
        let options = Self {
            label_selector: query.text("labelSelector").into(),
            field_selector: query.text("fieldSelector").into(),
            resource_version: query.text("resourceVersion").into(),
            resource_version_match: query.text("resourceVersionMatch").into(),
            limit: query.integer("limit")?.unwrap_or(0).max(0),
            r#continue: query.text("continue").into(),
            send_initial_events: query.flag("sendInitialEvents"),
            allow_bookmarks: query.is_on("allowWatchBookmarks"),
            timeout: query.integer("timeoutSeconds")?.filter(|&seconds| seconds != 0).map(time::seconds),
        };
        check("ListOptions", &if is_watch { options.watch_errors() } else { options.list_errors() })?;
        Ok(options)
    }

    /// The store checks the rest.
    fn list_errors(&self) -> Errors {
        let mut errors = Errors::default();
        if self.send_initial_events.is_some() {
            errors.forbidden(Path::new("sendInitialEvents"), "sendInitialEvents is forbidden for list");
        }
        errors
    }

    fn watch_errors(&self) -> Errors {
        let mut errors = Errors::default();
        let at = Path::new("resourceVersionMatch");
        let mode = &self.resource_version_match;
        if self.send_initial_events.is_some() && mode != "NotOlderThan" {
            errors.forbidden(at, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
        }
        if !mode.is_empty() && self.send_initial_events.is_none() {
            errors.forbidden(at, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
        }
        if !mode.is_empty() && mode != "NotOlderThan" {
            errors.unsupported(at, mode, &["NotOlderThan"]);
        }
        // A watch from the present is given a resourceVersionMatch by default.
        let is_from_present = matches!(self.resource_version.as_str(), "" | "0") && self.send_initial_events.is_none();
        if (!mode.is_empty() || is_from_present) && !self.r#continue.is_empty() {
            errors.forbidden(at, "resourceVersionMatch is forbidden when continue is provided");
        }
        errors
    }
}

/// The options of a create, update or patch. What is wrong with them is added to `errors`.
pub fn write_options(call: &Call, errors: &mut Errors) -> WriteOptions {
    let manager = call.query.text("fieldManager");
    if manager.len() > MAX_MANAGER_BYTES {
        errors.too_long(Path::new("fieldManager"), MAX_MANAGER_BYTES);
    }
    for (position, character) in manager.char_indices().filter(|(_, character)| character.is_control()) {
        let detail = format!("invalid character U+{:04X} (at position {position})", u32::from(character));
        errors.invalid(Path::new("fieldManager"), manager, &detail);
    }
    let dry_run = dry_run(&call.query.all("dryRun").map(String::from).collect::<Vec<_>>(), errors);
    let field_validation = match call.query.text("fieldValidation") {
        "" | "Warn" => FieldValidation::Warn,
        "Strict" => FieldValidation::Strict,
        "Ignore" => FieldValidation::Ignore,
        other => {
            errors.unsupported(Path::new("fieldValidation"), other, &["", "Ignore", "Strict", "Warn"]);
            FieldValidation::Warn
        }
    };
    let field_manager = if manager.is_empty() { client_of(call) } else { manager.into() };
    WriteOptions { dry_run, field_validation: field_validation.into(), field_manager, ..WriteOptions::default() }
}

/// The program that makes the call.
pub fn client_of(call: &Call) -> String {
    manager_from_agent(call.header(USER_AGENT))
}

/// `kubectl` for `kubectl/v1.34.3 (linux/amd64)`.
fn manager_from_agent(agent: &str) -> String {
    let product = agent.chars().take_while(|&character| character != '/');
    let manager: String = product.filter(|character| !character.is_control()).take(MAX_MANAGER_BYTES).collect();
    if manager.is_empty() { "unknown".into() } else { manager }
}

fn dry_run(stages: &[String], errors: &mut Errors) -> bool {
    if stages.iter().any(|stage| stage != "All") {
        errors.unsupported(Path::new("dryRun"), Verbatim(serde_json::json!(stages)), &["All"]);
    }
    !stages.is_empty()
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteOptions {
    kind: Option<String>,
    grace_period_seconds: Option<i64>,
    preconditions: Option<Preconditions>,
    pub orphan_dependents: Option<bool>,
    propagation_policy: Option<String>,
    dry_run: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preconditions {
    uid: Option<String>,
    resource_version: Option<String>,
}

impl Preconditions {
    /// To the store an empty condition is none at all, but a client that sends one means it, and no object meets it.
    fn into_conditions(self) -> Result<Conditions, Status> {
        let required = |name, value: Option<String>| match value.as_deref() {
            Some("") => {
                Err(Status::new(Reason::Conflict, format!("the {name} in the precondition () matches no object")))
            }
            _ => Ok(value.unwrap_or_default()),
        };
        let uid = required("UID", self.uid)?;
        let resource_version = required("ResourceVersion", self.resource_version)?;
        Ok(Conditions { uid, resource_version, ..Conditions::default() })
    }
}

impl DeleteOptions {
    pub fn from_query(query: &Query) -> Result<Self, Status> {
        let owned = |name| query.get(name).map(String::from);
        let given = |name| owned(name).filter(|value| !value.is_empty());
        Ok(Self {
            kind: None,
            grace_period_seconds: query.integer("gracePeriodSeconds")?,
            preconditions: Some(Preconditions { uid: given("uid"), resource_version: given("resourceVersion") }),
            orphan_dependents: query.flag("orphanDependents"),
            propagation_policy: owned("propagationPolicy"),
            dry_run: Some(query.all("dryRun").map(String::from).collect()),
        })
    }

    pub fn from_json(json: &[u8]) -> Result<Self, Status> {
        let unusable = |why| Status::bad_request(format!("the body cannot be handled as DeleteOptions: {why}"));
        let options = serde_json::from_slice::<Option<Self>>(json).map_err(|why| unusable(why.to_string()))?;
        match options.unwrap_or_default() {
            Self { kind: Some(kind), .. } if !kind.is_empty() && kind != "DeleteOptions" => {
                Err(unusable(format!("its kind is {}", quote(&kind))))
            }
            options => Ok(options),
        }
    }

    /// A request that lacks only the object's address.
    pub fn to_request(&self) -> Result<DeleteRequest, Status> {
        let mut errors = Errors::default();
        let at = Path::new("propagationPolicy");
        if let (Some(policy), Some(_)) = (&self.propagation_policy, self.orphan_dependents) {
            errors.invalid(at, policy, "orphanDependents and deletionPropagation cannot be both set");
        }
        let propagation = match (self.propagation_policy.as_deref(), self.orphan_dependents) {
            (None, None) => Propagation::Default,
            (Some("Orphan"), _) | (None, Some(true)) => Propagation::Orphan,
            (Some("Background"), _) | (None, Some(false)) => Propagation::Background,
            (Some("Foreground"), _) => Propagation::Foreground,
            (Some(other), _) => {
                errors.unsupported(at, other, &["Foreground", "Background", "Orphan", "nil"]);
                Propagation::Default
            }
        };
        let dry_run = dry_run(self.dry_run.as_deref().unwrap_or_default(), &mut errors);
        check("DeleteOptions", &errors)?;

        let conditions = self.preconditions.clone().map(Preconditions::into_conditions).transpose()?;
        let propagation = propagation.into();
        let grace_period_seconds = self.grace_period_seconds;
        Ok(DeleteRequest { propagation, grace_period_seconds, conditions, dry_run, ..DeleteRequest::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_and_watch_options_are_refused_as_in_kubernetes() {
        for (query, is_watch, complaint) in [
            ("resourceVersion=5&resourceVersionMatch=Exact", false, ""),
            ("sendInitialEvents=false", false, "sendInitialEvents is forbidden for list"),
            ("sendInitialEvents=true&resourceVersionMatch=NotOlderThan", true, ""),
            ("sendInitialEvents=true", true, "requires setting resourceVersionMatch to NotOlderThan"),
            ("resourceVersionMatch=NotOlderThan", true, "forbidden for watch unless sendInitialEvents"),
            ("continue=x", true, "when continue is provided"),
            ("limit=many", false, "parsing \"many\": invalid syntax"),
        ] {
            let message = ListOptions::read(&Query::parse(query), is_watch).err().map(|status| status.message);
            assert_eq!(message.is_some(), !complaint.is_empty(), "{query}");
            assert!(message.unwrap_or_default().contains(complaint), "{query}");
        }
    }

    #[test]
    fn delete_options_choose_one_propagation() {
        for (json, expected) in [
            ("null", Ok(Propagation::Default)),
            (r#"{"orphanDependents":true}"#, Ok(Propagation::Orphan)),
            (r#"{"orphanDependents":false}"#, Ok(Propagation::Background)),
            (r#"{"kind":"DeleteOptions","propagationPolicy":"Foreground"}"#, Ok(Propagation::Foreground)),
            (r#"{"orphanDependents":true,"propagationPolicy":"Orphan"}"#, Err(422)),
            (r#"{"propagationPolicy":"orphan"}"#, Err(422)),
            (r#"{"dryRun":["Some"]}"#, Err(422)),
            (r#"{"dryRun":"All"}"#, Err(400)),
            (r#"{"preconditions":{"uid":""}}"#, Err(409)),
            (r#"{"kind":"Pod"}"#, Err(400)),
        ] {
            let request = DeleteOptions::from_json(json.as_bytes()).and_then(|options| options.to_request());
            assert_eq!(request.map(|request| request.propagation()).map_err(|status| status.code), expected, "{json}");
        }
    }

    #[test]
    fn the_user_agent_names_a_manager() {
        assert_eq!(["kubectl/v1.34.3 (linux)", "a\tb", ""].map(manager_from_agent), ["kubectl", "ab", "unknown"]);
    }
}
