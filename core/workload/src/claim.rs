//! Adoption and release, as in Kubernetes' ControllerRefManager.
//!
//! An owner adopts an object that it selects and that nothing controls, and releases one that it no longer selects. An
//! object must never get two controllers, so both writes hold only if the object is unchanged.

use muster_controller::{Kind, Plan, View, Write};
use muster_model::{Json, selector::Selector};
use serde_json::json;

/// An object that controls those that its selector matches.
pub trait Owner: View + serde::de::DeserializeOwned {
    const KIND: Kind;
    /// The finalizer that it puts on the objects that it adopts, and takes off those that it releases.
    const FINALIZER: Option<&'static str> = None;

    fn selector(&self) -> &Selector;
}

pub struct Claims<'a, D> {
    /// The objects that the owner controls and still selects.
    pub owned: Vec<&'a D>,
    /// Adoptions and releases. While there are any, `owned` is about to change, so act on nothing else.
    pub changes: Plan,
}

/// Sorts out the objects of one kind that an owner controls or might adopt.
pub fn claim<'a, O: Owner, D: View>(
    owner: &O,
    kind: &Kind,
    candidates: impl IntoIterator<Item = &'a D>,
) -> Claims<'a, D> {
    let meta = owner.meta();
    let mut owned = Vec::new();
    let mut changes = Vec::new();
    for candidate in candidates {
        let target = candidate.meta();
        let is_selected = owner.selector().matches(&target.labels);
        // Both writes hold only if the object's labels and owners are still as they were seen.
        let patch = |metadata| {
            Write::strategic(kind, target, &json!({"metadata": metadata})).if_unchanged(target).if_alive(&O::KIND, meta)
        };
        match target.controller() {
            Some(controller) if controller.uid != meta.uid => {}
            Some(_) if is_selected => owned.push(candidate),
            _ if meta.is_deleting() => {}
            Some(_) => {
                let mut metadata = json!({"ownerReferences": [{"$patch": "delete", "uid": meta.uid}]});
                metadata.set("$deleteFromPrimitiveList/finalizers", O::FINALIZER.map(|finalizer| vec![finalizer]));
                changes.push(patch(metadata));
            }
            None if is_selected && !target.is_deleting() => {
                let mut metadata = json!({"ownerReferences": [O::KIND.controller_ref(meta)]});
                metadata.set("finalizers", O::FINALIZER.map(|finalizer| vec![finalizer]));
                changes.push(patch(metadata));
            }
            None => {}
        }
    }
    Claims { owned, changes: changes.into() }
}
