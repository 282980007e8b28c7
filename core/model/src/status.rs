//! Failures, as Kubernetes words them.

use std::fmt;

use muster_proto::{Failure, Refuser};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::{field::Errors, quote};

macro_rules! reasons {
    ($($name:ident = $code:literal,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Reason {
            #[default]
            Unknown,
            $($name,)*
        }

        impl Reason {
            pub fn named(name: &str) -> Self {
                match name {
                    $(stringify!($name) => Self::$name,)*
                    _ => Self::Unknown,
                }
            }

            pub fn as_str(self) -> &'static str {
                match self {
                    Self::Unknown => "",
                    $(Self::$name => stringify!($name),)*
                }
            }

            fn code(self) -> u16 {
                match self {
                    Self::Unknown => 500,
                    $(Self::$name => $code,)*
                }
            }
        }
    };
}

reasons! {
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    NotAcceptable = 406,
    AlreadyExists = 409,
    Conflict = 409,
    Expired = 410,
    RequestEntityTooLarge = 413,
    UnsupportedMediaType = 415,
    Invalid = 422,
    Skipped = 424,
    WouldWait = 425,
    TooManyRequests = 429,
    InternalError = 500,
    ServiceUnavailable = 503,
    Timeout = 504,
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::named(&String::deserialize(deserializer)?))
    }
}

/// A failed request, as a `meta/v1` Status.
#[derive(Clone, Debug, PartialEq, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    pub code: u16,
    #[serde(default)]
    pub reason: Reason,
    pub message: String,
    pub details: Option<Box<Details>>,
    /// What refused the write, if admission did. Only gRPC batches carry it; Kubernetes' Status has no such field.
    #[serde(skip)]
    pub refuser: Option<Box<Refuser>>,
    /// The token with which a list that has expired can go on, inconsistently.
    #[serde(default, rename = "metadata", deserialize_with = "continue_token")]
    pub r#continue: Option<Box<str>>,
}

fn continue_token<'de, D: Deserializer<'de>>(metadata: D) -> Result<Option<Box<str>>, D::Error> {
    Ok(Value::deserialize(metadata)?["continue"].as_str().map(Box::from))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

/// A resource or a kind with its group, printed as `deployments.apps` or `Pod`.
#[derive(Clone, Copy, Debug)]
pub struct GroupName<'a> {
    pub group: &'a str,
    pub name: &'a str,
}

impl fmt::Display for GroupName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => f.write_str(self.name),
            group => write!(f, "{}.{group}", self.name),
        }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let details = status.details.as_ref().and_then(|details| serde_json::to_string(details).ok());
        Failure {
            code: status.code.into(),
            reason: status.reason_text().to_owned(),
            message: status.message,
            details: details.unwrap_or_default(),
            warnings: Vec::new(),
            refuser: status.refuser.map(|refuser| *refuser),
        }
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        Status {
            code: failure.code.try_into().unwrap_or(500),
            reason: Reason::named(&failure.reason),
            message: failure.message,
            details: serde_json::from_str(&failure.details).ok(),
            refuser: failure.refuser.map(Box::new),
            r#continue: None,
        }
    }
}

impl Status {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { code: reason.code(), reason, message: message.into(), details: None, refuser: None, r#continue: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(Reason::BadRequest, message)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Reason::InternalError, format!("Internal error occurred: {cause}"))
    }

    pub fn not_found(resource: GroupName, name: &str) -> Self {
        Self::new(Reason::NotFound, format!("{resource} {} not found", quote(name))).about(resource, name)
    }

    pub fn already_exists(resource: GroupName, name: &str) -> Self {
        Self::new(Reason::AlreadyExists, format!("{resource} {} already exists", quote(name))).about(resource, name)
    }

    pub fn conflict(resource: GroupName, name: &str, why: impl fmt::Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {why}", quote(name));
        Self::new(Reason::Conflict, message).about(resource, name)
    }

    pub fn forbidden(resource: GroupName, name: &str, why: impl fmt::Display) -> Self {
        let message = match name {
            "" => format!("{resource} is forbidden: {why}"),
            name => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        Self::new(Reason::Forbidden, message).about(resource, name)
    }

    pub fn invalid(kind: GroupName, name: &str, errors: &Errors) -> Self {
        let status = Self::new(Reason::Invalid, format!("{kind} {} is invalid: {errors}", quote(name)));
        errors.iter().fold(status.about(kind, name), |status, error| status.caused_by(error.to_cause()))
    }

    #[must_use]
    pub fn about(mut self, what: GroupName, name: &str) -> Self {
        let details = self.details.get_or_insert_default();
        (details.name, details.group, details.kind) = (name.into(), what.group.into(), what.name.into());
        self
    }

    #[must_use]
    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.details.get_or_insert_default().causes.push(cause);
        self
    }

    #[must_use]
    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.details.get_or_insert_default().retry_after_seconds = Some(seconds);
        self
    }

    /// Names the admission plugin that refused.
    #[must_use]
    pub fn raised_by(mut self, plugin: &str) -> Self {
        self.refuser.get_or_insert_default().plugin = plugin.into();
        self
    }

    /// Names the object that is at fault for a refusal.
    #[must_use]
    pub fn due_to(mut self, kind: &str, name: &str) -> Self {
        let refuser = self.refuser.get_or_insert_default();
        refuser.kind = kind.into();
        refuser.name = name.into();
        self
    }

    /// Names the resources in which a change could lift a refusal.
    #[must_use]
    pub fn depending_on<'a>(mut self, resources: impl IntoIterator<Item = &'a str>) -> Self {
        self.refuser.get_or_insert_default().depends_on.extend(resources.into_iter().map(str::to_owned));
        self
    }

    /// The reason as a client gets it. A webhook's is passed on even if Kubernetes has no such reason.
    fn reason_text(&self) -> &str {
        match (self.reason, &self.refuser) {
            (Reason::Unknown, Some(refuser)) => &refuser.reason,
            (reason, _) => reason.as_str(),
        }
    }

    pub fn has_cause(&self, reason: &str) -> bool {
        self.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == reason)
    }

    pub fn to_json(&self) -> Value {
        let mut status = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": self.message, "code": self.code,
        });
        if !self.reason_text().is_empty() {
            status["reason"] = self.reason_text().into();
        }
        if let Some(details) = &self.details {
            status["details"] = json!(details);
        }
        if let Some(token) = &self.r#continue {
            status["metadata"] = json!({"continue": token});
        }
        status
    }
}
