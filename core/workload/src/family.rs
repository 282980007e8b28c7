//! Owners and their dependents, indexed so that a change to either finds the other.

use muster_controller::{Cache, Change, Index, LabelIndex, Queue, SelectorIndex, Update, View};
use muster_model::{Name, Uid};
use serde::de::DeserializeOwned;

use crate::Owner;

pub struct Family<O, D> {
    pub owners: Cache<O>,
    pub dependents: Cache<D>,
    selectors: SelectorIndex<O>,
    /// The key includes the namespace, because an owner reference does not reach across namespaces.
    by_controller: Index<(Name, Uid), D>,
    /// The dependents that nothing controls, which an owner may adopt.
    strays: LabelIndex<D>,
}

impl<O: Owner, D: View> Default for Family<O, D> {
    fn default() -> Self {
        Self {
            owners: Cache::default(),
            dependents: Cache::default(),
            selectors: SelectorIndex::new(|owner| Some(owner.selector())),
            by_controller: Index::default(),
            strays: LabelIndex::default(),
        }
    }
}

impl<O: Owner, D: View + DeserializeOwned> Family<O, D> {
    /// Queues the owner's UID.
    pub fn observe_owner(&mut self, change: &Change, queue: &mut Queue<Uid>) -> Update<O> {
        let update = self.owners.apply(change);
        self.selectors.update(&update);
        queue.add(change.uid.clone());
        update
    }

    /// Queues the UIDs of the dependent's controllers, old and new, and of those that might adopt it.
    pub fn observe_dependent(&mut self, change: &Change, queue: &mut Queue<Uid>) -> Update<D> {
        let update = self.dependents.apply(change);
        self.by_controller.update(&update, |dependent| {
            let meta = dependent.meta();
            meta.controller().map(|controller| (meta.namespace.clone(), controller.uid.clone()))
        });
        let stray = update.only(|dependent| dependent.meta().controller().is_none());
        self.strays.update(&stray);
        queue.extend(update.both().filter_map(|dependent| Some(dependent.meta().controller()?.uid.clone())));
        if let Some(meta) = stray.new.as_deref().map(View::meta) {
            queue.extend(self.selectors.selecting(&meta.namespace, &meta.labels).map(|owner| owner.meta().uid.clone()));
        }
        update
    }

    pub fn controlled_by<'a>(&'a self, owner: &O) -> impl Iterator<Item = &'a D> + use<'a, O, D> {
        self.by_controller.get(&(owner.meta().namespace.clone(), owner.meta().uid.clone()))
    }

    /// How many dependents an owner controls, for [`Controller::size`](muster_controller::Controller::size).
    pub fn size(&self, owner: &Uid) -> usize {
        self.owners
            .get(owner)
            .map_or(0, |found| self.by_controller.count(&(found.meta().namespace.clone(), owner.clone())))
    }

    /// The objects that an owner controls or might adopt, for [`claim`](crate::claim).
    pub fn candidates<'a>(&'a self, owner: &'a O) -> impl Iterator<Item = &'a D> {
        self.controlled_by(owner).chain(self.adoptable_by(owner))
    }

    pub fn adoptable_by<'a>(&'a self, owner: &'a O) -> impl Iterator<Item = &'a D> {
        self.strays.select(&owner.meta().namespace, owner.selector())
    }
}
