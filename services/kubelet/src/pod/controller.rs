//! Wires the caches to the planner.

use std::collections::{BTreeMap, BTreeSet};

use muster_controller::{
    Cache, Change, Clock, Controller, Index, Interner, Kind, Plan, Queue, Source, Unreadable, Update,
};
use muster_model::{Name, Uid};
use muster_pod_behaviour::Rules;
use rustc_hash::FxHashMap;

use super::{
    accounts::Accounts,
    ledger::Ledger,
    memory::Memory,
    needs::{Configuration, Keys},
    plan::{Scene, plan},
    preview::preview,
    supplies::Supplies,
    view::{Pod, Spec},
};
use crate::{
    COMPONENT, Config,
    fleet::{Fleet, node_name},
    node::Node,
    records::Records,
};

/// The key that is no Pod's. Its plan records the rights that accounts were granted after their Pods started.
const GRANTS: Uid = Uid::new_static("");

pub struct Pods {
    config: Config,
    records: Records,
    fleet: Fleet,
    nodes: Cache<Node>,
    pods: Cache<Pod>,
    specs: Interner<Spec>,
    by_node: Index<Name, Pod>,
    rules: Rules,
    configuration: Configuration,
    /// Whether a Pod has ever needed a ConfigMap or a Secret, which are followed only then.
    follows_configuration: bool,
    accounts: Accounts,
    /// Whether there has ever been a Pod and a binding that could give it rights.
    follows_roles: bool,
    ledger: Ledger,
    /// By node, the Pods whose resize has yet to be made.
    resizing: Index<Name, Pod>,
    /// Only of Pods that wait for something.
    memories: FxHashMap<Uid, Memory>,
    /// By namespace, the Pods that a ConfigMap or Secret may be holding up.
    held_up: BTreeMap<Name, BTreeSet<Uid>>,
}

impl Pods {
    pub fn new(config: Config) -> Self {
        Self {
            records: Records::default(),
            fleet: config.certain_fleet(),
            nodes: Cache::default(),
            pods: Cache::default(),
            specs: Interner::default(),
            by_node: Index::default(),
            rules: Rules::default(),
            configuration: Configuration::default(),
            follows_configuration: false,
            accounts: Accounts::default(),
            follows_roles: false,
            ledger: Ledger::new(config.certain_fleet()),
            resizing: Index::default(),
            memories: FxHashMap::default(),
            held_up: BTreeMap::new(),
            config,
        }
    }

    fn is_at_work(&self, node: &Node) -> bool {
        self.fleet.speaks_for(&node.metadata) && node.has_reported()
    }

    /// The controller of nodes settles what the config leaves open, and this one learns it from the record.
    fn observe_records(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        self.records.observe(change);
        let Some(recorded) = self.records.starting_at(self.config.first_node) else { return };
        let fleet = self.config.fleet(Some(recorded));
        if fleet != self.fleet {
            self.ledger = Ledger::new(fleet.clone());
            self.nodes.iter().for_each(|node| self.ledger.note_node(node));
            self.pods.replay().for_each(|update| self.ledger.note_pod(&update));
            queue.extend(self.pods.iter().map(|pod| pod.metadata.uid.clone()));
            self.fleet = fleet;
        }
    }

    fn observe_node(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.nodes.apply(change);
        let Some(node) = &update.new else {
            return update.old.iter().for_each(|gone| self.forget_if_unused(&gone.metadata.name));
        };
        self.ledger.note_node(node);
        if update.changes(|node| (self.is_at_work(node), node.is_ready())) {
            queue.extend(self.by_node.get(&node.metadata.name).map(|pod| pod.metadata.uid.clone()));
        }
    }

    fn observe_pod(&mut self, change: &Change, queue: &mut Queue<Uid>) {
        let update = self.pods.put(change, change.read(|text| Pod::read(text, &mut self.specs)));
        self.by_node.update(&update, |pod| [pod.node.clone()]);
        self.ledger.note_pod(&update);
        self.retry_resizes(&update, queue);
        if let Some(pod) = &update.new {
            self.follows_configuration |= pod.needs_configuration();
            self.follows_roles |= self.accounts.has_bindings();
            queue.add(change.uid.clone());
        } else if let Some(gone) = &update.old {
            self.memories.remove(&change.uid);
            self.forget_if_unused(&gone.node);
            if let Some(waiting) = self.held_up.get_mut(&gone.metadata.namespace)
                && waiting.remove(&change.uid)
                && waiting.is_empty()
            {
                self.held_up.remove(&gone.metadata.namespace);
            }
        }
    }

    /// Queues the Pods that wait to be resized on a node where some room may have come free.
    fn retry_resizes(&mut self, update: &Update<Pod>, queue: &mut Queue<Uid>) {
        self.resizing.update(&update.only(|pod| pod.demand_before_resize.is_some()), |pod| [pod.node.clone()]);
        if let Some(old) = &update.old
            && self.resizing.count(&old.node) > 0
            && update.changes(|pod| (pod.held(), pod.status.is_finished()))
        {
            queue.extend(self.resizing.get(&old.node).map(|pod| pod.metadata.uid.clone()));
        }
    }

    fn forget_if_unused(&mut self, node: &Name) {
        if self.by_node.count(node) == 0 && self.nodes.named("", node).is_none() {
            self.ledger.forget_node(node);
        }
    }

    /// Queues the Pods that wait for configuration in the namespace where a ConfigMap or Secret has come or changed.
    fn retry_held_up(&mut self, update: Update<Keys>, queue: &mut Queue<Uid>) {
        if let Some(found) = update.new {
            queue.extend(self.held_up.remove(&found.metadata.namespace).into_iter().flatten());
        }
    }

    fn record_grants(&mut self) -> Plan {
        let started = self.pods.iter().filter(|pod| pod.status.has_run());
        started.filter_map(|pod| self.accounts.maker_of(pod).and_then(|maker| self.accounts.record(maker))).collect()
    }

    /// What a node would make of this Pod if it were new.
    pub fn preview(&mut self, uid: &Uid, _: Clock) -> Plan {
        let Some(pod) = self.pods.get(uid) else { return Plan::default() };
        let behaviour = self.rules.behaviour_of(&pod.metadata, pod.images());
        let own = self.accounts.maker_of(pod);
        let supplies = Supplies::new(&self.configuration, &self.accounts.makers, own.as_ref(), &behaviour);
        preview(pod, &behaviour, &supplies)
    }
}

/// The sources that the controller follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Nodes,
    Pods,
    Rules,
    Records,
    ConfigMaps,
    Secrets,
    Namespaces,
    /// One of the tables of RBAC.
    Policy(&'static str),
}

impl Controller for Pods {
    type Key = Uid;
    type Input = Input;
    const NAME: &'static str = COMPONENT;
    const ACCOUNT: &'static str = "system:node:";
    const PLANS_SHARE_ASSUMPTIONS: bool = true;

    fn sources(&self) -> Vec<(Input, Source)> {
        let own_pods = match self.fleet.nodes.len() {
            1 if !self.fleet.plays_fake_nodes() => format!("spec.nodeName={}", node_name(self.fleet.nodes.start)),
            _ => "spec.nodeName!=".to_owned(),
        };
        let mut sources = vec![
            (Input::Nodes, Source::of(&Kind::NODE).trimmed_for(&self.nodes)),
            (Input::Pods, Source::of(&Kind::POD).with_fields(&own_pods)),
            (Input::Rules, Rules::source()),
            (Input::Records, Records::source()),
            (Input::ConfigMaps, Source::resource("configmaps").only_if(self.follows_configuration)),
            (Input::Secrets, Source::resource("secrets").only_if(self.follows_configuration)),
            (Input::Namespaces, Source::of(&Kind::NAMESPACE).only_if(self.follows_configuration || self.follows_roles)),
        ];
        sources.extend(
            muster_rbac::TABLES.map(|table| (Input::Policy(table), Accounts::source(table, self.follows_roles))),
        );
        sources
    }

    fn begin_round(&mut self) {
        self.ledger.drop_grants();
        self.accounts.begin_round();
    }

    fn observe(&mut self, input: &Input, change: &Change, _: Clock, queue: &mut Queue<Uid>) {
        match input {
            Input::Nodes => self.observe_node(change, queue),
            Input::Pods => self.observe_pod(change, queue),
            Input::Rules => {
                if self.rules.observe(change) {
                    queue.extend(self.pods.iter().map(|pod| pod.metadata.uid.clone()));
                }
            }
            Input::Records => self.observe_records(change, queue),
            Input::ConfigMaps => {
                let update = self.configuration.config_maps.apply(change);
                self.retry_held_up(update, queue);
            }
            Input::Secrets => {
                let update = self.configuration.secrets.apply(change);
                self.retry_held_up(update, queue);
            }
            Input::Namespaces => {
                if self.accounts.observe_namespace(change) {
                    queue.extend(std::mem::take(&mut self.held_up).into_values().flatten());
                }
            }
            Input::Policy(table) => {
                self.accounts.observe_policy(table, change);
                self.follows_roles |= !self.pods.is_empty();
                queue.add(GRANTS);
            }
        }
    }

    fn depends_on(&self, uid: &Uid, _: &Input, object: &Unreadable) -> bool {
        object.metadata.uid == *uid
    }

    fn plan(&mut self, uid: &Uid, clock: Clock) -> Plan {
        if *uid == GRANTS {
            return self.record_grants();
        }
        let Some(pod) = self.pods.get(uid) else { return Plan::default() };
        let Some(node) = self.nodes.named("", &pod.node).filter(|node| self.is_at_work(node)) else {
            return Plan::default();
        };
        let behaviour = self.rules.behaviour_of(&pod.metadata, pod.images());
        let mut memory = self.memories.remove(uid).unwrap_or_default();
        let own = self.accounts.maker_of(pod);
        let supplies = Supplies::new(&self.configuration, &self.accounts.makers, own.as_ref(), &behaviour);
        let mut plan = plan(Scene { pod, node, behaviour: &behaviour, supplies, clock }, &mut self.ledger, &mut memory);
        if let Some(own) = own
            && (memory.ran.0.is_some() || pod.status.has_run())
            && !pod.metadata.is_deleting()
        {
            // The record goes first: whoever sees a hook finish may delete it, and its Role too.
            plan = Plan::from(self.accounts.record(own)).and(plan);
        }
        // A Pod that is held up complains, and so has a time to wake.
        if plan.wake_at.is_some() {
            self.memories.insert(uid.clone(), memory);
            if pod.needs_configuration() {
                self.held_up.entry(pod.metadata.namespace.clone()).or_default().insert(uid.clone());
            }
        }
        plan
    }
}
