use super::*;

fn ranked(priority: i32, cpus: i64) -> Value {
    merged(cpu(cpus), json!({"priority": priority}))
}

fn victims(world: &mut World) -> Vec<String> {
    let deletes = world.settle().into_iter().filter(|write| matches!(write.action, Action::Delete { .. }));
    deletes.map(|write| write.name.into()).collect()
}

#[test]
fn the_least_harmful_victims_are_chosen() {
    // Each Pod is its name, node, priority and CPUs. A budget guards `guarded`.
    type Running = (&'static str, usize, i32, i64);
    let cases: [(&[Running], &[&str]); 6] = [
        (&[("a", 0, 5, 4), ("b", 1, 1, 4)], &["b"]),
        (&[("a", 0, 1, 1), ("b", 0, 2, 1), ("c", 0, 3, 2), ("d", 1, 10, 4)], &["b", "a"]),
        (&[("a", 0, 1, 1), ("b", 0, 1, 1), ("c", 0, 10, 2), ("d", 1, 1, 4)], &["d"]),
        (&[("guarded", 0, 1, 4), ("b", 1, 5, 4)], &["b"]),
        (&[("guarded", 0, 1, 2), ("b", 0, 5, 2), ("c", 1, 10, 4)], &["b"]),
        (&[("guarded", 0, 1, 4), ("b", 1, 10, 4)], &["guarded"]),
    ];
    for (running, wanted) in cases {
        let mut world = World::with_nodes(2);
        world.put(Input::Budgets, "budget", json!({"spec": {"selector": {"matchLabels": {"app": "guarded"}}}}));
        running.iter().for_each(|&(name, node, priority, cpus)| world.pod(name, on(node, ranked(priority, cpus))));
        world.pod("urgent", ranked(10, 2));
        assert_eq!(victims(&mut world), wanted, "{running:?}");
    }
}

#[test]
fn the_message_says_why_preemption_does_not_help() {
    let cases = [
        (ranked(0, 2), "0/1 nodes are available: 1 No preemption victims found for incoming pod."),
        (ranked(5, 3), "0/1 nodes are available: 1 Insufficient cpu."),
        (ranked(99, 5), "0/1 nodes are available: 1 Preemption is not helpful for scheduling."),
        (merged(ranked(99, 2), json!({"preemptionPolicy": "Never"})), "not eligible due to preemptionPolicy=Never."),
    ];
    for (spec, wanted) in cases {
        let mut world = World::with_nodes(1);
        world.pod("low", on(0, ranked(0, 2)));
        world.pod("high", on(0, ranked(9, 2)));
        world.pod("new", spec);
        assert!(victims(&mut world).is_empty());
        let start = "0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption:";
        assert_eq!(world.message("new"), format!("{start} {wanted}"));
    }
}

#[test]
fn room_that_is_made_is_kept_for_the_nominee() {
    let mut world = World::with_nodes(1);
    world.pod("old-0", on(0, cpu(2)));
    world.pod("old-1", on(0, cpu(2)));
    world.pod("urgent", ranked(10, 4));
    assert_eq!(victims(&mut world), ["old-0", "old-1"]);
    assert_eq!(world.get("urgent")["status"]["nominatedNodeName"], "node-0");
    world.remove(Input::Pods, "old-0");
    world.pod("old-2", cpu(2));
    assert_eq!(world.outcome("old-2"), "1 Insufficient cpu");
    assert!(world.message("urgent").ends_with("not eligible due to a terminating pod on the nominated node."));
    world.remove(Input::Pods, "old-1");
    assert_eq!(world.outcome("urgent"), "node-0");
}

#[test]
fn a_higher_priority_takes_over_a_nomination() {
    let mut world = World::with_nodes(1);
    world.pod("old", on(0, cpu(4)));
    world.pod("urgent", ranked(10, 4));
    world.settle();
    world.pod("vital", ranked(20, 4));
    assert!(victims(&mut world).is_empty());
    assert!(world.get("urgent")["status"]["nominatedNodeName"].is_null());
    world.remove(Input::Pods, "old");
    assert_eq!([world.outcome("vital"), world.outcome("urgent")], ["node-0", "1 Insufficient cpu"]);
}

#[test]
fn like_pods_preempt_on_a_node_each() {
    let mut world = World::with_nodes(3);
    (0..3).for_each(|node| world.pod(&format!("old-{node}"), on(node, cpu(4))));
    world.pods("urgent", 2, &ranked(10, 3));
    assert_eq!(victims(&mut world), ["old-0", "old-1"]);
}

#[test]
fn a_pod_that_is_in_the_way_by_anti_affinity_is_preempted() {
    let mut world = World::with_nodes(1);
    world.pod("db", on(0, requiring("podAntiAffinity", term("urgent", HOSTNAME))));
    world.pod("bystander", on(0, json!({})));
    world.pod("urgent", ranked(10, 1));
    assert_eq!(victims(&mut world), ["db"]);
}
