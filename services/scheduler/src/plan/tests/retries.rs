use super::*;

#[test]
fn a_waiting_pod_is_placed_when_what_held_it_changes() {
    type Remedy = fn(&mut World);
    let cases: [(Value, Remedy); 7] = [
        (cpu(2), |world| world.remove(Input::Pods, "db")),
        (cpu(2), |world| world.pod("db", cpu(1))),
        (cpu(5), |world| world.put(Input::Nodes, "node-0", json!({"status": {"allocatable": {"cpu": "8"}}}))),
        (json!({"nodeSelector": {"a": "b"}}), |world| {
            world.put(Input::Nodes, "node-0", json!({"metadata": {"labels": {"a": "b"}}}))
        }),
        (requiring("podAffinity", term("cache", ZONE)), |world| world.pod("cache", json!({}))),
        (requiring("podAntiAffinity", term("db", ZONE)), |world| {
            world.put(Input::Pods, "db", json!({"metadata": {"labels": null}}))
        }),
        (json!({"schedulingGates": [{"name": "hold"}]}), |world| {
            (0..3).for_each(|number| world.pod(&format!("web-{number}"), json!({"schedulingGates": []})));
        }),
    ];
    for (spec, remedy) in cases {
        let mut world = World::with_nodes(1);
        world.pod("db", on(0, cpu(3)));
        world.pods("web", 3, &spec);
        assert_eq!(world.counts("web"), [0], "{spec}");
        remedy(&mut world);
        assert_eq!(world.outcome("web-0"), "node-0", "{spec}");
    }
}

#[test]
fn freed_room_goes_to_the_highest_priority_and_then_the_oldest() {
    let mut world = World::with_nodes(1);
    world.pod("db", on(0, merged(cpu(4), json!({"priority": 9}))));
    world.pods("low", 3, &cpu(1));
    world.settle();
    world.pod("high", merged(cpu(2), json!({"priority": 5})));
    world.settle();
    world.remove(Input::Pods, "db");
    let bound: Vec<_> =
        world.settle().into_iter().filter(|write| write.subresource == "binding").map(|it| it.name).collect();
    assert_eq!(bound, ["high", "low-0", "low-1"]);
}

#[test]
fn pods_that_fit_nowhere_neither_delay_a_rollout_nor_are_written_again() {
    let mut world = World::with_nodes(3);
    world.pods("huge", 600, &cpu(5));
    world.pods("web", 6, &cpu(1));
    let writes = world.settle();
    assert_eq!(writes.len(), 606);
    assert!(writes.iter().rposition(|write| write.subresource == "binding") < Some(300));
    for number in 0..6 {
        world.remove(Input::Pods, &format!("web-{number}"));
        world.pod(&format!("next-{number}"), cpu(1));
        assert_eq!(world.settle().len(), 1);
    }
}

#[test]
fn a_large_class_gets_its_new_message_after_a_pause() {
    let mut world = World::with_nodes(2);
    world.pods("huge", 50, &cpu(5));
    world.settle();
    world.remove(Input::Nodes, "node-1");
    assert_eq!(world.outcome("huge-49"), "2 Insufficient cpu");
    world.now = world.now.plus_seconds(1);
    assert_eq!(world.outcome("huge-49"), "1 Insufficient cpu");
}

#[test]
fn writes_that_did_not_happen_are_planned_again() {
    let mut world = World::with_nodes(1);
    world.pods("web", 2, &cpu(3));
    let lost = world.scheduler.plan(&(), Clock::at(world.now));
    assert_eq!(lost.writes.len(), 2);
    assert_eq!(world.settle(), lost.writes);
}

#[test]
fn a_restart_writes_nothing() {
    let mut world = World::with_nodes(2);
    world.pods("web", 5, &cpu(3));
    world.settle();
    assert_eq!(world.restarted().settle(), []);
}

#[test]
fn pods_of_a_deleted_node_count_when_it_returns() {
    let mut world = World::with_nodes(1);
    world.pod("db", on(0, cpu(3)));
    let node = world.objects[&(Input::Nodes, "node-0".into())].clone();
    world.remove(Input::Nodes, "node-0");
    world.put(Input::Nodes, "node-0", node);
    world.pod("web", cpu(2));
    assert_eq!(world.outcome("web"), "1 Insufficient cpu");
}

#[test]
fn a_resize_holds_the_larger_amount_until_it_is_made_or_is_infeasible() {
    let resources = |cpu: i64| json!([{"name": "main", "resources": {"requests": {"cpu": cpu.to_string()}}}]);
    let pending = |reason: &str| json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
    for (asked, held, outcome) in
        [(1, 4, json!({"containerStatuses": resources(1)})), (9, 1, json!({"conditions": pending("Infeasible")}))]
    {
        let mut world = World::with_nodes(1);
        world.pod("db", on(0, json!({"containers": resources(asked)})));
        let status = json!({"containerStatuses": resources(held), "conditions": pending("Deferred")});
        world.put(Input::Pods, "db", json!({"metadata": {"generation": 2}, "status": status}));
        world.pod("web", cpu(2));
        assert_eq!(world.outcome("web"), "1 Insufficient cpu");
        world.put(Input::Pods, "db", json!({"status": outcome}));
        assert_eq!(world.outcome("web"), "node-0");
    }
}
