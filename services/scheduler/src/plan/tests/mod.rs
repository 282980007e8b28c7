//! Drives the scheduler's core against a few maps that stand in for the store.

mod churn;
mod filters;
mod preemption;
mod retries;
mod scores;
mod volumes;

use std::collections::BTreeMap;

use muster_controller::{Action, Change, Clock, Controller, Queue, Write};
use muster_model::{Json, Time, patch};
use serde_json::{Value, json};

use crate::controller::{Input, Scheduler};

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Default)]
struct World {
    scheduler: Scheduler,
    objects: BTreeMap<(Input, String), Value>,
    now: Time,
}

fn merged(mut object: Value, change: Value) -> Value {
    patch::merge(&mut object, change).unwrap();
    object
}

/// A spec that requests this many CPUs.
fn cpu(amount: i64) -> Value {
    json!({"containers": [{"resources": {"requests": {"cpu": amount.to_string()}}}]})
}

fn on(node: usize, spec: Value) -> Value {
    merged(spec, json!({"nodeName": format!("node-{node}")}))
}

fn term(app: &str, key: &str) -> Value {
    json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}})
}

/// `side` is `podAffinity` or `podAntiAffinity`.
fn requiring(side: &str, term: Value) -> Value {
    json!({"affinity": {side: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

fn spread(app: &str, key: &str, more: Value) -> Value {
    let constraint = merged(term(app, key), json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}));
    json!({"topologySpreadConstraints": [merged(constraint, more)]})
}

impl World {
    /// Nodes of 4 CPUs, in three zones.
    fn with_nodes(count: usize) -> Self {
        let mut world = Self { now: Time::from_seconds(1000), ..Self::default() };
        for number in 0..count {
            let name = format!("node-{number}");
            let labels = json!({HOSTNAME: name, ZONE: format!("zone-{}", number % 3)});
            let allocatable = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
            world.put(
                Input::Nodes,
                &name,
                json!({"metadata": {"labels": labels}, "status": {"allocatable": allocatable}}),
            );
        }
        world
    }

    /// Creates or patches an object. Its UID is its name.
    fn put(&mut self, source: Input, name: &str, change: Value) {
        let namespace = if matches!(source, Input::Pods | Input::Claims | Input::Budgets | Input::DeviceTemplates) {
            "default"
        } else {
            ""
        };
        let fresh = || json!({"metadata": {"name": name, "namespace": namespace, "uid": name, "generation": 1}});
        let object = merged(self.objects.remove(&(source, name.into())).unwrap_or_else(fresh), change);
        self.tell(source, Change::new(name.into(), Some(object.to_string().into())));
        self.objects.insert((source, name.into()), object);
    }

    fn remove(&mut self, source: Input, name: &str) {
        self.objects.remove(&(source, name.into()));
        self.tell(source, Change::new(name.into(), None));
    }

    fn tell(&mut self, source: Input, change: Change) {
        self.scheduler.observe(&source, &change, Clock::at(self.now), &mut Queue::default());
    }

    /// Its `app` label is its name up to the first dash.
    fn pod(&mut self, name: &str, spec: Value) {
        let (app, spec) = (name.split('-').next(), merged(json!({"schedulerName": "default-scheduler"}), spec));
        self.put(Input::Pods, name, json!({"metadata": {"labels": {"app": app}}, "spec": spec}));
    }

    fn pods(&mut self, app: &str, count: usize, spec: &Value) {
        (0..count).for_each(|number| self.pod(&format!("{app}-{number}"), spec.clone()));
    }

    /// Makes every write until there are none, and returns them. A deleted Pod stays, terminating.
    fn settle(&mut self) -> Vec<Write> {
        let mut all = Vec::new();
        loop {
            let plan = self.scheduler.plan(&(), Clock::at(self.now));
            if plan.writes.is_empty() && plan.wake_at.is_none_or(|time| time > self.now) {
                return all;
            }
            for write in &plan.writes {
                let change = match (&write.action, write.subresource) {
                    (Action::Delete { .. }, _) => json!({"metadata": {"deletionTimestamp": self.now}}),
                    (_, "binding") => json!({"spec": {"nodeName": write.body()["target"]["name"]}}),
                    _ => write.body(),
                };
                self.put(if write.resource == "pods" { Input::Pods } else { Input::Claims }, &write.name, change);
            }
            all.extend(plan.writes);
        }
    }

    /// The same objects under a new scheduler, a minute later.
    fn restarted(&self) -> Self {
        let mut world = Self { now: self.now.plus_seconds(60), ..Self::default() };
        self.objects.iter().for_each(|((source, name), object)| world.put(*source, name, object.clone()));
        world
    }

    fn get(&self, pod: &str) -> &Value {
        &self.objects[&(Input::Pods, pod.into())]
    }

    fn message(&self, pod: &str) -> &str {
        self.get(pod)["status"]["conditions"][0]["message"].str()
    }

    /// Settles, and gives the Pod's node or else the reasons in its message.
    fn outcome(&mut self, pod: &str) -> String {
        self.settle();
        let reasons = || self.message(pod).split_once(": ")?.1.split(". ").next();
        self.get(pod)["spec"]["nodeName"].as_str().or_else(reasons).unwrap_or("untouched").into()
    }

    /// Settles, and counts an app's Pods on each of the first nodes.
    fn counts<const NODES: usize>(&mut self, app: &str) -> [usize; NODES] {
        self.settle();
        let pods = || self.objects.values().filter(|pod| pod["metadata"]["labels"]["app"] == app);
        std::array::from_fn(|number| pods().filter(|pod| pod["spec"]["nodeName"] == format!("node-{number}")).count())
    }
}
