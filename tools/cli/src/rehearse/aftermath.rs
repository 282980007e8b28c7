//! What a change breaks that `muster why` cannot see, because it takes the state before to tell.

use std::collections::BTreeMap;

use muster_manifest::Prepared;
use muster_model::Json;
use muster_rehearsal::{Id, RehearsalCluster, Trouble};

use super::{
    input::id_of,
    release::{Action, Release, live},
    stages::is_hook,
    stand_ins,
};

/// The objects of `--to` that were applied and are gone, as when their namespace or their definition was removed.
pub fn lost_objects(to: &[Prepared], release: &Release, cluster: &RehearsalCluster) -> Vec<(Id, Trouble)> {
    // A Job or a Pod may go by itself once it has ended.
    let is_to_stay =
        |object: &&Prepared| !is_hook(&object.manifest) && !matches!(object.manifest.kind(), "Job" | "Pod");
    let is_lost =
        |object: &&Prepared| live(object, cluster).is_none_or(|live| live["metadata"]["deletionTimestamp"].is_set());
    let lost = to.iter().filter(is_to_stay).filter(|it| release.applied.contains(&id_of(it))).filter(is_lost);
    let trouble = Trouble {
        kind: "Deleted".into(),
        message: "it is in --to, but is deleted together with something that the change removes".into(),
        fix: "keep its namespace, its definition or its owner in --to".into(),
    };
    lost.map(|object| (id_of(object), trouble.clone())).collect()
}

/// The workloads of `--to` that name something which the change removes. No container is assumed to make it again.
pub fn lost_needs(to: &[Prepared], release: &Release) -> Vec<(Id, Trouble)> {
    let removed = release.changes.iter().filter(|change| change.action == Action::Removed);
    let removed: Vec<_> = removed.map(|change| &change.object).collect();
    let mut troubles = Vec::new();
    for object in to.iter().filter(|it| !is_hook(&it.manifest)) {
        for need in stand_ins::mounted_by(&object.manifest).into_iter().filter(|need| removed.contains(&need)) {
            let trouble = Trouble {
                kind: "MissingConfiguration".into(),
                message: format!("its Pods need {need}, which the change removes"),
                fix: format!("keep {need} in --to as a plain object, or stop using it"),
            };
            troubles.push((id_of(object), trouble));
        }
    }
    troubles
}

/// The workloads whose next Pod was admitted before the change, and is not after it.
pub fn newly_refused(before: &BTreeMap<Id, String>, after: BTreeMap<Id, String>) -> Vec<(Id, Trouble)> {
    let trouble = |refusal| Trouble {
        kind: "NextPodRefused".into(),
        message: format!("its Pods run on, but the next one will be refused: {refusal}"),
        fix: "make its template meet that rule in the same change, or leave the rule out".into(),
    };
    after.into_iter().filter(|(id, _)| !before.contains_key(id)).map(|(id, refusal)| (id, trouble(refusal))).collect()
}
