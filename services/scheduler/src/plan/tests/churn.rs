//! Random changes, after each of which the running counts and the parked Pods must agree with a fresh start.

use fastrand::Rng;

use super::*;

const APPS: [&str; 3] = ["web", "db", "cache"];

fn any_spec(rng: &mut Rng) -> Value {
    let (app, key) = (APPS[rng.usize(..3)], [HOSTNAME, ZONE][rng.usize(..2)]);
    let rules = match rng.u8(..6) {
        0 => requiring("podAffinity", term(app, key)),
        1 => requiring("podAntiAffinity", term(app, key)),
        2 => spread(app, key, json!({})),
        3 => json!({"nodeSelector": {ZONE: "zone-0"}}),
        _ => json!({}),
    };
    merged(merged(cpu(rng.i64(1..4)), rules), json!({"priority": rng.i32(0..3)}))
}

fn change_something(world: &mut World, rng: &mut Rng, step: usize) {
    let pods = world.objects.keys().filter(|(source, _)| *source == Input::Pods).map(|(_, name)| name.clone());
    let (pod, node) = (rng.choice(pods.collect::<Vec<_>>()), format!("node-{}", rng.u8(..4)));
    match (rng.u8(..10), pod) {
        (0..=3, Some(pod)) => world.remove(Input::Pods, &pod),
        (4, Some(pod)) => world.put(Input::Pods, &pod, json!({"metadata": {"labels": {"app": APPS[rng.usize(..3)]}}})),
        (5, _) => world.put(Input::Nodes, &node, json!({"spec": {"unschedulable": rng.u8(..3) == 0}})),
        _ => world.pods(&format!("{}-{step}", APPS[rng.usize(..3)]), rng.usize(1..3), &any_spec(rng)),
    }
}

fn cpus_on(world: &World, node: &str) -> i64 {
    let pods = world.objects.values().filter(|pod| pod["spec"]["nodeName"] == node);
    pods.map(|pod| pod["spec"]["containers"][0]["resources"]["requests"]["cpu"].str().parse::<i64>().unwrap()).sum()
}

#[test]
fn no_node_is_overfilled_and_no_pod_is_left_waiting_that_could_go_on() {
    for seed in 0..5 {
        let (mut world, mut rng) = (World::with_nodes(4), Rng::with_seed(seed));
        for step in 0..40 {
            change_something(&mut world, &mut rng, step);
            world.settle();
            assert!((0..4).all(|node| cpus_on(&world, &format!("node-{node}")) <= 4), "seed {seed}, step {step}");
            let mut missed = world.restarted().settle();
            missed.retain(|write| write.subresource != "status");
            assert_eq!(missed, [], "seed {seed}, step {step}");
        }
    }
}
