//! An owner's past templates, kept as ControllerRevisions.
//!
//! Each distinct template has one revision, named after its hash. The owner's present template always has the highest
//! number, which is how `kubectl rollout undo` finds the one before it.

use muster_controller::{Kind, Plan, Write};
use muster_model::{Json, Meta, Name};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Claims, Family, Owner, Template, claim, create_owned, delete_owned, template_hash};

/// The label by which a Pod names the revision that it was made from.
pub const REVISION_LABEL: &str = "controller-revision-hash";
/// Leaves room for the hash within the longest name.
const MAX_PREFIX_BYTES: usize = 223;

/// An owner that keeps a history.
pub trait Versioned: Owner {
    /// The label that holds a revision's hash.
    const HASH_LABEL: &'static str;

    fn template(&self) -> &Template;
    fn history_limit(&self) -> usize;
    fn collision_count(&self) -> i32;
}

#[derive(Debug, Deserialize)]
#[serde(from = "Stored")]
pub struct Revision {
    pub metadata: Meta,
    pub number: i64,
    template: Value,
}
muster_controller::view!(Revision);

impl Revision {
    pub const KIND: Kind = Kind::new("apps/v1", "ControllerRevision", "controllerrevisions.apps");

    pub fn template(&self) -> Option<Template> {
        serde_json::from_str(&self.template.to_string()).ok()
    }
}

#[derive(Deserialize)]
struct Stored {
    metadata: Meta,
    #[serde(default)]
    revision: i64,
    #[serde(default)]
    data: Value,
}

impl From<Stored> for Revision {
    fn from(Stored { metadata, revision, mut data }: Stored) -> Self {
        let mut template = data.field("spec").unset("template");
        template.unset("$patch");
        Self { metadata, number: revision, template }
    }
}

pub struct History<'a> {
    /// The name and hash of the revision that holds the owner's template. `changes` makes it if need be.
    pub name: Name,
    pub hash: Name,
    /// How often a hash has collided. The owner must keep it in its status, because it goes into the next hash.
    pub collision_count: i32,
    pub changes: Plan,
    /// Oldest first.
    revisions: Vec<&'a Revision>,
}

impl<'a> History<'a> {
    /// Fails with adoptions and releases, which must come before anything else.
    pub fn of<O: Versioned>(owner: &'a O, family: &'a Family<O, Revision>) -> Result<Self, Plan> {
        let Claims { owned: mut revisions, changes } = claim(owner, &Revision::KIND, family.candidates(owner));
        if !changes.writes.is_empty() {
            return Err(changes);
        }
        revisions.sort_by_key(|revision| (revision.number, revision.metadata.creation_timestamp));
        let meta = owner.meta();
        let template = owner.template().to_value();
        let next_number = revisions.last().map_or(1, |last| last.number.saturating_add(1));
        let mut collision_count = owner.collision_count();

        if let Some(place) = revisions.iter().rposition(|revision| revision.template == template) {
            // A template that comes back keeps its revision, under a new number.
            let found = &revisions[place].metadata;
            let renumber = || Write::merge(&Revision::KIND, found, &json!({"revision": next_number}));
            let changes = (place + 1 < revisions.len()).then(renumber).into();
            let hash = found.labels.get(O::HASH_LABEL).unwrap_or_default().into();
            return Ok(Self { name: found.name.clone(), hash, collision_count, changes, revisions });
        }
        loop {
            let hash = template_hash(owner.template(), collision_count);
            let name = format!("{}-{hash}", &meta.name[..meta.name.floor_char_boundary(MAX_PREFIX_BYTES)]);
            let holder = family.dependents.named(&meta.namespace, &name);
            if holder.is_some_and(|holder| holder.template != template) && collision_count < i32::MAX {
                collision_count += 1;
                continue;
            }
            // An equal revision of a deleted namesake serves until it is collected.
            let is_wanted = holder.is_none() && !meta.is_deleting();
            let changes = is_wanted.then(|| record(owner, template, &name, &hash, next_number)).into();
            return Ok(Self { name: name.into(), hash: hash.into(), collision_count, changes, revisions });
        }
    }

    pub fn named(&self, name: &str) -> Option<&'a Revision> {
        self.revisions.iter().copied().find(|revision| revision.metadata.name == name)
    }

    /// Deletes the oldest unused revisions past the owner's limit.
    pub fn prune<O: Versioned>(&self, owner: &O, is_in_use: impl Fn(&Meta) -> bool) -> Plan {
        if self.revisions.len() <= owner.history_limit() || owner.meta().is_deleting() {
            return Plan::default();
        }
        let all = self.revisions.iter().map(|revision| &revision.metadata);
        let unused: Vec<_> = all.filter(|meta| meta.name != self.name && !is_in_use(meta)).collect();
        let excess = unused.len().saturating_sub(owner.history_limit());
        unused.into_iter().take(excess).map(|meta| delete_owned(owner, &Revision::KIND, meta)).collect()
    }
}

/// The data is the patch that `kubectl rollout undo` sends back.
fn record<O: Versioned>(owner: &O, mut template: Value, name: &str, hash: &str, number: i64) -> Write {
    let mut labels = json!(owner.template().labels);
    labels.set(O::HASH_LABEL, hash);
    template.set("$patch", "replace");
    let metadata = json!({
        "name": name,
        "labels": labels,
        "annotations": owner.meta().annotations,
        "ownerReferences": [O::KIND.controller_ref(owner.meta())],
    });
    let revision = json!({"metadata": metadata, "data": {"spec": {"template": template}}, "revision": number});
    create_owned(owner, &Revision::KIND, &revision)
}
