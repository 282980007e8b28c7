//! What refused a controller's write, as its Warning Event records it for programs such as `muster why`.

use muster_model::{Name, Status};
use serde::{Deserialize, Serialize};

/// The store's `Refuser`, in the form that an annotation holds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Culprit {
    /// The admission plugin.
    pub plugin: Name,
    /// The kind and name of the object at fault, if there is one.
    pub kind: Name,
    pub name: Name,
    /// For a webhook configuration, which of its webhooks it was.
    pub webhook: Name,
    /// Whether the webhook gave no verdict, because the call failed.
    pub call_failed: bool,
}

impl Culprit {
    /// The annotation of an Event that holds it, as JSON.
    pub const ANNOTATION: &str = "muster.sim/refused-by";

    /// `None` unless admission refused the write.
    pub fn of(status: &Status) -> Option<Self> {
        let refuser = status.refuser.as_ref()?;
        Some(Self {
            plugin: refuser.plugin.as_str().into(),
            kind: refuser.kind.as_str().into(),
            name: refuser.name.as_str().into(),
            webhook: refuser.webhook.as_str().into(),
            call_failed: refuser.call_failed,
        })
    }
}
