//! Wires the graph to the two planners. They share a controller because they share a stream of every object.

use std::collections::BTreeMap;

use muster_controller::{Cache, Change, Clock, Controller, Kind, Outcome, Plan, Queue, Source, Unreadable, Update};
use muster_model::{Name, Uid};

use crate::{
    collect,
    definition::{DEFINITION, Definition},
    graph::{Graph, Group, groups, owners},
    namespace::{self, Emptying, Namespace},
    object::Object,
};

#[derive(Default)]
pub struct Collector {
    graph: Graph,
    namespaces: Cache<Namespace>,
    /// The namespaces that are being deleted.
    terminating: BTreeMap<Uid, Emptying>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Object(Uid),
    Namespace(Name),
}

fn key_of(object: &Object) -> Key {
    Key::Object(object.metadata.uid.clone())
}

impl Collector {
    fn note_object(&self, uid: &Uid, update: &Update<Object>, queue: &mut Queue<Key>) {
        // Dependents come before their owner, which may stop waiting for them in the same round.
        if update.changes(Object::waits_for_dependents) {
            queue.extend(self.graph.referring_to(uid).map(key_of));
        }
        let has_work = |object: &&Object| object.metadata.is_deleting() || owners(object).next().is_some();
        queue.extend(update.new.as_deref().filter(has_work).map(key_of));
        for object in update.both() {
            let owners = owners(object).filter_map(|owner| self.graph.get(&owner.uid));
            queue.extend(owners.filter(|owner| owner.metadata.is_deleting()).map(key_of));
            groups(object).for_each(|group| self.note_group(group, queue));
        }
    }

    fn note_group(&self, group: Group, queue: &mut Queue<Key>) {
        if let Group::PodsIn(name) | Group::OthersIn(name) = group
            && self.namespaces.named("", &name).is_some_and(|namespace| namespace.metadata.is_deleting())
        {
            queue.add(Key::Namespace(name));
        }
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// The metadata of every object.
    Objects,
    Namespaces,
    Definitions,
}

impl Controller for Collector {
    type Key = Key;
    type Input = Input;
    const NAME: &'static str = "garbage-collector-controller";
    const ACCOUNT: &'static str = "generic-garbage-collector";

    fn sources(&self) -> Vec<(Input, Source)> {
        vec![
            (Input::Objects, Source::ownership_of_everything()),
            (Input::Namespaces, Source::of(&Kind::NAMESPACE)),
            (Input::Definitions, Source::of(&DEFINITION)),
        ]
    }

    fn observe(&mut self, input: &Input, change: &Change, clock: Clock, queue: &mut Queue<Key>) {
        match input {
            Input::Objects => {
                let update = self.graph.observe(change);
                self.note_object(&change.uid, &update, queue);
            }
            Input::Namespaces => match self.namespaces.apply(change).new.filter(|found| found.metadata.is_deleting()) {
                Some(namespace) => {
                    self.terminating
                        .entry(change.uid.clone())
                        .or_insert(Emptying { noticed: clock.now, refusal: None });
                    queue.add(Key::Namespace(namespace.metadata.name.clone()));
                }
                None => drop(self.terminating.remove(&change.uid)),
            },
            Input::Definitions => {
                for kind in self.graph.kinds.observe(change).both().filter_map(Definition::group_kind) {
                    for dependent in self.graph.members(&Group::WithOwnerOfCustomKind(kind)) {
                        queue.add(key_of(dependent));
                    }
                }
            }
        }
    }

    /// Nothing may be collected while the graph lacks an object. A missing namespace or definition causes no write.
    fn depends_on(&self, _: &Key, input: &Input, _: &Unreadable) -> bool {
        *input == Input::Objects
    }

    fn plan(&mut self, key: &Key, clock: Clock) -> Plan {
        let graph = &self.graph;
        let plan = match key {
            Key::Object(uid) => graph.get(uid).map(|object| collect::plan(object, graph)),
            Key::Namespace(name) => self.namespaces.named("", name).and_then(|found| {
                Some(namespace::plan(found, self.terminating.get(&found.metadata.uid)?, graph, clock.now))
            }),
        };
        plan.into()
    }

    fn settled(&mut self, key: &Key, outcomes: &[Outcome], _: Clock, _: &mut Queue<Key>) {
        if let Key::Namespace(name) = key
            && let Some(namespace) = self.namespaces.named("", name)
            && let Some(emptying) = self.terminating.get_mut(&namespace.metadata.uid)
        {
            emptying.refusal = outcomes.iter().find_map(Outcome::refusal).map(|refusal| refusal.message.clone());
        }
    }
}
