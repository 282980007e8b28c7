//! What becomes of one object, given its owners and its dependents.

use muster_controller::{Event, Plan};
use muster_model::{FOREGROUND_FINALIZER, ORPHAN_FINALIZER, OwnerRef};
use muster_proto::Propagation;

use crate::{
    BURST,
    graph::{Graph, Target, owners},
    object::Object,
};

pub fn plan(object: &Object, graph: &Graph) -> Plan {
    if object.is_orphaning() {
        orphan_dependents(object, graph)
    } else if object.waits_for_dependents() {
        let is_blocked = (graph.dependents(object))
            .any(|(dependent, reference)| reference.block_owner_deletion && dependent.metadata.uid != reference.uid);
        (!is_blocked).then(|| object.remove_finalizer(FOREGROUND_FINALIZER)).into()
    } else if object.metadata.is_deleting() {
        Plan::default()
    } else {
        let warnings = owners(object).filter_map(|reference| misplaced(object, reference, graph));
        follow_owners(object, graph).and(warnings.collect::<Plan>())
    }
}

/// The owner stays until no reference to it is left, since one that outlived it would dangle.
fn orphan_dependents(owner: &Object, graph: &Graph) -> Plan {
    let uid = &owner.metadata.uid;
    let release = |dependent: &Object| dependent.remove_owners(|reference| reference.uid == *uid);
    let releases: Plan = graph.referring_to(uid).take(BURST).map(release).collect();
    if releases.writes.is_empty() { owner.remove_finalizer(ORPHAN_FINALIZER).into() } else { releases }
}

/// An object goes with its last owner, and until then loses only its references to the others.
fn follow_owners(object: &Object, graph: &Graph) -> Plan {
    let is_waiting = |reference: &OwnerRef| matches!(graph.target(object, reference), Target::Present(owner) if owner.waits_for_dependents());
    let is_lost =
        |reference: &OwnerRef| matches!(graph.target(object, reference), Target::Absent) || is_waiting(reference);
    if !owners(object).any(is_lost) {
        return Plan::default();
    }
    if !owners(object).all(is_lost) {
        let lost = owners(object).filter(|reference| is_lost(reference));
        return object.remove_owners(is_lost).if_lost(lost).into();
    }
    let delete = |propagation| object.delete(propagation).if_same_owners(&object.metadata).if_lost(owners(object));
    if !owners(object).any(is_waiting) || graph.dependents(object).next().is_none() {
        return delete(own_propagation(object)).into();
    }
    // A dependent that waits already may be an ancestor too, and a ring would wait for itself.
    let may_close_ring = graph.dependents(object).any(|(dependent, _)| dependent.waits_for_dependents())
        && owners(object).any(|reference| reference.block_owner_deletion);
    Plan::from(may_close_ring.then(|| object.unblock_owners())).and(delete(Propagation::Foreground).after_previous())
}

/// What the object's finalizers ask for. A kind's own default, such as a Job's orphaning, does not apply.
fn own_propagation(object: &Object) -> Propagation {
    if object.metadata.has_finalizer(ORPHAN_FINALIZER) {
        Propagation::Orphan
    } else if object.metadata.has_finalizer(FOREGROUND_FINALIZER) {
        Propagation::Foreground
    } else {
        Propagation::Background
    }
}

/// The warning for a reference to an owner that lives in another namespace.
fn misplaced(object: &Object, reference: &OwnerRef, graph: &Graph) -> Option<Event> {
    let OwnerRef { api_version, kind, name, uid, .. } = reference;
    let namespace = &object.metadata.namespace;
    let home = &graph.get(uid)?.metadata.namespace;
    (!home.is_empty() && home != namespace).then(|| {
        let message = format!(
            "ownerRef [{api_version}/{kind}, namespace: {namespace}, name: {name}, uid: {uid}] \
             does not exist in namespace \"{namespace}\""
        );
        Event::warning(&object.served_as(), &object.metadata, "OwnerRefInvalidNamespace", message)
    })
}
