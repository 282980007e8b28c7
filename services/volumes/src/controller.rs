//! Wires the caches to the planners. A key is the UID of a claim, of a volume, of a Pod or of a VolumeAttributesClass.

use muster_controller::{Cache, Change, Clock, Controller, Index, Kind, Plan, Queue, Source, Unreadable, View};
use muster_model::{Name, Uid};

use crate::{
    attributes_class::{self, AttributesClass},
    claim,
    storage::{ClaimName, Storage, name_of},
    user::{self, User},
    view::{Claim, Class, Phase, Volume},
    volume,
};

/// Nearly every Pod has some volume, and only those with one of these have a claim.
const CLAIMED_VOLUMES: &str = "spec.volumes.persistentVolumeClaim,spec.volumes.ephemeral";

#[derive(Default)]
pub struct Volumes {
    storage: Storage,
    users: Cache<User>,
    attributes_classes: Cache<AttributesClass>,
    /// Claims that have no volume yet, by class.
    seeking: Index<Name, Claim>,
    by_volume_name: Index<Name, Claim>,
}

fn uids<'a, V: View + 'a>(objects: impl IntoIterator<Item = &'a V>) -> impl Iterator<Item = Uid> {
    objects.into_iter().map(|object| object.meta().uid.clone())
}

fn claim_of(volume: &Volume) -> Option<ClaimName> {
    volume.spec.claim_ref.as_ref().map(|held| (held.namespace.clone(), held.name.clone()))
}

fn deleted<'a>(classes: &'a Cache<AttributesClass>, name: &str) -> Option<&'a AttributesClass> {
    classes.named("", name).filter(|class| class.metadata.is_deleting())
}

impl Volumes {
    fn observe_claim(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.storage.claims.apply(change);
        let used = update.both().flat_map(attributes_class::used_by);
        queue.extend(uids(used.filter_map(|name| deleted(&self.attributes_classes, name))));
        let wanted_class = |claim: &Claim| Name::from(claim.class().unwrap_or_default());
        self.seeking.update(&update, |claim| claim.spec.volume_name.is_empty().then(|| wanted_class(claim)));
        self.by_volume_name
            .update(&update, |claim| Some(claim.spec.volume_name.clone()).filter(|name| !name.is_empty()));
        let Some(name) = update.latest().map(|claim| name_of(&claim.metadata)) else { return };
        queue.add(change.uid.clone());
        queue.extend(uids(self.storage.volumes_for.get(&name)));
        queue.extend(uids(self.storage.users_of.get(&name).filter(|user| user.has_ephemeral_volumes())));
    }

    fn observe_volume(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let storage = &mut self.storage;
        let update = storage.volumes.apply(change);
        storage.volumes_for.update(&update, claim_of);
        storage.free.update(&update, |volume| volume.spec.claim_ref.is_none().then(|| volume.class().into()));
        for volume in update.both() {
            queue.extend(uids(claim_of(volume).and_then(|(namespace, name)| storage.claims.named(&namespace, &name))));
            queue.extend(uids(deleted(&self.attributes_classes, &volume.spec.volume_attributes_class_name)));
            queue.extend(uids(self.by_volume_name.get(&volume.metadata.name)));
        }
        let is_on_offer = |volume: &&Volume| volume.spec.claim_ref.is_none() && volume.status.phase == Phase::Available;
        if let Some(volume) = update.new.as_deref().filter(is_on_offer) {
            queue.extend(uids(self.seeking.get(&volume.class().into())));
        }
        queue.add(change.uid.clone());
    }

    fn observe_pod(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.users.apply(change);
        self.storage.users_of.update(&update, User::claims);
        for (namespace, name) in update.both().flat_map(User::claims) {
            queue.extend(uids(
                self.storage.claims.named(&namespace, &name).filter(|claim| claim.metadata.is_deleting()),
            ));
        }
        queue.extend(uids(update.new.as_deref().filter(|user| user.has_ephemeral_volumes())));
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Claims,
    Volumes,
    Classes,
    Pods,
    Nodes,
    AttributesClasses,
}

impl Controller for Volumes {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = "persistentvolume-controller";
    const ACCOUNT: &'static str = "persistent-volume-binder";
    const PLANS_SHARE_ASSUMPTIONS: bool = true;
    const RETRIES_ON: &'static [&'static str] = &["resourcequotas", "limitranges"];

    fn sources(&self) -> Vec<(Input, Source)> {
        // While there is no claim to protect, only a Pod that waits to be placed can need anything.
        let pods = if self.storage.claims.is_empty() { "spec.nodeName=" } else { "" };
        let needs_nodes = self.storage.classes.iter().any(Class::waits_for_consumer);
        vec![
            (Input::Claims, Source::of(&Claim::KIND)),
            (Input::Volumes, Source::of(&Volume::KIND)),
            (Input::Classes, Source::of(&Class::KIND)),
            (Input::Pods, Source::of(&Kind::POD).with_fields(pods).having(CLAIMED_VOLUMES)),
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.storage.nodes).only_if(needs_nodes)),
            (Input::AttributesClasses, Source::of(&AttributesClass::KIND)),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Claims => self.observe_claim(change, queue),
            Input::Volumes => self.observe_volume(change, queue),
            Input::Pods => self.observe_pod(change, queue),
            Input::Classes => {
                let update = self.storage.classes.apply(change);
                for class in update.both().map(|class| class.metadata.name.clone()).chain([Name::default()]) {
                    queue.extend(uids(self.seeking.get(&class)));
                }
            }
            Input::Nodes => drop(self.storage.nodes.apply(change)),
            Input::AttributesClasses => {
                self.attributes_classes.apply(change);
                queue.add(change.uid.clone());
            }
        }
    }

    fn begin_round(&mut self) {
        self.storage.promised.clear();
    }

    fn depends_on(&self, uid: &Uid, input: &Input, object: &Unreadable) -> bool {
        let meta = &object.metadata;
        let claim = self.storage.claims.get(uid);
        let is_affected = match input {
            Input::Claims => self.storage.volumes.get(uid).and_then(claim_of) == Some(name_of(meta)),
            Input::Volumes => claim.is_some_and(|claim| claim.spec.volume_name == meta.name),
            Input::Classes => claim.is_some_and(|claim| claim.class() == Some(&meta.name)),
            // The Pod may be using any claim in its namespace.
            Input::Pods => {
                claim.is_some_and(|claim| claim.metadata.is_deleting() && claim.metadata.namespace == meta.namespace)
            }
            Input::Nodes | Input::AttributesClasses => false,
        };
        // A claim or a volume that cannot be read may be using any VolumeAttributesClass.
        let may_be_user = matches!(input, Input::Claims | Input::Volumes) && self.attributes_classes.get(uid).is_some();
        is_affected || may_be_user || meta.uid == *uid
    }

    fn plan(&mut self, uid: &Uid, _: Clock) -> Plan {
        let storage = &self.storage;
        if let Some(claim) = storage.claims.get(uid) {
            let (plan, taken) = claim::plan(claim, storage);
            self.storage.promised.extend(taken);
            return plan;
        }
        if let Some(class) = self.attributes_classes.get(uid) {
            return attributes_class::plan(class, storage);
        }
        let of_volume = storage.volumes.get(uid).map(|volume| volume::plan(volume, storage));
        of_volume.or_else(|| Some(user::plan(self.users.get(uid)?, storage))).unwrap_or_default()
    }
}
