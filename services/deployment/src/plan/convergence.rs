//! Whatever is done to a Deployment and whenever, once its spec is still it reaches it and stays there.

use fastrand::Rng;
use muster_controller::Action;
use muster_model::{Json, Time, patch::merge};
use serde_json::Value;

use super::{
    tests::{CALM, template, view},
    *,
};

struct World {
    deployment: Value,
    sets: Vec<Value>,
}

impl World {
    fn disturb(&mut self, rng: &mut Rng) {
        let rolling = json!({"maxSurge": format!("{}%", rng.u8(..60)), "maxUnavailable": rng.u8(..3)});
        let (target, change) = match rng.u8(..6) {
            0 => (Some(&mut self.deployment), json!({"paused": rng.u8(..3) == 0})),
            1 => (
                Some(&mut self.deployment),
                json!({"strategy": {"rollingUpdate": (rng.u8(..4) > 0).then_some(rolling)}}),
            ),
            2 => (Some(&mut self.deployment), json!({"template": template(rng.i64(0..4))})),
            3 => (Some(&mut self.deployment), json!({"replicas": rng.u8(..20)})),
            4 => (rng.choice(&mut self.sets), json!({"replicas": rng.u8(..20)})),
            _ => (None, Value::Null),
        };
        target.into_iter().for_each(|target| merge(target.field("spec"), change.clone()).unwrap());
    }

    /// Plays the ReplicaSet controller, with some of the Pods ready.
    fn report(&mut self, mut ready_of: impl FnMut(i64) -> i64) {
        for set in &mut self.sets {
            let replicas = set["spec"]["replicas"].int();
            let ready = ready_of(replicas);
            set["status"] = json!({"replicas": replicas, "readyReplicas": ready, "availableReplicas": ready});
        }
    }

    /// Plays the store, and returns whether there was anything to write.
    fn step(&mut self) -> bool {
        let sets: Vec<ReplicaSet> = self.sets.iter().map(|set| view(set.clone(), json!({}))).collect();
        let writes = plan(&view(self.deployment.clone(), json!({})), &sets, &CALM, Clock::at(Time::default())).writes;
        for write in &writes {
            let position = self.sets.iter().position(|set| set["metadata"]["name"] == *write.name);
            match (&write.action, position) {
                (Action::Create(_), _) => {
                    let mut set = write.body();
                    set["metadata"]["uid"] = set["metadata"]["name"].clone();
                    self.sets.push(set);
                }
                (Action::Delete { .. }, Some(position)) => drop(self.sets.remove(position)),
                (_, Some(position)) => merge(&mut self.sets[position], write.body()).unwrap(),
                (_, None) => merge(&mut self.deployment, write.body()).unwrap(),
            }
        }
        !writes.is_empty()
    }

    fn settles(&mut self) -> bool {
        (0..200).any(|_| {
            self.report(|replicas| replicas);
            !self.step()
        })
    }
}

#[test]
fn every_history_ends_in_the_spec() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let spec = json!({
            "replicas": 10, "selector": {"matchLabels": {"app": "web"}}, "template": template(0),
            "strategy": {"rollingUpdate": {"maxSurge": 3}}, "revisionHistoryLimit": 1, "progressDeadlineSeconds": 600,
        });
        let mut world =
            World { deployment: json!({"metadata": {"name": "web", "uid": "web"}, "spec": spec}), sets: Vec::new() };
        for _ in 0..30 {
            world.disturb(&mut rng);
            world.step();
            if rng.bool() {
                world.report(|replicas| rng.i64(0..=replicas));
            }
        }
        assert!(world.settles(), "seed {seed} never rests");
        world.deployment["spec"]["paused"] = json!(false);
        assert!(world.settles(), "seed {seed} never rests once resumed");
        let deployment: Deployment = view(world.deployment, json!({}));
        assert!(is_complete(&deployment, &deployment.status), "seed {seed}: {:?}", deployment.status);
        assert!(world.sets.len() <= 2, "seed {seed} keeps too much history");
    }
}
