use std::borrow::Cow;

use muster_model::{Meta, Name, Revision, Uid};

use crate::{Culprit, Kind};

/// Something worth telling a user about an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
    pub revision: Revision,
    /// The part of the object, such as `spec.containers{web}`.
    pub field_path: Name,
    pub is_warning: bool,
    pub reason: Name,
    pub message: Cow<'static, str>,
    /// Who reports it, if not the controller under its own name.
    pub component: Option<&'static str>,
    /// The node that reports it.
    pub host: Name,
    /// What refused the write that it tells of.
    pub culprit: Option<Box<Culprit>>,
}

impl Event {
    pub fn normal(kind: &Kind, about: &Meta, reason: &str, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            kind: kind.clone(),
            namespace: about.namespace.clone(),
            name: about.name.clone(),
            uid: about.uid.clone(),
            revision: about.revision,
            field_path: Name::default(),
            is_warning: false,
            reason: reason.into(),
            message: message.into(),
            component: None,
            host: Name::default(),
            culprit: None,
        }
    }

    pub fn warning(kind: &Kind, about: &Meta, reason: &str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { is_warning: true, ..Self::normal(kind, about, reason, message) }
    }

    #[must_use]
    pub fn in_field(self, field_path: impl Into<Name>) -> Self {
        Self { field_path: field_path.into(), ..self }
    }

    #[must_use]
    pub fn reported_by(self, component: &'static str) -> Self {
        Self { component: Some(component), ..self }
    }

    #[must_use]
    pub fn on_host(self, host: &Name) -> Self {
        Self { host: host.clone(), ..self }
    }
}
