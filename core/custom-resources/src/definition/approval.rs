//! The annotation by which a definition in one of Kubernetes' own groups says who approved its API.

use muster_kinds::check::Field;
use muster_model::{Json, formats::RequestUri, quote};
use serde_json::Value;

const ANNOTATION: &str = "api-approved.kubernetes.io";
const POLICY: &str = "https://github.com/kubernetes/enhancements/pull/1111";

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Approved,
    Unapproved,
    Missing,
    Invalid,
}

impl State {
    /// The reason of the definition's condition.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Approved => "ApprovedAnnotation",
            Self::Unapproved => "UnapprovedAnnotation",
            Self::Missing => "MissingAnnotation",
            Self::Invalid => "InvalidAnnotation",
        }
    }
}

/// The state and its message, or `None` if the definition's group needs no approval.
pub fn of(definition: &Value) -> Option<(State, String)> {
    let dotted_group = format!(".{}", definition["spec"]["group"].str());
    if !dotted_group.ends_with(".k8s.io") && !dotted_group.ends_with(".kubernetes.io") {
        return None;
    }
    let text = definition["metadata"]["annotations"][ANNOTATION].str();
    let rule = format!("protected groups must have approval annotation {}", quote(ANNOTATION));
    Some(if text.is_empty() {
        (State::Missing, format!("{rule}, see {POLICY}"))
    } else if text.starts_with("unapproved") {
        (State::Unapproved, format!("not approved: {}", quote(text)))
    } else if RequestUri::parse(text).is_ok_and(|uri| !uri.host.is_empty()) {
        (State::Approved, format!("approved in {text}"))
    } else {
        (State::Invalid, format!("{rule} with either a URL or a reason starting with \"unapproved\", see {POLICY}"))
    })
}

/// An update may keep the state that the definition was stored with.
pub fn validate(definition: Field, old: Option<&Value>) {
    let Some((state, message)) = of(&definition) else { return };
    let annotations = definition.at("metadata.annotations");
    match state {
        _ if old.and_then(of).is_some_and(|(before, _)| before == state) => {}
        State::Missing => annotations.key(ANNOTATION).required(&message),
        State::Invalid => annotations.key(ANNOTATION).invalid(&message),
        State::Approved | State::Unapproved => {}
    }
}
